"""Times the survey's grid by `tryon.evaluate` against its libraries called cell by cell, and compares the figures.

The libraries get every advantage but sharing: pictures decoded and parsed once, networks loaded once, batches of 32.
"""

import argparse
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import lpips
import numpy as np
import open_clip
import torch
import torch_fidelity
from PIL import Image
from skimage.metrics import structural_similarity

from eval.checkpoints import CHECKPOINTS
from parsers.labels import Label
from tryon import Parser, evaluate

arguments = argparse.ArgumentParser(description=__doc__)
arguments.add_argument("results", type=Path, help="holds paired/ and unpaired/, a picture in each for every photo")
arguments.add_argument("--truth", type=Path, required=True)
arguments.add_argument("--network", action="append", default=[], metavar="NAME=FILE")
options = arguments.parse_args()
given = dict(one.split("=", 1) for one in options.network)
files = {name: str(given.get(name) or CHECKPOINTS[name].fetch()) for name in ("alexnet", "clip", "inception")}


class Pictures(torch.utils.data.Dataset):
    def __init__(self, pixels: np.ndarray) -> None:
        self.tensor = torch.from_numpy(pixels).permute(0, 3, 1, 2).contiguous()

    def __len__(self) -> int:
        return len(self.tensor)

    def __getitem__(self, index: int) -> torch.Tensor:
        return self.tensor[index]


def by_region(folder: Path, parser: Parser) -> dict[str, np.ndarray]:
    images = (Image.open(path).convert("RGB") for path in sorted(folder.iterdir()))
    whole = np.stack([np.asarray(one.resize((192, 256), Image.Resampling.LANCZOS)) for one in images])
    clothing = np.stack([parser.cropped(pixels).labels == Label.UPPER for pixels in whole])[..., None]
    return {"all": whole, "clothing": whole * clothing, "person": whole * ~clothing}


@torch.inference_mode()
def cell_by_cell() -> dict[tuple[str, str, str], float]:
    os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1"  # lpips keeps its own heads in torch's old format
    parser, alex = Parser.from_spec("vii", precision="float32"), lpips.LPIPS(pnet_rand=True, verbose=False)
    state = torch.load(files["alexnet"])
    for part in alex.net.children():
        part.load_state_dict({key: state[f"features.{key}"] for key in part.state_dict()})
    clip, _, transform = open_clip.create_model_and_transforms("ViT-B-32-quickgelu", files["clip"])
    settings = {"feature_extractor_weights_path": files["inception"], "batch_size": 32, "save_cpu_ram": True}
    settings |= {"cuda": False, "cache": False, "verbose": False}

    def embedded(pixels: np.ndarray) -> torch.Tensor:
        prepared = torch.stack([transform(Image.fromarray(one)) for one in pixels])
        return torch.cat([clip.eval().encode_image(batch) for batch in prepared.split(32)])

    truths, cells = by_region(options.truth, parser), dict[tuple[str, str, str], float]()
    for condition in "paired", "unpaired":
        for region, ours in by_region(options.results / condition, parser).items():
            true, found = truths[region], {}
            a, b = Pictures(ours), Pictures(true)
            both = torch_fidelity.calculate_metrics(input1=a, input2=b, fid=True, isc=True, **settings)
            found["fid"], found["is"] = both["frechet_inception_distance"], both["inception_score_mean"]
            if condition == "paired" or region == "person":
                wang = {"channel_axis": 2, "gaussian_weights": True, "use_sample_covariance": False}
                found["ssim"] = np.mean([structural_similarity(*pair, **wang) for pair in zip(ours, true, strict=True)])
                batches = zip(a.tensor.split(32), b.tensor.split(32), strict=True)
                found["lpips"] = torch.cat([alex(x / 255, y / 255, normalize=True) for x, y in batches]).mean()
                found["semantic"] = (embedded(ours) - embedded(true)).norm(dim=1).mean()
            cells |= {(metric, condition, region): float(value) for metric, value in found.items()}
    return cells


def together() -> dict[tuple[str, str, str], float]:
    scores = evaluate(options.results, options.truth, protocol="survey", networks=files, device="cpu")
    return {(one.metric, one.condition, one.region): one.value for one in scores.cells}


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


(ours, our_seconds), (theirs, their_seconds) = timed(together), timed(cell_by_cell)
assert ours.keys() == theirs.keys()
print(f"{len(ours)} cells: {our_seconds:.1f} s against {their_seconds:.1f} s, or {our_seconds / their_seconds:.2f}")
for metric in dict.fromkeys(cell[0] for cell in ours):
    gaps = {cell: abs(ours[cell] - theirs[cell]) for cell in ours if cell[0] == metric}
    share = max(gap / theirs[cell] for cell, gap in gaps.items())
    print(f"{metric}: at most {max(gaps.values()):.1e} apart, or {share:.1e} of the value")

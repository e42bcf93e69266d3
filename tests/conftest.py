import os
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file

from tryon import Parser, Pipeline, write_drawn
from tryon.data.figures import Top, draw_garment, draw_person
from tryon.kinds import dressing_roles
from tryon.spec import load_spec

RED, BLUE = (200, 40, 40), (30, 70, 190)


def pytest_configure():
    # The hub's client overflows, on a new connection, if this is set to over 24 days.
    os.environ["HF_HUB_ETAG_TIMEOUT"] = str(min(int(os.environ.get("HF_HUB_ETAG_TIMEOUT") or 10), 3600))
    # The two processes that run the tests share the cores.
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, torch.get_num_threads() // 2)))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def pipeline():
    return Pipeline.from_spec("vii")


@pytest.fixture(scope="session")
def quick():
    return Parser.from_spec("vii")


@pytest.fixture(scope="session")
def pair_of_figures():
    """Two drawn people in red whose arms overlap: the photo, and each one's visible labels. The first is in front."""
    tops = Top(RED, RED, "plain", sleeve=0.9), Top((190, 30, 50), RED, "plain", sleeve=0.9)
    first, second = (draw_person(top, np.random.default_rng(1000 + n), 512 - 64 * n) for n, top in enumerate(tops))
    behind, hers = (np.pad(x, ((64, 0), (240, 0), (0, 0))[: x.ndim], "edge") for x in (second.pixels, second.labels))
    front, labels = (np.pad(x, ((0, 0), (0, 192), (0, 0))[: x.ndim]) for x in (first.pixels, first.labels))
    return np.where(labels[..., None] > 0, front, behind), [labels, hers * (labels == 0)]


@pytest.fixture(scope="session")
def figure():
    """A drawn person in a red top with long sleeves, with exact labels."""
    return draw_person(Top(RED, RED, "plain", sleeve=0.9), np.random.default_rng(1000))


@pytest.fixture(scope="session")
def shirt():
    """A blue T-shirt, with its exact mask."""
    return draw_garment(Top(BLUE, BLUE, "plain", sleeve=0.3))


@pytest.fixture
def photos(tmp_path, figure, shirt):
    paths = tmp_path / "me.png", tmp_path / "shirt.png"
    for path, drawing in zip(paths, (figure, shirt), strict=True):
        Image.fromarray(drawing.pixels).save(path)
    return paths


@pytest.fixture(scope="session")
def drawn(tmp_path_factory):
    root = tmp_path_factory.mktemp("data") / "drawn"
    write_drawn(root, pairs=12, seed=7, height=256)
    return root


@pytest.fixture
def tiny():
    """The real parts at toy size, with no weights and nothing to download."""
    pyramid = {"resnet_stages": 1, "context": [16, 16], "widths": [8, 8, 8]}
    stage = {"steps": 4, "batch_size": 2, "pretrained": False}
    return {
        "base": "vii",
        "weights": None,
        "parser": pyramid,
        "masker": pyramid,
        "warper": {"widths": [8, 8, 8, 16], "attention_layers": 1},
        "generator": {"widths": [8, 8, 8]},
        "training": dict.fromkeys(["parser", "masker", "warper", "generator"], stage),
    }


@pytest.fixture(scope="session")
def real_data():
    root = Path(__file__).parents[2] / "shared" / "data" / "viton-hd-mini"
    if not root.is_dir():
        pytest.skip("needs real photos in ../shared/data/viton-hd-mini, which are not part of the project")
    return root


@pytest.fixture(scope="session")
def originals(real_data):
    return real_data.parent / "viton-hd-originals"


@pytest.fixture(scope="session")
def ccp(real_data):
    return real_data.parent / "ccp"


_UNET, _PYRAMID = {"width": 8, "levels": 3}, {"widths": [8, 8, 8], "features": 8, "head": [16]}
_PAIRED = {"widths": [8, 8, 8, 16], "attention_layers": 1}
_SHARED = {
    "layout-unet coarse-unet two-step unet res-unet retouching-unet": _UNET,
    "parallel-unet part-flow implicit dual-path": _PAIRED,
    "stn multi-stn flow condition-generator layered-unet": {"widths": [8, 8, 8]},
    "pyramid-flow local-flow": _PYRAMID | {"radius": 1},
    "spade alias": {"width": 8, "levels": 4, "hidden": 8},
    "mask-combine feature-decoder multi-scale": {"width": 8},
}
TOY_OPTIONS = {name: options for names, options in _SHARED.items() for name in names.split()} | {
    "gmm": {"widths": [8, 16, 16], "points": 3},
    "cit": {"widths": [8, 16, 16], "points": 3, "layers": 1},
    "shape-context": {"samples": 20, "rounds": 2},
    "style-flow": _PYRAMID | {"style": 4, "styled": [8]},
    "attention-flow": _PYRAMID | {"flows": 2},
    "style-decoder": {"widths": [8, 8], "style": 8},
}
TOY_DIFFUSION = {
    "vae": {"block_out_channels": [8, 8, 8], "layers_per_block": 1, "norm_num_groups": 2},
    "unet": {
        "block_out_channels": [8, 16],
        "down_block_types": ["CrossAttnDownBlock2D", "DownBlock2D"],
        "up_block_types": ["UpBlock2D", "CrossAttnUpBlock2D"],
        "layers_per_block": 1,
        "norm_num_groups": 2,
        "attention_head_dim": 2,
        "cross_attention_dim": 12,
    },
    "image_encoder": {
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_hidden_layers": 4,
        "num_attention_heads": 2,
        "image_size": 64,
        "patch_size": 16,
    },
    "controlnet": {"conditioning_embedding_out_channels": [4, 4, 8]},
}


@pytest.fixture(scope="session")
def networks(tmp_path_factory):
    """Gives the files of seeded judges, by their names."""
    from seeded_networks import seeded_file

    folder = tmp_path_factory.mktemp("judges")
    return lambda *names: {name: seeded_file(name, folder) for name in names}


@pytest.fixture(scope="session")
def shoot(tmp_path_factory):
    """Six drawn people and their garments; and results that are the photos with noise, in their own or the next top."""
    root, rng = tmp_path_factory.mktemp("shoot"), np.random.default_rng(5)
    colours = [RED, BLUE, (30, 150, 60), (230, 200, 40), (40, 40, 40), (150, 60, 170)]
    tops = [
        Top(colour, (250, 250, 250), "stripes" if n % 2 else "plain", sleeve=0.3) for n, colour in enumerate(colours)
    ]
    for n, top in enumerate(tops):
        photo, swapped = (draw_person(one, np.random.default_rng(n), 256).pixels for one in (top, tops[(n + 1) % 6]))
        paired, unpaired = ((x + rng.normal(0, 4 + n, x.shape)).clip(0, 255).astype(np.uint8) for x in (photo, swapped))
        for name, pixels in {
            f"image/{n:05}_00.png": photo,
            f"cloth/{n:05}_00.png": draw_garment(top, 256).pixels,
            f"swapped/{n:05}_00_{(n + 1) % 6:05}_00.png": swapped,
            f"noisy/paired/{n:05}_00.png": paired,
            f"noisy/unpaired/{n:05}_00_{(n + 1) % 6:05}_00.png": unpaired,
        }.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(root / name)
    return root


@pytest.fixture(scope="session")
def hub(tmp_path_factory):
    """Tiny models in the files, folders and key names of the four published repositories."""
    from tiny_repositories import write_repositories

    return write_repositories(tmp_path_factory.mktemp("hub"), TOY_DIFFUSION)


@pytest.fixture(scope="session")
def diffusion(hub):
    """Shrinks a diffusion spec: the same stages and options, over the tiny models."""

    def shrink(source, generator=None, **changes):
        spec = load_spec(source, **changes)
        options = {"architecture": TOY_DIFFUSION, "size": [48, 64], "steps": 4}
        if spec["generator"].get("method") == "catvton":
            options |= {"model": hub.inpainting, "vae": hub.vae, "attention": hub.catvton / "mix-48k-1024"}
        elif spec["generator"].get("model"):
            options["model"] = hub.pbe
        stages = {name: {"steps": 2, "batch_size": 2, "accumulate": 1} for name in spec["training"]}
        return load_spec(spec, generator=options | (generator or {}), training=stages)

    return shrink


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """Shrinks any spec: the same parts, stages and losses, with a seeded start of VGG-19 in its real layout."""
    vgg = tmp_path_factory.mktemp("vgg") / "vgg19.safetensors"
    torch.manual_seed(0)
    layers = torch.nn.Conv2d(3, 64, 3).state_dict()
    save_file({f"features.0.{key}": value for key, value in layers.items()}, vgg)

    def shrink(source, **changes):
        spec = load_spec(source, **changes)
        for role in dressing_roles(spec):
            spec[role] = spec[role] | TOY_OPTIONS.get(spec[role]["name"], {})
            paints = spec[role]["name"] in ("layered-unet", "parallel-unet", "style-decoder") and role == "generator"
            spec[role]["size"] = [192, 256] if paints and spec[role].get("layered", True) else [48, 64]
        for name, stage in spec["training"].items():
            narrow = (
                {"critic": critic | {"width": 8}} if (critic := stage.get("critic")) and "name" not in critic else {}
            )
            start = stage.get("start") if "teacher/" in str(stage.get("start")) else None
            spec["training"][name] = stage | narrow | {"steps": 2, "batch_size": 2, "start": start}
        if spec.get("teacher") not in (None, "vii"):
            spec["teacher"] = shrink(spec["teacher"])
        return spec | {"weights": {"parser": "vii", "masker": "vii"}, "perceptual": {"weights": str(vgg), "stages": 1}}

    return shrink

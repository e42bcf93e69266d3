"""The recipe of the shipped `pdrnet` and `cdgnet` weights, and of their comparison. Run it again to resume."""

import argparse
import shutil
from pathlib import Path

from tryon import Parser, evaluate_parser, train

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", required=True, type=Path, help="Clothing Co-Parsing")
parser.add_argument("--merge", help="the table of classes to score")
parser.add_argument("--out", required=True, type=Path, help="the runs' folder")
parser.add_argument("--ablations", action="store_true", help="also train PDRNet's variants, on a smaller budget")
parser.add_argument("--ship", type=Path, help="where to copy the weights, such as tryon/pretrained")
options = parser.parse_args()

runs: dict[str, dict] = {name: {"base": name} for name in ("pdrnet", "cdgnet", "plain")}
if options.ablations:
    short = {"base": "pdrnet", "training": {"segmenter": {"steps": 500, "views": 2}}}
    for option, value in ("grid", 8), ("grid", 16), ("grid", 24), ("convolutions", 1), ("convolutions", 4):
        runs[f"{option}-{value}"] = short | {"segmenter": {option: value}}

for name, spec in runs.items():
    shared = {"cache": options.out / "cache", "hold_out": Path(__file__).with_name("held_out.txt")}
    train(spec | {"weights": None}, options.data, options.out / name, scratch=True, licence="Apache-2.0", **shared)
    print(name, evaluate_parser(Parser.from_spec(options.out / name), options.data, merge=options.merge))
    if options.ship and name in ("pdrnet", "cdgnet"):
        shutil.copy(options.out / name / "segmenter.safetensors", options.ship / name)

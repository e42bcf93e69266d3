"""A data set in VITON-HD's layout, with its training split's parse maps redrawn by colour. The rest is linked to."""

import argparse
from pathlib import Path

from tqdm import tqdm

from parsers.labels import SCHEME
from parsers.schemes import SCHEMES, convert
from tryon.annotations.parse_maps import write_parse_map
from tryon.data.pairs import PairSet
from tryon.data.sharpening import HEIGHT, sharpened

MAPS = "image-parse-v3"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("out", type=Path, help="gets a folder of the data set's name, by which weights list their ids")
options = parser.parse_args()

data, pairs = options.data.resolve(), PairSet(options.data, height=HEIGHT)
copy = options.out / data.name
(copy / "train" / MAPS).mkdir(parents=True)
for path in [*data.iterdir(), *(data / "train").iterdir()]:
    if not (link := copy / path.relative_to(data)).exists():
        link.symlink_to(path)
for id_ in tqdm(pairs.training_ids + pairs.validation_ids):
    labels = convert(sharpened(pairs.person(id_)), SCHEME, SCHEMES["cihp"])
    write_parse_map(labels, SCHEMES["cihp"], copy / "train" / MAPS / f"{id_}.png")

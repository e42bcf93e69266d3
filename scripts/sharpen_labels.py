"""A data set in VITON-HD's layout, with its training split's maps and masks redrawn by colour. The rest is linked."""

import argparse
from pathlib import Path

from PIL import Image
from tqdm import tqdm

from parsers.labels import SCHEME
from parsers.schemes import SCHEMES, convert
from tryon.annotations.parse_maps import write_parse_map
from tryon.data.gaps import without_gaps
from tryon.data.pairs import PairSet
from tryon.data.sharpening import HEIGHT, sharpened

MAPS, MASKS = "image-parse-v3", "cloth-mask"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("out", type=Path, help="gets a folder of the data set's name, by which weights list their ids")
options = parser.parse_args()

data, pairs = options.data.resolve(), PairSet(options.data, height=HEIGHT)
copy = options.out / data.name
for folder in MAPS, MASKS:
    (copy / "train" / folder).mkdir(parents=True)
for path in [*data.iterdir(), *(data / "train").iterdir()]:
    if not (link := copy / path.relative_to(data)).exists():
        link.symlink_to(path)
for id_ in tqdm(pairs.training_ids + pairs.validation_ids):
    labels = convert(sharpened(pairs.person(id_)), SCHEME, SCHEMES["cihp"])
    write_parse_map(labels, SCHEMES["cihp"], copy / "train" / MAPS / f"{id_}.png")
    garment = pairs.garment(id_)
    Image.fromarray(without_gaps(garment.pixels, garment.mask)).save(copy / "train" / MASKS / f"{id_}.png")

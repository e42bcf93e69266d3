"""Drawn people in the layouts of the parsing data sets."""

import numpy as np
from PIL import Image

from parsers.labels import SCHEME
from parsers.schemes import SCHEMES, convert
from tryon.data.figures import Top, draw_person

# The scheme, then a photo's, its labels' and its list's paths.
LAYOUTS = {
    "lip": ("lip", "{split}_images/{id}.jpg", "{split}_segmentations/{id}.png", "{split}_id.txt"),
    "ccp": ("street", "{split}_images/{id}.jpg", "{split}_segmentations/{id}.png", "{split}_id.txt"),
    "cihp": ("cihp", "{Split}/Images/{id}.jpg", "{Split}/Category_ids/{id}.png", "{Split}/{split}_id.txt"),
    "pgn": ("cihp", "images/{id}.jpg", "labels/{id}.png", "list/{split}.txt"),
    "atr": ("atr", "JPEGImages/{id}.jpg", "SegmentationClassAug/{id}.png", "list/{split}_id.txt"),
    "pascal": ("pascal", "JPEGImages/{id}.jpg", "SegmentationPart/{id}.png", "list/{split}_id.txt"),
}


def save(pixels, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def write_set(root, layout):
    scheme, image, labels, listing = LAYOUTS[layout]
    for split, numbers in ("train", range(6)), ("val", range(6, 8)):
        names = {"split": split, "Split": {"train": "Training", "val": "Validation"}[split]}
        for number in numbers:
            rng = np.random.default_rng(number)
            person = draw_person(Top.random(rng), rng, 256)
            pascal = np.uint8([0, 1, 1, 2, 2, 5, 3, 3])[person.labels]
            save(person.pixels, root / image.format(id=number, **names))
            save(
                pascal if scheme == "pascal" else convert(person.labels, SCHEME, SCHEMES[scheme]),
                root / labels.format(id=number, **names),
            )
        path = root / listing.format(**names)
        path.parent.mkdir(exist_ok=True)
        path.write_text("".join(f"/images/{n}.jpg /labels/{n}.png\n" if layout == "pgn" else f"{n}\n" for n in numbers))
    if layout == "ccp":
        (root / "labels.txt").write_text("null\nhair\nskin\nshirt\njeans\ndress\nshoes\nbag\n")
    return root

"""Parsing and try-on in groups, on seeded composites of two or three overlapping people of CCP's val split."""

import argparse
import shutil
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from PIL import Image

from parsers.keypoints import Joint
from tryon import Garment, Pipeline, TryOnError, evaluate_parser
from tryon.data.augment import View
from tryon.data.figures import Top, draw_garment
from tryon.data.groups import Group
from tryon.data.parsing_set import LabelledPhoto, ParsingSet
from tryon.data.records import LabelledPerson
from tryon.framing import Frame

PICTURES = 30
SIZE = (704, 704)
SPACING = (0.55, 0.75)  # from one person's middle to the next, in their mean widths
MODELS = {"CDGNet": "cdgnet", "PDRNet": "pdrnet", "The quick parser": None}
COLUMNS = {"AP^p at 0.5": "ap_p_50", "AP^p vol": "ap_p_vol", "AP^r at 0.5": "ap_r_50", "AP^r vol": "ap_r_vol"}
DRAWN_TOP = Top(colour=(30, 95, 150), ink=(255, 220, 90), pattern="stripes", sleeve=0.9)


def placed(photo: LabelledPhoto, x: float) -> LabelledPerson:
    """With the middle of her box at `x`. Her labels stay the data set's."""
    (left, _, width, _), height = cv2.boundingRect(photo.labels), len(photo.labels)
    view = View(Frame(round(left + width / 2 - x * height / SIZE[1]), 0, height, height), size=SIZE)
    return LabelledPerson(view.of(photo.pixels), view.of(photo.labels, cv2.INTER_NEAREST), np.zeros((len(Joint), 3)))


def composite(photos: ParsingSet, rng: np.random.Generator) -> Group:
    """The first keeps her background. The others stand on either side, in front or behind."""
    chosen = [photos.read(id_) for id_ in rng.choice(photos.split("val"), rng.integers(2, 4), replace=False)]
    widths = np.array([cv2.boundingRect(one.labels)[2] * SIZE[1] / len(one.labels) for one in chosen])
    sides = np.array([0, *rng.permutation([-1, 1])])[: len(chosen)]
    offsets = sides * rng.uniform(*SPACING, len(chosen)) * (widths + widths[0]) / 2
    first, *others = map(placed, chosen, SIZE[0] / 2 + offsets - offsets.mean(), strict=True)
    group = Group.of(first)
    for other in others:
        group = group.joined_by(other, in_front=rng.random() < 0.5)
    return group


def write_as_cihp(groups: list[Group], names: Path, root: Path) -> None:
    """That is the layout in which `evaluate_parser` tells people apart."""
    shutil.copyfile(names, root / "labels.txt")
    for number, group in enumerate(groups):
        maps = {"Images": group.first.pixels, "Category_ids": group.first.labels, "Human_ids": group.people}
        for kind, values in maps.items():
            (folder := root / "Validation" / kind).mkdir(parents=True, exist_ok=True)
            Image.fromarray(values).save(folder / f"{number:02}.png")


def spills(pipeline: Pipeline, group: Group, garment: Garment) -> dict[int, float]:
    """For each person who is found and dressed, the share of the others' pixels that change.

    She is whoever owns most of the top that is to be replaced.
    """
    pixels, people, shares = group.first.pixels, group.people, dict[int, float]()
    for index in range(len(pipeline.parser(pixels))):
        try:
            person = pipeline.prepare_person(pixels, index)
        except TryOnError:
            continue
        if her := int(np.bincount(people[person.old_top], minlength=1).argmax()):
            changed = (np.asarray(pipeline(person, garment).image) != pixels).any(2)
            shares.setdefault(her, changed[(people > 0) & (people != her)].mean())
    return shares


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("ccp", type=Path, help="holds six_classes.tsv")
    arguments.add_argument("--spec", default="vii", help="a spec or a run's folder; it finds the people for all rows")
    arguments.add_argument("--limit", type=int, help=f"score only the first of the {PICTURES} pictures")
    arguments.add_argument("--garment", type=Path, help="a product photo; by default a drawn long-sleeved top")
    options = arguments.parse_args()
    photos, pipeline = ParsingSet(options.ccp), Pipeline.from_spec(options.spec)
    garment = pipeline.prepare_garment(options.garment or draw_garment(DRAWN_TOP, 1024).pixels)
    groups = [composite(photos, np.random.default_rng(seed)) for seed in range(PICTURES)[: options.limit]]

    print(f"| Model | {' | '.join(COLUMNS)} |\n|---|---|---|---|---|")
    with TemporaryDirectory() as folder:
        write_as_cihp(groups, options.ccp / "labels.txt", Path(folder))
        for name, labeller in MODELS.items():
            parser = Pipeline.from_spec(options.spec, labeller=labeller).parser
            scores = evaluate_parser(parser, folder, merge=options.ccp / "six_classes.tsv")
            print(f"| {name} | {' | '.join(f'{scores[key]:.3f}' for key in COLUMNS.values())} |")

    dressed = [spills(pipeline, group, garment) for group in groups]
    whole = sum(len(one) == len(group.faces) for one, group in zip(dressed, groups, strict=True))
    shares, people = [share for one in dressed for share in one.values()], sum(len(one.faces) for one in groups)
    print(f"\nEveryone is found in {whole} of {len(groups)} pictures ({len(shares)} of {people} people).")
    if shares:
        print(f"A try-on changes {fmean(shares):.1%} of the other people's pixels ({max(shares):.1%} at worst).")


if __name__ == "__main__":
    main()

"""How well a try-on covers the old top, and spares the surroundings, on CCP's photos of people in tops."""

import argparse
from pathlib import Path

import cv2
import numpy as np

from parsers.labels import SCHEME, Label, from_scheme
from tryon import Person, Pipeline, Result
from tryon.data.listing import read_id_list
from tryon.data.parsing_set import ParsingSet


def new_top(result: Result, person: Person) -> np.ndarray:
    """(H, W): where the layout puts the garment. Its picture has the colours of the parser's labels."""
    if "layout" not in result.stages:
        raise SystemExit("This spec predicts no layout, so it is not known where the new top lies.")
    worn = (np.asarray(result.stages["layout"]) == SCHEME.palette[Label.UPPER]).all(2)
    return person.frame.spread(worn * np.uint8(255), person.pixels.shape, cv2.INTER_LINEAR) > 127


def measured(result: Result, person: Person, labels: np.ndarray) -> tuple[float, float, float]:
    """The old top's shares that are covered and unchanged, and the farthest change in photo heights."""
    old, changed = labels == Label.UPPER, (np.asarray(result.image) != person.pixels).any(2)
    away = cv2.distanceTransform((labels == Label.BACKGROUND).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return new_top(result, person)[old].mean(), 1 - changed[old].mean(), away[changed].max(initial=0) / len(labels)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("ccp", type=Path, help="holds val_tops_id.txt")
    arguments.add_argument("garment", type=Path, help="a product photo")
    arguments.add_argument("--spec", default="vii", help="a spec or a run's folder")
    arguments.add_argument("--limit", type=int, help="score only the first photos")
    arguments.add_argument("--pictures", type=Path, help="a folder for the results")
    options = arguments.parse_args()
    photos, pipeline = ParsingSet(options.ccp), Pipeline.from_spec(options.spec)
    ids = read_id_list(options.ccp / "val_tops_id.txt")[: options.limit]
    garment, figures = pipeline.prepare_garment(options.garment), []
    for id_ in ids:
        photo = photos.read(id_)
        person = pipeline.prepare_person(photo.pixels)
        result = pipeline(person, garment)
        figures.append(measured(result, person, from_scheme(photo.labels, photos.scheme)))
        if options.pictures:
            result.save(options.pictures / f"{id_}.png")

    covered, kept, reach = np.transpose(figures)
    print(f"| Figure | Mean | Worst | Of {len(ids)} photos |\n|---|---|---|---|")
    print(
        f"| Old top's pixels under the new one | {covered.mean():.0%} | {covered.min():.0%} "
        f"| {sum(covered >= 0.8)} reach 80% |\n"
        f"| Old top's pixels left unchanged | {kept.mean():.1%} | {kept.max():.0%} "
        f"| {sum(kept < 0.01)} are under 1%; the median is {np.median(kept):.2%} |\n"
        f"| Farthest change from the person, in photo heights | {reach.mean():.1%} | {reach.max():.1%} "
        f"| {sum(reach < 0.06)} are under 6% |"
    )
    print(f"\nThe worst photos, row by row: {ids[covered.argmin()]}, {ids[kept.argmax()]} and {ids[reach.argmax()]}.")


if __name__ == "__main__":
    main()

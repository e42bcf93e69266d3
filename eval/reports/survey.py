"""Tables III to VII of "Image-Based Virtual Try-On: A Survey" (Song et al.), as reference data."""

import csv
from pathlib import Path

from eval.scores import Cell

CAPTION = (
    'From "Image-Based Virtual Try-On: A Survey" (Song et al.). It scored another test set, with another parser and '
    "unpublished code, so its figures do not compare with those measured here."
)


def survey_cells() -> list[Cell]:
    """The survey gives no count."""
    with Path(__file__).with_suffix(".csv").open() as file:
        return [
            Cell(row["method"], row["metric"], row["condition"], row["region"], float(row["value"]), 0)
            for row in csv.DictReader(file)
        ]

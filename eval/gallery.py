"""The few pictures that a report shows, kept small while the others pass by."""

import io
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from eval.trials import Trial

SHOWN = 8
_THUMBNAIL = (288, 384)


class Row(NamedTuple):
    person: bytes
    garment: bytes | None
    results: dict[str, bytes]  # by method


class Failure(NamedTuple):
    badness: float
    name: str
    score: float
    person: bytes
    result: bytes


class Gallery:
    def __init__(self) -> None:
        self.rows = defaultdict[str, dict[tuple[str, str], Row]](dict)  # by condition, then person and garment
        self.worst = defaultdict[tuple[str, str, str, str], list[Failure]](list)  # by method, metric and place

    def show(self, trial: Trial) -> None:
        rows, key = self.rows[trial.condition], (trial.truth.name, trial.garment.name if trial.garment else "")
        if key not in rows and len(rows) < SHOWN:
            rows[key] = Row(jpeg(trial.truth.pixels), jpeg(trial.garment.pixels) if trial.garment else None, {})
        if key in rows:
            rows[key].results[trial.method] = jpeg(trial.result.pixels)

    def rank(self, trial: Trial, metric: str, region: str, score: float, badness: float) -> None:
        worst = self.worst[trial.method, metric, trial.condition, region]
        if len(worst) < SHOWN or badness > worst[-1].badness:
            worst.append(
                Failure(badness, trial.result.name, score, jpeg(trial.truth.pixels), jpeg(trial.result.pixels))
            )
            worst[:] = sorted(worst, reverse=True)[:SHOWN]


def jpeg(pixels: np.ndarray, box: tuple[int, int] = _THUMBNAIL) -> bytes:
    """Enlarged or shrunk to fit the box."""
    ImageOps.contain(Image.fromarray(pixels), box).save(file := io.BytesIO(), "JPEG", quality=88)
    return file.getvalue()

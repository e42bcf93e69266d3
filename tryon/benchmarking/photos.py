"""The pairs of photos that a benchmark dresses."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from tryon.catalogue.jobs import Photos, find_photos
from tryon.data.figures import Top, draw_garment, draw_person
from tryon.errors import TryOnError
from tryon.images import over_white, read_photo

Size = tuple[int, int]  # width and height
Pair = tuple[Image.Image, Image.Image]
_DRAWN_HEIGHT = 1024


class Supply:
    """No photo is in two pairs. There are spare drawings, since the networks may refuse one."""

    def __init__(self, people: Photos | None, garments: Photos | None, needed: int) -> None:
        if (people is None) != (garments is None):
            raise TryOnError("Give both the people and the garments, or neither for drawn figures.")
        self._files: list[tuple[Path, Path]] = []
        if people is not None and garments is not None:
            self._files = list(zip(find_photos(people)[0], find_photos(garments)[0], strict=False))
            if len(self._files) < needed:
                raise TryOnError(
                    f"Each call takes new photos, so this needs {needed} people and {needed} garments, and there are "
                    f"{len(self._files)} pairs. Give more photos, or a lower count."
                )
        self.count = len(self._files) or 2 * needed
        self.name = "your photos" if self._files else "drawn figures"
        self._drawn = cache(_drawn)

    def pair(self, number: int, size: Size) -> Pair:
        if not self._files:
            person, garment = (_sized(one, size, f"drawn as number {number}") for one in self._drawn(number))
        else:
            person, garment = (_sized(read_photo(path), size, str(path)) for path in self._files[number])
        return person, garment


def _drawn(number: int) -> list[np.ndarray]:
    rng = np.random.default_rng(number)
    return [
        draw_person(Top.random(rng), rng, _DRAWN_HEIGHT).pixels,
        draw_garment(Top.random(rng), _DRAWN_HEIGHT).pixels,
    ]


def _sized(pixels: np.ndarray, size: Size, name: str) -> Image.Image:
    image: Any = ImageOps.pad(Image.fromarray(over_white(pixels)), size, color="white")
    image.filename = name  # for messages
    return image

"""A result, the pictures that it is judged against, and their regions."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from torch import Tensor


class Regions(NamedTuple):
    """(H, W) masks."""

    clothing: np.ndarray  # the garment that is tried on
    face: np.ndarray
    background: np.ndarray


@dataclass(eq=False)
class Picture:
    """Parsed at most once, and seen by each network at most once in each view."""

    name: str
    pixels: np.ndarray  # (H, W, 3) uint8
    parse: Callable[[np.ndarray], Regions] | None = None
    features: dict[tuple[str, str], Tensor] = field(default_factory=dict)  # by network and view

    @cached_property
    def regions(self) -> Regions:
        assert self.parse
        return self.parse(self.pixels)

    def view(self, name: str) -> np.ndarray:
        """A region, with the rest black; or "worn", the box around the clothing."""
        if name == "all":
            return self.pixels
        clothing = self.regions.clothing
        if name == "worn":
            left, top, width, height = cv2.boundingRect(clothing.astype(np.uint8))
            return self.pixels[top : top + height, left : left + width] if width else self.pixels
        return cv2.copyTo(self.pixels, (clothing == (name == "clothing")).astype(np.uint8))


@dataclass(eq=False)
class Trial:
    method: str
    condition: str
    result: Picture
    truth: Picture  # the person's own photo, at the result's size
    garment: Picture | None = None  # the product photo that she was to wear instead
    own_garment: Picture | None = None
    swapped: Picture | None = None  # the unpaired result that a returned one was made from

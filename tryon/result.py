"""What a try-on returns."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from PIL import Image
from torch import Tensor

from generators.layout import Region
from parsers.labels import colourise
from tryon.files import PathLike
from tryon.images import save_image
from tryon.pictures import contact_sheet, with_keypoints
from tryon.regions import colourise_regions


@dataclass
class Result:
    image: Image.Image  # RGB, of the upright person photo's size
    timings: dict[str, float]  # seconds by stage
    _draw_stages: Callable[[], dict[str, Image.Image]] = field(repr=False)

    @cached_property
    def stages(self) -> dict[str, Image.Image]:
        """The intermediate pictures by name, at the networks' size."""
        return self._draw_stages()

    def save(self, path: PathLike) -> None:
        """In the format that the extension names, and without any of the inputs' metadata."""
        save_image(self.image, path)


def draw_stages(
    image: Tensor, labels: Tensor, keypoints: Tensor, hole: Tensor, garment_mask: Tensor, layout: Tensor, warped: Tensor
) -> dict[str, Image.Image]:
    regions = layout.argmax(1, keepdim=True)
    pictures = {
        "parsing and pose": with_keypoints(colourise(labels), keypoints),
        "agnostic person": image * (1 - hole) + 0.5 * hole,
        "garment mask": garment_mask,
        "layout": colourise_regions(regions),
        "warped garment": warped.where(regions == Region.GARMENT, 0.5),
    }
    return {name: contact_sheet([picture]) for name, picture in pictures.items()}


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self._last = time.perf_counter()

    def lap(self, name: str) -> None:
        now = time.perf_counter()
        self.seconds[name], self._last = now - self._last, now

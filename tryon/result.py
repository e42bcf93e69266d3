"""What a try-on returns."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import torch
from PIL import Image
from torch import Tensor

from tryon.files import PathLike
from tryon.images import save_image
from tryon.pictures import contact_sheet


@dataclass
class Result:
    image: Image.Image  # RGB, of the upright person photo's size
    timings: dict[str, float]  # seconds by stage
    _draw_stages: Callable[[], dict[str, Tensor]] = field(repr=False)
    acceptance: float | None = None  # from 0 to 1, if the spec has a rejector: how far it trusts the layout

    @cached_property
    def stages(self) -> dict[str, Image.Image]:
        """The intermediate pictures by name, at the networks' size."""
        return {name: contact_sheet([picture]) for name, picture in self._draw_stages().items()}

    def save(self, path: PathLike) -> None:
        """In the format that the extension names, and without any of the inputs' metadata."""
        save_image(self.image, path)


class Stopwatch:
    def __init__(self, device: torch.device) -> None:
        self._device = device
        self.seconds: dict[str, float] = {}
        self._last = time.perf_counter()

    def restart(self) -> None:
        self._last = time.perf_counter()

    def lap(self, name: str) -> None:
        if self._device.type != "cpu":  # an accelerator's calls return before their work is done
            torch.accelerator.synchronize(self._device)
        now = time.perf_counter()
        self.seconds[name], self._last = now - self._last, now

"""The public face of a try-on method."""

import copy
from pathlib import Path
from typing import Any

import numpy as np
import torch

from tryon import vii
from tryon.errors import TryOnError
from tryon.files import PathLike
from tryon.garment import Garment, analyse_garment
from tryon.images import Photo, describe, read_photo
from tryon.person import Person, analyse_person
from tryon.registry import PARTS, build
from tryon.result import Result, Stopwatch
from tryon.runtime import Runtime
from tryon.spec import Spec, SpecSource, load_spec, save_spec
from tryon.weights import Part, load_part, save_part, weights_folder


class Pipeline:
    """Dresses the person of one photo in the garment of another."""

    def __init__(
        self, spec: Spec, parts: dict[str, Part], device: str | torch.device = "auto", precision: str = "auto"
    ) -> None:
        self._spec, self.parts, self.runtime = spec, parts, Runtime.choose(device, precision)
        self._networks = {role: self.runtime.for_inference(part.module) for role, part in parts.items()}

    @classmethod
    def from_spec(
        cls,
        spec: SpecSource = "vii",
        *,
        pretrained: bool = True,
        allow_untrained: bool = False,
        device: str | torch.device = "auto",
        precision: str = "auto",
        **overrides: Any,
    ) -> "Pipeline":
        """From a spec's name, a YAML file, a saved pipeline's folder or a mapping; `overrides` replace its keys.

        `pretrained=False` gives random weights, and `allow_untrained=True` loads random weights that were saved.
        """
        settings = load_spec(spec, **overrides)
        if pretrained:
            folder = weights_folder(settings.get("weights"))
            parts = {role: load_part(role, settings, folder, allow_untrained) for role in PARTS}
        else:
            parts = {role: Part(build(role, settings[role]).eval()) for role in PARTS}
        return cls(settings, parts, device, precision)

    @classmethod
    def from_pretrained(cls, source: PathLike, **options: Any) -> "Pipeline":
        """From a folder or hub id that holds what `save_pretrained` or `tryon train` wrote. Options as `from_spec`."""
        folder = Path(source) if Path(source).is_dir() else weights_folder(source)
        options.setdefault("weights", str(folder.resolve()))
        return cls.from_spec(folder, **options)

    def save_pretrained(self, folder: PathLike) -> None:
        for role, part in self.parts.items():
            save_part(part, role, self._spec, Path(folder))
        save_spec(self._spec, Path(folder))

    @property
    def spec(self) -> Spec:
        """A copy of the whole spec, as plain data."""
        return copy.deepcopy(self._spec)

    @torch.inference_mode()
    def prepare_person(self, photo: Photo, person_index: int = 0) -> Person:
        """Analyse a photo once. People are numbered from 0 by the size of their faces."""
        return analyse_person(photo, self._networks["parser"], self.runtime, person_index)

    @torch.inference_mode()
    def prepare_garment(self, photo: Photo) -> Garment:
        return analyse_garment(photo, self._networks["masker"], self._networks["parser"], self.runtime)

    @torch.inference_mode()
    def __call__(
        self,
        person: Photo | Person,
        garment: Photo | Garment,
        *,
        person_index: int | None = None,
        category: str = "upper",
        mask: Photo | None = None,
        seed: int = 0,
    ) -> Result:
        """`mask` is white where the photo is to be repainted. Type vii draws no random numbers and ignores `seed`."""
        if category != "upper":
            raise TryOnError(f"This pipeline dresses tops only, not {category!r}. Use category='upper'.")
        if isinstance(person, Garment) or isinstance(garment, Person):
            raise TryOnError("The arguments are swapped. Give the person first, then the garment.")
        clock = Stopwatch()
        if not isinstance(person, Person):
            person = self.prepare_person(person, person_index or 0)
        elif person_index is not None:
            raise TryOnError("A prepared person has already been chosen. Pass person_index to prepare_person.")
        clock.lap("person")
        if not isinstance(garment, Garment):
            garment = self.prepare_garment(garment)
        clock.lap("garment")
        if {person.image.device, garment.image.device} != {self.runtime.device}:
            raise TryOnError("The person or garment was prepared on another device. Prepare it with this pipeline.")
        repaint = None if mask is None else _read_mask(mask, person)
        return vii.dress(person, garment, repaint, self._networks, self.runtime, clock)


def _read_mask(mask: Photo, person: Person) -> np.ndarray:
    pixels, (height, width) = read_photo(mask, "mask"), person.pixels.shape[:2]
    if pixels.shape[:2] != (height, width):
        raise TryOnError(
            f"Cannot use {describe(mask, 'mask')}: it must have the person photo's size, {width} x {height}."
        )
    repaint = pixels.min(2) > 127
    if not repaint.any():
        raise TryOnError(f"Cannot use {describe(mask, 'mask')}: nothing in it is white. Paint white what is to change.")
    return repaint

"""The public face of a try-on method."""

import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from parsers.schemes import Scheme
from tryon import vii
from tryon.adapters import LabellerSource, PoserSource, load_labeller, load_poser
from tryon.annotations.given import read_mask
from tryon.annotations.keypoints import Keypoints
from tryon.errors import TryOnError
from tryon.files import PathLike
from tryon.garment import Garment, analyse_garment
from tryon.images import Photo
from tryon.parser import Parser
from tryon.person import Person, analyse_person, read_person
from tryon.registry import ROLES, build, naming_needs
from tryon.result import Result, Stopwatch
from tryon.runtime import Runtime
from tryon.sighting import Finder
from tryon.spec import Spec, SpecSource, load_spec, save_spec
from tryon.weights import Part, load_part, save_part, weights_folder


class Pipeline:
    """Dresses the person of one photo in the garment of another."""

    def __init__(
        self,
        spec: Spec,
        parts: dict[str, Part],
        device: str | torch.device = "auto",
        precision: str = "auto",
        labeller: LabellerSource | None = None,
        poser: PoserSource | None = None,
        scheme: str | Scheme | None = None,
    ) -> None:
        self._spec, self.parts, self.runtime = spec, parts, Runtime.choose(device, precision)
        self._networks = {role: self.runtime.for_inference(part.module) for role, part in parts.items()}
        self.parser = Parser(
            Finder(self._networks["parser"], self.runtime),
            None if labeller is None else load_labeller(labeller, scheme, self.runtime),
            None if poser is None else load_poser(poser, self.runtime),
        )

    @classmethod
    def from_spec(
        cls,
        spec: SpecSource = "vii",
        *,
        pretrained: bool = True,
        allow_untrained: bool = False,
        device: str | torch.device = "auto",
        precision: str = "auto",
        labeller: LabellerSource | None = None,
        poser: PoserSource | None = None,
        scheme: str | Scheme | None = None,
        **overrides: Any,
    ) -> "Pipeline":
        """From a spec's name, a YAML file, a saved pipeline's folder or a mapping; `overrides` replace its keys.

        `pretrained=False` gives random weights, and `allow_untrained=True` loads random weights that were saved.
        A `labeller` (whose ids are of `scheme`) or a `poser` replaces our own labels or keypoints.
        """
        settings = load_spec(spec, **overrides)
        if settings["type"] == "parsing":
            raise TryOnError(f"{spec} is a parser, which dresses nobody. Use it with tryon.Parser, or as a labeller.")
        if pretrained:
            folder = weights_folder(settings.get("weights"))
            parts = {role: load_part(role, settings, folder, allow_untrained) for role in ROLES["vii"]}
        else:
            parts = {role: Part(build(role, settings).eval()) for role in ROLES["vii"]}
        return cls(settings, parts, device, precision, labeller, poser, scheme)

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
    def prepare_person(
        self,
        photo: Photo,
        person_index: int = 0,
        *,
        parse: Photo | None = None,
        scheme: str | Scheme = "cihp",
        keypoints: Keypoints | None = None,
        densepose: Photo | None = None,
    ) -> Person:
        """Analyse a photo once. People are numbered from 0 by the size of their faces. Annotations override ours."""
        pixels, name, given = read_person(photo, person_index, parse, scheme, keypoints, densepose)
        parser = self.parser
        if parser.labeller or parser.poser:
            found = parser.completed(pixels, name, person_index, given)
            given = replace(given, labels=found.labels, scheme=found.scheme) if parser.labeller else given
            given = replace(given, keypoints=found.keypoints) if parser.poser else given
        return analyse_person(pixels, name, parser.finder, person_index, given)

    @torch.inference_mode()
    def prepare_garment(self, photo: Photo, *, mask: Photo | None = None) -> Garment:
        """Analyse a product photo once. A `mask`, white on the garment, overrides ours."""
        return analyse_garment(photo, self._networks["masker"], self.parser.finder, mask)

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
        repaint = None if mask is None else read_mask(mask, person.pixels)
        with naming_needs():
            return vii.dress(
                person, garment, repaint, self._spec["representation"], self._networks, self.runtime, clock
            )

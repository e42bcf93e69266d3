"""The public face of a try-on method."""

import copy
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product
from numbers import Integral
from pathlib import Path
from typing import Any, overload

import torch
from PIL import Image

from generators.diffusion.inpainter import LatentInpainter
from generators.rejection import acceptance, realness
from parsers.schemes import Scheme
from tryon.adapters import LabellerSource, PoserSource, load_labeller, load_poser
from tryon.annotations.given import Given, read_mask
from tryon.annotations.keypoints import Keypoints
from tryon.building import build_all, naming_needs
from tryon.dressing import ANSWERS, Dressing
from tryon.errors import TryOnError, require_known
from tryon.features import FeatureStore
from tryon.files import PathLike
from tryon.finishing import finish
from tryon.framing import HEIGHT, WIDTH
from tryon.garment import Garment, analyse_garment
from tryon.images import Photo, describe, over_white, read_photo
from tryon.kinds import ANALYSIS, STAGES
from tryon.parser import Parser
from tryon.person import Person, analyse_person, read_person, unparsed
from tryon.registry import trait
from tryon.result import Result, Stopwatch
from tryon.runtime import Runtime
from tryon.scene import Scene
from tryon.sighting import Finder
from tryon.spec import Spec, SpecSource, load_spec, save_spec
from tryon.staging import scene_of, stage_pictures
from tryon.tailoring.fit import Fit, alter
from tryon.tailoring.restyling import LOGO_AT, LOGO_SIZE, Colour, recoloured, with_logo
from tryon.tailoring.worn import laid_flat
from tryon.weights import Part, load_part, save_part, untrained_part, weights_folder
from tryon.wiring import inpaints, offered, working_size

People = list[Photo | Person] | tuple[Photo | Person, ...]
Garments = list[Photo | Garment] | tuple[Photo | Garment, ...]
STYLING = ("worn", "colour", "logo", "logo_at", "logo_size")  # what a call hands on to `prepare_garment`
_SWAPPED = "The arguments are swapped. Give the person first, then the garment."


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
        self._finder = Finder(self._networks["parser"], self.runtime) if "parser" in parts else None
        self._features = FeatureStore.if_useful(spec, self._networks.get("warper"), self.runtime)
        self._labeller = None if labeller is None else load_labeller(labeller, scheme, self.runtime)
        self._poser = None if poser is None else load_poser(poser, self.runtime)
        is_small = working_size(spec) == (WIDTH, HEIGHT) and not inpaints(spec)
        self.batch_size = (4 if self.runtime.device.type == "cpu" else 32) if is_small else 1  # pairs of a list

    @property
    def parser(self) -> Parser:
        if self._finder is None:
            raise TryOnError("This pipeline has no parser, so it takes each photo whole. Give its spec one.")
        return Parser(self._finder, self._labeller, self._poser)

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
    ) -> Pipeline:
        """From a spec's name, a YAML file, a saved pipeline's folder or a mapping; `overrides` replace its keys.

        `pretrained=False` gives random weights, except to a parser and masker that fit the spec's, and
        `allow_untrained=True` loads random weights that were saved.
        A `labeller` (whose ids are of `scheme`) or a `poser` replaces our own labels or keypoints.
        """
        settings = load_spec(spec, **overrides)
        if settings["type"] == "parsing":
            raise TryOnError(f"{spec} is a parser, which dresses nobody. Use it with tryon.Parser, or as a labeller.")
        parts = {}
        for role, module in build_all(settings).items():
            load = partial(load_part, role, settings, allow_untrained=allow_untrained, module=module)
            parts[role] = load() if pretrained else untrained_part(module)
            if role in ANALYSIS and not pretrained:
                with suppress(TryOnError):  # one that was changed stays random
                    parts[role] = load()
        return cls(settings, parts, device, precision, labeller, poser, scheme)

    @classmethod
    def from_pretrained(cls, source: PathLike, **options: Any) -> Pipeline:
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
        if self._finder is None and not person_index:
            return unparsed(pixels, self.runtime.device)
        parser = self.parser
        if parser.labeller or parser.poser:
            found = parser.completed(pixels, name, person_index, given)
            given = replace(given, labels=found.labels, scheme=found.scheme) if parser.labeller else given
            given = replace(given, keypoints=found.keypoints) if parser.poser else given
        person = analyse_person(pixels, name, parser.finder, person_index, given, self._spec["categories"] != ["upper"])
        _ = person.stance, person.busyness  # now, and not in the first of her try-ons
        return self._with_features(person)

    @torch.inference_mode()
    def prepare_garment(
        self,
        photo: Photo | Garment,
        *,
        mask: Photo | None = None,
        worn: bool = False,
        colour: Colour | None = None,
        logo: Photo | None = None,
        logo_at: Sequence[float] = LOGO_AT,
        logo_size: float = LOGO_SIZE,
    ) -> Garment:
        """Analyse a product photo once. A `mask`, white on the garment, overrides ours.

        `worn` takes the top off the person in the photo, `colour` replaces its main one, and a `logo` is put on it.
        """
        if isinstance(photo, Person):
            raise TryOnError(_SWAPPED)
        if isinstance(photo, Garment) and (worn or mask is not None):
            raise TryOnError("A prepared garment has already been cut out. Pass mask or worn with its photo.")
        if worn and mask is None and not isinstance(photo, Garment):
            name, pixels = describe(photo, "garment photo"), over_white(read_photo(photo, "garment photo"))
            flat, outline, sleeveless = laid_flat(analyse_person(pixels, name, self.parser.finder, 0, Given()), name)
            photo = replace(self.prepare_garment(flat, mask=outline, worn=True), sleeveless=sleeveless)
        if not isinstance(photo, Garment):
            photo = analyse_garment(photo, self._networks["masker"], self.runtime, self._finder, mask)
            photo = replace(photo, worn=worn)
        garment = photo if colour is None else recoloured(photo, colour)
        return self._with_features(garment if logo is None else with_logo(garment, logo, logo_at, logo_size))

    def _with_features[Prepared: (Person, Garment)](self, one: Prepared) -> Prepared:
        if self._features and one.image.device == self.runtime.device:
            self._features.of(one)
        return one

    @overload
    def __call__(self, person: Photo | Person, garment: Photo | Garment, **options: Any) -> Result: ...

    @overload
    def __call__(self, person: People, garment: Photo | Garment | Garments, **options: Any) -> list[Result]: ...

    @overload
    def __call__(self, person: Photo | Person, garment: Garments, **options: Any) -> list[Result]: ...

    @torch.inference_mode()
    def __call__(
        self,
        person: Any,
        garment: Any,
        *,
        person_index: int | None = None,
        category: str = "upper",
        mask: Photo | None = None,
        length: float = 0,
        sleeves: float = 0,
        looseness: float = 0,
        keep_hem: bool = False,
        seed: int = 0,
        **options: Any,
    ) -> Result | list[Result]:
        """A list gives a list: one photo with each of the other's, or two lists pair by pair.

        `mask` is white where the photo is to be repainted. `length`, `sleeves` and `looseness`, from -1 to 1, alter the
        fit, and `keep_hem` ends even a crop top or a tunic where the old top did. The `options` are those of
        `prepare_garment`, and for diffusion, as `seed` is: steps, guidance, scheduler, eta, strength, detail, control.
        """
        styling, fit = (
            {key: options.pop(key) for key in STYLING if key in options},
            Fit(length, sleeves, looseness, keep_hem),
        )
        self._check(category, fit, seed, options)
        people, garments = (list(one) if isinstance(one, list | tuple) else [one] for one in (person, garment))
        if len(people) != len(garments) and 1 not in (len(people), len(garments)):
            raise TryOnError(
                f"There are {len(people)} people and {len(garments)} garments. Give as many of each, or just one of "
                "either; tryon.batch dresses everyone in everything."
            )
        clock = Stopwatch(self.runtime.device)
        people = _once_each(partial(self._chosen, index=person_index), people)
        clock.lap("person")
        garments = _once_each(partial(self.prepare_garment, **styling), garments)
        clock.lap("garment")
        pairs = list(zip(people, garments, strict=True) if len(people) == len(garments) else product(people, garments))
        results, size = [], self.batch_size if all(one.densepose is None for one in people) else 1
        for first in range(0, len(pairs), size):
            results += self._dress(
                pairs[first : first + size], category, mask, fit, int(seed), options, copy.deepcopy(clock)
            )
        return results if isinstance(person, list | tuple) or isinstance(garment, list | tuple) else results[0]

    def _chosen(self, person: Photo | Person, index: int | None) -> Person:
        if isinstance(person, Garment):
            raise TryOnError(_SWAPPED)
        if isinstance(person, Person) and index is not None:
            raise TryOnError("A prepared person has already been chosen. Pass person_index to prepare_person.")
        return person if isinstance(person, Person) else self.prepare_person(person, index or 0)

    def _dress(
        self,
        pairs: list[tuple[Person, Garment]],
        category: str,
        mask: Photo | None,
        fit: Fit,
        seed: int,
        sampling: dict[str, Any],
        clock: Stopwatch,
    ) -> list[Result]:
        """The networks see all the pairs as one batch, whose times each result reports."""
        clock.restart()
        if {one.image.device for pair in pairs for one in pair} != {self.runtime.device}:
            raise TryOnError("The person or garment was prepared on another device. Prepare it with this pipeline.")
        masks = [None if mask is None else read_mask(mask, person.pixels) for person, _ in pairs]
        scenes = [
            scene_of(*pair, one, category, working_size(self._spec)) for pair, one in zip(pairs, masks, strict=True)
        ]
        features = self._features.of_pairs(pairs) if self._features and mask is None else None  # a mask relabels her
        seeds = [seed] * len(pairs)
        dressing = Dressing(self._spec, self._networks, Scene.stacked(scenes), None, seeds, sampling, features)
        with naming_needs(), self.runtime.autocast():
            for role in (role for role in STAGES[self._spec["type"]] if role in self.parts):
                trusts = self._accept(dressing) if role == "generator" else []
                if role == "generator" and (self._paints_layers or fit.alters):
                    alter(
                        dressing,
                        [garment for _, garment in pairs],
                        fit if self._paints_layers else replace(fit, keep_hem=True),
                    )
                getattr(dressing, ANSWERS[role])
                clock.lap(ANSWERS[role])
        images = list(map(Image.fromarray, finish(dressing, pairs, masks)))
        clock.lap("composite")
        return [
            Result(image, dict(clock.seconds), partial(stage_pictures, dressing, index), trust)
            for index, (image, trust) in enumerate(zip(images, trusts, strict=True))
        ]

    @property
    def _paints_layers(self) -> bool:
        return "canvas" in trait(self._networks["generator"], "NEEDS")

    def _check(self, category: str, fit: Fit, seed: int, sampling: dict[str, Any]) -> None:
        self._check_sampling(seed, sampling)
        if category not in (known := self._spec["categories"]):
            dressed = "tops only" if known == ["upper"] else " and ".join(known)
            raise TryOnError(f"This pipeline dresses {dressed}, not {category!r}. Use category={known[0]!r}.")
        has_layout = self._paints_layers or "layout" in offered("generator", self._spec)
        if fit.alters and not (has_layout and category == "upper" and self._finder):
            raise TryOnError("Only a top, in a pipeline that predicts a layout, can be altered. Use one of i to vii.")

    def _check_sampling(self, seed: int, sampling: dict[str, Any]) -> None:
        if not isinstance(seed, Integral) or not 0 <= seed < 2**32:
            raise TryOnError(f"The seed is {seed!r}. Give a whole number from 0 to {2**32 - 1}.")
        generator: Any = self._networks["generator"]
        known = [*LatentInpainter.SETTINGS, *STYLING, *vars(Fit()), "category", "mask", "seed", "person_index"]
        for name in sampling:
            require_known("setting", name, known)
        if sampling and not inpaints(self._spec):
            raise TryOnError(f"This pipeline takes no '{next(iter(sampling))}': it does not sample. Leave it out.")
        if sampling:
            with naming_needs():
                generator.settings(sampling)

    def _accept(self, dressing: Dressing) -> list[float | None]:
        rejector: Any = self._networks.get("rejector")
        if rejector is None:
            return [None] * len(dressing.seeds)
        trusts = acceptance(realness(dressing.verdict), rejector.constant.item()).flatten().tolist()
        if min(trusts) < rejector.threshold:
            raise TryOnError(
                f"The rejector distrusts the predicted layout: {min(trusts):.2f} is below its threshold of "
                f"{rejector.threshold}. Use a plainer pose or garment photo, or lower the threshold."
            )
        return trusts


def _once_each(prepare: Callable[[Any], Any], photos: list[Any]) -> list[Any]:
    """A path or an object that comes again is not analysed again."""
    keys = [one if isinstance(one, str | Path) else id(one) for one in photos]
    prepared = {key: prepare(one) for key, one in dict(zip(keys, photos, strict=True)).items()}
    return [prepared[key] for key in keys]

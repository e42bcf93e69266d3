"""The parts that a spec can name, by role."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from torch import nn

from generators.layered import LayeredUNet
from generators.layout import PREDICTED
from parsers import representations
from parsers.agnostic import POSE_CHANNELS
from parsers.networks import GarmentMasker, PersonParser
from parsers.segmenters.backbone import BackboneUnavailable
from parsers.segmenters.cdgnet import CDGNet
from parsers.segmenters.pdrnet import PDRNet
from parsers.segmenters.plain import Segmenter
from tryon.errors import TryOnError, require_known
from warping.dual_path import DualPath

PARTS: dict[str, dict[str, Callable[..., nn.Module]]] = {
    "parser": {"pyramid": PersonParser},
    "masker": {"pyramid": GarmentMasker},
    "warper": {"dual-path": partial(DualPath, regions=PREDICTED)},
    "generator": {"layered-unet": partial(LayeredUNet, POSE_CHANNELS)},
    "segmenter": {"pdrnet": PDRNet, "cdgnet": CDGNet, "plain": Segmenter},
}
ROLES = {"vii": ("parser", "masker", "warper", "generator"), "parsing": ("segmenter",)}  # by a spec's type


def register(role: str, name: str, factory: Callable[..., nn.Module]) -> None:
    """Let specs name a part of your own. Its options in a spec become the factory's keyword arguments."""
    require_known("role", role, PARTS)
    if name in PARTS[role]:
        raise TryOnError(f"A {role} named {name!r} is already registered. Choose another name.")
    PARTS[role][name] = factory


def build(role: str, spec: Mapping[str, Any]) -> nn.Module:
    """An untrained part from its entry in a spec."""
    part = spec[role]
    options = dict(part)
    name = options.pop("name", None)
    require_known(role, name, PARTS[role])
    factory = PARTS[role][name]
    for option in options:
        require_known(f"option of the {role}", option, _options_of(factory))
    if role == "warper":
        options["person_channels"] = representations.channels(spec["representation"])
    try:
        return factory(**options)
    except (TypeError, ValueError, IndexError, RuntimeError, OSError) as error:
        raise TryOnError(f"Cannot build the {role} {dict(part)}: {error}. Check its options in the spec.") from error


def _options_of(factory: Callable[..., nn.Module]) -> list[str]:
    """A class that takes **options hands them on to its base."""
    parameters = inspect.signature(factory).parameters.values()
    named = [one.name for one in parameters if one.kind != one.VAR_KEYWORD]
    return named + (
        _options_of(factory.__mro__[1]) if len(named) < len(parameters) and isinstance(factory, type) else []
    )


def shaping_options(role: str, spec: Mapping[str, Any]) -> dict[str, Any]:
    """All in a spec that a part's weights depend on."""
    free = getattr(PARTS[role][spec[role]["name"]], "FREE_OPTIONS", ())
    options = {option: value for option, value in spec[role].items() if option not in free}
    reads_another = role == "warper" and spec["representation"] != representations.DEFAULT
    return options | ({"representation": spec["representation"]} if reads_another else {})


@contextmanager
def naming_needs() -> Iterator[None]:
    """Report what a part lacks as the user's to supply."""
    try:
        yield
    except BackboneUnavailable as error:
        raise TryOnError(str(error)) from error
    except representations.NeedsDensePose as error:
        raise TryOnError(f"{error}. Pass them as densepose, or choose another representation.") from error

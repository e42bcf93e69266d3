"""The parts that a spec can name, by role."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from torch import nn

from generators.layered import LayeredUNet
from generators.layout import PREDICTED
from parsers.agnostic import CHANNELS, POSE_CHANNELS
from parsers.networks import GarmentMasker, PersonParser
from tryon.errors import TryOnError, require_known
from warping.dual_path import DualPath

PARTS: dict[str, dict[str, Callable[..., nn.Module]]] = {
    "parser": {"pyramid": PersonParser},
    "masker": {"pyramid": GarmentMasker},
    "warper": {"dual-path": partial(DualPath, CHANNELS, PREDICTED)},
    "generator": {"layered-unet": partial(LayeredUNet, POSE_CHANNELS)},
}


def register(role: str, name: str, factory: Callable[..., nn.Module]) -> None:
    """Let specs name a part of your own. Its options in a spec become the factory's keyword arguments."""
    require_known("role", role, PARTS)
    if name in PARTS[role]:
        raise TryOnError(f"A {role} named {name!r} is already registered. Choose another name.")
    PARTS[role][name] = factory


def build(role: str, part: Mapping[str, Any]) -> nn.Module:
    """An untrained part from its entry in a spec."""
    options = dict(part)
    name = options.pop("name", None)
    require_known(role, name, PARTS[role])
    factory = PARTS[role][name]
    for option in options:
        require_known(f"option of the {role}", option, inspect.signature(factory).parameters)
    try:
        return factory(**options)
    except (TypeError, ValueError, IndexError, RuntimeError) as error:
        raise TryOnError(f"Cannot build the {role} {dict(part)}: {error}. Check its options in the spec.") from error

"""Checking what a caller asks to have scored, and how."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from eval.checkpoints import CHECKPOINTS
from eval.metrics import METRICS
from eval.protocols import PROTOCOLS, REGIONS, Protocol, Size
from tryon.errors import TryOnError, require_known
from tryon.files import PathLike
from tryon.pipeline import Pipeline

_LARGEST = 4096  # pixels a side that can be asked for


def several(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Sequence) and not isinstance(given, str) else [given] * (given is not None)


def _listed(kind: str, given: str | Sequence[str], known: Sequence[str]) -> tuple[str, ...]:
    names = [name.strip().lower() for name in (given.split(",") if isinstance(given, str) else given)]
    for name in names or [""]:
        require_known(kind, name, known)
    return tuple(dict.fromkeys(names))


def chosen_protocol(
    name: str, metrics: str | Sequence[str] | None, regions: str | Sequence[str] | None, size: Size | None
) -> Protocol:
    require_known("protocol", name := name.lower(), PROTOCOLS)
    chosen = PROTOCOLS[name]
    if metrics is not None:
        chosen = replace(
            chosen, metrics=tuple(METRICS) if several(metrics) == ["all"] else _listed("metric", metrics, [*METRICS])
        )
    if regions is not None:
        chosen = replace(chosen, regions=_listed("region", regions, REGIONS))
    if size is not None and tuple(several(size)) != chosen.size:
        if len(several(size)) != 2 or not all(isinstance(side, int) and 32 <= side <= _LARGEST for side in size):
            raise TryOnError(f"The size is {size!r}. Give a width and a height, as numbers from 32 to {_LARGEST}.")
        chosen = replace(chosen, name=f"{name}, resized", size=(size[0], size[1]))
    return chosen


def network_files(networks: Mapping[str, PathLike]) -> dict[str, Path]:
    for name in networks:
        require_known("network", name, CHECKPOINTS)
    return {name: Path(path) for name, path in networks.items()}


def described(source: object) -> str:
    if isinstance(source, str | os.PathLike):
        return str(source)
    return "a pipeline" if isinstance(source, Pipeline) else "a spec"


def method_names(names: Sequence[str] | None, sources: Sequence[object]) -> list[str]:
    """By default each one's last path component; if those collide, its whole path."""
    if not sources:
        raise TryOnError("There is nothing to score. Give a folder of results or a --spec.")
    if names is None:
        paths = list(map(described, sources))
        if len(set(last := [Path(os.path.abspath(one)).name for one in paths])) == len(last):
            return last
        return [f"{one} {paths[: n + 1].count(one)}" if paths.count(one) > 1 else one for n, one in enumerate(paths)]
    if isinstance(names, str) or len(names) != len(sources) or len(set(filter(None, names))) != len(names):
        raise TryOnError(f"The names are {names}. Give {len(sources)} different ones: the folders', then the specs'.")
    return list(names)

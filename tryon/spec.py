"""Specs: plain data that names a pipeline's type, its parts, its weights and how to train them."""

import copy
import math
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from parsers.representations import DEFAULT, REPRESENTATIONS
from tryon.errors import TryOnError, require_known
from tryon.files import PathLike, atomic
from tryon.registry import PARTS, ROLES

Spec = dict[str, Any]
SpecSource = PathLike | Mapping[str, Any]

VERSION = 1
SPEC_FILE = "spec.yaml"
NAMED = Path(__file__).parent / "specs"
SHIPPED = Path(__file__).parent / "pretrained"
_STAGE_NUMBERS = {"steps": int, "batch_size": int, "learning_rate": float}


def load_spec(source: SpecSource, **overrides: Any) -> Spec:
    """A whole, checked spec from a name, a YAML file, a saved pipeline's folder or a mapping."""
    spec = copy.deepcopy(_merge(_expand(source), overrides))
    _check(spec)
    return spec


def save_spec(spec: Spec, folder: Path) -> None:
    """Write the spec of a pipeline whose weights lie in `folder`."""
    with atomic(folder / SPEC_FILE) as temporary:
        temporary.write_text(yaml.safe_dump(spec | {"weights": "."}, sort_keys=False, default_flow_style=None))


def _expand(source: SpecSource) -> Spec:
    if not isinstance(source, Mapping | str | os.PathLike):
        raise TryOnError(f"A spec is a name, a path or a mapping, not {source!r}.")
    spec = dict(source) if isinstance(source, Mapping) else _read(_locate(source))
    if "base" not in spec:
        return spec
    base = str(spec.pop("base")).lower()
    require_known("base spec", base, _names())
    return _merge(_expand(base), spec)


def _names() -> list[str]:
    return sorted(path.stem for path in NAMED.glob("*.yaml"))


def _locate(source: PathLike) -> Path:
    path = Path(source)
    if isinstance(source, str) and source.lower() in _names():
        return NAMED / f"{source.lower()}.yaml"
    if not path.exists() and str(source).isidentifier():
        require_known("spec", str(source), _names())
    return path / SPEC_FILE if path.is_dir() else path


def _read(path: Path) -> Spec:
    try:
        spec = yaml.safe_load(path.read_bytes())
    except OSError as error:
        raise TryOnError(
            f"Cannot read the spec {path}: {error.strerror}. Pass a name ({', '.join(_names())}), "
            "a YAML file, or a folder made by save_pretrained or tryon train."
        ) from error
    except yaml.YAMLError as error:
        raise TryOnError(f"The spec {path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(spec, dict):
        raise TryOnError(f"The spec {path} must be a mapping of keys to values, such as 'base: vii'.")
    weights = spec.get("weights")
    if isinstance(weights, str) and path.parent != NAMED and (path.parent / weights).is_dir():
        spec["weights"] = str((path.parent / weights).resolve())
    return spec


def _merge(base: Spec, changes: Mapping[str, Any]) -> Spec:
    """Mappings merge key by key, except that a part of another name starts afresh."""
    merged = dict(base)
    for key, value in changes.items():
        if key in PARTS and isinstance(value, str):
            value = {"name": value}
        old = base.get(key)
        if isinstance(old, dict) and isinstance(value, Mapping) and value.get("name") in (None, old.get("name")):
            value = _merge(old, value)
        merged[key] = value
    return merged


def _check(spec: Spec) -> None:
    if spec.setdefault("version", VERSION) != VERSION:
        raise TryOnError(f"The spec has version {spec['version']!r} but this release reads {VERSION}. Upgrade tryon.")
    spec["type"] = str(spec.get("type")).lower()
    roles = ROLES.get(spec["type"], tuple(PARTS))
    dressing = ["representation"] * (spec["type"] != "parsing")
    for key in spec:
        require_known("spec key", key, ["version", "type", "weights", *dressing, *roles, "training", "base"])
    require_known("pipeline type", spec["type"], ROLES)
    if dressing:
        names = spec.get("representation") or DEFAULT
        spec["representation"] = [str(name).lower() for name in (names if isinstance(names, list | tuple) else [names])]
        for name in spec["representation"]:
            require_known("representation", name, REPRESENTATIONS)
    for role in roles:
        require_known(role, _mapping(spec.get(role), role).get("name"), PARTS[role])
    for role, stage in _mapping(spec.setdefault("training", {}), "training").items():
        require_known("training stage", role, roles)
        for key in _mapping(stage, f"training.{role}"):
            require_known(f"key of training.{role}", key, [*_STAGE_NUMBERS, "pretrained", "views", "losses"])
        if stage.get("views") is not None:
            stage["views"] = _positive(stage["views"], int, f"training.{role}.views")
        for key, kind in _STAGE_NUMBERS.items():
            stage[key] = _positive(stage.get(key), kind, f"training.{role}.{key}")
        for name, weight in _mapping(stage.get("losses"), f"training.{role}.losses").items():
            stage["losses"][name] = 0 if weight == 0 else _positive(weight, float, f"training.{role}.losses.{name}")
        if not any(stage["losses"].values()):
            raise TryOnError(f"training.{role}.losses has nothing to minimise. Give a loss a positive weight.")


def _positive(value: Any, kind: type, key: str) -> Any:
    with suppress(ValueError):
        if 0 < (number := kind(str(value))) < math.inf:  # through text, because YAML reads 1e-4 as text
            return number
    raise TryOnError(f"The spec's {key} is {value!r}. Give a positive {'whole ' * (kind is int)}number.")


def _mapping(value: Any, key: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise TryOnError(f"The spec's '{key}' must be a mapping, not {value!r}. 'base: vii' fills in every key.")
    return value

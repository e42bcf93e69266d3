"""Working on all the tensors of a record: a dataclass, tuple, list or dict, nested to any depth."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from typing import Any

from torch import Tensor


def map_tensors(change: Callable[..., Tensor], record: Any, *alike: Any) -> Any:
    """`change` gets each tensor, and those at the same place in the other records. All else is the first record's."""
    if isinstance(record, Tensor):
        return change(record, *alike)
    if is_dataclass(record) and not isinstance(record, type):
        names = [one.name for one in fields(record) if one.init]
        values = map_tensors(change, *([getattr(one, name) for name in names] for one in (record, *alike)))
        return replace(record, **dict(zip(names, values, strict=True)))
    if isinstance(record, dict):
        return {key: map_tensors(change, value, *(one[key] for one in alike)) for key, value in record.items()}
    if isinstance(record, tuple | list):
        items = (map_tensors(change, *each) for each in zip(record, *alike, strict=True))
        return getattr(record, "_make", type(record))(items)
    return record


def tensors_of(record: Any) -> list[Tensor]:
    found: list[Tensor] = []

    def note(tensor: Tensor) -> Tensor:
        found.append(tensor)
        return tensor

    map_tensors(note, record)
    return found

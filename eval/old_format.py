"""Reading tensors from torch's format of before 1.6, in which LPIPS's heads and the Inception of FID are published.

torch itself opens it only by running whatever code the file names.
"""

import pickle
from collections import OrderedDict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

_MAGIC = 0x1950A86A20F9469CFC6C
_STORAGES = {"FloatStorage": "<f4", "HalfStorage": "<f2", "DoubleStorage": "<f8", "LongStorage": "<i8"}


class _Index(pickle.Unpickler):
    """Gives, in place of each tensor, its storage's key and type, and its offset, shape and strides in that."""

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda storage, offset, shape, strides, *_: (*storage, offset, shape, strides)
            case "torch._utils", "_rebuild_parameter":
                return lambda tensor, *_: tensor
            case "torch" | "torch.cuda", _ if name in _STORAGES:
                return _STORAGES[name]
        raise pickle.UnpicklingError(f"{module}.{name} is no tensor")

    def persistent_load(self, storage: Any) -> tuple[str, str]:
        _, kind, key, _, _, view = storage
        if view is not None or kind not in _STORAGES.values():
            raise pickle.UnpicklingError("This kind of storage is not supported")
        return key, kind


def read_old_format(path: Path) -> dict[str, Tensor]:
    with path.open("rb") as file:
        magic, _, _, index, keys = (_Index(file, encoding="latin1").load() for _ in range(5))
        if magic != _MAGIC:
            raise pickle.UnpicklingError("It is not one of torch's files")
        kinds, storages = {key: np.dtype(kind) for key, kind, *_ in index.values()}, {}
        for key in keys:
            size = min(int.from_bytes(file.read(8), "little") * kinds[key].itemsize, path.stat().st_size)
            storages[key] = torch.from_numpy(np.frombuffer(file.read(size), kinds[key]).copy())
    return {
        name: storages[key].as_strided(shape, strides, offset)
        for name, (key, _, offset, shape, strides) in index.items()
    }

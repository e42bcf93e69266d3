"""Analysed photos, kept until their last use within a fixed amount of memory."""

import pickle
from collections import Counter, OrderedDict
from collections.abc import Hashable, Iterable
from typing import IO, Any

KEPT_BYTES = 120_000_000
_TENSOR_BYTES = 10_000_000  # of an analysis, beside its photo's pixels and a garment's textures


class Shelf:
    """What has waited longest goes to `overflow`, a private temporary file, and is read from there when wanted."""

    def __init__(self, uses: Iterable[Hashable], overflow: IO[bytes]) -> None:
        self._uses, self._overflow = Counter(uses), overflow
        self._kept = OrderedDict[Hashable, Any]()
        self._places: dict[Hashable, int] = {}

    def __contains__(self, key: Hashable) -> bool:
        return key in self._kept or key in self._places

    def put(self, key: Hashable, analysed: Any) -> None:
        self._kept[key] = analysed
        while len(self._kept) > 2 and sum(map(_weight, self._kept.values())) > KEPT_BYTES:
            oldest, value = self._kept.popitem(last=False)
            if oldest not in self._places:
                self._places[oldest] = self._overflow.seek(0, 2)
                pickle.dump(value, self._overflow, protocol=5)

    def take(self, key: Hashable) -> Any:
        if key not in self._kept:
            self._overflow.seek(self._places[key])
            self.put(key, pickle.load(self._overflow))
        self._kept.move_to_end(key)
        self._uses[key] -= 1
        return self._kept[key] if self._uses[key] else self._kept.pop(key)


def _weight(analysed: Any) -> int:
    """A photo's refusal is kept too."""
    return 2 * analysed.pixels.nbytes + _TENSOR_BYTES if hasattr(analysed, "pixels") else 0

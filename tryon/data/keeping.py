"""Keeping decoded samples in a bounded amount of memory."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from threading import Lock
from typing import Any

import numpy as np


class Keeper:
    """Holds arrays, or records of arrays, and drops the least recently used. Threads may share it."""

    def __init__(self, capacity: int) -> None:
        self.capacity, self.size = capacity, 0  # in bytes
        self._kept: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._lock, self._making = Lock(), [Lock() for _ in range(256)]

    def get[Value](self, key: Hashable, make: Callable[[], Value]) -> Value:
        """`make` must not use this keeper."""
        with self._making[hash(key) % len(self._making)]:  # a second thread waits rather than decoding too
            with self._lock:
                if key in self._kept:
                    self._kept.move_to_end(key)
                    return self._kept[key][0]
            value = make()
            size = sum(one.nbytes for one in getattr(value, "__dict__", {0: value}).values() if type(one) is np.ndarray)
            with self._lock:
                self._kept[key] = value, size
                self.size += size
                while self.size > self.capacity:
                    self.size -= self._kept.popitem(last=False)[1][1]
            return value

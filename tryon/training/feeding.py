"""A stage's batches, made ahead of their step. Each follows from the seed and its number alone."""

import sys
import time
from collections.abc import Iterable, Iterator
from functools import lru_cache

import cv2
import numpy as np
from torch.utils.data import DataLoader

from tryon.ahead import ahead
from tryon.training.task import Batch, Task


class Feeder:
    def __init__(self, task: Task, seed: int, process: int, processes: int, workers: int) -> None:
        self.task, self.seed, self.process, self.processes, self.workers = task, seed, process, processes, workers
        self.waited = 0.0  # seconds

    def batches(self, numbers: range) -> Iterator[Batch]:
        start = time.perf_counter()
        for batch in self._made(numbers):
            self.waited += time.perf_counter() - start
            yield batch
            start = time.perf_counter()

    def _made(self, numbers: range) -> Iterable[Batch]:
        """Threads cannot keep up with a GPU, and hold up the one that drives it."""
        if not (self.task.FORKS and self.task.sources.runtime.device.type == "cuda" and sys.platform == "linux"):
            return ahead(self._make, numbers, self.workers)
        cv2.setNumThreads(0)  # its pool does not survive a fork
        return DataLoader(
            numbers,  # type: ignore[arg-type]
            batch_size=None,
            num_workers=self.workers,
            collate_fn=self._make,  # type: ignore[arg-type]
            pin_memory=True,
            multiprocessing_context="fork",
        )

    def _make(self, number: int) -> Batch:
        ids, size = self.task.data.training_ids, self.task.settings["batch_size"]
        first = (number * self.processes + self.process) * size
        places = (divmod(place, len(ids)) for place in range(first, first + size))
        chosen = [ids[_shuffled(len(ids), self.seed, epoch)[index]] for epoch, index in places]
        return self.task.batch(chosen, np.random.default_rng([self.seed, first, 1]), augment=True)


@lru_cache(2)
def _shuffled(count: int, seed: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch]).permutation(count)

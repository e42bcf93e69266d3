"""What the trainer needs to know about training one part."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from tryon.data.pairs import PairSet
from tryon.data.records import LabelledPerson
from tryon.data.street import StreetPhotos
from tryon.framing import HEIGHT, WIDTH
from tryon.images import to_tensor
from tryon.runtime import Runtime
from tryon.spec import Spec

Batch = dict[str, Tensor]


class DataSet(Protocol):
    name: str
    training_ids: list[str]
    validation_ids: list[str]


@dataclass(frozen=True)
class Sources:
    """What a run has to work with. Street photos and drawn figures only broaden what the analysis recognises."""

    data: DataSet
    out: Path
    cache: Path
    runtime: Runtime
    street: StreetPhotos | None = None
    drawn: PairSet | None = None


class Task(ABC):
    """One stage's. The `module` that it trains is a part; a task that may train several has a dict of them."""

    LOSSES: ClassVar[tuple[str, ...]]
    FORKS: ClassVar[bool] = False  # whether batches need no network, so that other processes can make them

    def __init__(self, sources: Sources, spec: Spec, stage: str, parts: nn.ModuleDict) -> None:
        self.sources, self.data, self.spec, self.settings = sources, sources.data, spec, spec["training"][stage]
        self.weights = {name: weight for name, weight in self.settings["losses"].items() if weight}
        self.module = self.model_of(parts)
        self.critic: nn.Module | None = None
        self.fixed: list[nn.Parameter] = []  # those of the parts that are not optimised, averaged or checkpointed

    def model_of(self, parts: nn.ModuleDict) -> nn.Module:
        """What `losses` and `review` are handed."""
        return next(iter(parts.values()))

    @property
    def pairs(self) -> PairSet:
        assert isinstance(self.data, PairSet)
        return self.data

    def trained_on(self) -> dict[str, list[str]]:
        return {self.data.name: self.data.training_ids}

    @abstractmethod
    def batch(self, ids: Sequence[str], rng: np.random.Generator, augment: bool) -> Batch:
        """The samples of these ids as tensors. All chance comes from `rng`, so that a run can be resumed."""

    def plain_batch(self, ids: Sequence[str], seed: int) -> Batch:
        """Not augmented, and on the device."""
        return self.on_device(self.batch(ids, np.random.default_rng(seed), augment=False))

    def on_device(self, batch: Batch) -> Batch:
        device = self.sources.runtime.device
        return {name: value.to(device, non_blocking=device.type == "cuda") for name, value in batch.items()}

    @abstractmethod
    def losses(self, model: nn.Module, batch: Batch) -> dict[str, Tensor]:
        """Unweighted, by name."""

    def critic_loss(self, critic: nn.Module, batch: Batch) -> Tensor:
        """For a task with a critic; called after `losses` on the same batch."""
        raise NotImplementedError

    def conclude(self, model: nn.Module) -> None:  # noqa: B027
        """Settle whatever of the finished model is measured and not learnt."""

    @abstractmethod
    def review(self, model: nn.Module, batch: Batch) -> tuple[dict[str, float], list[Tensor]]:
        """Validation scores, and (B, 3, H, W) pictures to show side by side."""


def stack_people(people: Sequence[LabelledPerson]) -> Batch:
    return {
        "image": to_tensor([person.pixels for person in people]),
        "labels": torch.from_numpy(np.stack([person.labels for person in people]))[:, None],
        "keypoints": torch.from_numpy(np.stack([person.keypoints for person in people])),
    }


def pick(ids: Sequence[str], rng: np.random.Generator) -> str:
    return ids[int(rng.integers(len(ids)))]


def hide_out_of_frame(keypoints: Tensor, size: tuple[int, int] = (WIDTH, HEIGHT)) -> None:
    """Mark as missing, in place, the points that a view has cut off."""
    keypoints[..., 2] *= ((keypoints[..., :2] >= 0) & (keypoints[..., :2] <= torch.tensor(size))).all(-1)

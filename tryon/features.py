"""What a warper sees in a person alone and in a garment alone, which is a third of its work and is done once."""

from collections.abc import Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from parsers.representations import DEFAULT
from tryon.framing import HEIGHT, WIDTH
from tryon.garment import Garment
from tryon.person import Person
from tryon.records import map_tensors
from tryon.runtime import Runtime
from tryon.wiring import reads_of, size_of, working_size
from warping.dual_path import DualPath
from warping.pair_encoder import Features


class FeatureStore:
    """They belong to one warper's weights, so a person, who may be dressed by several pipelines, does not hold them."""

    def __init__(self, warper: DualPath, runtime: Runtime) -> None:
        self._warper, self._runtime = warper, runtime
        self._known = WeakKeyDictionary[Person | Garment, list[Tensor]]()

    @classmethod
    def if_useful(cls, spec: Mapping[str, Any], warper: object, runtime: Runtime) -> FeatureStore | None:
        if not isinstance(warper, DualPath) or reads_of("warper", spec) != DEFAULT:
            return None
        return cls(warper, runtime) if working_size(spec) == size_of("warper", spec) == (WIDTH, HEIGHT) else None

    def of(self, one: Person | Garment) -> list[Tensor]:
        if one not in self._known:
            with self._runtime.autocast():
                if isinstance(one, Person):
                    self._known[one] = self._warper.person_features(one.stance.compact, one.stance.skeleton)
                else:
                    self._known[one] = self._warper.garment_features(torch.cat([one.image, one.mask], 1), one.collar)
        return self._known[one]

    def of_pairs(self, pairs: Sequence[tuple[Person, Garment]]) -> Features:
        each = [Features(self.of(person), self.of(garment)) for person, garment in pairs]
        return each[0] if len(each) == 1 else map_tensors(lambda *alike: torch.cat(alike), *each)

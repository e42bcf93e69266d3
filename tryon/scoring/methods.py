"""What is scored: a folder of results or a pipeline, and the pictures that each has to offer."""

import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from eval.scores import Problem
from tryon.data.pairs import next_garments
from tryon.data.samples import Sample
from tryon.errors import TryOnError
from tryon.images import over_white, read_photo
from tryon.pipeline import Pipeline
from tryon.scoring.truths import Truths
from tryon.weights import digest
from tryon.wiring import reads_densepose


class Entry(NamedTuple):
    person: str
    garment: Path | None  # the other garment, if it is known; its photo may be absent
    file: Path | None = None

    @property
    def name(self) -> str:
        return f"{self.person}+{self.garment.stem}" if self.garment else self.person


Plan = dict[str, dict[str, list[Entry]]]  # by condition and person
Made = np.ndarray | Problem


@dataclass
class Method:
    name: str
    plan: Plan
    record: dict[str, Any]
    problems: list[Problem] = field(default_factory=list)

    def pictures(self, who: Sample, photo: np.ndarray, wanted: list[tuple[str, Entry]]) -> Iterator[Made]:
        for _, entry in wanted:
            assert entry.file
            try:
                yield over_white(read_photo(entry.file, "result"))
            except TryOnError as error:
                yield Problem("unreadable", self.name, entry.file.name, str(error))


class Dresser(Method):
    """A pipeline, which dresses each person when her turn comes, and writes the pictures to a `folder` if given."""

    def __init__(self, name: str, source: str, pipeline: Pipeline, plan: Plan, folder: Path | None) -> None:
        parts, runtime = pipeline.parts, pipeline.runtime
        weights = {
            role: {"sha256": digest(one.module.state_dict()), "steps": one.history.steps} for role, one in parts.items()
        }
        record = {"source": source, "weights": weights, "trained": all(one.trained for one in parts.values())}
        record |= {"device": str(runtime.device), "precision": str(runtime.dtype), "spec": pipeline.spec}
        super().__init__(name, plan, record)
        self.pipeline, self.folder, self._dense = pipeline, folder, reads_densepose(pipeline.spec)

    def pictures(self, who: Sample, photo: np.ndarray, wanted: list[tuple[str, Entry]]) -> Iterator[Made]:
        """A returned picture must be wanted after its unpaired one."""
        pipeline, swapped = self.pipeline, dict[str, Image.Image]()
        densepose, garment = who.person.densepose if self._dense else None, cache(pipeline.prepare_garment)
        herself = cache(lambda: pipeline.prepare_person(photo, densepose=densepose))
        for condition, entry in wanted:
            try:
                if condition != "returned":
                    person = herself()
                elif entry.name in swapped:
                    person = pipeline.prepare_person(swapped[entry.name], densepose=densepose)
                else:
                    raise TryOnError("Her unpaired picture was refused.")
                worn = entry.garment if condition == "unpaired" and entry.garment else who.garment.photo
                seed = zlib.crc32(f"{condition}/{entry.name}".encode(errors="replace"))  # whoever else is scored
                result = pipeline(person, garment(worn), category=who.category, seed=seed)
            except TryOnError as error:
                yield Problem("refused", self.name, f"{condition}/{entry.name}", str(error))
                continue
            if self.folder:
                result.save(self.folder / condition / f"{entry.name}.png")
            if condition == "unpaired":
                swapped[entry.name] = result.image
            yield np.asarray(result.image)


def dressing_plan(truths: Truths, people: Collection[str], conditions: Collection[str]) -> Plan:
    """Without a pair list, each of the `people` takes the next one's garment."""
    plan: Plan = {"paired": {id_: [Entry(id_, None)] for id_ in people}}
    if "unpaired" in conditions:
        samples, others = [truths.people[id_] for id_ in people], defaultdict(list, truths.listed)
        if not truths.listed:
            following = next_garments(truths.root, samples, list(truths.people.values()))
            others.update({one.id: [garment.photo] for one, garment in following})
        swaps = {id_: [Entry(id_, path) for path in dict.fromkeys(others[id_])] for id_ in people if others[id_]}
        plan |= {"unpaired": swaps, "returned": swaps}
    return {condition: entries for condition, entries in plan.items() if condition in conditions}

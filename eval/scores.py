"""What a scoring run found, with all that is needed to repeat it."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from eval.checkpoints import Loaded
from eval.gallery import Gallery
from eval.protocols import Protocol

VERSION = 1


@dataclass(frozen=True)
class Cell:
    method: str
    metric: str
    condition: str
    region: str
    value: float
    count: int
    interval: tuple[float, float] | None = None  # 95%, of a mean over pictures
    too_few: bool = False  # pictures, for a figure of a whole set
    other_weights: bool = False  # whether a network's file was not the published one
    pictures: dict[str, float] = field(default_factory=dict, repr=False)  # each one's score


class Problem(NamedTuple):
    kind: str  # missing, extra, unreadable, misshapen or refused
    method: str
    name: str
    cause: str = ""


@dataclass
class Scores:
    protocol: Protocol
    truth: str
    methods: dict[str, dict[str, Any]] = field(default_factory=dict)  # where each one's pictures came from
    cells: list[Cell] = field(default_factory=list)
    unavailable: dict[str, str] = field(default_factory=dict)  # why, by metric
    problems: list[Problem] = field(default_factory=list)
    limit: int | None = None
    unused: list[str] = field(default_factory=list)  # conditions that there are results of, but no metric for
    trained: list[str] | None = None  # people who were left out, since weights learnt from them; None if none is known
    trained_but_kept: list[str] = field(default_factory=list)
    garments_unchecked: bool = False  # whether some unpaired pictures' garments are unknown, and so may be trained on
    unlike: list[str] = field(default_factory=list)  # people whom the methods dressed in different garments
    trained_garments: list[str] = field(default_factory=list)  # unpaired pictures, left out for their garments
    unshared: list[str] = field(default_factory=list)  # people who were left out for all, since one method lacks them
    sizes: dict[str, dict[str, int]] = field(default_factory=dict)  # each method's count of "768x1024 at 192x256"
    networks: dict[str, Loaded] = field(default_factory=dict)
    parser: dict[str, Any] | None = None  # that made the regions
    versions: dict[str, str] = field(default_factory=dict)
    gallery: Gallery = field(default_factory=Gallery, repr=False)

    @property
    def complete(self) -> bool:
        """Whether every metric was measured, and every picture that was there could be used."""
        kinds = {one.kind for one in self.problems}  # missing beside extra ones are likely misnamed
        return not self.unavailable and kinds < {"missing", "extra"}

    def cell(self, metric: str, condition: str = "", region: str = "", method: str = "") -> Cell:
        """The one cell that fits. Of several regions, it is that of the whole picture."""
        wanted = {"metric": metric, "condition": condition, "region": region, "method": method}
        found = [one for one in self.cells if all(getattr(one, key) == it for key, it in wanted.items() if it)]
        found = [one for one in found if one.region == "all"] or found
        if len(found) != 1:
            raise KeyError(self.unavailable.get(metric) or f"{len(found)} cells fit {wanted}")
        return found[0]

    def to_json(self) -> str:
        record = {"version": VERSION} | {name: value for name, value in vars(self).items() if name != "gallery"}
        record["problems"] = [one._asdict() for one in self.problems]
        record["networks"] = {name: one._asdict() for name, one in self.networks.items()}
        return json.dumps(record, indent=1, default=asdict) + "\n"

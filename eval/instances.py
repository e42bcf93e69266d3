"""Average precision of instance-level parsing: AP^p by person (MHP) and AP^r by part (CIHP)."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

import torch
from torch import Tensor

from eval.parsing import confusion

THRESHOLDS = tuple(tenth / 10 for tenth in range(1, 10))


@dataclass
class Detections:
    """Of one kind of thing, over a data set."""

    truths: int = 0
    found: list[tuple[float, float, int]] = field(default_factory=list)  # score, IoU with its best truth, and which

    def add(self, scores: Sequence[float], overlaps: Tensor) -> None:
        """One picture's (predictions, truths) IoUs."""
        for score, row in zip(scores, overlaps, strict=True):
            self.found.append(
                (score, row.max().item(), self.truths + int(row.argmax())) if len(row) else (score, 0, -1)
            )
        self.truths += overlaps.shape[1]

    def average_precision(self, threshold: float) -> float:
        """Pascal VOC's: the area under the precision's upper envelope. A second hit on one truth is a miss."""
        taken, precisions = set(), []
        for rank, (_, overlap, truth) in enumerate(sorted(self.found, key=lambda one: -one[0]), 1):
            if overlap > threshold and truth not in taken:
                taken.add(truth)
                precisions.append(len(taken) / rank)
        return torch.tensor(precisions[::-1]).cummax(0).values.sum().item() / self.truths


class InstanceScores:
    def __init__(self, classes: int) -> None:
        self.classes, self.people, self.parts = classes, Detections(), defaultdict[int, Detections](Detections)

    def add(self, predicted: Sequence[Tensor], scores: Sequence[float], truths: Sequence[Tensor]) -> None:
        """One picture: a label map for each person, in which everyone else is background."""
        counts = torch.zeros(len(predicted), len(truths), self.classes, self.classes + 1)
        for row, one in enumerate(predicted):
            for column, truth in enumerate(truths):
                counts[row, column] = confusion(one, truth, self.classes)
        hits = counts.diagonal(dim1=2, dim2=3)
        iou = hits / (counts.sum(3) + counts.sum(2)[..., :-1] - hits)
        self.people.add(scores, iou.nanmean(2))  # with the background's, as in the published scripts
        found, true = ([set(one.unique().tolist()) for one in maps] for maps in (predicted, truths))
        for part in range(1, self.classes):
            rows, columns = ([index for index, has in enumerate(sets) if part in has] for sets in (found, true))
            self.parts[part].add([scores[row] for row in rows], iou[rows][:, columns, part])

    def summary(self) -> dict[str, float]:
        """At an IoU of 0.5, and "vol", the mean over 0.1 to 0.9."""
        parts = [one for one in self.parts.values() if one.truths]
        by_person = {threshold: self.people.average_precision(threshold) for threshold in THRESHOLDS}
        by_part = {threshold: fmean(one.average_precision(threshold) for one in parts) for threshold in THRESHOLDS}
        return {
            "ap_p_50": by_person[0.5],
            "ap_p_vol": fmean(by_person.values()),
            "ap_r_50": by_part[0.5],
            "ap_r_vol": fmean(by_part.values()),
        }

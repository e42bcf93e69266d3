"""Scores of label maps, pixel by pixel."""

from typing import NamedTuple

import torch
from torch import Tensor


class PixelScores(NamedTuple):
    """The means are over the classes that occur in the truth."""

    pixel_accuracy: float
    mean_accuracy: float
    mean_iou: float
    iou: list[float]  # by class; NaN for one that is in neither map


def confusion(predicted: Tensor, truth: Tensor, classes: int) -> Tensor:
    """Pixel counts by true class and predicted class, with a last column for predictions that are no class.

    Pixels whose true label is `classes` or more are left out.
    """
    counted = truth < classes
    pairs = truth[counted].long() * (classes + 1) + predicted[counted].long().clamp(max=classes)
    return torch.bincount(pairs, minlength=classes * (classes + 1)).view(classes, -1)


def pixel_scores(counts: Tensor) -> PixelScores:
    """From a `confusion`, or the sum of several."""
    hits, true = counts.diag(), counts.sum(1)
    iou, present = hits / (true + counts.sum(0)[:-1] - hits), true > 0
    means = hits.sum() / true.sum(), (hits / true)[present].mean(), iou[present].mean()
    return PixelScores(means[0].item(), means[1].item(), means[2].item(), iou.tolist())


def mean_iou(predicted: Tensor, truth: Tensor, classes: int) -> float:
    return pixel_scores(confusion(predicted, truth, classes)).mean_iou

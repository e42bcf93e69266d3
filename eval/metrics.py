"""Scores of a prediction against the truth."""

import torch
from torch import Tensor


def mean_iou(predicted: Tensor, truth: Tensor, classes: int) -> float:
    """Intersection over union of the pooled pixels, averaged over the classes in the truth.

    Pixels whose true label is `classes` or more are left out.
    """
    counted = truth < classes
    pairs = truth[counted].long() * classes + predicted[counted].long()
    confusion = torch.bincount(pairs, minlength=classes**2).view(classes, classes)
    hits, true = confusion.diag(), confusion.sum(1)
    return (hits / (true + confusion.sum(0) - hits))[true > 0].mean().item()


def correct_keypoints(predicted: Tensor, truth: Tensor, radius: Tensor) -> float:
    """The share of true keypoints, (B, J, 3) of confidence over 0, predicted within the sample's radius."""
    near = (predicted[..., :2] - truth[..., :2]).norm(dim=-1) <= radius[:, None]
    return near[truth[..., 2] > 0].float().mean().item()

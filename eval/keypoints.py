"""Scores of predicted keypoints."""

from torch import Tensor


def correct_keypoints(predicted: Tensor, truth: Tensor, radius: Tensor) -> float:
    """The share of true keypoints, (B, J, 3) of confidence over 0, predicted within the sample's radius."""
    near = (predicted[..., :2] - truth[..., :2]).norm(dim=-1) <= radius[:, None]
    return near[truth[..., 2] > 0].float().mean().item()

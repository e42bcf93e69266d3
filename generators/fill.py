"""Continuing known colours smoothly into the unknown."""

from torch import Tensor
from torch.nn import functional as F


def fill(image: Tensor, known: Tensor) -> Tensor:
    """Keep `image` where `known` is 1 and interpolate the rest (push-pull). With nothing known, it is dark grey."""
    return _fill(image * known, known)


def _fill(weighted: Tensor, weight: Tensor) -> Tensor:
    if min(weight.shape[2:]) <= 2:
        wider = (weighted.mean((2, 3), keepdim=True) + 0.2e-6) / (weight.mean((2, 3), keepdim=True) + 1e-6)
    else:
        coarse_weighted, coarse_weight = (F.avg_pool2d(x, 2, ceil_mode=True) for x in (weighted, weight))
        boost = 1 / coarse_weight.clamp(min=0.5)  # a cell that is half known counts as known
        wider = _fill(coarse_weighted * boost, coarse_weight * boost)
        wider = F.interpolate(wider, weight.shape[2:], mode="bilinear")
    return weighted + (1 - weight) * wider

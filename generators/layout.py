"""A layout says what each pixel of the dressed person shows."""

from enum import IntEnum

import torch
from torch import Tensor
from torch.nn import functional as F


class Region(IntEnum):
    BACKGROUND = 0
    GARMENT = 1
    TORSO_SKIN = 2
    LIMB = 3
    LOWER = 4
    FACE = 5
    OTHER = 6  # hair, bags, shoes


PREDICTED = 5  # the regions before FACE; the rest always come from the photo


def one_hot(regions: Tensor) -> Tensor:
    """(B, 1, H, W) regions as a (B, 7, H, W) layout."""
    return (regions == torch.arange(len(Region), device=regions.device).view(-1, 1, 1)).float()


def soften(x: Tensor, passes: int = 1) -> Tensor:
    """A binomial blur, one pixel wider with each pass."""
    for _ in range(passes):
        x = F.pad(x, (1, 1, 1, 1), mode="replicate")
        x = x[..., 1:] + x[..., :-1]
        x = x[..., 1:] + x[..., :-1]
        x = x[..., 1:, :] + x[..., :-1, :]
        x = (x[..., 1:, :] + x[..., :-1, :]) / 16
    return x


def blurred(x: Tensor, cell: int, passes: int = 1) -> Tensor:
    """As `soften`, in cells of that many pixels."""
    return F.interpolate(soften(F.avg_pool2d(x, cell), passes), x.shape[2:], mode="bilinear")


def masked_mean(picture: Tensor, mask: Tensor) -> Tensor:
    return (picture * mask).sum((2, 3), keepdim=True) / mask.sum((2, 3), keepdim=True).clamp(min=1)


def relabel(shares: Tensor, source: Region, target: Region, where: Tensor) -> None:
    """In place, by the share `where`."""
    moved = shares[:, source, None] * where
    shares[:, source, None] -= moved
    shares[:, target, None] += moved

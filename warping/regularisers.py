"""Penalties that keep a warp from bending or squeezing a print."""

import torch
from torch import Tensor


def bending(flow: Tensor) -> Tensor:
    """The size of a (..., 2, H, W) flow's second differences, in cells; zero for any affine flow."""
    height, width = flow.shape[-2:]
    cells = flow * flow.new_tensor([width / 2, height / 2]).view(2, 1, 1)
    seconds = cells.diff(2, dim=-1), cells.diff(2, dim=-2), cells.diff(dim=-1).diff(dim=-2)
    return torch.stack([((second.square() + 0.05**2).sqrt() - 0.05).mean() for second in seconds]).mean()


def distortion(grid: Tensor, where: Tensor) -> Tensor:
    """How far a grid is from only turning and scaling the garment, averaged over a (B, 1, H, W) mask."""
    height, width = grid.shape[2:]
    cells = grid * grid.new_tensor([width / 2, height / 2]).view(2, 1, 1)
    across, down = cells.diff(dim=3)[:, :, 1:], cells.diff(dim=2)[..., 1:]
    unequal = (across[:, 0] - down[:, 1]).square() + (across[:, 1] + down[:, 0]).square()
    share = unequal / (across.square().sum(1) + down.square().sum(1) + 1e-4)
    where = where[:, 0, 1:, 1:]
    return (share * where).sum() / where.sum().clamp(min=1)

"""Sampling grids: for each output pixel, where to read the garment.

A grid is (B, 2, H, W) of x then y, from -1 at the picture's left or top edge to 1 at its right or bottom edge.
"""

import torch
from torch import Tensor
from torch.nn import functional as F


def identity_grid(height: int, width: int, device: torch.device | None = None) -> Tensor:
    x, y = ((torch.arange(count, device=device) * 2 + 1) / count - 1 for count in (width, height))
    return torch.stack(torch.meshgrid(x, y, indexing="xy"))[None]


def sample(source: Tensor, grid: Tensor, padding: str = "border") -> Tensor:
    return F.grid_sample(source.float(), grid.permute(0, 2, 3, 1), padding_mode=padding, align_corners=False)


def choose(grids: Tensor, choice: Tensor) -> Tensor:
    """From (B, P, 2, H, W) grids, that of the part with the highest (B, P, H, W) score at each pixel.

    Blending the grids instead would read from between the parts.
    """
    best, grid = choice[:, :1], grids[:, 0]
    for part in range(1, choice.shape[1]):
        score = choice[:, part : part + 1]
        grid, best = torch.where(score > best, grids[:, part], grid), torch.maximum(score, best)
    return grid

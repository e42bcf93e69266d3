"""Where the sleeves end. Places are shares of the way from the shoulder to the wrist."""

import torch
from torch import Tensor
from torch.nn import functional as F

from tryon.tailoring.figure import Figure, garment_share, skin_share, with_garment_share
from warping.sampling import identity_grid, sample

_REACH = 0.36  # of a sleeve from its arm's bones, in shoulder widths


def altered(logits: Tensor, model: Tensor, grids: Tensor | None, figure: Figure, change: float) -> Tensor:
    """`model` is her layout with full sleeves, or for a negative `change` with none. `grids` change in place."""
    cuffs = cuffs_of(skin_share(logits), figure)
    targets = (cuffs + change).clamp(0, 1)
    way, distance = figure.arms
    near = ((_REACH - distance) * 20).clamp(0, 1) * (distance == figure.to_arm)
    past = ((way - targets.view(2, 1, 1)) * 60 + 0.5).clamp(0, 1)
    if change < 0:
        zone = past * (way > 0)
    else:
        zone = (1 - past * (targets < 0.97).view(2, 1, 1)) * ((way - cuffs.view(2, 1, 1) + 0.2) * 7).clamp(0, 1)
        if grids is not None:
            _stretch(grids[0], figure, (0.9 * cuffs / targets.clamp(min=0.01)).clamp(max=1))
    mixed = logits.log_softmax(1).lerp(model.log_softmax(1), (zone * near).amax(1, keepdim=True))
    bound = torch.maximum if change > 0 else torch.minimum
    return with_garment_share(mixed, bound(garment_share(mixed), garment_share(logits)))


def cuffs_of(bare: Tensor, figure: Figure) -> Tensor:
    """For each arm, the first place where it is `bare`."""
    way = torch.linspace(0, 1, 51, device=bare.device).expand(2, -1)
    return way.where(figure.read(bare, figure.on_arms(way))[0] > 0.5, 1).amin(1)


def _stretch(grids: Tensor, figure: Figure, ratios: Tensor) -> None:
    """Each place on an arm reads what lay nearer to the shoulder by its ratio. `grids` are (parts, 2, h, w)."""
    way, distance = (F.interpolate(maps, grids.shape[2:], mode="area")[0] for maps in figure.arms)
    moves = figure.in_grid_units(figure.on_arms(way * ratios.view(2, 1, 1))) - figure.in_grid_units(figure.on_arms(way))
    moves, here = moves.permute(0, 3, 1, 2), identity_grid(grids.shape[2], grids.shape[3], grids.device)
    if len(grids) == 3:  # the torso and the two sleeves
        grids[1:] = sample(grids[1:], here + moves)
    else:
        moves = (moves * (distance[:, None] < 0.2)).sum(0)
        grids[:] = sample(grids, (here + moves).expand(len(grids), -1, -1, -1))

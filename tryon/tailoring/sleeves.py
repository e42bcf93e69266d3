"""Where the sleeves end. Places are shares of the way from the shoulder to the wrist."""

import torch
from torch import Tensor
from torch.nn import functional as F

from tryon.tailoring.figure import Figure, garment_share, skin_share, with_garment_share
from warping.sampling import identity_grid, sample

_REACH = 0.36  # of a sleeve from its arm's bones, in shoulder widths
NO_SLEEVE = 0.08  # a cuff up to here is only the edge of a shoulder
_MOST_STRETCH = 1.6  # beyond which a print turns into streaks
_BODICE = 0.5, 0.8  # in torso lengths: below a print on the chest, and above a border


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
            _extend(grids[0], figure, cuffs, targets)
    mixed = logits.log_softmax(1).lerp(model.log_softmax(1), (zone * near).amax(1, keepdim=True))
    bound = torch.maximum if change > 0 else torch.minimum
    return with_garment_share(mixed, bound(garment_share(mixed), garment_share(logits)))


def cuffs_of(bare: Tensor, figure: Figure) -> Tensor:
    """For each arm, the first place where it is `bare`."""
    way = torch.linspace(0, 1, 51, device=bare.device).expand(2, -1)
    return way.where(figure.read(bare, figure.on_arms(way))[0] > 0.5, 1).amin(1)


def _extend(grids: Tensor, figure: Figure, cuffs: Tensor, targets: Tensor) -> None:
    """Gives the arms cloth up to the targets. `grids` are (parts, 2, h, w): one, or the torso and the two sleeves.

    A sleeve is stretched, and past the limit repeated to and fro. A top with none lends cloth from below its chest.
    """
    way, distance = (F.interpolate(maps, grids.shape[2:], mode="area")[0] for maps in figure.arms)
    here = identity_grid(grids.shape[2], grids.shape[3], grids.device)
    ends = 0.9 * cuffs.view(2, 1, 1)
    stretched = way * (ends / targets.view(2, 1, 1).clamp(min=0.01)).clamp(1 / _MOST_STRETCH, 1)
    on_sleeve = stretched.where(stretched < ends, _to_and_fro(stretched, 0.2 * ends, ends.clamp(min=0.01)))
    down, sides = _to_and_fro(way, *_BODICE), figure.on_torso(way.new_tensor([0, 1]), way.new_tensor([-0.2, 0.2]))
    start, course = sides[0, :, None, None], (sides[1] - sides[0])[:, None, None]

    pixels = (here.permute(0, 2, 3, 1) + 1) / 2 * way.new_tensor(figure.labels.shape[:1:-1])
    beside = torch.view_as_complex((pixels - figure.on_arms(way)).contiguous()) / _heading(figure, way)

    def read(maps: Tensor, places: Tensor, heading: Tensor) -> Tensor:
        """Turned with the arm, or a bent one would draw the cloth out into lines."""
        return sample(maps, figure.in_grid_units(places + torch.view_as_real(beside * heading)).permute(0, 3, 1, 2))

    sleeves = read(grids[-2:].expand(2, -1, -1, -1), figure.on_arms(on_sleeve), _heading(figure, on_sleeve))
    bodice = read(
        grids[:1].expand(2, -1, -1, -1), start + down[..., None] * course, torch.view_as_complex(course).sgn()
    )
    cloth = sleeves.where(cuffs.view(2, 1, 1, 1) > NO_SLEEVE, bodice)
    if len(grids) == 3:
        grids[1:] = cloth
    else:
        for arm, near in zip(cloth, distance < 0.2, strict=True):
            grids[:] = arm.where(near, grids)


def _to_and_fro(way: Tensor, low: Tensor | float, high: Tensor | float) -> Tensor:
    return high - ((way - low) % (2 * (high - low)) - (high - low)).abs()


def _heading(figure: Figure, way: Tensor) -> Tensor:
    """Of the arms there, as complex numbers of length 1."""
    step = torch.view_as_complex((figure.on_arms(way + 0.05) - figure.on_arms(way - 0.05)).contiguous())
    return torch.polar(torch.ones_like(way), step.angle())

"""Where a top ends. Places are in torso lengths below the shoulders.

The networks follow the old top's hem, since most tops that they saw were tucked in or ended at the trousers.
"""

import cv2
import numpy as np
import torch
from torch import Tensor

from generators.layout import Region, soften
from parsers.agnostic import grow
from parsers.labels import ARMS, Label, mask_of
from parsers.landmarks import Landmark
from tryon.framing import HEIGHT
from tryon.garment import Garment
from tryon.tailoring.figure import Figure, garment_share, skin_share, with_garment_share
from tryon.tailoring.sleeves import cuffs_of

ANYWHERE = (0.0, 2.0)
# By a flat top's length in widths between its shoulder landmarks, which is 2.25 for the median of VITON-HD: the highest
# and the lowest that the hem may be. They follow the hems of 865 training pairs; tops between the two may be tucked in.
_HIGHEST = (2.6, 2.8, 4.0), (ANYWHERE[0], 1.12, 1.37)
_LOWEST = (1.0, 1.5, 1.65, 1.7), (0.58, 0.74, 0.83, ANYWHERE[1])
_WAIST, _LOW_WAIST = 0.85, 0.97  # where trousers usually begin, and the lowest that they do
_NARROW_SHOULDERS = 1.0  # how much longer a top measures for having no sleeves; most long vests are worn tucked in
_SHORTEST = 0.42


def natural_range(garment: Garment) -> tuple[float, float]:
    if garment.worn:
        return ANYWHERE
    shoulders = garment.points[0, : Landmark.RIGHT_CHEST, :2].cpu().numpy()
    length = (garment.bottom - shoulders[:, 1].mean()) / max(8, np.ptp(shoulders[:, 0]))
    sleeveless = garment.points[0, Landmark.RIGHT_UPPER_ARM : Landmark.RIGHT_ELBOW, 2].max().item() < 0.5
    return float(np.interp(length - _NARROW_SHOULDERS * sleeveless, *_HIGHEST)), float(np.interp(length, *_LOWEST))


def _profile(maps: Tensor, figure: Figure) -> tuple[Tensor, Tensor]:
    """Places down the torso, and the (C, places) means across its middle."""
    down = torch.linspace(0.3, 1.7, 141, device=maps.device)
    return down, figure.read(maps, figure.on_torso(down, torch.linspace(-0.25, 0.25, 7, device=maps.device))).mean(2)


def hem_of(logits: Tensor, figure: Figure) -> float:
    """Where, below the chest, her waist or legs show more than the garment. Arms may cross above that."""
    down, shares = _profile(logits.softmax(1), figure)
    covered = shares[Region.GARMENT] > 1 - shares[Region.GARMENT] - 0.8 * shares[Region.LIMB]
    return down[covered.nonzero().max() if covered.any() else 0].item()


def altered(
    logits: Tensor, grids: Tensor | None, figure: Figure, garment: Garment, natural: tuple[float, float], change: float
) -> Tensor:
    """The torso's grid, the first of the (1, parts, 2, h, w) `grids`, is changed in place."""
    hem = hem_of(logits, figure)
    designed = float(np.clip(hem, *natural))
    target = max(min(hem, _SHORTEST), designed + change)
    # The networks' own hem over a bare waist is ragged.
    bares = natural[1] < _WAIST and _profile(logits.softmax(1), figure)[1][Region.TORSO_SKIN, 20:].sum() > 2
    if abs(target - hem) < 0.02 and not bares:
        return logits
    if grids is not None:
        _rescale(grids[:, 0], figure, garment, max(designed, target), whole=designed < hem)
    # A hem hangs lowest in the middle.
    above = ((target - figure.down - 0.12 * figure.aside**2) * 40 + 0.5).clamp(0, 1)
    if target > hem:
        logits = _lengthened(logits, figure, hem, above)
    return _shortened(logits, figure, hem, above) if target <= hem or bares else logits


def _rescale(grid: Tensor, figure: Figure, garment: Garment, hem: float, whole: bool) -> None:
    """So that the cloth reaches the hem; and if the `whole` of it is to show, so that it ends there."""
    start = 0.1 if whole else 0.45  # a print on the chest is not stretched
    top, end = figure.read(grid, figure.on_torso(grid.new_tensor([start, hem]), grid.new_zeros(1)))[1, :, 0].tolist()
    scale = (2 * garment.bottom / HEIGHT - 1 - top) / max(end - top, 0.05)
    grid[:, 1] += (np.clip(scale, 0.2, 1.5 if whole else 1) - 1) * (grid[:, 1] - top).relu()


def _lengthened(logits: Tensor, figure: Figure, hem: float, above: Tensor) -> Tensor:
    """It hangs straight from the old hem, or over her hips where they are wider, and behind her arms."""
    share, limb = garment_share(logits), logits.softmax(1)[:, Region.LIMB, None]
    hips = (figure.down > hem - 0.15) & (figure.aside < 0.8)
    arms = torch.maximum(mask_of(figure.labels, *ARMS) * (figure.to_arm < 0.7), limb * (figure.to_arm < 0.45))
    below = grow(mask_of(figure.labels, Label.LOWER, Label.LEGS, Label.TORSO_SKIN), 2)
    filled = (torch.maximum(below, share * (figure.to_arm > 0.22)) * hips > 0.5).cumsum(2) > 0
    between = (filled.cumsum(3) > 0) & (filled.flip(3).cumsum(3).flip(3) > 0)
    added = soften(between.float(), 6) * above * (1 - arms)
    return with_garment_share(logits, torch.maximum(share, added * _joined(added, figure)))


def _joined(added: Tensor, figure: Figure) -> Tensor:
    """Not what an arm cuts off at her side. What lies below clasped hands is still in her middle, and stays."""
    cloth, middle = (one[0, 0].cpu().numpy() for one in (added > 0.5, figure.aside < 0.15))
    pieces = cv2.connectedComponents(cloth.astype(np.uint8), connectivity=4)[1]
    return grow(torch.from_numpy(np.isin(pieces, pieces[cloth & middle])).to(added)[None, None], 3)


def _shortened(logits: Tensor, figure: Figure, hem: float, above: Tensor) -> Tensor:
    """Bares her waist down to her trousers, or to where trousers would begin under a long old top."""
    share = garment_share(logits)
    way, distance = figure.arms
    sleeved = (way <= cuffs_of(skin_share(logits), figure).view(2, 1, 1) + 0.05) * ((0.2 - distance) * 30).clamp(0, 1)
    cut = (1 - above) * (1 - sleeved.amax(1, keepdim=True)) * (figure.aside < 1.1)
    middle = (figure.down > 0.4) * (figure.aside < 0.36) * (1 - logits.softmax(1)[:, Region.LIMB, None])
    down, [lower] = _profile(mask_of(figure.labels, Label.LOWER), figure)
    waist = down[lower > 0.3][0].item() if (lower > 0.3).any() else hem
    trousers = ((figure.down - (waist + 0.1 if waist < _LOW_WAIST else _WAIST)) * 40 + 0.5).clamp(0, 1)
    half_width = 0.42 + 0.45 * (figure.down - 0.65).relu()
    on_body = ((half_width - figure.aside) * 30 + 0.5).clamp(0, 1)
    beneath = torch.zeros_like(logits)
    beneath[:, [Region.BACKGROUND, Region.TORSO_SKIN, Region.LOWER]] = torch.cat(
        [1 - on_body, on_body * (1 - trousers), on_body * trousers], 1
    )
    hidden = cut * torch.maximum(
        share * (figure.to_arm > 0.13), mask_of(figure.labels, Label.UPPER) * (figure.to_arm > 0.22)
    )
    return with_garment_share(logits.lerp(6 * beneath, hidden), torch.maximum(share, middle * above) * (1 - cut))

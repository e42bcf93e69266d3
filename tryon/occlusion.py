"""Settling a predicted layout against the photo: what stays in front, and what need not change."""

from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from generators.layout import PREDICTED, Region, blurred, one_hot, relabel, soften
from parsers.agnostic import grow
from tryon.ground import Ground
from warping.sampling import sample

_PINHOLE = 20  # pixels
_TO_NECKLINE, _TO_SLEEVES = 4, 4  # in logits: how far the layout leans towards the garment's own cut


class Cut(NamedTuple):
    """The warped garment's own outline, which is crisp where a predicted one is a blur of likely ones."""

    front: Tensor  # (B, 1, H, W): its share, without the inside of its back
    straps: Tensor
    sleeves: Tensor  # 1 where the warp reads one
    past_sleeves: Tensor  # 1 where the warp reads beside a sleeve or beyond its cuff


class Settled(NamedTuple):
    layout: Tensor  # (B, regions, H, W), one-hot
    garment: Tensor  # (B, 1, H, W): a soft share, whose edge at 0.5 is finer than a pixel
    uncovered: Tensor  # (B, regions, H, W): soft shares of what shows where the garment does not


def settle(logits: Tensor, ground: Ground, cut: Cut | None = None) -> Settled:
    """`logits` are the predicted layout."""
    logits = F.interpolate(logits.float().contiguous(), ground.seen.shape[2:], mode="bilinear")
    logits[:, Region.LOWER] -= 30 * ground.no_trousers
    near_bare = grow(logits.softmax(1)[:, Region.TORSO_SKIN : Region.LIMB + 1].sum(1, keepdim=True).round(), 4)
    beneath = 3 * logits
    beneath[:, Region.GARMENT] = -1000
    uncovered, unknown = ground.bared.clone(), ground.bared[:, Region.GARMENT, None]
    uncovered[:, Region.GARMENT] = 0
    uncovered[:, :PREDICTED].addcmul_(unknown, beneath.softmax(1))
    _smooth_arms(uncovered, unknown)

    unlike = _other_sleeves(logits, ground)
    logits = logits + ground.leaning
    logits[:, Region.BACKGROUND] -= unlike * ground.leaning[:, Region.BACKGROUND]
    if cut:
        # The layout copies an old sleeve's flare or far end. Elsewhere, a warp that falls short would leave a hole.
        far_down = (ground.place > 0).any(1, keepdim=True)
        copied = torch.maximum(uncovered[:, Region.BACKGROUND, None], unknown * far_down)
        logits[:, Region.GARMENT, None] -= _TO_SLEEVES * unlike[:, None] * cut.past_sleeves * copied
        logits[:, Region.TORSO_SKIN : Region.LIMB + 1] -= _TO_NECKLINE * ground.chest * (2 * cut.front - 1)
    cloth, limb = logits[:, Region.GARMENT, None], logits[:, Region.LIMB, None]
    rival = torch.maximum(logits[:, :1], logits[:, Region.TORSO_SKIN :].amax(1, keepdim=True))
    shares = torch.cat([(cloth - rival).sigmoid(), (limb - cloth).sigmoid() * (limb == rival)], 1)
    garment = _follow_arms(shares, near_bare, cut.sleeves if cut else 0 * near_bare, ground)
    skin = uncovered[:, Region.TORSO_SKIN : Region.LIMB + 1].sum(1, keepdim=True) + uncovered[:, Region.FACE, None]
    garment = _cover_rims(garment, skin, near_bare)
    garment = soften(torch.minimum(soften(garment), ground.free))
    keep, fill = _crumbs_and_pinholes(garment, ground.chest_row, cut.past_sleeves if cut else 0 * garment).chunk(2, 1)
    garment = torch.maximum(garment * keep, fill * ground.free)
    if cut:  # no layout is sure enough of a thin strap
        garment = torch.maximum(garment, soften(1.4 * cut.straps * skin).clamp(max=1) * ground.shoulders * ground.free)
    regions = soften(uncovered).max(1, keepdim=True).indices.masked_fill(garment > 0.5, Region.GARMENT)
    return Settled(one_hot(regions), garment, uncovered)


def _smooth_arms(uncovered: Tensor, old: Tensor) -> None:
    """In place. A newly bared arm would have all the bumps of the sleeve that it was in."""
    bumps = (6 * blurred(uncovered[:, Region.BACKGROUND, None], 4) - 2.2).clamp(0, 1)
    relabel(uncovered, Region.LIMB, Region.BACKGROUND, bumps * (3 * old).clamp(max=1))


def _other_sleeves(logits: Tensor, ground: Ground) -> Tensor:
    """(B, H, W): 1 around an arm whose new sleeve ends elsewhere than the old, whose cuff would leave a step in it."""
    new = sample(logits, ground.bones).softmax(1)[:, Region.GARMENT]
    old = sample(ground.seen[:, Region.GARMENT, None], ground.bones)[:, 0]
    differs = (((new - old).abs().mean(2).unflatten(1, (2, 2)).mean(1) - 0.07) * 16).clamp(0, 1)
    return (differs[..., None, None] * ground.around_arms).amax(1)


def _crumbs_and_pinholes(garment: Tensor, chest_rows: Tensor, past_sleeves: Tensor) -> Tensor:
    """Two maps. The first is 0 around islands of cloth that lie past the sleeves, or are small and below the chest, as
    a bangle is that the parser took for a cuff. The second is 1 on specks of anything else that cloth encloses.
    """
    maps, both = [], torch.cat([garment, past_sleeves], 1).detach().cpu().numpy()
    for (share, past), chest in zip(both, chest_rows.tolist(), strict=True):
        count, pieces, stats, _ = cv2.connectedComponentsWithStats((share > 0.3).astype(np.uint8))
        areas = stats[:, cv2.CC_STAT_AREA]
        wanted = (areas > 0.03 * areas[1:].sum()) | (stats[:, cv2.CC_STAT_TOP] < chest)
        wanted[1:] &= np.bincount(pieces[past > 0.5], minlength=count)[1:] < 0.7 * areas[1:]
        keep = wanted.take(pieces)
        _, gaps, stats, _ = cv2.connectedComponentsWithStats((share < 0.6).astype(np.uint8))
        maps.append([keep, (stats[:, cv2.CC_STAT_AREA] < _PINHOLE).take(gaps) & (gaps > 0)])
    return torch.from_numpy(np.array(maps)).to(garment.device)


def _cover_rims(garment: Tensor, skin: Tensor, near_bare: Tensor) -> Tensor:
    """Stretch the garment over thin rims of skin that peep out along its edge. A far arm or a midriff is no rim."""
    covered = garment.round()
    exposed = skin.round() * (1 - covered)
    wide = torch.maximum(grow(1 - grow(1 - exposed, 2), 5), near_bare)
    return torch.maximum(garment, grow(exposed * (1 - wide) * grow(covered, 4), 1))


def _follow_arms(shares: Tensor, near_bare: Tensor, sleeves: Tensor, ground: Ground) -> Tensor:
    """From the garment's and the limbs' `shares`, the garment's, made to fit the photo's bare arms.

    The layout was predicted without sight of those arms, so it knows where a sleeve ends better than how wide they are.
    A sleeve hides all of one, up to a straight cuff, and a bare one stays whole.
    """
    garment, on_bones = shares[:, :1], sample(shares, ground.bones)
    # Near a short sleeve's cuff, which is slanted, neither holds for the whole width of the arm.
    throughout = ((-F.max_pool2d(-on_bones, (1, 9), 1, (0, 4)) - 0.6) * 5).clamp(0, 1)
    square = ((F.avg_pool2d(on_bones, (1, 5), 1, (0, 2), count_include_pad=False) - 0.5) * 12 + 0.5).clamp(0, 1)
    square[:, :, :2, : square.shape[3] // 2] = 0
    square[:, 0, 2:, -1] = 0  # all of a hand is nearest to the wrist
    nearest, cuffed = sample(torch.cat([throughout, square], 1), ground.place).chunk(2, 1)
    nearest = nearest * torch.cat([1 - near_bare, torch.ones_like(near_bare)], 1)  # a far arm lies behind cloth too
    covered, bare = (torch.maximum(nearest, cuffed * sleeves) * ground.on_arm).chunk(2, 1)
    wider = (2 * soften(ground.arms)).clamp(max=1)
    garment = garment.lerp(torch.maximum(garment, wider), covered)
    return garment.lerp(torch.minimum(garment, 1 - ground.arms.lerp(wider, cuffed[:, 1:] * sleeves)), bare)

"""Judging a warp part by part, with allowance for what hides the worn garment."""

from functools import lru_cache

import torch
from torch import Tensor
from torch.nn import functional as F

from generators.layout import Region, masked_mean
from parsers.agnostic import grow
from parsers.representations import resized
from tryon.training.case import Case
from warping.regularisers import bending, distortion
from warping.sampling import choose
from warping.skeleton import PARTS
from warping.warp import Warp, sample_parts

_FINEST = (128, 96)
_OUTLINE_WEIGHTS = {Region.BACKGROUND: 1, Region.GARMENT: 1, Region.LOWER: 0.15}
_COLLAR_WEIGHT = 10  # a warp that hangs a little low shows the inside of the collar
_NECKLINE_WEIGHT = 3
_BARE_ARM_WEIGHT = 0.6  # for the sleeves only; an arm may hide the torso


@lru_cache(1)
def colour_and_outline(case: Case) -> tuple[Tensor, Tensor]:
    """Means over the warp and its drafts."""
    assert case.warp
    product, layout = case.dressing.map("flat", _FINEST).contiguous(), resized(case.truth.layout, _FINEST)
    worn = resized(case.truth.image.contiguous(), _FINEST)
    # The product and the person were lit differently.
    worn = worn + masked_mean(product[:, :3], product[:, 3:]) - masked_mean(worn, layout[:, Region.GARMENT, None])
    if (collar := case.dressing.scene.collar) is not None:
        product = torch.cat([product, (product[:, 3:] - resized(collar, _FINEST)).relu()], 1)
    errors = [_errors(*_coarse(warp), product, worn, layout) for warp in (*case.warp.drafts, case.warp)]
    colour, outline = (torch.stack(one).mean() for one in zip(*errors, strict=True))
    return colour, outline


def neckline(case: Case) -> Tensor:
    """Cross entropy where necklines and straps lie: few pixels, which the eye goes to first."""
    assert case.logits is not None
    scene, shape = case.dressing.scene, case.logits.shape[2:]
    body = scene.subject.body
    neck = body.shoulders.mean(1, keepdim=True)
    below = neck.lerp(body.hips.mean(1, keepdim=True), 0.2)
    chest = body.locate(neck, below, shape, stride=scene.labels.shape[2] // shape[0])[1] < 0.35
    return -((case.logits.log_softmax(1) * case.shares).sum(1, keepdim=True) * chest).mean()


def bent(warp: Warp) -> Tensor:
    """Sleeves may bend more freely."""
    flow = warp.smoothed
    return bending(flow[:, 0]) + (0.5 * bending(flow[:, 1:]) if flow.shape[1] > 1 else 0)


def distorted(case: Case) -> Tensor:
    assert case.warp
    grids, choice = _coarse(case.warp)
    cloth = resized(case.truth.layout[:, Region.GARMENT, None], choice.shape[2:])
    return distortion(grids[:, 0], cloth * choice.softmax(1)[:, :1].detach())


def moved_seams(warp: Warp) -> Tensor:
    """From where the first draft has them."""
    guess = _coarse(warp.drafts[0] if warp.drafts else warp)[1]
    return (F.interpolate(_coarse(warp)[1], guess.shape[2:], mode="bilinear") - guess).square().mean()


def from_teacher(case: Case) -> Tensor:
    """How far from the teacher's place each part reads the garment, over the worn garment."""
    assert case.warp and case.taught
    grids, choice = _coarse(case.warp)
    cloth = resized(case.truth.layout[:, Region.GARMENT, None], choice.shape[2:])
    gaps = (grids - choose(*case.taught.at(choice.shape[2:]))[:, None]).abs().sum(2)
    return (gaps * choice.contiguous().softmax(1) * cloth).sum() / cloth.sum().clamp(min=1)


def _coarse(warp: Warp) -> tuple[Tensor, Tensor]:
    return warp.at(min(_FINEST, (warp.grids.shape[3], warp.grids.shape[4])))


def _errors(grids: Tensor, choice: Tensor, product: Tensor, worn: Tensor, layout: Tensor) -> tuple[Tensor, Tensor]:
    """The colour and outline errors of each part's warp at its scale, weighted by that part's share of the pixel."""
    product, worn, layout = (resized(x, choice.shape[2:]) for x in (product, worn, layout))
    warped = sample_parts(product, grids, "zeros")
    shares, cloth = choice.contiguous().softmax(1), layout[:, Region.GARMENT, None]
    colour = (warped[:, :3] - worn[:, :, None]).abs().mean(1) * shares * cloth
    neck = grow(layout[:, Region.TORSO_SKIN, None], choice.shape[2] // 64)
    colour = colour * (1 + _COLLAR_WEIGHT * neck)
    sleeves = shares.new_tensor([0, 1, 1] if shares.shape[1] == PARTS else [1]).view(-1, 1, 1)
    clear = sum(weight * layout[:, region, None] for region, weight in _OUTLINE_WEIGHTS.items())
    clear = clear + _BARE_ARM_WEIGHT * layout[:, Region.LIMB, None] * sleeves
    outline = (warped[:, 3] - cloth).abs() * clear * shares.detach()
    if product.shape[1] > 4:  # the front alone, whose edge is the neckline
        shown = (cloth + layout[:, Region.TORSO_SKIN, None]) * grow(neck, choice.shape[2] // 32)
        outline = outline + _NECKLINE_WEIGHT * (warped[:, 4] - cloth).abs() * shown * shares.detach()
    return colour.sum() / cloth.sum().clamp(min=1), outline.sum() / cloth.sum().clamp(min=1)

"""Settling a predicted layout against the photo: what stays in front, and what need not change."""

from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from generators.layout import Region, one_hot, soften
from parsers.agnostic import grow, hands, strap_lines
from parsers.body import Body
from parsers.labels import ARMS, Label
from tryon.regions import regions_of
from warping.sampling import sample


class Settled(NamedTuple):
    layout: Tensor  # (B, regions, H, W), one-hot
    garment: Tensor  # (B, 1, H, W): a soft share, whose edge at 0.5 is finer than a pixel
    uncovered: Tensor  # (B, regions, H, W): soft shares of what shows where the garment does not


def settle(logits: Tensor, chances: Tensor, labels: Tensor, body: Body) -> Settled:
    """`logits` are the predicted layout; `chances` and `labels` are the photo's own parse."""
    logits = F.interpolate(logits.contiguous(), labels.shape[2:], mode="bilinear")
    # Trousers cannot be continued if none are in the photo.
    logits[:, Region.LOWER] -= 30 * ((labels == Label.LOWER).sum((1, 2, 3)) < 30).view(-1, 1, 1)
    predicted = logits.softmax(1)
    logits[:, Region.GARMENT] = -100
    guessed = F.pad((3 * logits).softmax(1), (0, 0, 0, 0, 0, len(Region) - logits.shape[1]))
    uncovered = one_hot(regions_of(labels)).lerp(guessed, (labels == Label.UPPER).float())

    skin = uncovered[:, [Region.TORSO_SKIN, Region.LIMB]].sum(1, keepdim=True)

    garment = _follow_arms(predicted, chances[:, ARMS].sum(1, keepdim=True), body)
    lower = uncovered[:, Region.LOWER, None]
    # A narrow midriff is no rim: covering its narrowest parts would leave a window.
    rimless = _cover_rims(garment, skin + uncovered[:, Region.FACE, None])
    garment = rimless.lerp(garment, grow(lower, 8))
    # A hem that stopped just short of the old one would leave a band of invented trousers.
    longer = F.pad(garment, (0, 0, 3, -3)) * grow(lower, 1)
    garment = torch.maximum(soften(torch.maximum(garment, longer), 4), _straps(predicted, labels, body) * skin)
    in_front = chances[:, [Label.FACE, Label.HAIR, Label.ACCESSORY]].sum(1, keepdim=True)
    in_front = soften(in_front)
    garment = soften(torch.minimum(garment, 1 - torch.maximum(in_front, hands(labels, body))))
    garment = garment * _without_crumbs(garment, body)
    regions = soften(uncovered).max(1, keepdim=True).indices.masked_fill(garment > 0.5, Region.GARMENT)
    return Settled(one_hot(regions), garment, uncovered)


def _without_crumbs(garment: Tensor, body: Body) -> Tensor:
    """0 around small islands of cloth below the chest: a hand or a bangle that the parser took for a cuff."""
    keep = []
    for share, chest in zip(garment[:, 0], body.shoulders.lerp(body.hips, 0.4)[..., 1].mean(1).tolist(), strict=True):
        _, pieces, stats, _ = cv2.connectedComponentsWithStats((share > 0.3).byte().cpu().numpy())
        areas = stats[:, cv2.CC_STAT_AREA]
        keep.append(((areas > 0.03 * areas[1:].sum()) | (stats[:, cv2.CC_STAT_TOP] < chest)).take(pieces))
    return torch.from_numpy(np.stack(keep))[:, None].to(garment.device)


def _straps(predicted: Tensor, labels: Tensor, body: Body) -> Tensor:
    """Ridges of the garment's share over the shoulders. A thin strap's place is too unsure for it to win a pixel."""
    garment = predicted[:, Region.GARMENT, None]
    ridges = garment - torch.maximum(garment.roll(3, 3), garment.roll(-3, 3))
    return (
        (garment + 4 * ridges).clamp(0, 1) * (ridges > 0) * (strap_lines(body, labels)[1].amin(1, keepdim=True) < 0.25)
    )


def _cover_rims(garment: Tensor, skin: Tensor) -> Tensor:
    """Stretch the garment over thin rims of skin that peep out along its edge."""
    covered = garment.round()
    exposed = skin.round() * (1 - covered)
    wide = grow(1 - grow(1 - exposed, 2), 5)
    return torch.maximum(garment, grow(exposed * (1 - wide) * grow(covered, 4), 1))


def _follow_arms(predicted: Tensor, arms: Tensor, body: Body) -> Tensor:
    """The garment's share, made to fit the photo's bare arms: a sleeve hides all of one, and a bare one stays whole.

    The layout was predicted without sight of those arms, so it knows where a sleeve ends better than how wide they are.
    """
    garment, (height, width) = predicted[:, Region.GARMENT, None], predicted.shape[2:]
    starts, ends = body.arm_bones()
    bone, along, distance = body.nearest_arm_bone((height, width))
    steps = torch.linspace(0, 1, 32, device=starts.device)[:, None]
    centre_lines = starts[:, :, None].lerp(ends[:, :, None], steps) / starts.new_tensor([width, height]) * 2 - 1
    shares = sample(predicted[:, [Region.GARMENT, Region.LIMB]], centre_lines.permute(0, 3, 1, 2))
    # Near a cuff, which may be slanted, neither holds for the whole width of the arm.
    throughout = -F.max_pool2d(-shares, (1, 9), 1, (0, 4))
    place = (32 * bone + (31 * along).round().long()).flatten(2).expand(-1, 2, -1)
    covered, bare = (
        ((throughout.flatten(2).gather(2, place).view(-1, 2, height, width) - 0.6) * 5).clamp(0, 1).chunk(2, 1)
    )
    on_arm = distance < 0.25
    below_straps = (bone >= 2) | (along > 0.3)
    garment = garment.lerp(torch.maximum(garment, (2 * soften(arms)).clamp(max=1)), covered * on_arm)
    return garment.lerp(torch.minimum(garment, 1 - arms), bare * on_arm * below_straps)

"""What a photo says of where a new top may go, whatever the garment."""

from typing import NamedTuple

import torch
from torch import Tensor

from generators.layout import PREDICTED, Region, relabel, soften
from parsers.agnostic import hands, strap_lines
from parsers.body import Body
from parsers.labels import ARMS, Label
from tryon.cuffs import continued_arms
from tryon.regions import shares_of

_STEPS = 32  # along each arm bone
_TO_OUTLINE, _TO_ARMS = 3, 1  # in logits: how far the layout leans towards the photo's outline and hem, and its arms


class Ground(NamedTuple):
    """Maps are (B, channels, H, W)."""

    seen: Tensor  # the regions' shares; the garment's is the old top's
    bared: Tensor  # the same, with her arms continued under the old sleeves
    no_trousers: Tensor  # (B, 1, 1): whether the photo has none to continue
    leaning: Tensor  # added to the logits where the new top's edge is decided
    free: Tensor  # 0 on what stays in front
    chest: Tensor  # 1 where a neckline may lie
    shoulders: Tensor  # 1 where a strap may lie
    arms: Tensor
    on_arm: Tensor  # two channels: near an arm's bones, and that below where straps may be
    around_arms: Tensor  # a channel for each
    place: Tensor  # a grid that reads the nearest point of the `bones`
    bones: Tensor  # (B, 2, 4, _STEPS): a grid along the arms
    chest_row: Tensor  # (B,)


def ground_of(chances: Tensor, labels: Tensor, body: Body) -> Ground:
    """From the photo's own parse."""
    seen, (height, width) = shares_of(chances), labels.shape[2:]
    old, arms = seen[:, Region.GARMENT], chances[:, ARMS].sum(1, keepdim=True)
    # The networks see her outline only blurred. Where they put an edge near the photo's own, it moves onto that one,
    # which saves inventing a sliver of backdrop or trousers.
    leaning = torch.zeros_like(seen[:, :PREDICTED])
    leaning[:, Region.BACKGROUND] = _TO_OUTLINE * (seen[:, Region.BACKGROUND] - old)
    leaning[:, Region.LIMB] = _TO_ARMS * (arms[:, 0] - old)
    leaning[:, Region.LOWER] = _TO_OUTLINE * (seen[:, Region.LOWER] - old)
    no_trousers = ((labels == Label.LOWER).sum((1, 2, 3)) < 30).view(-1, 1, 1)
    in_front = soften(chances[:, [Label.FACE, Label.HAIR, Label.ACCESSORY]].sum(1, keepdim=True))
    neck, pelvis = body.shoulders.mean(1, keepdim=True), body.hips.mean(1, keepdim=True)
    from_neck = body.locate(neck, neck.lerp(pelvis, 0.2), (height, width))[1]
    bone, along, distance = body.nearest_arm_bone((height, width))
    sides = torch.cat([bone % 2 == 0, bone % 2 == 1], 1)
    on_arm, below_straps = distance < 0.25, (bone >= 2) | (along > 0.3)
    starts, ends = (joints[:, :, None] / joints.new_tensor([width, height]) * 2 - 1 for joints in body.arm_bones())
    inside, outside = continued_arms(arms, seen[:, Region.BACKGROUND, None], body)
    bared, arms = seen.clone(), arms * (1 - outside) + inside * old[:, None]
    relabel(bared, Region.GARMENT, Region.LIMB, inside)
    relabel(bared, Region.LIMB, Region.BACKGROUND, outside)
    relabel(bared, Region.GARMENT, Region.BACKGROUND, outside)
    return Ground(
        seen,
        bared,
        no_trousers,
        leaning,
        1 - torch.maximum(in_front, hands(labels, body)),
        ((0.55 - from_neck) / 0.12).clamp(0, 1),
        ((0.3 - strap_lines(body, labels)[1].amin(1, keepdim=True)) / 0.05).clamp(0, 1),
        arms,
        torch.cat([on_arm, on_arm & below_straps], 1),
        sides * ((0.55 - distance) / 0.15).clamp(0, 1),
        torch.cat([(2 * along - 1) * (1 - 1 / _STEPS), bone / 2 - 0.75], 1),
        starts.lerp(ends, torch.linspace(0, 1, _STEPS, device=starts.device)[:, None]).permute(0, 3, 1, 2),
        body.shoulders.lerp(body.hips, 0.4)[..., 1].mean(1),
    )

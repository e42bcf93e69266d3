"""All that trying on a top needs of the person alone, so that it is worked out once for many garments."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from generators.drape import folds_of
from generators.layout import soften
from parsers.body import Body
from parsers.labels import Label, mask_of
from parsers.representations import Subject, represent, resized
from tryon.ground import Ground, ground_of
from tryon.holes import Holes, holes_of


class Stance(NamedTuple):
    holes: Holes
    compact: Tensor  # that representation, at half size
    skeleton: Tensor
    ground: Ground
    folds: Tensor  # (B, 2, H, W), as from `folds_of`
    below_armpits: Tensor  # (B, 1, H, W): 1 where a sleeve no longer joins the torso
    by_hair: Tensor  # (B, 1, H, W): 1 on her hair and its edge


def stance_of(subject: Subject, chances: Tensor) -> Stance:
    labels, body, (height, width) = subject.labels, subject.body, subject.labels.shape[2:]
    half, likeliest = (height // 2, width // 2), replace(subject, labels=chances.max(1, keepdim=True).indices.byte())
    ground, (bone, along, _) = ground_of(chances, labels, body), body.nearest_arm_bone(half, 2)
    return Stance(
        holes_of(labels, likeliest.labels, body, ground),
        represent(["compact"], likeliest, half).contiguous(memory_format=torch.channels_last),
        body.skeleton(height, width),
        ground,
        _folds(labels, body),
        resized(5 * (along + bone // 2 - 0.35), (height, width)).clamp(0, 1),
        (3 * soften(mask_of(labels, Label.HAIR), 2)).clamp(max=1),
    )


def _folds(labels: Tensor, body: Body) -> Tensor:
    height, width = labels.shape[2:]
    joints = (body.skeleton(height, width).cpu().numpy() + 1) / 2 * (width, height)
    waists = (mask_of(labels, Label.LOWER).sum(3) > width / 8).cumsum(2).eq(0).sum((1, 2))
    each = zip(joints, body.size.flatten().tolist(), waists.tolist(), strict=True)
    return torch.from_numpy(np.stack([folds_of(*one, (height, width)) for one in each])).to(labels.device)

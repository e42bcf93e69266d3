"""A body-part estimate from the parse and the pose. It stands in for P8, and is not DensePose.

It uses one of DensePose's ids for each part, so that a network can read either. It knows no backs, and takes
the body under loose cloth to be of average build.
"""

import numpy as np
import torch
from torch import Tensor

from parsers.body import Body, legs
from parsers.keypoints import ANKLES, SEEN
from parsers.labels import SCHEME, SKIN, Label, mask_of
from parsers.schemes import SCHEMES, Part, convert

PARTS = 25
_TORSO, _HEAD = 2, (23, 24)


def estimate_body_parts(labels: Tensor, keypoints: Tensor) -> Tensor:
    """(B, 1, H, W) ids: each pixel of the person goes to the bone whose flesh it lies deepest in."""
    body, shape = Body.from_keypoints(keypoints), labels.shape[2:]
    knees, ankles = legs(keypoints, body)
    neck, pelvis = body.shoulders.mean(1, keepdim=True), body.hips.mean(1, keepdim=True)
    nose = torch.where(keypoints[:, :1, 2:] >= SEEN, keypoints[:, :1, :2], neck.lerp(pelvis, -0.35)).expand(-1, 2, -1)
    chest = body.shoulders.lerp(neck, 0.65).lerp(body.hips, 0.13)
    bones = [  # the right one and the left: starts, ends, radius in shoulder widths, ids
        (chest, body.hips.lerp(pelvis, 0.4).lerp(chest, 0.15), 0.3, (_TORSO, _TORSO)),
        (nose, nose.lerp(neck, -0.4), 0.26, _HEAD),
        (body.shoulders, body.elbows, 0.17, (16, 15)),
        (body.elbows, body.wrists, 0.13, (22, 21)),
        (body.wrists.lerp(body.knuckles, 0.7), body.fingertips, 0.13, (3, 4)),
        (body.hips.lerp(knees, 0.15), knees, 0.28, (9, 10)),
        (knees, ankles, 0.19, (13, 14)),
        (ankles.lerp(knees, -0.12), ankles.lerp(knees, -0.25), 0.15, (6, 5)),
    ]
    depth, bone = torch.cat([body.locate(start, end, shape)[1] / radius for start, end, radius, _ in bones], 1).min(
        1, True
    )
    parts = torch.tensor([id_ for *_, ids in bones for id_ in ids], device=labels.device)[bone]
    parts = parts * (((depth < 1.15) & (labels != Label.BACKGROUND)) | (mask_of(labels, *SKIN) > 0))
    on_her_left = torch.arange(shape[1], device=labels.device) > nose[:, 0, 0].view(-1, 1, 1, 1)
    return torch.where(
        (labels == Label.FACE) | (parts >= _HEAD[0]),
        _HEAD[0] + on_her_left,
        parts.masked_fill(labels == Label.TORSO_SKIN, _TORSO),
    )


def finer_parts(labels: np.ndarray, keypoints: np.ndarray) -> np.ndarray:
    """Our (H, W) labels as the schemes' parts. The pose tells one leg from the other, and a shoe from a bag."""
    parts = convert(labels, SCHEME, SCHEMES["parts"])
    points = torch.from_numpy(keypoints).float()[None]
    body = Body.from_keypoints(points)
    knees, ankles = (joints[0].numpy() for joints in legs(points, body))
    rows, columns = np.nonzero(np.isin(labels, (Label.LEGS, Label.ACCESSORY)))
    spine = np.stack([body.hips[0].numpy(), knees, ankles], 1)
    right, left = (np.abs(columns - np.interp(rows, side[:, 1], side[:, 0])) for side in spine)
    on_foot = (keypoints[ANKLES, 2] >= SEEN).any() & (rows > (knees[:, 1].mean() + ankles[:, 1].mean()) / 2)
    limbs = np.where(labels[rows, columns] == Label.LEGS, Part.left_leg, Part.left_shoe) + (right < left)
    parts[rows, columns] = np.where(on_foot | (labels[rows, columns] == Label.LEGS), limbs, Part.bag)
    return parts

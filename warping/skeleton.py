"""A first warp for the torso and each sleeve, from where one skeleton lies on the body and on the garment.

A skeleton is (B, 8, 2): right shoulder, elbow and wrist, the same on the left, right hip, left hip.
Its points are in grid units, as in `warping.sampling`.
"""

import torch
from torch import Tensor

from warping.layers import constant
from warping.sampling import identity_grid

PARTS = 3  # torso, right sleeve, left sleeve
# Where the skeleton lies on a typical top that fills its frame.
ON_FLAT_GARMENT = (
    (-0.46, -0.70), (-0.70, -0.05), (-0.80, 0.62),
    (0.46, -0.70), (0.70, -0.05), (0.80, 0.62),
    (-0.32, 0.62), (0.32, 0.62),
)  # fmt: skip


def skeleton_grids(body: Tensor, garment: Tensor, height: int, width: int) -> tuple[Tensor, Tensor]:
    """Grids (B, 3, 2, H, W), and logits (B, 3, H, W) for which part covers each pixel."""
    square = constant((width / height, 1), body.device).view(2, 1, 1)  # makes a step across as long as one down
    pixels = identity_grid(height, width, body.device) * square
    body, garment = (points[..., None, None] * square for points in (body, garment))
    (neck, across, down), (flat_neck, flat_across, flat_down) = _torso_axes(body), _torso_axes(garment)
    size = (0.5 * _length(across) + 0.31 * _length(down)).clamp(min=0.05)  # a shoulder width, however she turns

    offset = pixels - neck
    area = _cross(across, down).clamp(min=0.4 * size**2)
    grids = [flat_neck + _cross(offset, down) / area * flat_across + _cross(across, offset) / area * flat_down]
    reach = (_locate(pixels, neck, down, size)[2] / size - 0.33).clamp(min=0.14)
    logits = [torch.zeros_like(reach)]
    for shoulder in 0, 3:
        targets, distances = [], []
        for joint in shoulder, shoulder + 1:
            along, aside, distance = _locate(pixels, body[:, joint], body[:, joint + 1] - body[:, joint], size)
            bone = garment[:, joint + 1] - garment[:, joint]
            normal = torch.cat([-bone[:, 1:], bone[:, :1]], 1) / _length(bone)
            targets.append(garment[:, joint] + along * bone + aside * normal * _length(flat_across) / size)
            distances.append(distance / size)
        grids.append(torch.lerp(targets[0], targets[1], ((distances[0] - distances[1]) / 0.04).sigmoid()))
        logits.append(((reach - torch.minimum(*distances)) / 0.02).clamp(-6, 6))
    return torch.stack(grids, 1) / square, torch.cat(logits, 1)


def _torso_axes(skeleton: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    neck = (skeleton[:, 0] + skeleton[:, 3]) / 2
    return neck, skeleton[:, 3] - skeleton[:, 0], (skeleton[:, 6] + skeleton[:, 7]) / 2 - neck


def _locate(pixels: Tensor, start: Tensor, bone: Tensor, size: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each pixel's share of the way along a bone, its signed offset from that line, and its distance to the bone."""
    offset, length = pixels - start, _length(bone)
    along = (offset * bone).sum(1, keepdim=True) / length
    distance = _length(offset - (along / length).clamp(0, 1) * bone)
    # A bone that points at the camera would otherwise squeeze a whole sleeve into a few pixels.
    return along / length.clamp(min=0.45 * size), _cross(bone, offset) / length, distance


def _length(vector: Tensor) -> Tensor:
    return (vector.square().sum(1, keepdim=True) + 1e-8).sqrt()


def _cross(a: Tensor, b: Tensor) -> Tensor:
    return a[:, :1] * b[:, 1:] - a[:, 1:] * b[:, :1]

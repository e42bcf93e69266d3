"""Continuing a bare arm up under the old sleeve. A predicted arm is a little off, and would meet it in a step.

Lengths are in shoulder widths.
"""

from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from parsers.body import Body

_STEPS = 32  # along each bone
_ACROSS, _APART = np.linspace(-0.45, 0.45, 41, retstep=True)
_THINNEST, _THICKEST = 0.1, 0.55
_MEASURED, _TO_CUFF = np.arange(4, 9), 0.15  # steps below the cuff, clear of its slant and shadow; and about how far
_NARROWING, _WIDENING = 0.5, 1.2  # how far an edge may have strayed, by the square of the way up


class _Stump(NamedTuple):
    """A bare arm, just below its cuff."""

    middle: np.ndarray  # x and y
    heading: np.ndarray  # towards the hand
    radius: float
    to_joint: float  # above which the arm goes another way
    clear: np.ndarray  # whether backdrop lies on each side


def continued_arms(arms: Tensor, background: Tensor, body: Body) -> tuple[Tensor, Tensor]:
    """From (B, 1, H, W) shares: where above each cuff the arm surely is, and where surely the backdrop beside it."""
    shares = torch.cat([arms, background], 1).permute(0, 2, 3, 1).contiguous().cpu().numpy()
    joints = torch.stack([body.shoulders, body.elbows, body.wrists], 2).cpu().numpy()
    maps = np.zeros((len(shares), 2, *arms.shape[2:]), np.float32)
    for index, size in enumerate(body.size.flatten().tolist()):
        for arm in joints[index] / size:
            if stump := _stump(shares[index], arm, size):
                maps[index] = np.maximum(maps[index], _continued(stump, size, arms.shape[2:]))
    inside, outside = torch.from_numpy(maps).to(arms.device).chunk(2, 1)
    return inside, outside


def _stump(shares: np.ndarray, arm: np.ndarray, size: float) -> _Stump | None:
    """None if the arm has no sleeve, is covered to the wrist, or is tangled with the other."""
    bones = np.diff(arm, axis=0).repeat(_STEPS, 0)
    travelled = bones * np.tile(np.linspace(0, 1, _STEPS), 2)[:, None]
    points, headings = arm[:2].repeat(_STEPS, 0) + travelled, bones / np.hypot(*bones.T).clip(0.02)[:, None]
    normals = headings[:, ::-1] * (-1, 1)
    places = (points[:, None] + normals[:, None] * _ACROSS[:, None]) * size - 0.5
    strips = cv2.remap(shares, places.astype(np.float32), None, cv2.INTER_LINEAR)
    rows = np.argmax(strips[..., 0].sum(1) * _APART > _THINNEST) + _MEASURED
    if rows[0] <= 2 * _MEASURED[0] or rows[-1] >= len(points):
        return None
    skin, backdrop = strips[rows].mean(0).T
    radius, offset = skin.sum() * _APART / 2, skin @ _ACROSS / max(skin.sum(), 1e-3)
    beyond = np.abs(_ACROSS - offset) - radius
    if not _THINNEST < 2 * radius < _THICKEST or skin[beyond > 0.02].sum() > 0.1 * skin.sum():
        return None
    clear = np.interp(offset + np.array([-1, 1]) * (radius + 0.05), _ACROSS, backdrop) > 0.6
    middle, to_joint = (points + offset * normals)[rows].mean(0), np.hypot(*travelled[rows].T).mean()
    return _Stump(middle, headings[rows].mean(0), radius, to_joint, clear)


def _continued(stump: _Stump, size: float, shape: tuple[int, ...]) -> np.ndarray:
    y, x = ((np.arange(count) + 0.5) / size - at for count, at in zip(shape, stump.middle[::-1], strict=True))
    (dx, dy), x, y = stump.heading.tolist(), x.astype(np.float32), y.astype(np.float32)[:, None]
    up, aside = -(x * dx + y * dy), y * dx - x * dy
    depth = float(stump.radius) - np.abs(aside)
    doubt = ((up - _TO_CUFF).clip(0) * max(1, 0.6 / max(float(stump.to_joint), 0.05))) ** 2
    inside, outside = (
        (edge * size + 0.5).clip(0, 1) for edge in (depth - _NARROWING * doubt, -depth - _WIDENING * doubt)
    )
    return np.stack([inside, outside * (np.where(aside < 0, *stump.clear) & (depth > -0.25))]) * (up > 0)

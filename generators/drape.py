"""The folds and creases that a pose puts into any top, drawn by rule as light.

A network that is judged pixel by pixel averages them away, since it cannot know just where each one falls.
"""

import cv2
import numpy as np
from torch import Tensor

from generators.layout import blurred

type Place = tuple[float, float]
type Family = tuple[tuple[Place, Place, Place, float], ...]
type Fold = tuple[np.ndarray, float]  # points along it, and its depth

# A fold is a curve through a start, a pull and an end, and its depth. Places are across, in shoulder widths, and along.
# On the torso, outwards from the spine and down to the waistline at 1:
_ARMPIT: Family = (
    ((0.45, 0.46), (0.44, 0.3), (0.39, 0.14), 1.0),
    ((0.47, 0.44), (0.36, 0.38), (0.25, 0.24), 0.4),
)
_HANGING: Family = (
    ((0.25, 0.44), (0.28, 0.7), (0.35, 1.1), 0.6),
    ((0.31, 0.46), (0.38, 0.6), (0.42, 0.9), 0.55),
)
_SQUEEZED: Family = (
    ((0.5, 0.58), (0.35, 0.76), (0.1, 0.84), 0.9),
    ((0.5, 0.76), (0.3, 0.92), (0.02, 0.97), 0.8),
    ((0.48, 0.46), (0.4, 0.6), (0.16, 0.68), 0.5),
)
_GATHERED: Family = (
    ((0.04, 1.15), (0.05, 0.95), (0.1, 0.74), 0.5),
    ((0.15, 1.15), (0.19, 0.95), (0.3, 0.76), 0.7),
    ((0.27, 1.12), (0.32, 0.96), (0.43, 0.8), 0.7),
)
# On an arm, outwards from its bones and down to the elbow at 1 and the wrist at 2:
_SLEEVE: Family = (
    ((-0.12, 0.55), (-0.06, 0.3), (0.08, 0.12), 0.5),
    ((-0.1, 0.85), (0.02, 0.62), (0.1, 0.32), 0.6),
    ((-0.12, 1.2), (0.0, 1.3), (0.08, 1.55), 0.55),
    ((0.13, 1.6), (0.0, 1.76), (-0.13, 1.8), 0.7),
    ((-0.13, 1.84), (0.0, 1.93), (0.13, 1.88), 0.7),
)
_ELBOW: Family = (
    ((-0.18, 0.95), (-0.04, 0.88), (0.1, 0.68), 0.9),
    ((-0.18, 0.98), (-0.02, 1.02), (0.14, 0.95), 1.0),
    ((-0.18, 1.04), (-0.04, 1.13), (0.11, 1.24), 0.8),
)
_WAY = np.linspace(0, 1, 9)[:, None]
_CURVE, _TAPER = np.hstack([(1 - _WAY) ** 2, 2 * _WAY * (1 - _WAY), _WAY**2]), np.sin(np.pi * _WAY)
_DEPTH, _CREASE = 0.16, 0.2  # of light, at most


def folds_of(joints: np.ndarray, size: float, waist: float, shape: tuple[int, int]) -> np.ndarray:
    """(2, H, W): the light on the torso and on the sleeves. `joints` are a skeleton's in pixels; `waist` is a row."""
    rng, hips = np.random.default_rng(0), joints[6:]
    neck, torso, sleeves = joints[[0, 3]].mean(0), [], []
    down = hips.mean(0) - neck
    down = down * np.clip((waist - neck[1]) / max(down[1], 1), 0.7, 1.05)
    flanks = np.linalg.norm(joints[[0, 3]] - hips, axis=1)
    for side, arm in enumerate(joints[:6].reshape(2, 3, 2)):
        squeeze = np.clip(12 * (flanks[1 - side] - flanks[side]) / size - 0.3, 0, 1)
        for family, strength in (
            (_ARMPIT, 1),
            (_HANGING, 1 - 0.8 * squeeze),
            (_SQUEEZED, squeeze),
            (_GATHERED, 1 - squeeze),
        ):
            for across, along, depth in _curves(family, rng):
                torso.append((neck + along * down + 2 * across * (arm[0] - neck), strength * depth))
        bones = np.diff(arm, axis=0)
        headings = bones / np.linalg.norm(bones, axis=1, keepdims=True).clip(1)
        outwards = headings[:, ::-1] * (1, -1) * (2 * side - 1) * size
        for family, strength in (_SLEEVE, 1), (_ELBOW, min(1, 0.55 + np.linalg.norm(headings[0] - headings[1]))):
            for across, along, depth in _curves(family, rng):
                turned = outwards[0] + (outwards[1] - outwards[0]) * (2.5 * along - 2).clip(0, 1)
                on_bones = arm[0] + along.clip(max=1) * bones[0] + (along - 1).clip(0) * bones[1]
                sleeves.append((on_bones + across * turned, strength * depth))
    return np.stack([_lit(folds, size, shape) for folds in (torso, sleeves)])


def _curves(family: Family, rng: np.random.Generator) -> list[tuple[np.ndarray, np.ndarray, float]]:
    """Each is a little off, so that her two sides differ."""
    curves = [(_CURVE @ (places + rng.normal(0, (0.015, 0.025), (3, 2))), depth) for *places, depth in family]
    return [(curve[:, :1], curve[:, 1:], depth * rng.uniform(0.6, 1.1)) for curve, depth in curves]


def _lit(folds: list[Fold], size: float, shape: tuple[int, int]) -> np.ndarray:
    """A fold has a sharp valley, a bright ridge above it, and a shadow that fades below."""
    folds = sorted(folds, key=lambda fold: fold[1])  # the deeper is drawn over the fainter
    points = np.stack([one for one, _ in folds])
    normals = np.gradient(points, axis=1)[..., ::-1] * (1, -1)
    normals *= np.sign(normals.mean(1) @ (0.6, 1))[:, None, None] / np.linalg.norm(normals, axis=2, keepdims=True).clip(
        1e-3
    )
    normals, light = normals * _TAPER * size, np.zeros(shape, np.float32)
    for near, far, blur, weight in (-0.004, 0.008, 0.007, -0.7), (0, 0.05, 0.024, -0.65), (-0.055, -0.008, 0.018, 0.4):
        canvas = np.zeros(shape, np.uint8)
        outlines = np.concatenate([points + near * normals, (points + far * normals)[:, ::-1]], 1)
        for outline, (_, depth) in zip((16 * outlines).astype(np.int32), folds, strict=True):
            cv2.fillPoly(canvas, [outline], [round(230 * depth)], cv2.LINE_AA, 4)
        light += weight * _DEPTH / 230 * cv2.GaussianBlur(canvas.astype(np.float32), (0, 0), blur * size)
    return light


def draped(folds: Tensor, sleeves: Tensor, apart: Tensor) -> Tensor:
    """(B, 1, H, W) light. Where `apart` is 1, the edge of the `sleeves` is that of an arm in front of the torso."""
    near = blurred(sleeves, 2, 2)
    shadow = (1.3 * near * (1 - sleeves) + 0.5 * (1 - near) * sleeves) * apart
    return folds[:, :1].lerp(folds[:, 1:], sleeves) - _CREASE * shadow

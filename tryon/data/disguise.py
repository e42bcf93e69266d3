"""A person's labels as they might be in another top.

Training has only photos of people in the very garment to be put on. Unless the old top is disguised, the networks
learn to copy its sleeves, hem and outline.
"""

import cv2
import numpy as np

from parsers.labels import ARMS, Label


def disguise(labels: np.ndarray, way_along_arm: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`way_along_arm` is 0 on the torso and rises to 1 at the wrists, past which a sleeve may hide the hand."""
    labels = labels.copy()
    if rng.random() < 0.7:
        cuff = rng.choice([rng.uniform(0.15, 0.4), rng.uniform(0.4, 0.9), 0.97, 1.1], p=[0.35, 0.2, 0.33, 0.12])
        sleeves = np.isin(labels, (*ARMS, Label.UPPER)) & (way_along_arm > 0) & (way_along_arm < cuff)
        flare = np.minimum(1, 0.3 + way_along_arm / 0.25) * (way_along_arm < cuff)
        _cover(labels, sleeves, rng.uniform(0, 12 if rng.random() < 0.25 else 6) * flare)
    if rng.random() < 0.6 and len(rows := np.flatnonzero((labels == Label.TORSO_SKIN).any(1))):
        collar = rows[0] + rng.integers(0, 35)
        labels[collar:][labels[collar:] == Label.TORSO_SKIN] = Label.UPPER
    _move_hem(labels, way_along_arm, rng)
    if rng.random() < 0.6:
        _reshape(labels, rng)
    return labels


def _distance_to(mask: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 3)


def _cover(labels: np.ndarray, area: np.ndarray, looseness: float | np.ndarray) -> None:
    labels[area | ((_distance_to(area) <= looseness) & (labels == Label.BACKGROUND))] = Label.UPPER


def _move_hem(labels: np.ndarray, way_along_arm: np.ndarray, rng: np.random.Generator) -> None:
    lower, kind, rows = labels == Label.LOWER, rng.random(), int(rng.integers(3, 50))
    if kind < 0.3:
        _cover(labels, lower & (lower.cumsum(0) < rows), rng.uniform(0, 4))
    elif kind < 0.55:
        raised = np.pad(lower.cumsum(0)[rows:] > 2, ((0, rows), (0, 0)), "edge")
        labels[raised & (labels == Label.UPPER) & (way_along_arm == 0)] = Label.LOWER


def _reshape(labels: np.ndarray, rng: np.random.Generator) -> None:
    """Make the top looser here and tighter there."""
    bumps = rng.normal(rng.normal(0, 1.5), 5 if rng.random() < 0.2 else 1.8, (8, 6))
    growth = cv2.resize(bumps, labels.shape[::-1], interpolation=cv2.INTER_CUBIC)
    upper, background = labels == Label.UPPER, labels == Label.BACKGROUND
    labels[background & (_distance_to(upper) < growth)] = Label.UPPER
    labels[upper & (_distance_to(background) < -growth)] = Label.BACKGROUND

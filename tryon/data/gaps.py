"""Backdrop that a rough garment mask has closed over: between two straps, or between a sleeve and the body."""

import cv2
import numpy as np

_PALE, _SAME, _FLAT = 40, 12, 3  # in levels: from the backdrop's colour, twice, and from a gap's own median
_RIM, _NEAR = 1 / 250, 1 / 20  # depths within the outline, in heights


def without_gaps(pixels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """A gap is flat, upright and near the outline. A few white stripes are too, so this suits labels alone."""
    cloth = (mask > 127).astype(np.uint8)
    if cloth.all():
        return mask
    contrast = np.abs(pixels - np.median(pixels[cloth == 0][::16], 0).astype(np.int16)).max(2)
    depth = cv2.distanceTransform(cloth, cv2.DIST_L2, 3) / len(cloth)
    pale = ((contrast < _PALE) & (depth > _RIM)).astype(np.uint8)
    if pale.sum() > 0.1 * cloth.sum():
        return mask
    count, pieces, stats, _ = cv2.connectedComponentsWithStats(pale)
    inner, gaps = cv2.erode(pale, np.ones((3, 3), np.uint8)) > 0, np.zeros_like(pale)
    for number in range(1, count):
        if stats[number, cv2.CC_STAT_HEIGHT] < max(8, 1.2 * stats[number, cv2.CC_STAT_WIDTH]):
            continue
        piece = pieces == number
        levels = contrast[piece & inner] if (piece & inner).sum() > 10 else contrast[piece].min(keepdims=True)
        level = np.median(levels)
        gaps[piece] = level <= _SAME and np.median(np.abs(levels - level)) <= _FLAT and depth[piece].min() < _NEAR
    printed = np.count_nonzero(inner & (gaps == 0)) > 0.004 * np.count_nonzero(cloth)
    return mask if printed else mask * (1 - cv2.dilate(gaps, np.ones((2, 2), np.uint8)))

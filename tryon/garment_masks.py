"""Tidying the masker's maps of a garment by what is known of any top."""

import cv2
import numpy as np

SURE = 0.9  # the share that some pixel of the mask must reach; a blank picture gets a lukewarm one all over


def without_pinholes(mask: np.ndarray) -> np.ndarray:
    """A real gap is surely backdrop somewhere; one that is only doubtful is white cloth beside a dark print."""
    for level in (0.7, SURE) if mask.max() > SURE else ():
        count, numbered = cv2.connectedComponents((mask < level).astype(np.uint8))
        gaps = numbered.astype(int)
        doubtful = np.bincount(gaps[mask < 0.002], minlength=count) == 0
        doubtful[0] = doubtful[gaps[[0, -1]]] = False
        mask = np.maximum(mask, doubtful.take(gaps))
    return mask


def whole_opening(collar: np.ndarray) -> np.ndarray:
    """A neck's opening is convex, however much a label or a stripe within it looks like the front."""
    collar = largest_piece(collar)
    hull = np.zeros_like(collar)
    if (points := cv2.findNonZero(largest_piece(collar * (collar > 0.45)))) is not None:
        cv2.fillConvexPoly(hull, cv2.convexHull(points), [1])
    return np.maximum(collar, 2 * cv2.GaussianBlur(hull, (0, 0), 1.2) - 1)


def slits(mask: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Specks of backdrop that the mask has closed over, as in an armpit. On a patterned rim they cannot be told."""
    depth = cv2.distanceTransform((mask > 0.5).astype(np.uint8), cv2.DIST_L2, 3)
    rim = (depth > 1.5) & (depth < 7)
    contrast = np.abs(pixels - np.median(pixels[[0, -1]], (0, 1)).astype(np.int16)).max(2).astype(np.uint8)
    specks = rim & (cv2.morphologyEx(contrast, cv2.MORPH_BLACKHAT, np.ones((1, 5), np.uint8)) > 45)
    if not specks.any() or (specks | (contrast < 0.7 * np.median(contrast[rim])))[rim].mean() > 0.03:
        return np.zeros_like(rim)
    return cv2.dilate(specks.astype(np.uint8), np.ones((5, 3), np.uint8)) > 0


def largest_piece(mask: np.ndarray) -> np.ndarray:
    """Without stray labels, props and watermarks."""
    count, pieces, stats, _ = cv2.connectedComponentsWithStats((mask > 0.1).astype(np.uint8))
    return mask * (pieces == stats[1:, cv2.CC_STAT_AREA].argmax() + 1) if count > 1 else mask

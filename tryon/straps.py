"""A flat top's straps: what rises above a back that is cut low. They are too thin for the networks to be sure of."""

import cv2
import numpy as np

_LOW_BACK = 0.1  # below the top, in the garment's heights
_WIDEST = 0.05  # of a strap, in the frame's widths
_LEAST_CONTRAST = 40  # levels between a strap and the backdrop


def nape_of(mask: np.ndarray) -> tuple[int, int]:
    """The row and column at which the garment's middle begins. The row is 0 unless its back is cut low."""
    left, top, width, height = cv2.boundingRect((mask > 0.5).astype(np.uint8))
    row = int((mask[:, left + width // 2] > 0.5).argmax())
    return row * (row - top > _LOW_BACK * height), left + width // 2


def strap_contrast(mask: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Near 0 where the backdrop shows between a front strap and a back one, and 1 on straps and everywhere else."""
    (row, column), shares = nape_of(mask), np.ones_like(mask)
    if (sure := mask[:row] > 0.95).any():
        contrast = np.abs(pixels[:row] - np.median(pixels[:row, column], 0)).max(2)
        if (usual := np.median(contrast[sure])) >= _LEAST_CONTRAST:
            shares[:row] = (contrast / usual).clip(max=1)
    return shares


def straps_of(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The shares of the front straps, which lie innermost, and of the back ones."""
    (row, column), front, back = nape_of(mask), np.zeros_like(mask), np.zeros_like(mask)
    for outwards in np.s_[:row, column:], np.s_[:row, column::-1]:
        cloth = mask[outwards]
        passed = ((cloth > 0.5).cumsum(1) * (cloth < 0.2)).cumsum(1) > 0
        narrow = (3 - 2 * (cloth * ~passed).sum(1, keepdims=True) / (_WIDEST * mask.shape[1])).clip(0, 1)
        front[outwards], back[outwards] = cloth * ~passed * narrow, cloth * passed
    return front, back

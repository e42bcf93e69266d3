"""A flat top's straps: what rises above a back that is cut low. They are too thin for the networks to be sure of."""

import cv2
import numpy as np

_LOW_BACK = 0.1  # below the top, in the garment's heights
_WIDEST, _WIDEST_PAIR = 0.05, 0.19  # in the frame's widths: a strap, and a front and a back one with their gap
_LEAST_CONTRAST = 40  # levels between a strap and the backdrop


def strap_contrast(mask: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Near 0 where the backdrop shows between a front strap and a back one, and 1 on straps and everywhere else."""
    shares = np.ones_like(mask)
    for side in _sides(mask):
        if (sure := mask[side] > 0.95).any():
            contrast = np.abs(pixels[side] - np.median(pixels[side][:, 0], 0)).max(2)
            if (usual := np.median(contrast[sure])) >= _LEAST_CONTRAST:
                shares[side] = (contrast / usual).clip(max=1)
    return shares


def straps_of(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The shares of the front straps, which lie innermost, and of the back ones."""
    front, back = np.zeros_like(mask), np.zeros_like(mask)
    for side in _sides(mask):
        cloth = mask[side]
        passed = ((cloth > 0.5).cumsum(1) * (cloth < 0.2)).cumsum(1) > 0
        narrow = (3 - 2 * (cloth * ~passed).sum(1, keepdims=True) / (_WIDEST * mask.shape[1])).clip(0, 1)
        front[side], back[side] = cloth * ~passed * narrow, cloth * passed
    return front, back


def _sides(mask: np.ndarray) -> list[tuple[slice, slice]]:
    """From the middle outwards, and down to where the bodice begins. A top with a high back has none."""
    left, top, width, height = cv2.boundingRect((mask > 0.5).astype(np.uint8))
    middle = left + width // 2
    nape = int((mask[:, middle] > 0.5).argmax())
    if nape - top <= _LOW_BACK * height:
        return []
    sides = []
    for outwards in np.s_[middle:], np.s_[middle::-1]:
        wide = mask[:nape, outwards].sum(1) > _WIDEST_PAIR * mask.shape[1]
        sides.append((slice(int(wide.argmax()) if wide.any() else nape), outwards))
    return sides

"""Continuing a picture's texture past a mask, by reflecting it in the mask's edge."""

import cv2
import numpy as np

from parsers.schemes import nearest


def mirror_steps(sure: np.ndarray, sideways: int = 1) -> np.ndarray:
    """(H, W, 2): the x and y from each pixel to a `sure` one, as far inside as it is outside.

    A step up or down counts as `sideways` steps across.
    """
    here = np.indices(sure.shape)[::-1].transpose(1, 2, 0)
    closest = nearest(here.repeat(sideways, 0), sure.repeat(sideways, 0))[sideways // 2 :: sideways]
    mirrored = (2 * closest - here).clip(0, np.subtract(sure.shape[::-1], 1))
    return (closest[mirrored[..., 1], mirrored[..., 0]] - here).astype(np.float32)


def reflected(pixels: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The picture may be larger than its map of `mirror_steps`."""
    size, steps = pixels.shape[1::-1], steps * np.float32(len(pixels) / len(steps))
    # Whole steps are sure to land inside but leave blocks; smooth ones, taken over those, hide them.
    pixels = _displaced(pixels, cv2.resize(steps.round(), size, interpolation=cv2.INTER_NEAREST_EXACT))
    return _displaced(pixels, cv2.resize(cv2.GaussianBlur(1.2 * steps, (7, 7), 1.5), size))


def _displaced(pixels: np.ndarray, steps: np.ndarray) -> np.ndarray:
    x, y = (np.arange(count, dtype=np.float32) for count in pixels.shape[1::-1])
    return cv2.remap(
        pixels, steps[..., 0] + x, steps[..., 1] + y[:, None], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )

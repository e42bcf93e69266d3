"""Continuing a photo's own background behind where the old top was.

The generator knows only studio backdrops. It continues those with their shadows, but paints a blur over a street.
"""

import cv2
import numpy as np
from torch import Tensor

from generators.composite import Scenery
from generators.layout import Region, soften
from tryon.framing import HEIGHT, WIDTH, Frame
from tryon.images import to_pixels, to_tensor
from tryon.mirroring import mirror_steps, reflected
from warping.sampling import identity_grid

_PLAIN, _BUSY = 2.5, 4.5  # the background's mean departure from its own blur, in levels
_TALLEST = 1024


def busyness(image: Tensor, clear: np.ndarray) -> float:
    """From 0 to 1, of the `clear` background beside her: how far its reflection is to replace the painted one."""
    crop, clear = to_pixels(image[0, :, ::4, ::4]), clear[::4, ::4]
    weight = cv2.blur(clear.astype(np.float32), (7, 7))
    beside = (clear > 0) & (weight < 0.999)
    blurred = cv2.blur(crop * clear[..., None].astype(np.float32), (7, 7))[beside] / weight[beside, None]
    return float(np.interp(np.abs(crop[beside] - blurred).mean(), (_PLAIN, _BUSY), (0, 1))) if beside.any() else 0


def scenery_behind(pixels: np.ndarray, frame: Frame, clear: np.ndarray, trust: float, uncovered: Tensor) -> Scenery:
    """The background reflected over her. `uncovered` are the regions without the new top."""
    quarter = min(frame.height, _TALLEST) // 4
    crop = frame.crop(pixels, (3 * quarter, 4 * quarter))
    # Horizons, kerbs and courses of brick run across, so they go on best from the side.
    texture = to_tensor([reflected(crop, mirror_steps(clear > 0, sideways=3))], uncovered.device).contiguous()
    background, other = soften(uncovered[:, [Region.BACKGROUND, Region.OTHER]], 2).chunk(2, 1)
    share = trust * (background + 1e-4) / (background + other + 1e-4)
    return Scenery(texture, identity_grid(HEIGHT, WIDTH, uncovered.device), share)

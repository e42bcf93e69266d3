"""Continuing a photo's own background behind where the old top was.

The generator knows only studio backdrops. It continues those with their shadows, but paints a blur over a street.
"""

import cv2
import numpy as np
from torch import Tensor

from generators.composite import Scenery
from generators.layout import Region, soften
from parsers.labels import Label
from tryon.framing import HEIGHT
from tryon.images import to_pixels, to_tensor
from tryon.mirroring import mirror_steps, reflected
from tryon.person import Person
from warping.sampling import identity_grid

_PLAIN, _BUSY = 2.5, 4.5  # the background's mean departure from its own blur, in levels
_TALLEST = 1024


def scenery_behind(person: Person, hole: Tensor, uncovered: Tensor) -> Scenery | None:
    """The background reflected over her, unless it is plain. `uncovered` are the regions without the new top."""
    taken = ((person.labels != Label.BACKGROUND) | (hole > 0))[0, 0].cpu().numpy() | person.others
    clear = cv2.erode((~taken & person.frame.on_photo(person.pixels)).astype(np.uint8), np.ones((3, 3), np.uint8))
    trust = np.interp(_busyness(to_pixels(person.image[0, :, ::4, ::4]), clear[::4, ::4]), (_PLAIN, _BUSY), (0, 1))
    if not trust:
        return None
    quarter = min(person.frame.height, _TALLEST) // 4
    crop = person.frame.crop(person.pixels, (3 * quarter, 4 * quarter))
    # Horizons, kerbs and courses of brick run across, so they go on best from the side.
    texture = to_tensor([reflected(crop, mirror_steps(clear > 0, sideways=3))], hole.device).contiguous()
    background, other = soften(uncovered[:, [Region.BACKGROUND, Region.OTHER]], 2).chunk(2, 1)
    share = float(trust) * (background + 1e-4) / (background + other + 1e-4)
    return Scenery(texture, identity_grid(HEIGHT, hole.shape[3], hole.device), share)


def _busyness(crop: np.ndarray, clear: np.ndarray) -> float:
    """Of the background beside her."""
    weight = cv2.blur(clear.astype(np.float32), (7, 7))
    beside = (clear > 0) & (weight < 0.999)
    blurred = cv2.blur(crop * clear[..., None].astype(np.float32), (7, 7))[beside] / weight[beside, None]
    return np.abs(crop[beside] - blurred).mean() if beside.any() else 0

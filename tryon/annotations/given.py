"""What a user already knows about a person's photo, which overrides what we would find."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from parsers.keypoints import SHOULDERS
from parsers.schemes import SCHEMES, Scheme
from tryon.annotations.densepose import read_densepose
from tryon.annotations.keypoints import Keypoints, read_keypoints
from tryon.annotations.parse_maps import read_parse_map, scheme_named
from tryon.errors import TryOnError
from tryon.framing import Frame
from tryon.images import Photo, describe, read_photo


@dataclass(frozen=True, eq=False)
class Given:
    """Each is in the photo's own pixels, or None."""

    labels: np.ndarray | None = None
    scheme: Scheme = SCHEMES["cihp"]
    keypoints: np.ndarray | None = None
    densepose: np.ndarray | None = None

    @classmethod
    def read(
        cls,
        pixels: np.ndarray,
        index: int = 0,
        parse: Photo | None = None,
        scheme: str | Scheme = "cihp",
        keypoints: Keypoints | None = None,
        densepose: Photo | None = None,
    ) -> Given:
        scheme, labels, points, surface = scheme_named(scheme), None, None, None
        if parse is not None:
            labels = fitted(read_parse_map(parse, scheme), pixels, describe(parse, "parse map"))
            if not labels.any():
                raise TryOnError(f"Cannot use {describe(parse, 'parse map')}: it is blank. Leave it out to use ours.")
        if keypoints is not None:
            people = read_keypoints(keypoints, (pixels.shape[1], len(pixels)))
            if index >= len(people) or not people[index][SHOULDERS, 2].all():
                raise TryOnError(
                    f"Cannot use {describe(keypoints, 'keypoints')}: they have no person number {index} with both "
                    "shoulders. Leave them out to use ours."
                )
            points = people[index]
        if densepose is not None:
            surface = np.atleast_3d(fitted(read_densepose(densepose), pixels, describe(densepose, "DensePose file")))
        return cls(labels, scheme, points, surface)


def densepose_crop(
    densepose: np.ndarray | None, frame: Frame, size: tuple[int, int], device: torch.device | None = None
) -> Tensor | None:
    """What a frame shows of it, as (1, 1 or 3, H, W)."""
    if densepose is None:
        return None
    return torch.from_numpy(frame.crop_ids(densepose, size)).to(device).permute(2, 0, 1)[None]


def fitted(values: np.ndarray, pixels: np.ndarray, name: str) -> np.ndarray:
    """A map at its photo's size. It may have been made at another, but not of another shape."""
    (height, width), (rows, columns) = pixels.shape[:2], values.shape[:2]
    if abs(columns - rows * width / height) > 1 + 0.01 * columns:
        raise TryOnError(
            f"Cannot use {name}: it is {columns} x {rows}, but its upright photo is {width} x {height}. "
            "Give one of that shape."
        )
    return cv2.resize(values, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)


def read_mask(mask: Photo, pixels: np.ndarray) -> np.ndarray:
    """(H, W) bool: where it is white, or 1 if it holds only 0 and 1, or opaque if it is one colour on transparency."""
    name, values = describe(mask, "mask"), read_photo(mask, "mask")
    level = values.min(2)
    if values.shape[2] == 4 and not (level > 127).any() and values[..., 3].min() == 0:
        level = values[..., 3]
    marked = fitted(level, pixels, name) > (127 if level.max() > 1 else 0)
    if not marked.any():
        raise TryOnError(f"Cannot use {name}: nothing in it is white. Paint white what it is to mark.")
    return marked

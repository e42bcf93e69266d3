"""Reading a data set's pictures and label maps at a given size."""

from pathlib import Path

import cv2
import numpy as np

from parsers.schemes import Scheme
from tryon.annotations.parse_maps import read_parse_map
from tryon.errors import TryOnError
from tryon.images import over_white, read_photo


def read_scaled(path: Path, height: int) -> tuple[np.ndarray, float]:
    """A photo at that height, and the factor that it was scaled by."""
    pixels = over_white(read_photo(path, "training file"))
    scale = height / len(pixels)
    return cv2.resize(pixels, (round(pixels.shape[1] * scale), height), interpolation=cv2.INTER_AREA), scale


def read_ids(path: Path, like: np.ndarray, scheme: Scheme) -> np.ndarray:
    """A parse map at the size of `like`."""
    ids = read_parse_map(path, scheme)
    if not ids.any():
        raise TryOnError(f"The parse map {path} is blank. Label that person, or remove them.")
    return cv2.resize(ids, like.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)

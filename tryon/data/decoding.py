"""Reading a data set's pictures and label maps at a given size."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from tryon.errors import TryOnError
from tryon.images import over_white, read_photo


def read_scaled(path: Path, height: int) -> tuple[np.ndarray, float]:
    """A photo at that height, and the factor that it was scaled by."""
    pixels = over_white(read_photo(path, "training file"))
    scale = height / len(pixels)
    return cv2.resize(pixels, (round(pixels.shape[1] * scale), height), interpolation=cv2.INTER_AREA), scale


def read_ids(path: Path, like: np.ndarray, classes: int) -> np.ndarray:
    """A palette or grey map of class ids (255 for unlabelled), at the size of `like`."""
    try:
        with Image.open(path) as image:
            if image.mode not in ("P", "L"):
                raise TryOnError(f"The label map {path} is {image.mode}. Save its ids as a palette or grey PNG.")
            ids = np.array(image.resize((like.shape[1], len(like)), Image.Resampling.NEAREST))
    except OSError as error:
        raise TryOnError(f"Cannot read the label map {path}: {error}. Restore or remove it.") from error
    if ((ids >= classes) & (ids != 255)).any() or not ids.any():
        raise TryOnError(f"The label map {path} is blank or has values over {classes - 1}. Save ids, not colours.")
    return ids

"""What the readers hand to training."""

from dataclasses import dataclass

import numpy as np

# A quarter above the networks' size: enough to zoom into, and close enough to sample without aliasing.
STORED_HEIGHT = 320


@dataclass(frozen=True)
class LabelledPerson:
    pixels: np.ndarray  # (H, W, 3) uint8
    labels: np.ndarray  # (H, W) of Label or Partial
    keypoints: np.ndarray  # (J, 3); confidence 0 means not labelled
    slack: float | np.ndarray = 0.0  # how far off the keypoints may be, in pixels; or each of them


@dataclass(frozen=True)
class LabelledGarment:
    pixels: np.ndarray  # (H, W, 3) uint8
    mask: np.ndarray  # (H, W) uint8, 255 on the garment

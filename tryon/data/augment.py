"""Random views and recolourings of labelled photos."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from parsers.keypoints import MIRRORED
from parsers.labels import mirror_labels
from tryon.data.records import LabelledGarment, LabelledPerson
from tryon.framing import HEIGHT, WIDTH, Frame


@dataclass(frozen=True)
class View:
    """A frame, zoomed, turned about its centre, shifted (by shares of its size) and perhaps mirrored."""

    frame: Frame
    zoom: float = 1.0
    turn: float = 0.0
    shift: tuple[float, float] = (0.0, 0.0)
    stretch: float = 1.0
    mirror: bool = False
    size: tuple[int, int] = (WIDTH, HEIGHT)

    def jittered(self, rng: np.random.Generator, amount: float) -> View:
        zoom, turn, across, down, stretch = rng.normal(0, amount, 5) * (1, 0.5, 0.4, 0.3, 0.4)
        shift = self.shift[0] + across, self.shift[1] + down
        return replace(self, zoom=self.zoom * np.exp(zoom), turn=turn, shift=shift, stretch=np.exp(stretch))

    @property
    def matrix(self) -> np.ndarray:
        """From the photo's pixels to the view's."""
        frame, cos, sin = self.frame, np.cos(self.turn), np.sin(self.turn)
        across = -self.stretch if self.mirror else self.stretch
        linear = np.array([[cos * across, -sin], [sin * across, cos]]) * self.zoom * self.size[1] / frame.height
        centre = frame.left + frame.width / 2, frame.top + frame.height / 2
        return np.column_stack([linear, np.add(self.shift, 0.5) * self.size - linear @ centre])

    def of(self, pixels: np.ndarray, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
        matrix = self.matrix
        if interpolation == cv2.INTER_LINEAR and (scale := abs(matrix[1, 1])) < 0.65:
            pixels = cv2.GaussianBlur(pixels, (0, 0), 0.35 / scale)
        matrix[:, 2] += matrix[:, :2].sum(1) / 2 - 0.5  # OpenCV puts pixel centres on whole numbers
        return cv2.warpAffine(pixels, matrix, self.size, flags=interpolation, borderMode=cv2.BORDER_REPLICATE)

    def of_points(self, points: np.ndarray) -> np.ndarray:
        matrix, moved = self.matrix, points.copy()
        moved[:, :2] = points[:, :2] @ matrix[:, :2].T + matrix[:, 2]
        return moved

    def of_person(self, person: LabelledPerson) -> LabelledPerson:
        labels, keypoints = self.of(person.labels, cv2.INTER_NEAREST), self.of_points(person.keypoints)
        if self.mirror:
            labels, keypoints = mirror_labels(labels), keypoints[MIRRORED]
        return LabelledPerson(self.of(person.pixels), labels, keypoints, person.slack * abs(self.matrix[1, 1]))

    def of_garment(self, garment: LabelledGarment) -> LabelledGarment:
        return LabelledGarment(self.of(garment.pixels), self.of(garment.mask))


def blend(below: np.ndarray, above: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """`above` where the mask is true, with an edge as soft as a photo's."""
    share = cv2.GaussianBlur(mask.astype(np.float32), (3, 3), 0.6)
    return cv2.blendLinear(above, below, share, 1 - share)


def relight(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Another exposure, white balance, contrast, saturation and sharpness."""
    gain = np.exp(rng.normal(0, 0.12) + rng.normal(0, 0.04, 3))
    curve = (np.linspace(0, 1, 256)[:, None] ** np.exp(rng.normal(0, 0.2)) * gain * 255).clip(0, 255)
    saturation = 0 if rng.random() < 0.04 else np.exp(rng.normal(0, 0.2))
    pixels = cv2.transform(cv2.LUT(pixels, curve.astype(np.uint8)[None]), saturation * np.eye(3) + (1 - saturation) / 3)
    return cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.4, 1)) if rng.random() < 0.15 else pixels


def dye(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The same picture in other colours."""
    shuffled = np.ascontiguousarray(pixels[..., rng.permutation(3)])
    return cv2.transform(shuffled, np.column_stack([np.diag(rng.uniform(0.5, 1.1, 3)), rng.uniform(0, 70, 3)]))

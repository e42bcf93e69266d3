"""The windows through which the networks see a photo of any size or shape."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from parsers.keypoints import HIPS, SEEN, SHOULDERS, Joint

WIDTH, HEIGHT = 192, 256  # the networks' picture


@dataclass(frozen=True)
class Frame:
    """A box of whole photo pixels. It may reach past the photo, whose edge then repeats."""

    left: int
    top: int
    width: int
    height: int

    @classmethod
    def of_height(cls, centre_x: float, top: float, height: float) -> Frame:
        quarter = max(1, round(height / 4))
        return cls(round(centre_x - 1.5 * quarter), round(top), 3 * quarter, 4 * quarter)

    @classmethod
    def around(cls, pixels: np.ndarray) -> Frame:
        """The smallest frame that holds the whole photo."""
        height = max(len(pixels), pixels.shape[1] * HEIGHT / WIDTH)
        return cls.of_height(pixels.shape[1] / 2, (len(pixels) - height) / 2, height)

    @classmethod
    def holding(cls, box: Sequence[float], size: tuple[int, int], margin: float) -> Frame:
        """The smallest frame shaped like `size` that holds a box, and that share of its height on every side."""
        left, top, width, height = box
        room = 2 * margin * height
        zoom = max((width + room) / size[0], (height + room) / size[1])
        across, down = (max(1, round(side * zoom)) for side in size)
        return cls(int(left + (width - across) // 2), int(top + (height - down) // 2), across, down)

    def crop(self, pixels: np.ndarray, size: tuple[int, int] = (WIDTH, HEIGHT)) -> np.ndarray:
        """What the frame shows, at (width, height)."""
        left, top = np.clip([self.left, self.top], 0, [pixels.shape[1] - 1, len(pixels) - 1])
        inside = pixels[top : max(top + 1, self.top + self.height), left : max(left + 1, self.left + self.width)]
        scale = np.array([size[0] / self.width, size[1] / self.height])
        small = _shrink(inside, scale[1])
        zoom = scale * (inside.shape[1] / small.shape[1], len(inside) / len(small))
        shift = (left - self.left, top - self.top) * scale + (zoom - 1) / 2
        matrix = np.column_stack([np.diag(zoom), shift])
        return cv2.warpAffine(small, matrix, size, borderMode=cv2.BORDER_REPLICATE)

    def crop_ids(self, ids: np.ndarray, size: tuple[int, int] = (WIDTH, HEIGHT)) -> np.ndarray:
        """As `crop`, for values that must not be blended."""
        rows, columns = self._places(size)
        return ids[np.ix_(rows.astype(int).clip(0, len(ids) - 1), columns.astype(int).clip(0, ids.shape[1] - 1))]

    def _places(self, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        """Where the centres of a crop's rows and columns lie in the photo."""
        rows, columns = ((np.arange(count) + 0.5) / count for count in size[::-1])
        return self.top + rows * self.height, self.left + columns * self.width

    def spread(self, crop: np.ndarray, shape: tuple[int, ...], interpolation: int = cv2.INTER_NEAREST) -> np.ndarray:
        """The inverse of `crop`: a map of a photo of that shape, which is 0 outside the frame."""
        zoom = np.array([self.width / crop.shape[1], self.height / len(crop)])
        matrix = np.column_stack([np.diag(zoom), (self.left, self.top) + (zoom - 1) / 2])
        return cv2.warpAffine(crop, matrix, (shape[1], shape[0]), flags=interpolation)

    def paste(self, crop: np.ndarray, pixels: np.ndarray) -> np.ndarray:
        """A copy of the photo with an RGBA crop laid over this frame."""
        pixels, left, top = pixels.copy(), max(self.left, 0), max(self.top, 0)
        under = pixels[top : self.top + self.height, left : self.left + self.width]
        zoom = self.height / len(crop)
        matrix = np.column_stack([zoom * np.eye(2), np.add((self.left - left, self.top - top), (zoom - 1) / 2)])
        over = cv2.warpAffine(crop, matrix, under.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
        share = over[..., 3] / np.float32(255)
        under[:] = cv2.blendLinear(np.ascontiguousarray(over[..., :3]), under, share, 1 - share)
        return pixels

    def on_photo(self, pixels: np.ndarray, size: tuple[int, int] = (WIDTH, HEIGHT)) -> np.ndarray:
        """Which pixels of a crop come from the photo, and not from its repeated edge."""
        y, x = self._places(size)
        return ((y > 0) & (y < len(pixels)))[:, None] & (x > 0) & (x < pixels.shape[1])

    def to_photo(self, points: np.ndarray, size: tuple[int, int] = (WIDTH, HEIGHT)) -> np.ndarray:
        """Rows that start with x and y in a crop of that size, in the photo's pixels."""
        moved = points.astype(np.float64)
        moved[:, :2] = moved[:, :2] * (self.width / size[0], self.height / size[1]) + (self.left, self.top)
        return moved

    def to_crop(self, points: np.ndarray, size: tuple[int, int] = (WIDTH, HEIGHT)) -> np.ndarray:
        """The inverse of `to_photo`."""
        moved = points.astype(np.float64)
        moved[:, :2] = (moved[:, :2] - (self.left, self.top)) * (size[0] / self.width, size[1] / self.height)
        return moved

    def holds(self, points: np.ndarray) -> bool:
        return bool(
            (points >= (self.left, self.top)).all()
            and (points <= (self.left + self.width, self.top + self.height)).all()
        )

    def grown_to(self, points: np.ndarray) -> Frame:
        """This frame, moved sideways and enlarged as little as will make it hold the (N, 2) points."""
        low, high = points.min(0) - 3, points.max(0) + 3  # room for rounding
        top = min(self.top, low[1])
        height = max(self.height, high[1] - top, (high[0] - low[0]) * HEIGHT / WIDTH)
        half = height * WIDTH / HEIGHT / 2
        centre = np.clip(self.left + self.width / 2, high[0] - half, low[0] + half)
        return Frame.of_height(centre, top - min((height - self.height) / 3, top + height - high[1]), height)

    def resembles(self, other: Frame) -> bool:
        """Whether the networks, trained on loosely framed photos, do as well in either."""
        across = abs(self.left + self.width / 2 - other.left - other.width / 2) / other.width
        down = abs(self.top + self.height / 3 - other.top - other.height / 3) / other.height
        return 0.78 < self.height / other.height < 1.25 and across < 0.14 and down < 0.1


def _shrink(pixels: np.ndarray, scale: float) -> np.ndarray:
    """Average down by about `scale`; by halves first, which is several times faster."""
    height, width = pixels.shape[:2]
    if scale >= 1:
        return pixels
    size = max(1, round(width * scale)), max(1, round(height * scale))
    while len(pixels) >= 4 * size[1] and pixels.shape[1] > 1:
        pixels = cv2.resize(pixels, (pixels.shape[1] // 2, len(pixels) // 2), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def nose_of(keypoints: np.ndarray) -> np.ndarray:
    """Where it is, or if it is missing, where it usually is."""
    shoulders = keypoints[SHOULDERS, :2]
    usual = shoulders.mean(0) - (0, 0.55 * np.linalg.norm(shoulders[0] - shoulders[1]))
    return keypoints[Joint.NOSE, :2] if keypoints[Joint.NOSE, 2] else usual


def frame_person(keypoints: np.ndarray) -> Frame:
    """Head to thighs, in the proportions of VITON-HD's median photo. Needs the shoulders."""
    shoulders, hips = keypoints[SHOULDERS, :2], keypoints[HIPS, :2]
    neck = centre = shoulders.mean(0)
    height = (np.linalg.norm(shoulders[0] - shoulders[1]) + np.linalg.norm(nose_of(keypoints) - neck)) / 0.444
    if (keypoints[HIPS, 2] >= SEEN).all():
        height = 0.4 * height + 0.6 * np.linalg.norm(hips.mean(0) - neck) / 0.423
        centre = (neck + hips.mean(0)) / 2
    return Frame.of_height(centre[0], neck[1] - 0.34 * height, height)


def frame_body(keypoints: np.ndarray, close: Frame, pixels: np.ndarray) -> Frame:
    """Her `close` frame, grown down to her feet or the photo's edge; or the whole photo, if she nearly fills it."""
    centre, photo = close.left + close.width / 2, Frame.around(pixels)
    height = max(close.height, min(1.9 * frame_person(keypoints).height, len(pixels) - close.top))
    return photo if photo.height < 1.3 * height else Frame.of_height(centre, close.top, height)


def frame_garment(left: float, top: float, width: float, height: float) -> Frame:
    """A garment's bounding box, centred and hung from the top of the frame, which it nearly fills."""
    side = max(height, width * HEIGHT / WIDTH) / 0.92
    return Frame.of_height(left + width / 2, top - 0.04 * side, side)

"""Looking at a photo with the person parser: who is there, and which pixels are whose."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from parsers.keypoints import SHOULDERS, WRISTS, Joint, confined, decode
from parsers.labels import Label
from parsers.networks import PersonMaps
from tryon.framing import HEIGHT, WIDTH, Frame, frame_person
from tryon.images import to_tensor
from tryon.runtime import Runtime

SURE = 0.3  # the confidence that the nose and both shoulders need
_SMALLEST_FACE = 25  # in the pixels that the parser sees
_SMALLEST_FRAME = 64  # in the photo's


@dataclass(frozen=True, eq=False)
class Sighting:
    """One person as the parser saw her through one frame."""

    frame: Frame
    image: Tensor
    logits: Tensor
    labels: np.ndarray  # hers alone
    others: np.ndarray  # where other people are
    keypoints: Tensor  # (1, joints, 3), in the frame
    faces: np.ndarray  # (N, 2), in the photo: hers, then everyone else's

    @property
    def size(self) -> tuple[int, int]:
        return self.labels.shape[1], len(self.labels)

    @property
    def confidence(self) -> float:
        return self.keypoints[0, [Joint.NOSE, *SHOULDERS], 2].min().item()

    @cached_property
    def points(self) -> np.ndarray:
        """The keypoints in the photo."""
        return self.frame.to_photo(self.keypoints[0].cpu().numpy(), self.size)

    @property
    def box(self) -> tuple[float, float, float, float]:
        """Her left, top, width and height in the photo."""
        left, top, width, height = cv2.boundingRect(self.labels)
        start, end = self.frame.to_photo(np.array([[left, top], [left + width, top + height]]), self.size)
        return start[0], start[1], end[0] - start[0], end[1] - start[1]


@dataclass(frozen=True, eq=False)
class Finder:
    parser: nn.Module
    runtime: Runtime

    def everyone(self, pixels: np.ndarray, zoom: int = 1) -> list[Sighting]:
        """Those whose face and shoulders show, from the largest face down."""
        return self._everyone_in(pixels, *_whole_photo(pixels, zoom))

    def shows_someone(self, pixels: np.ndarray, frame: Frame, confidence: float) -> bool:
        return any(one.confidence > confidence for one in self._everyone_in(pixels, frame, (WIDTH, HEIGHT)))

    def _everyone_in(self, pixels: np.ndarray, frame: Frame, size: tuple[int, int]) -> list[Sighting]:
        image, maps, labels = self._look(pixels, frame, size)
        faces = frame.to_photo(_faces(labels), size)
        people = (_one_of(np.roll(faces, -index, 0), frame, image, maps, labels) for index in range(len(faces)))
        return [one for one in people if one.confidence >= SURE / 3]

    def again(self, pixels: np.ndarray, frame: Frame, faces: np.ndarray) -> Sighting:
        """The owner of the first of these faces, through another frame."""
        image, maps, labels = self._look(pixels, frame, (WIDTH, HEIGHT))
        found = frame.to_photo(_faces(labels))
        apart = [(np.abs(known[0] - found[:, 0]) > 0.08 * frame.width).all() for known in faces]
        if len(found) and (gaps := np.linalg.norm(found - faces[0], axis=1)).min() < 0.15 * frame.height:
            faces = np.concatenate([np.roll(found, -gaps.argmin(), 0), faces[1:][apart[1:]]])
        return _one_of(faces, frame, image, maps, labels)

    def close_up(self, pixels: np.ndarray, seen: Sighting) -> Sighting | None:
        """Through the frame that the networks know, from head to thighs; None if she is then not clearly a person."""
        for attempt in range(4):
            if attempt and seen.confidence < SURE:
                return None
            frame = framed(seen, seen.points, pixels)
            if frame_person(seen.points).height < _SMALLEST_FRAME:
                return None
            if seen.size == (WIDTH, HEIGHT) and seen.confidence >= SURE and (frame == seen.frame or attempt == 3):
                break
            seen = self.again(pixels, frame, seen.faces)
        return seen

    def _look(self, pixels: np.ndarray, frame: Frame, size: tuple[int, int]) -> tuple[Tensor, PersonMaps, np.ndarray]:
        image = to_tensor([frame.crop(pixels, size)], self.runtime.device)
        with self.runtime.autocast():
            maps = self.parser(image)
        return image, maps, maps.logits[0].max(0).indices.byte().cpu().numpy()


def framed(seen: Sighting, points: np.ndarray, pixels: np.ndarray) -> Frame:
    """The standard frame for these keypoints, grown to hold her top and arms; or hers, if that does as well."""
    standard, extent = frame_person(points), _extent(seen, points)
    tight, roomy = (_widened(extent, share * standard.height, pixels) for share in (0.02, 0.06))
    standard = standard.grown_to(roomy)
    fits = seen.size == (WIDTH, HEIGHT) and seen.frame.resembles(standard) and seen.frame.holds(tight)
    return seen.frame if fits else standard


def _extent(seen: Sighting, points: np.ndarray) -> np.ndarray:
    """Two corners of the box, in the photo's pixels, around all that may be repainted: her top, arms and face."""
    _, _, stats, _ = cv2.connectedComponentsWithStats(np.isin(seen.labels, (Label.UPPER, Label.FACE)).astype(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]
    boxes, joints = stats[1:][areas > areas.max(initial=0) / 20], points[WRISTS]
    corners = seen.frame.to_photo(np.concatenate([boxes[:, :2], boxes[:, :2] + boxes[:, 2:4]]), seen.size)
    corners = np.concatenate([corners, points[SHOULDERS, :2], joints[joints[:, 2] > SURE, :2]])
    return np.array([corners.min(0), corners.max(0)])


def _widened(corners: np.ndarray, margin: float, pixels: np.ndarray) -> np.ndarray:
    return (corners + np.array([[-margin], [margin]])).clip(0, pixels.shape[1::-1])


def _whole_photo(pixels: np.ndarray, zoom: int) -> tuple[Frame, tuple[int, int]]:
    """A wide photo is seen in a wide frame, so that its people are not shrunk."""
    height, width = pixels.shape[:2]
    across = min(32 * math.ceil(HEIGHT * width / height / 32), 4 * WIDTH)
    if across <= WIDTH:
        return Frame.around(pixels), (zoom * WIDTH, zoom * HEIGHT)
    scale = max(height / HEIGHT, width / across)
    box = math.ceil(across * scale), math.ceil(HEIGHT * scale)
    return Frame((width - box[0]) // 2, (height - box[1]) // 2, *box), (zoom * across, zoom * HEIGHT)


def _faces(labels: np.ndarray) -> np.ndarray:
    """(N, 2) centres, from the largest down."""
    _, _, stats, centres = cv2.connectedComponentsWithStats((labels == Label.FACE).astype(np.uint8))
    areas, widths = stats[:, cv2.CC_STAT_AREA], stats[:, cv2.CC_STAT_WIDTH]
    faces: list[int] = []
    for piece in np.argsort(-areas[1:], kind="stable") + 1:
        if areas[piece] < max(_SMALLEST_FACE, areas[1:].max() / 5):
            break
        # A face beneath another is a print or a hand.
        above = next((face for face in faces if abs(centres[piece, 0] - centres[face, 0]) < 1.2 * widths[face]), None)
        if above is None:
            faces.append(int(piece))
        elif centres[piece, 1] < centres[above, 1] - widths[above]:
            faces[faces.index(above)] = int(piece)
    return centres[faces] + 0.5


def _one_of(faces: np.ndarray, frame: Frame, image: Tensor, maps: PersonMaps, labels: np.ndarray) -> Sighting:
    """Hers is what points to the first face sooner than to another, and is joined to it."""
    height, width = labels.shape
    places = frame.to_crop(faces, (width, height))
    anyone = figure = labels != Label.BACKGROUND
    if len(faces) > 1:
        pointed = F.interpolate(maps.to_face, (height, width), mode="bilinear")[0, 0].cpu().numpy() + np.arange(width)
        figure = anyone & (np.abs(pointed[..., None] + 0.5 - places[:, 0]).argmin(2) == 0)
    _, pieces = cv2.connectedComponents(cv2.dilate(figure.astype(np.uint8), np.ones((5, 5), np.uint8)))
    rows, columns = np.nonzero(figure[::2, ::2])
    own = figure
    if len(rows):
        nearest = np.hypot(2 * columns - places[0, 0], 2 * rows - places[0, 1]).argmin()
        own = figure & (pieces == pieces[2 * rows[nearest], 2 * columns[nearest]])
    keypoints = decode(confined(maps.heat, torch.from_numpy(own).to(image.device)[None, None]))
    return Sighting(frame, image, maps.logits, labels * own, anyone & ~figure, keypoints, faces)

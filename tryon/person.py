"""Finding a person in a photo, framing her and parsing her."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from parsers.body import Body
from parsers.keypoints import SHOULDERS, STRIDE, WRISTS, Joint, decode
from parsers.labels import Label
from tryon.errors import TryOnError
from tryon.framing import HEIGHT, WIDTH, Frame, frame_person
from tryon.images import Photo, describe, over_white, read_photo, to_pixels, to_tensor
from tryon.relabel import grow_top_by_colour, without_prints, without_strays
from tryon.runtime import Runtime

_SURE = 0.3  # the confidence that the nose and both shoulders need
_SMALLEST_FACE = 25  # in the pixels that the parser sees
_SMALLEST_FRAME = 64  # in the photo's


@dataclass(frozen=True, eq=False)
class Person:
    """A photo analysed once, to be dressed many times. The tensors show its `frame` at the networks' size."""

    pixels: np.ndarray = field(repr=False)  # (H, W, 3), the whole upright photo
    frame: Frame
    image: Tensor = field(repr=False)  # (1, 3, 256, 192)
    chances: Tensor = field(repr=False)  # (1, labels, 256, 192)
    labels: Tensor = field(repr=False)  # (1, 1, 256, 192)
    keypoints: Tensor = field(repr=False)  # (1, joints, 3)


class Sighting(NamedTuple):
    """One person as the parser saw her through one frame."""

    image: Tensor
    logits: Tensor
    labels: np.ndarray
    keypoints: Tensor

    @property
    def confidence(self) -> float:
        return self.keypoints[0, [Joint.NOSE, *SHOULDERS], 2].min().item()


def analyse_person(photo: Photo, parser: nn.Module, runtime: Runtime, index: int = 0) -> Person:
    name = describe(photo, "person photo")
    if not isinstance(index, int) or index < 0:
        raise TryOnError(f"person_index is {index!r}. Pass 0 for the most prominent person, 1 for the next, and so on.")
    pixels = over_white(read_photo(photo, "person photo"))
    for zoom in 1, 2:  # the second look is for someone far away
        frame, size = _whole_photo(pixels, zoom)
        seen = sight(to_tensor([frame.crop(pixels, size)], runtime.device), parser, runtime, index)
        for attempt in range(4):
            if seen is None or seen.confidence < (_SURE if attempt else _SURE / 3):
                break
            points = frame.to_photo(seen.keypoints[0].cpu().numpy(), size)
            standard = frame_person(points)
            if standard.height < _SMALLEST_FRAME:
                break
            extent = _extent(seen, frame)
            tight, roomy = (_widened(extent, share * standard.height, pixels) for share in (0.02, 0.06))
            standard = standard.grown_to(roomy)
            fits = frame.resembles(standard) and frame.holds(tight)
            if size == (WIDTH, HEIGHT) and seen.confidence >= _SURE and (fits or attempt == 3):
                return Person(pixels, frame, seen.image, *_parse(seen), seen.keypoints)
            frame, size = standard, (WIDTH, HEIGHT)
            nose = (points[Joint.NOSE, :2] - (frame.left, frame.top)) * HEIGHT / frame.height
            seen = sight(to_tensor([frame.crop(pixels)], runtime.device), parser, runtime, near=nose)
    if index:
        raise TryOnError(f"Found no person number {index} in {name}. Numbers start at 0, for the most prominent.")
    raise TryOnError(
        f"Found no person in {name}. Use an upright front view that shows the face and both shoulders, "
        "and give the person before the garment."
    )


def _extent(seen: Sighting, frame: Frame) -> np.ndarray:
    """Two corners of the box, in the photo's pixels, around all that may be repainted: her top, arms and face."""
    labels = seen.labels
    _, _, stats, _ = cv2.connectedComponentsWithStats(np.isin(labels, (Label.UPPER, Label.FACE)).astype(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]
    boxes, wrists = stats[1:][areas > areas.max() / 20], seen.keypoints[0, WRISTS].cpu().numpy()
    points = np.concatenate([boxes[:, :2], boxes[:, :2] + boxes[:, 2:4], wrists[wrists[:, 2] > _SURE, :2]])
    return frame.to_photo(np.array([points.min(0), points.max(0)]), labels.shape[::-1])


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


def sight(
    image: Tensor, parser: nn.Module, runtime: Runtime, index: int = 0, near: np.ndarray | None = None
) -> Sighting | None:
    """The person whose face is nearest to a point, or else the `index`th largest. Others count as background."""
    with runtime.autocast():
        logits, heat = parser(image)
    labels = logits[0].max(0).indices.byte().cpu().numpy()
    own = _own_pixels(labels, index, near)
    if own is None:
        return None
    around = cv2.dilate(own.astype(np.uint8)[::STRIDE, ::STRIDE], np.ones((5, 5), np.uint8))
    keypoints = decode(heat.masked_fill(torch.from_numpy(around == 0).to(image.device), -30))
    return Sighting(image, logits, labels * own, keypoints)


def _parse(seen: Sighting) -> tuple[Tensor, Tensor]:
    """The corrected chances and labels."""
    logits = seen.logits.contiguous()
    odds_against = (logits.amax(1) - logits[:, Label.UPPER])[0].cpu().numpy()
    body = Body.from_keypoints(seen.keypoints)
    starts, ends = (torch.cat(both, 1) for both in zip(body.arm_bones(), (body.shoulders, body.hips), strict=True))
    on_body = (body.locate(starts, ends, seen.labels.shape)[1].amin(1) < 0.4)[0].cpu().numpy()
    corrected = without_strays(seen.labels, on_body)
    corrected = without_prints(grow_top_by_colour(corrected, odds_against, to_pixels(seen.image[0])))
    labels, chances = torch.from_numpy(corrected).to(logits.device)[None, None], logits.softmax(1)
    overruled = chances.gather(1, labels.long()) < chances.amax(1, keepdim=True)
    return (chances * ~overruled).scatter_add(1, labels.long(), overruled.float()), labels


def _own_pixels(labels: np.ndarray, index: int, near: np.ndarray | None) -> np.ndarray | None:
    """What is joined to the chosen face and is nearer to it, sideways, than to anyone else's."""
    _, pieces, stats, centres = cv2.connectedComponentsWithStats((labels == Label.FACE).astype(np.uint8))
    areas, widths = stats[:, cv2.CC_STAT_AREA], stats[:, cv2.CC_STAT_WIDTH]
    faces: list[int] = []
    for piece in np.argsort(-areas[1:], kind="stable") + 1:
        if areas[piece] < max(_SMALLEST_FACE, areas[1:].max() / 5):
            break
        # A face beneath another is a print or a hand.
        above = next((face for face in faces if abs(centres[piece, 0] - centres[face, 0]) < 1.5 * widths[face]), None)
        if above is None:
            faces.append(int(piece))
        elif centres[piece, 1] < centres[above, 1] - widths[above]:
            faces[faces.index(above)] = int(piece)
    if index >= len(faces):
        return None
    if near is not None:
        index = int(np.linalg.norm(centres[faces] - near, axis=1).argmin())
    nearest = np.abs(np.arange(labels.shape[1])[:, None] - centres[faces, 0]).argmin(1)
    figure = (labels != Label.BACKGROUND) & (nearest == index)
    _, figures = cv2.connectedComponents(cv2.dilate(figure.astype(np.uint8), np.ones((5, 5), np.uint8)))
    return figure & (figures == figures[pieces == faces[index]].max())

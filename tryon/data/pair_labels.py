"""Model labels for product photos, from the photo of each being worn: inner collars and landmarks.

The warper says where each place on the wearer lies on the flat top. What it puts on her neck is inner collar.
"""

from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from parsers.labels import ARMS, Label
from parsers.landmarks import ON_TORSO, Landmark, body_landmarks
from parsers.representations import DEFAULT, Subject, represent
from tryon.data.augment import View
from tryon.data.records import LabelledGarment, LabelledPerson
from tryon.framing import HEIGHT, WIDTH, Frame, frame_garment
from tryon.images import to_tensor

_RAYS = 61  # over the half turn below the neck


class GarmentLabels(NamedTuple):
    collar: np.ndarray | None  # (H, W) uint8, 255 on the inside of the back; None if not known
    landmarks: np.ndarray  # (landmarks, 3), with a confidence of 1, 0 for absent, or -1 for not known

    @classmethod
    def unknown(cls) -> GarmentLabels:
        return cls(None, np.tile(np.array([0, 0, -1], np.float32), (len(Landmark), 1)))


def label_garment(person: LabelledPerson, garment: LabelledGarment, warper: nn.Module) -> GarmentLabels:
    person = View(Frame.around(person.pixels)).of_person(person)
    frame = frame_garment(*cv2.boundingRect((garment.mask > 127).astype(np.uint8)))
    keypoints = torch.from_numpy(person.keypoints)[None]
    subject = Subject(to_tensor([person.pixels]), torch.from_numpy(person.labels)[None, None], keypoints)
    grids = _grids(
        represent(DEFAULT, subject, (HEIGHT // 2, WIDTH // 2)), subject, View(frame).of_garment(garment), warper
    )
    places = (grids + 1) / 2 * (frame.width, frame.height) + (frame.left, frame.top)
    on_body = body_landmarks(keypoints)[0].numpy()
    chest = max(1, int(on_body[Landmark.RIGHT_CHEST : Landmark.LEFT_CHEST + 1, 1].mean()) + 12)
    collar = _inner_collar(garment, *_carried(person.labels[:chest], places[0, :chest], garment.mask.shape))
    landmarks = _landmarks(on_body, person.labels, places, (garment.mask > 127) & ~collar)
    return GarmentLabels(collar * np.uint8(255) if _neckline_shows(person.labels[:chest]) else None, landmarks)


def _neckline_shows(labels: np.ndarray) -> bool:
    """Whether her neck borders on more top than hair."""
    beside = cv2.dilate((labels == Label.TORSO_SKIN).astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
    return bool((labels[beside] == Label.UPPER).sum() > max(15, 0.6 * (labels[beside] == Label.HAIR).sum()))


@torch.no_grad()
def _grids(person: Tensor, subject: Subject, garment: LabelledGarment, warper: nn.Module) -> np.ndarray:
    """(parts, H, W, 2)"""
    warp = warper(person, to_tensor([np.dstack([garment.pixels, garment.mask])]), subject.body.skeleton(HEIGHT, WIDTH))
    return warp.at((HEIGHT, WIDTH))[0][0].permute(0, 2, 3, 1).numpy()


def _carried(labels: np.ndarray, places: np.ndarray, shape: tuple[int, ...]) -> list[np.ndarray]:
    """Her neck, and her top, drawn on the product photo."""
    masks = []
    for wanted in (Label.TORSO_SKIN, Label.FACE), (Label.UPPER,):
        outlines, _ = cv2.findContours(
            np.isin(labels, wanted).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
        )
        moved = [places[tuple(one[:, 0, ::-1].T.astype(int))].astype(np.int32) for one in outlines]
        masks.append(cv2.fillPoly(np.zeros(shape, np.float32), moved, [1]))
    return masks


def _inner_collar(garment: LabelledGarment, neck: np.ndarray, top: np.ndarray) -> np.ndarray:
    """Her neckline is some pixels off, so the label follows the strongest edge near it, ray by ray from the nape."""
    cloth = garment.mask > 127
    _, highest, width, height = cv2.boundingRect(cloth.astype(np.uint8))
    size = max(height, 1.33 * width)
    columns = np.flatnonzero(cloth[highest : highest + height // 12].any(0))
    centre = np.array([(columns[0] + columns[-1]) / 2, highest - 0.02 * size])
    angles, radii = np.linspace(0, np.pi, _RAYS), np.linspace(0, 0.45 * size, 180)
    directions = np.stack([np.cos(angles), np.sin(angles)], 1)
    rays = (centre + directions[:, None] * radii[:, None]).astype(np.float32)

    def along(picture: np.ndarray) -> np.ndarray:
        return cv2.remap(picture.astype(np.float32), rays[..., 0], rays[..., 1], cv2.INTER_LINEAR)

    inside = along(cv2.erode(cloth.astype(np.uint8), np.ones((5, 5), np.uint8)))
    slopes = np.gradient(along(np.log(cv2.GaussianBlur(garment.pixels, (0, 0), 0.8) + np.float32(12))), axis=1)
    # The inside lies in shadow, so the edge that matters mostly leads from dark to light.
    edges = (np.linalg.norm(slopes, axis=2) + slopes.mean(2)) * (inside > 0.99)
    edges = np.sqrt(edges / (np.percentile(edges[:, :90], 98) + 1e-3)).clip(0, 1.5)
    votes = along(neck) * (0.1 + 0.9 * along(cloth)) - (along(top) + 0.3 * (1 - along(neck))) * along(cloth)
    merit = edges + 0.08 * votes.cumsum(1)
    outline = centre + directions * radii[_best_path(merit + 0.5 * merit[::-1])][:, None]
    opening = cv2.fillPoly(np.zeros_like(garment.mask), [(outline * 16).astype(np.int32)], [1], shift=4)
    # Beside a back that is cut low, what rises above it is a strap.
    nape = int(cloth[:, int(centre[0])].argmax())
    opening[: nape - int(0.02 * size) if nape - highest > 0.07 * size else 0] = 0
    return cloth & (opening > 0)


def _best_path(merit: np.ndarray) -> list[int]:
    """One column in each row, of the greatest total merit less a cost for each sideways step."""
    columns = np.arange(merit.shape[1])
    steps = np.abs(columns[:, None] - columns)
    cost, total, origins = 0.04 * steps + 0.015 * steps**2, merit[0], []
    for row in merit[1:]:
        origins.append((total - cost).argmax(1))
        total = row + total[origins[-1]] - cost[columns, origins[-1]]
    path = [int(total.argmax())]
    for origin in reversed(origins):
        path.append(origin[path[-1]])
    return path[::-1]


def _landmarks(on_body: np.ndarray, labels: np.ndarray, places: np.ndarray, cloth: np.ndarray) -> np.ndarray:
    landmarks = GarmentLabels.unknown().landmarks
    for index, (x, y, confidence) in enumerate(on_body):
        if not confidence or not (0 <= x < WIDTH and 0 <= y < HEIGHT):
            continue
        on_torso, label = index < ON_TORSO, labels[int(y), int(x)]
        across, down = places[0 if on_torso else 1 + index % 2, int(y), int(x)]
        on_cloth = 0 <= down < len(cloth) and 0 <= across < cloth.shape[1] and cloth[int(down), int(across)]
        if on_cloth and (on_torso or label == Label.UPPER):
            landmarks[index] = across, down, 1
        elif (label != Label.UPPER and not on_cloth) or label in ARMS:
            landmarks[index, 2] = 0
    return landmarks

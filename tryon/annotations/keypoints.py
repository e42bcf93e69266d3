"""Keypoints as OpenPose, Dress Code and COCO's tools save them: 17, 18 or 25 points."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from parsers.keypoints import FINGERTIPS, HIPS, KNUCKLES, SEEN, SHOULDERS, Joint
from tryon.errors import TryOnError
from tryon.files import PathLike, atomic

Keypoints = PathLike | Mapping[str, Any] | Sequence[Any] | np.ndarray | Tensor

MAX_BYTES = 20_000_000
_KEYS = ("pose_keypoints_2d", "pose_keypoints", "keypoints")
_BODY_25_ROWS = [*range(8), *range(9, 19)]
_COCO_JOINTS = [0, 15, 14, 17, 16, 5, 2, 6, 3, 7, 4, 11, 8, 12, 9, 13, 10]
_HAND_KEYS = ("hand_right_keypoints", "hand_left_keypoints")
_MIDDLE_FINGER_ROWS = [9, 12]
_DRESS_CODE_SIZE = (384, 512)


def read_keypoints(source: Keypoints, size: tuple[int, int]) -> list[np.ndarray]:
    """Each person's (J, 3), the largest first, for a photo of that (width, height). Missing points are zeros."""
    name = f"the keypoints {source}" if isinstance(source, str | os.PathLike) else "the keypoints"
    try:
        if isinstance(source, str | os.PathLike):
            if os.path.getsize(source) > MAX_BYTES:
                raise ValueError(f"the file has over {MAX_BYTES // 10**6} MB")
            source = json.loads(Path(source).read_bytes())
        people = [one for one in _people(source, size) if one[:, 2].any()]
    except (OSError, ValueError, TypeError, AttributeError, IndexError, RecursionError) as error:
        cause = getattr(error, "strerror", None) or error
        raise TryOnError(f"Cannot read {name}: {cause}. Give OpenPose's JSON, or 17, 18 or 25 points.") from error
    for seen in (one[one[:, 2] > 0, :2] for one in people):
        if (seen > size).any(1).mean() > 0.6 or seen.max() <= 1:
            raise TryOnError(f"Cannot use {name}: they are not in the pixels of a {size[0]} x {size[1]} photo.")
    return sorted(people, key=_diagonal, reverse=True)


def _diagonal(keypoints: np.ndarray) -> float:
    width, height = np.ptp(keypoints[keypoints[:, 2] > 0, :2], axis=0).tolist()
    return (width**2 + height**2) ** 0.5


def _people(data: Any, size: tuple[int, int]) -> list[np.ndarray]:
    if isinstance(data, Mapping) and "people" in data:
        return [_person(one) for one in data["people"]]
    if isinstance(data, Mapping):
        # Dress Code and OOTDiffusion save 18 rows at the top level, for a photo of 384 x 512 whatever its size.
        halved = np.shape(_entry(data)) in ((18, 4), (18, 2))
        return [_person(data) * np.array([*np.divide(size, _DRESS_CODE_SIZE), 1] if halved else 1, np.float32)]
    if isinstance(data, list) and data and isinstance(data[0], Mapping):
        return [_person(one) for one in data]
    return [from_rows(data)]


def _entry(person: Mapping[str, Any]) -> Any:
    for key in _KEYS:
        if key in person:
            return person[key]
    raise ValueError(f"there is no entry named {' or '.join(_KEYS)}")


def _person(person: Mapping[str, Any]) -> np.ndarray:
    keypoints = from_rows(_entry(person))
    for key, *joints in zip(_HAND_KEYS, KNUCKLES, FINGERTIPS, strict=True):
        if hand := person.get(f"{key}_2d") or person.get(key):
            keypoints[joints] = np.reshape(hand, (21, 3))[_MIDDLE_FINGER_ROWS]
    return keypoints * (keypoints[:, 2:] >= SEEN)


def from_rows(points: Any) -> np.ndarray:
    """Ours, from flat triples or from rows of x, y and perhaps a score. Only the count tells the order."""
    rows = np.array(points.cpu().tolist() if isinstance(points, Tensor) else points, np.float32).squeeze()
    if rows.ndim == 1 and len(rows) % 3 == 0:
        rows = rows.reshape(-1, 3)
    if rows.ndim != 2 or len(rows) not in (17, 18, len(Joint), 25) or not 2 <= rows.shape[1] <= 4:
        raise ValueError(f"a person has numbers of shape {rows.shape}")
    rows[~np.isfinite(rows[:, :3]).all(1)] = 0
    placed = rows[:, :2].any(1) & (rows[:, :2] != -1).any(1)
    rows = np.column_stack([rows[:, :2], placed * (rows[:, 2].clip(0, 1) if rows.shape[1] > 2 else 1)])
    keypoints = np.zeros((len(Joint), 3), np.float32)
    if len(rows) == 17:
        keypoints[_COCO_JOINTS] = rows
        keypoints[Joint.NECK] = _between(keypoints[SHOULDERS])
    else:
        rows = rows[_BODY_25_ROWS] if len(rows) == 25 else rows
        keypoints[: len(rows)] = rows
    return keypoints * (keypoints[:, 2:] >= SEEN)


def _between(pair: np.ndarray) -> np.ndarray:
    return np.append(pair[:, :2].mean(0), pair[:, 2].min()) * (pair[:, 2].min() >= SEEN)


def body_25(keypoints: np.ndarray) -> np.ndarray:
    """In OpenPose's BODY_25 order. The feet are missing."""
    body = np.zeros((25, 3))
    body[_BODY_25_ROWS], body[8] = keypoints[:18], _between(keypoints[HIPS])
    return body * (body[:, 2:] >= SEEN)


def write_keypoints(keypoints: np.ndarray, path: PathLike) -> None:
    """As in VITON-HD. Of each hand only the middle finger's ends are filled in, and nothing of the face."""
    arrays = {"pose_keypoints": body_25(keypoints), "face_keypoints": np.zeros((70, 3))}
    for key, *joints in zip(_HAND_KEYS, KNUCKLES, FINGERTIPS, strict=True):
        arrays[key] = np.zeros((21, 3))
        arrays[key][_MIDDLE_FINGER_ROWS] = keypoints[joints] * (keypoints[joints, 2:] >= SEEN)
    person = {f"{key}_2d": rows.ravel().round(3).tolist() for key, rows in arrays.items()}
    with atomic(path) as temporary:
        temporary.write_text(json.dumps({"version": 1.3, "people": [{"person_id": [-1], **person}]}))

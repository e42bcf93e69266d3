"""OpenPose's JSON files."""

import json
from pathlib import Path

import numpy as np

from parsers.keypoints import FINGERTIPS, KNUCKLES, SEEN, Joint
from tryon.errors import TryOnError

_BODY_25_ROWS = [*range(8), *range(9, 19)]
_HAND_KEYS = ("hand_right_keypoints_2d", "hand_left_keypoints_2d")
_MIDDLE_FINGER_ROWS = [9, 12]


def read_keypoints(path: Path) -> np.ndarray:
    """(J, 3) for the most confident person, from 18 or 25 body points. Doubtful points are zeroed."""
    keypoints = np.zeros((len(Joint), 3), np.float32)
    try:
        people = json.loads(path.read_bytes())["people"]
        if people:
            person = max(people, key=lambda one: sum(one["pose_keypoints_2d"][2::3]))
            body = np.reshape(person["pose_keypoints_2d"], (-1, 3))
            keypoints[:18] = body[_BODY_25_ROWS] if len(body) == 25 else body.reshape(18, 3)
            for key, *joints in zip(_HAND_KEYS, KNUCKLES, FINGERTIPS, strict=True):
                if person.get(key):
                    keypoints[joints] = np.reshape(person[key], (21, 3))[_MIDDLE_FINGER_ROWS]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise TryOnError(f"Cannot read {path} as OpenPose's JSON of 18 or 25 points: {error}.") from error
    return keypoints * (keypoints[:, 2:] >= SEEN)


def write_keypoints(keypoints: np.ndarray, path: Path) -> None:
    body = np.zeros((25, 3))
    body[_BODY_25_ROWS] = keypoints[:18]
    body[8] = (keypoints[Joint.RIGHT_HIP] + keypoints[Joint.LEFT_HIP]) / 2
    person = {"pose_keypoints_2d": body.ravel().round(2).tolist()}
    for key, *joints in zip(_HAND_KEYS, KNUCKLES, FINGERTIPS, strict=True):
        hand = np.zeros((21, 3))
        hand[_MIDDLE_FINGER_ROWS] = keypoints[joints]
        person[key] = hand.ravel().round(2).tolist()
    path.write_text(json.dumps({"version": 1.3, "people": [person]}))

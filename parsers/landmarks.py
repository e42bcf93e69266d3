"""Landmarks: places on the body, and the same places on a flat top, as rows of x, y and a confidence."""

from enum import IntEnum

import torch
from torch import Tensor

from parsers.body import Body
from parsers.keypoints import ELBOWS, HIPS, SEEN, SHOULDERS, WRISTS


class Landmark(IntEnum):
    """Right and left are the wearer's."""

    RIGHT_SHOULDER = 0
    LEFT_SHOULDER = 1
    RIGHT_CHEST = 2
    LEFT_CHEST = 3
    RIGHT_WAIST = 4
    LEFT_WAIST = 5
    RIGHT_HIP = 6
    LEFT_HIP = 7
    RIGHT_UPPER_ARM = 8
    LEFT_UPPER_ARM = 9
    RIGHT_ELBOW = 10
    LEFT_ELBOW = 11
    RIGHT_FOREARM = 12
    LEFT_FOREARM = 13


ON_TORSO = 8  # the landmarks before the arms'
MIRRORED = [index ^ 1 for index in range(len(Landmark))]


def body_landmarks(keypoints: Tensor) -> Tensor:
    """(B, 14, 3) from the pose alone, so they say nothing of the old top. One whose joints are unseen is missing."""
    body, confidence = Body.from_keypoints(keypoints), keypoints[..., 2:]
    neck = body.shoulders.mean(1, keepdim=True)
    shoulders = confidence[:, SHOULDERS].amin(1, keepdim=True).expand(-1, 2, -1)
    hips, elbows = (torch.minimum(shoulders, confidence[:, joints]) for joints in (HIPS, ELBOWS))
    places = [
        (neck.lerp(body.shoulders, 0.7), shoulders),
        (neck.lerp(body.shoulders, 0.7).lerp(body.hips, 0.3), shoulders),
        (body.shoulders.lerp(body.hips, 0.62).lerp(neck.lerp(body.hips.mean(1, keepdim=True), 0.62), 0.15), hips),
        (body.shoulders.lerp(body.hips, 0.9), hips),
        (body.shoulders.lerp(body.elbows, 0.25), elbows),
        (body.elbows, elbows),
        (body.elbows.lerp(body.wrists, 0.7), torch.minimum(elbows, confidence[:, WRISTS])),
    ]
    landmarks = torch.cat([torch.cat(place, 2) for place in places], 1)
    return landmarks * (landmarks[..., 2:] >= SEEN)

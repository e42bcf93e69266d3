"""Keypoints as (B, J, 3) rows of x, y in pixels and a confidence, and their heat maps."""

from enum import IntEnum

import torch
from torch import Tensor
from torch.nn import functional as F

STRIDE = 4  # pixels per heat map cell
SEEN = 0.15  # the confidence from which a keypoint counts as found


class Joint(IntEnum):
    """OpenPose's 18 points, then the knuckle and the tip of each middle finger."""

    NOSE = 0
    NECK = 1
    RIGHT_SHOULDER = 2
    RIGHT_ELBOW = 3
    RIGHT_WRIST = 4
    LEFT_SHOULDER = 5
    LEFT_ELBOW = 6
    LEFT_WRIST = 7
    RIGHT_HIP = 8
    RIGHT_KNEE = 9
    RIGHT_ANKLE = 10
    LEFT_HIP = 11
    LEFT_KNEE = 12
    LEFT_ANKLE = 13
    RIGHT_EYE = 14
    LEFT_EYE = 15
    RIGHT_EAR = 16
    LEFT_EAR = 17
    RIGHT_KNUCKLE = 18
    RIGHT_FINGERTIP = 19
    LEFT_KNUCKLE = 20
    LEFT_FINGERTIP = 21


SHOULDERS = [Joint.RIGHT_SHOULDER, Joint.LEFT_SHOULDER]
ELBOWS = [Joint.RIGHT_ELBOW, Joint.LEFT_ELBOW]
WRISTS = [Joint.RIGHT_WRIST, Joint.LEFT_WRIST]
HIPS = [Joint.RIGHT_HIP, Joint.LEFT_HIP]
KNEES = [Joint.RIGHT_KNEE, Joint.LEFT_KNEE]
ANKLES = [Joint.RIGHT_ANKLE, Joint.LEFT_ANKLE]
KNUCKLES = [Joint.RIGHT_KNUCKLE, Joint.LEFT_KNUCKLE]
FINGERTIPS = [Joint.RIGHT_FINGERTIP, Joint.LEFT_FINGERTIP]

_OTHER_SIDE = {"LEFT": "RIGHT", "RIGHT": "LEFT"}
MIRRORED = [Joint["_".join(_OTHER_SIDE.get(word, word) for word in joint.name.split("_"))].value for joint in Joint]


def _squared_distances(points: Tensor, height: int, width: int) -> Tensor:
    """From each point to each cell's centre, in pixels, as (B, J, height * width)."""
    x = (torch.arange(width, device=points.device) + 0.5) * STRIDE - points[..., 0, None]
    y = (torch.arange(height, device=points.device) + 0.5) * STRIDE - points[..., 1, None]
    return (y[..., :, None] ** 2 + x[..., None, :] ** 2).flatten(2)


def _log_chances(heat: Tensor) -> Tensor:
    """A softmax over each map's cells and one more outcome, of logit 0: the point is not in the picture."""
    return F.pad(heat.float().flatten(2), (0, 1)).log_softmax(-1)


def confined(heat: Tensor, own: Tensor) -> Tensor:
    """One person's heat maps in a group: blank but for the cells on and beside a (B, 1, H, W) mask."""
    return heat.masked_fill(F.max_pool2d(own[..., ::STRIDE, ::STRIDE].float(), 5, 1, 2) == 0, -30)


def decode(heat: Tensor) -> Tensor:
    """The centre of mass around each map's peak, with that mass as the confidence."""
    height, width = heat.shape[2:]
    chances = _log_chances(heat)[..., :-1].exp()
    cell = torch.arange(height * width, device=heat.device)
    centres = (torch.stack([cell % width, cell // width], -1) + 0.5) * STRIDE
    near = chances * (_squared_distances(centres[chances.argmax(-1)], height, width) <= (3.5 * STRIDE) ** 2)
    mass = near.sum(-1, keepdim=True)
    return torch.cat([(near[..., None] * centres).sum(2) / mass.clamp(min=1e-30), mass], -1)


def heat_map_loss(heat: Tensor, keypoints: Tensor, known: Tensor, slack: Tensor) -> Tensor:
    """Cross entropy against each `known` keypoint; one of confidence 0 is known to be absent.

    A keypoint's `slack` is 0 if it is exact, or the radius in pixels within which any answer is right.
    """
    log_chances = _log_chances(heat)
    cells, absent = log_chances[..., :-1], log_chances[..., -1]
    distances = _squared_distances(keypoints, *heat.shape[2:])
    exact = ((-distances / (2 * (0.6 * STRIDE) ** 2)).clamp(min=-30).softmax(-1) * cells).sum(-1)
    rough = (cells - (distances.sqrt() - slack[..., None]).clamp(0, 30)).logsumexp(-1)
    present = torch.where(slack > 0, rough, exact)
    return -(torch.where(keypoints[..., 2] > 0, present, absent) * known).mean()

"""The picture that OpenPose draws of its 25 points, which VITON-HD's networks read."""

import cv2
import numpy as np
from PIL import Image

from tryon.annotations.keypoints import body_25

# A bone has the colour of its second point. The feet are left out, since we never find them.
_BONES = (
    (1, 8), (1, 2), (1, 5), (2, 3), (3, 4), (5, 6), (6, 7), (8, 9), (9, 10),
    (10, 11), (8, 12), (12, 13), (13, 14), (1, 0), (0, 15), (15, 17), (0, 16), (16, 18),
)  # fmt: skip
_COLOURS = np.array([
    (255, 0, 85), (255, 0, 0), (255, 85, 0), (255, 170, 0), (255, 255, 0), (170, 255, 0), (85, 255, 0),
    (0, 255, 0), (255, 0, 0), (0, 255, 85), (0, 255, 170), (0, 255, 255), (0, 170, 255), (0, 85, 255),
    (0, 0, 255), (255, 0, 170), (170, 0, 255), (255, 0, 255), (85, 0, 255),
])  # fmt: skip
_OPACITY = 0.6


def skeleton_picture(keypoints: np.ndarray, size: tuple[int, int]) -> Image.Image:
    canvas, body, width = np.zeros((size[1], size[0], 3), np.uint8), body_25(keypoints), max(2, size[1] // 100)
    places, colours = body[:, :2].round().astype(int).tolist(), (_OPACITY * _COLOURS).tolist()
    for start, end in _BONES:
        if body[start, 2] and body[end, 2]:
            cv2.line(canvas, places[start], places[end], colours[end], width, cv2.LINE_AA)
    for point in np.flatnonzero(body[:, 2]):
        cv2.circle(canvas, places[point], width * 3 // 4, colours[point], -1, cv2.LINE_AA)
    return Image.fromarray(canvas)

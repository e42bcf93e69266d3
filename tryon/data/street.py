"""Full-length street photos in the layout of Clothing Co-Parsing (CCP), for the parser's sake.

The set has no keypoints and one class for all skin, so these are model-labelled by a standing person's proportions.
"""

from functools import cache

import cv2
import numpy as np

from parsers.keypoints import ANKLES, ELBOWS, FINGERTIPS, HIPS, KNEES, KNUCKLES, SHOULDERS, WRISTS, Joint
from parsers.labels import SKIN, Label, Partial, from_scheme
from parsers.schemes import SCHEMES, Part, convert
from tryon.data.parsing_set import ParsingSet
from tryon.data.records import LabelledPerson
from tryon.files import PathLike

_HEIGHT = 576  # the upper body then has about the size of a studio photo's
_STREET = SCHEMES["street"]


class StreetPhotos:
    def __init__(self, root: PathLike, hold_out: PathLike | None = None) -> None:
        self._set = ParsingSet(root, hold_out)
        self._set.split("train")
        self.name, self.training_ids = self._set.name, self._set.training_ids
        self.validation_ids = self._set.validation_ids
        self.person = cache(self._read_person)

    def _read_person(self, id_: str) -> LabelledPerson:
        photo, scheme = self._set.read(id_), self._set.scheme
        size = round(photo.pixels.shape[1] * _HEIGHT / len(photo.pixels)), _HEIGHT
        ids = cv2.resize(photo.labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
        labels, kinds = from_scheme(ids, scheme), convert(ids, scheme, _STREET)
        labels[kinds == _STREET.id_of(Part.dress)] = Partial.CLOTHES
        _, top, _, height = cv2.boundingRect(labels)
        for rows, label in (labels[: top + height // 9], Label.FACE), (labels[top + height * 5 // 8 :], Label.LEGS):
            rows[rows == Partial.SKIN] = label
        keypoints = _guess_keypoints(labels, kinds == _STREET.id_of(Part.left_shoe), top, height)
        slack = np.full(len(Joint), 0.025 * height)
        if keypoints[SHOULDERS, 2].all():
            _guess_arms(keypoints, slack, labels, height)
        pixels = cv2.resize(photo.pixels, size, interpolation=cv2.INTER_AREA)
        return LabelledPerson(pixels, labels, keypoints, slack)


def _guess_keypoints(labels: np.ndarray, shoes: np.ndarray, top: int, height: int) -> np.ndarray:
    keypoints = np.zeros((len(Joint), 3), np.float32)
    if (labels == Label.FACE).sum() <= (0.03 * height) ** 2:
        return keypoints
    keypoints[Joint.NOSE] = np.nonzero(labels == Label.FACE)[1].mean(), top + 0.09 * height, 1
    body = (labels != Label.BACKGROUND) & (labels != Label.ACCESSORY)
    for joints, depth, spread in (SHOULDERS, 0.205, 0.33), (HIPS, 0.48, 0.19):
        row = top + int(depth * height)
        if len(columns := np.flatnonzero(body[row])):
            for joint, side in zip(joints, (-1, 1), strict=True):
                keypoints[joint] = columns.mean() + side * spread * len(columns), row, 1
    keypoints[Joint.NECK] = keypoints[SHOULDERS].mean(0)
    knee_row = top + int(0.71 * height)
    keypoints[KNEES] = _legs_at(
        np.isin(labels[knee_row], (Label.LOWER, Label.LEGS)) | shoes[knee_row], knee_row, height
    )
    keypoints[ANKLES] = _ankles(shoes, height)
    return keypoints


def _guess_arms(keypoints: np.ndarray, slack: np.ndarray, labels: np.ndarray, height: int) -> None:
    """A hand is the far end of the bare skin on its side; failing that, the wrist is somewhere within reach."""
    bare = np.isin(labels, (Partial.SKIN, *SKIN))
    joined = cv2.morphologyEx(bare.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((height // 25, 1)))  # across bangles
    _, pieces, stats, centres = cv2.connectedComponentsWithStats(joined)
    areas = stats[:, cv2.CC_STAT_AREA].copy()
    areas[[0, *np.unique(pieces[np.isin(labels, SKIN)])]] = 0  # joined to the face or a leg
    for side, outwards in enumerate((-1, 1)):
        shoulder = keypoints[SHOULDERS[side], :2]
        elbow, wrist = (shoulder + np.multiply(height, (0.02 * outwards, drop)) for drop in (0.15, 0.22))
        places, doubts = [elbow, wrist, wrist, wrist], (0.07, 0.2, 0.23, 0.25)
        aside = areas * (outwards * (centres[:, 0] - keypoints[Joint.NECK, 0]) > 0.05 * height)
        if aside.max() > (0.022 * height) ** 2:
            skin = np.argwhere(pieces == aside.argmax())[:, ::-1]
            tip = skin[np.linalg.norm(skin - elbow, axis=1).argmax()]
            back = skin[np.linalg.norm(skin - tip, axis=1) < 0.12 * height].mean(0) - tip
            back /= np.linalg.norm(back)
            places = [elbow, *(tip + length * height * back for length in (0.08, 0.04, 0.005))]
            doubts = (0.07, 0.028, 0.02, 0.02)
        joints = [ELBOWS[side], WRISTS[side], KNUCKLES[side], FINGERTIPS[side]]
        keypoints[joints], slack[joints] = [(*place, 1) for place in places], np.multiply(height, doubts)


def _legs_at(row: np.ndarray, y: int, height: int) -> np.ndarray:
    """The middles of two legs in a row of pixels, apart or together. Under a skirt they are not known."""
    runs = np.flatnonzero(np.diff(row, prepend=False, append=False)).reshape(-1, 2)
    runs = runs[np.diff(runs)[:, 0] > 0.02 * height]
    if len(runs) == 1 and 0.09 * height < np.ptp(runs) < 0.17 * height:
        runs = np.array([[runs[0, 0], runs.mean()], [runs.mean(), runs[0, 1]]])
    return np.array([(run.mean(), y, 1) for run in runs]) if len(runs) == 2 else np.zeros((2, 3))


def _ankles(shoes: np.ndarray, height: int) -> np.ndarray:
    """A little above the sole of each of two shoes, at the top of a low one."""
    _, pieces, stats, centres = cv2.connectedComponentsWithStats(shoes.astype(np.uint8))
    large = np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] > (0.025 * height) ** 2) + 1
    ankles = []
    for piece in large[centres[large, 0].argsort()]:
        _, top, _, length, _ = stats[piece]
        y = top + length - int(0.075 * height)
        row = pieces[max(y, top + length // 8)] == piece
        ankles.append((np.flatnonzero(row).mean(), y, 1) if len(large) > 1 else _legs_at(row, y, height))
    return np.array(ankles).reshape(2, 3) if len(large) in (1, 2) else np.zeros((2, 3))

"""Drawing figures and their tops, with exact labels."""

import colorsys
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from parsers.keypoints import ELBOWS, FINGERTIPS, HIPS, KNUCKLES, SHOULDERS, WRISTS, Joint
from parsers.labels import Label
from tryon.data.records import LabelledGarment, LabelledPerson

Colour = tuple[int, ...]
PATTERNS = ("plain", "stripes", "dots", "text")
_SKIN_TONES = np.array([(246, 214, 192), (222, 170, 135), (165, 110, 75), (92, 60, 44)])
_HAIR_COLOURS = ((35, 28, 26), (88, 56, 36), (150, 84, 42), (205, 170, 110))


@dataclass(frozen=True)
class Top:
    colour: Colour
    ink: Colour
    pattern: str
    sleeve: float  # the share of the arm that is covered
    length: float = 1.0  # in shoulder-to-hip distances
    neckline: float = 0.12  # its depth, in shoulder widths
    text: str = "TRY ON"

    @classmethod
    def random(cls, rng: np.random.Generator) -> Top:
        sleeve = rng.choice([0, rng.uniform(0.2, 0.4), rng.uniform(0.6, 0.97)])
        text = "".join(rng.choice(list("ABCDEHKMNORSTUY"), rng.integers(3, 7)))
        pattern, length, neckline = str(rng.choice(PATTERNS)), rng.uniform(0.8, 1.1), rng.uniform(0.06, 0.3)
        return cls(_random_colour(rng), _random_colour(rng), pattern, sleeve, length, neckline, text)


class _Canvas:
    """Shapes are in shoulder widths from the base of the neck; x to the right, y down."""

    def __init__(self, height: int, backdrop: Colour, origin: tuple[float, float], unit: float, tilt: float) -> None:
        self.pixels = np.full((height, height * 3 // 4, 3), backdrop, np.float32)
        self.labels = np.zeros(self.pixels.shape[:2], np.uint8)
        self.unit = unit * height
        cos, sin = self.unit * np.cos(tilt), self.unit * np.sin(tilt)
        self.matrix = np.array([[cos, -sin, origin[0] * height * 0.75], [sin, cos, origin[1] * height]])

    def place(self, points: np.ndarray) -> np.ndarray:
        return points @ self.matrix[:, :2].T + self.matrix[:, 2]

    def shape(self, *outlines: np.ndarray) -> np.ndarray:
        mask = np.zeros_like(self.labels)
        for outline in outlines:
            cv2.fillPoly(mask, [((self.place(outline) - 0.5) * 16).astype(np.int32)], [255], cv2.LINE_AA, 4)
        return mask / np.float32(255)

    def paint(self, mask: np.ndarray, colour: Colour | np.ndarray, label: Label, relief: float = 0.25) -> None:
        """Darker towards the outline, so that shapes look round."""
        x, y, width, height = cv2.boundingRect((mask > 0).astype(np.uint8))
        if width:
            box = np.s_[max(y - 2, 0) : y + height + 2, max(x - 2, 0) : x + width + 2]
            depth = cv2.distanceTransform((mask[box] > 0.5).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
            light = 1 - relief * np.exp(-depth / (0.06 * self.unit))
            lit = np.broadcast_to(np.asarray(colour, np.float32), self.pixels.shape)[box] * light[..., None]
            self.pixels[box] += mask[box][..., None] * (lit - self.pixels[box])
            self.labels[mask > 0.5] = label

    def fabric(self, top: Top) -> np.ndarray:
        unit, side = round(self.unit), 4 * round(self.unit)
        cloth = Image.new("RGB", (side, side), top.colour)
        pen = ImageDraw.Draw(cloth)
        pitch = np.arange(0, side, unit / 6)
        if top.pattern == "stripes":
            for y in pitch:
                pen.rectangle((0, y, side, y + unit / 16), top.ink)
        elif top.pattern == "dots":
            for x in pitch:
                for y in pitch:
                    pen.circle((x, y), unit / 32, top.ink)
        elif top.pattern == "text":
            font = ImageFont.load_default(unit * 0.19)
            pen.text((2 * unit, 1.55 * unit), top.text, top.ink, font, "mm", stroke_width=unit // 200)
        to_canvas = self.matrix @ np.array([[1 / unit, 0, -2], [0, 1 / unit, -1], [0, 0, 1]])
        return cv2.warpAffine(np.asarray(cloth), to_canvas, self.labels.shape[::-1], borderMode=cv2.BORDER_REPLICATE)


def _random_colour(rng: np.random.Generator) -> Colour:
    return tuple(int(255 * part) for part in colorsys.hsv_to_rgb(rng.random(), rng.random(), rng.uniform(0.15, 0.95)))


def _rounded(corners: np.ndarray) -> np.ndarray:
    """Chaikin's corner cutting; a doubled corner stays sharp."""
    for _ in range(3):
        following = np.roll(corners, -1, 0)
        corners = np.stack([0.75 * corners + 0.25 * following, 0.25 * corners + 0.75 * following], 1).reshape(-1, 2)
    return corners


def _symmetric(*right_half: tuple[float, float]) -> np.ndarray:
    half = np.array(right_half)
    return _rounded(np.concatenate([half, half[::-1] * (-1, 1)]))


def _oval(x: float, y: float, across: float, down: float) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, 48)
    return np.stack([x + across * np.cos(angles), y + down * np.sin(angles)], 1)


def _limb(joints: np.ndarray, radii: tuple[float, ...], share: float = 1) -> list[np.ndarray]:
    """Outlines of a tapering tube through the joints, round at its start and cut square after `share` of it."""
    knots, along = np.linspace(0, 1, len(joints)), np.linspace(0, share, 24)
    line = np.stack([np.interp(along, knots, joints[:, axis]) for axis in (0, 1)], 1)
    tangent = np.gradient(line, axis=0)
    side = tangent[:, ::-1] * (1, -1) * (np.interp(along, knots, radii) / np.linalg.norm(tangent, axis=1))[:, None]
    return [np.concatenate([line + side, (line - side)[::-1]]), _oval(0, 0, radii[0], radii[0]) + line[0]]


def _arms(lifts: np.ndarray, bends: np.ndarray) -> np.ndarray:
    """(2, 5, 2): shoulder, elbow, wrist, knuckle and fingertip of the right arm, then of the left."""
    arms = []
    for side, lift, bend in zip((-1, 1), lifts, bends, strict=True):
        upper, lower = (np.array([side * np.sin(angle), np.cos(angle)]) for angle in (lift, lift - bend))
        arms.append(np.cumsum([(side * 0.47, 0.03), 0.88 * upper, 0.78 * lower, 0.22 * lower, 0.18 * lower], 0))
    return np.array(arms)


def _bodice(top: Top, waist: float) -> np.ndarray:
    hem, shoulder = 1.6 * top.length, 0.5 if top.sleeve else 0.37
    collar, edge = (0.21, -0.19), (shoulder, -0.13)
    sides = (0.42, 0.3), (0.5, 0.5), (waist + 0.03, 1.05), (0.54, hem), (0.54, hem), (0.2, hem + 0.04)
    return _symmetric((0.14, top.neckline - 0.02), collar, collar, edge, edge, *sides)


def _sleeve(canvas: _Canvas, top: Top, arm: np.ndarray) -> np.ndarray:
    return canvas.shape(*_limb(arm[:3], (0.152, 0.135, 0.095), top.sleeve) if top.sleeve else [])


def draw_garment(top: Top, height: int = 512) -> LabelledGarment:
    """The top laid flat, as in a product photo."""
    canvas = _Canvas(height, (246, 246, 246), (0.5, 0.2), 0.37, 0)
    lift = 0.5 if top.sleeve < 0.5 else 0.25
    sleeves = [_sleeve(canvas, top, arm) for arm in _arms(np.full(2, lift), np.full(2, 0.15))]
    mask = np.maximum.reduce([canvas.shape(_bodice(top, 0.47)), *sleeves])
    canvas.paint(mask, canvas.fabric(top), Label.UPPER, relief=0.06)
    return LabelledGarment(canvas.pixels.astype(np.uint8), (canvas.labels > 0).astype(np.uint8) * 255)


def draw_person(top: Top, rng: np.random.Generator, height: int = 512) -> LabelledPerson:
    """A random figure in that top, framed like a studio photo."""
    backdrop = tuple((rng.integers(215, 240) + rng.integers(-6, 6, 3)).tolist())
    origin = rng.normal(0.5, 0.025), rng.normal(0.35, 0.012)
    canvas = _Canvas(height, backdrop, origin, rng.uniform(0.24, 0.28), rng.normal(0, 0.03))
    tone = rng.uniform(0, len(_SKIN_TONES) - 1)
    skin = np.array([np.interp(tone, range(len(_SKIN_TONES)), channel) for channel in _SKIN_TONES.T])
    hair, locks, waist = _HAIR_COLOURS[rng.integers(4)], rng.uniform(-0.5, -0.2), rng.uniform(0.37, 0.46)
    arms = _arms(rng.uniform(0.14, 0.4, 2), rng.uniform(0, 0.5, 2))

    mane = _symmetric((0.16, -1.15), (0.36, -0.95), (0.4, locks), (0.1, locks + 0.03))
    canvas.paint(canvas.shape(mane), hair, Label.HAIR)
    trunk = (0.12, -0.5), (0.12, -0.2), (0.5, -0.1), (0.5, -0.1), (0.47, 0.5), (waist, 1.05), (0.48, 1.5), (0.48, 1.5)
    canvas.paint(canvas.shape(_symmetric(*trunk)), skin, Label.TORSO_SKIN, 0.15)
    hips = (0.44, 1.28), (0.44, 1.28), (0.56, 1.8), (0.45, 3.3), (0.1, 3.3), (0.01, 2.05), (0.01, 2.05)
    canvas.paint(canvas.shape(_symmetric(*hips)), _random_colour(rng), Label.LOWER)
    for arm, label in zip(arms, (Label.RIGHT_ARM, Label.LEFT_ARM), strict=True):
        hand = _limb(arm[2:], (0.07, 0.092, 0.05))
        outlines = *_limb(arm[:3], (0.14, 0.11, 0.07)), *hand, _oval(0, 0, 0.05, 0.05) + arm[4]
        canvas.paint(canvas.shape(*outlines), skin, label, 0.15)
    cloth = np.maximum.reduce([canvas.shape(_bodice(top, waist)), *(_sleeve(canvas, top, arm) for arm in arms)])
    canvas.paint(cloth, canvas.fabric(top), Label.UPPER)
    _draw_face(canvas, skin, hair)

    points = np.full((len(Joint), 2), np.nan)
    for index, joints in enumerate([SHOULDERS, ELBOWS, WRISTS, KNUCKLES, FINGERTIPS]):
        points[joints] = arms[:, index]
    points[[Joint.NOSE, Joint.NECK]] = (0, -0.62), (0, 0.03)
    points[HIPS] = (-0.32, 1.6), (0.32, 1.6)
    points[Joint.RIGHT_EYE : Joint.LEFT_EAR + 1] = (-0.11, -0.73), (0.11, -0.73), (-0.26, -0.68), (0.26, -0.68)
    keypoints = np.nan_to_num(np.column_stack([canvas.place(points), np.isfinite(points[:, 0])]))
    return LabelledPerson(canvas.pixels.astype(np.uint8), canvas.labels, keypoints.astype(np.float32))


def _draw_face(canvas: _Canvas, skin: np.ndarray, hair: Colour) -> None:
    canvas.paint(canvas.shape(_symmetric((0.25, -1.03), (0.28, -0.6), (0.1, -0.34))), skin, Label.FACE, 0.15)
    features = [(_oval(0, -0.61, 0.03, 0.016), skin * 0.8), (_oval(0, -0.495, 0.075, 0.024), skin * (0.85, 0.5, 0.55))]
    for x in -0.11, 0.11:
        features += [
            (_oval(x, -0.8, 0.06, 0.009), np.array(hair)),
            (_oval(x, -0.73, 0.05, 0.024), np.full(3, 245)),
            (_oval(x, -0.73, 0.023, 0.023), np.full(3, 45)),
        ]
    for outline, colour in features:
        canvas.paint(canvas.shape(outline), colour, Label.FACE, 0)
    fringe = _symmetric((0.15, -1.1), (0.31, -0.92), (0.29, -0.7), (0.2, -0.88), (0.02, -0.98))
    canvas.paint(canvas.shape(fringe), hair, Label.HAIR, 0.05)

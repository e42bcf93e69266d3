"""Correcting a parse so that no scrap of the old top is left outside its label."""

import cv2
import numpy as np

from parsers.keypoints import HIPS, SEEN, SHOULDERS
from parsers.labels import ARMS, Label
from parsers.schemes import Part, nearest

_REACH = 6  # pixels from the top within which colour may overrule the parser
_BINS = 12**3
_MOST_EVIDENCE = 8.0  # in log odds


def grow_top_by_colour(labels: np.ndarray, odds_against: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Give the top those nearby pixels whose colour is far commoner on it than in the rest of their own class.

    The parser's edges are a few pixels off, most of all between strands of hair. `odds_against` are the log odds
    by which it preferred each pixel's label to the top.
    """
    top = labels == Label.UPPER
    near = cv2.dilate(top.astype(np.uint8), np.ones((2 * _REACH + 1,) * 2, np.uint8)) > 0
    sure = ~near | top | (odds_against > _MOST_EVIDENCE)
    totals = np.bincount(labels[sure], minlength=len(Label))
    doubtful = ~sure & (labels != Label.FACE) & (totals > 100)[labels]
    own, evidence = labels[doubtful], np.zeros(doubtful.sum())
    for colours in _colour_bins(pixels):
        counts = np.bincount(colours[sure] * len(Label) + labels[sure], minlength=_BINS * len(Label))
        shares = counts.reshape(_BINS, -1) / totals.clip(1) + 1e-3
        colour = colours[doubtful]
        evidence = np.maximum(evidence, 1.3 * np.log(shares[colour, Label.UPPER] / shares[colour, own]))
    evidence = np.where(own == Label.HAIR, 2 * evidence + 1.5, evidence)  # the old colour shows through loose ends
    relabelled = labels.copy()
    relabelled[doubtful] = np.where(evidence > odds_against[doubtful], Label.UPPER, own)
    return relabelled


def _colour_bins(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By colour, and by hue alone, which is the same in the shadow of her hair (greys, which have none, by tone)."""
    hue, saturation, value = cv2.split(cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV))
    red, green, blue = (channel.astype(np.intp) * 12 >> 8 for channel in cv2.split(pixels))
    return (red * 12 + green) * 12 + blue, np.where(
        (saturation > 70) & (value > 25), hue // 6, 30 + value // 16
    ).astype(np.intp)


def without_doubtful_bags(labels: np.ndarray, odds_against: np.ndarray, above_waist: np.ndarray) -> np.ndarray:
    """On her chest or arms, what is only just a bag is more often a shirt under a jacket."""
    return np.where(above_waist & (labels == Label.ACCESSORY) & (odds_against < 2), np.uint8(Label.UPPER), labels)


def without_strays(labels: np.ndarray, on_body: np.ndarray) -> np.ndarray:
    """A piece of "top" that touches neither torso nor arms is a skirt's flounce or a bag, and must be left alone."""
    _, pieces = cv2.connectedComponents((labels == Label.UPPER).astype(np.uint8))
    return np.where(np.isin(pieces, [0, *np.unique(pieces[on_body])]), labels, np.uint8(Label.ACCESSORY))


def without_outgrowths(labels: np.ndarray, near_body: np.ndarray) -> np.ndarray:
    """A lump of "top" that hangs by a thread and lies mostly away from her bones is something behind her."""
    top = labels == Label.UPPER
    count, lumps = cv2.connectedComponents(cv2.erode(top.astype(np.uint8), np.ones((9, 9), np.uint8)))
    apart = np.bincount(lumps[near_body], minlength=count) < 0.3 * np.bincount(lumps.ravel().astype(int))
    if not apart[1:].any() or apart[1:].all():
        return labels
    return np.where(top & apart[nearest(lumps, lumps > 0)], np.uint8(Label.ACCESSORY), labels)


def without_prints(labels: np.ndarray) -> np.ndarray:
    """A face, hair, trousers or a bag with the top all around it is a picture on the top."""
    count, islands = cv2.connectedComponents((labels != Label.UPPER).astype(np.uint8), connectivity=4)
    real = np.zeros(count, bool)
    real[islands[np.isin(labels, (Label.BACKGROUND, *ARMS))]] = True
    real[islands[[0, -1]]] = real[islands[:, [0, -1]]] = True
    return np.where(real[islands], labels, np.uint8(Label.UPPER))


def split_dress(parts: np.ndarray, keypoints: np.ndarray) -> np.ndarray:
    """Below her waist a dress counts as a skirt, so that a top replaces only its bodice."""
    if (keypoints[HIPS, 2] < SEEN).any():
        return parts
    waist = 0.85 * keypoints[HIPS, 1].mean() + 0.15 * keypoints[SHOULDERS, 1].mean()
    below = np.arange(len(parts))[:, None] > waist
    return np.where(below & np.isin(parts, (Part.dress, Part.jumpsuit)), np.uint8(Part.skirt), parts)

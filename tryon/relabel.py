"""Correcting a parse so that no scrap of the old top is left outside its label."""

import cv2
import numpy as np

from parsers.labels import ARMS, Label

_REACH = 6  # pixels from the top within which colour may overrule the parser
_BINS = 12
_MOST_EVIDENCE = 6.0  # in log odds


def grow_top_by_colour(labels: np.ndarray, odds_against: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Give the top those nearby pixels whose colour is far commoner on it than in the rest of their own class.

    The parser's edges are a few pixels off, most of all between strands of hair. `odds_against` are the log odds
    by which it preferred each pixel's label to the top.
    """
    top = labels == Label.UPPER
    near = cv2.dilate(top.astype(np.uint8), np.ones((2 * _REACH + 1,) * 2, np.uint8)) > 0
    bins = pixels.astype(np.intp) * _BINS >> 8
    colours = (bins[..., 0] * _BINS + bins[..., 1]) * _BINS + bins[..., 2]
    sure = ~near | top | (odds_against > _MOST_EVIDENCE)
    keys = labels[sure].astype(np.intp) * _BINS**3 + colours[sure]
    counts = np.bincount(keys, minlength=len(Label) * _BINS**3).reshape(len(Label), -1)
    totals = counts.sum(1)
    doubtful = ~sure & (labels != Label.FACE) & (totals > 100)[labels]
    own, colour = labels[doubtful], colours[doubtful]
    on_top, on_own = (counts[label, colour] / totals[label].clip(1) + 1e-3 for label in (Label.UPPER, own))
    relabelled = labels.copy()
    relabelled[doubtful] = np.where(1.3 * np.log(on_top / on_own).clip(0) > odds_against[doubtful], Label.UPPER, own)
    return relabelled


def without_strays(labels: np.ndarray, on_body: np.ndarray) -> np.ndarray:
    """A piece of "top" that touches neither torso nor arms is a skirt's flounce or a bag, and must be left alone."""
    _, pieces = cv2.connectedComponents((labels == Label.UPPER).astype(np.uint8))
    return np.where(np.isin(pieces, [0, *np.unique(pieces[on_body])]), labels, np.uint8(Label.ACCESSORY))


def without_prints(labels: np.ndarray) -> np.ndarray:
    """A face, hair, trousers or a bag with the top all around it is a picture on the top."""
    count, islands = cv2.connectedComponents((labels != Label.UPPER).astype(np.uint8), connectivity=4)
    real = np.zeros(count, bool)
    real[islands[np.isin(labels, (Label.BACKGROUND, *ARMS))]] = True
    real[islands[[0, -1]]] = real[islands[:, [0, -1]]] = True
    return np.where(real[islands], labels, np.uint8(Label.UPPER))

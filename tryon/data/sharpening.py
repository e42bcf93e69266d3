"""Redrawing a rough parse map by the photo's own colours.

A parser on coarse features misses straps, midriffs and the gaps beside the arms, and so does whatever learns from its
maps. Within one photo, colour tells those apart; where it does not, the rough map stands.
"""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from parsers.keypoints import ELBOWS, FINGERTIPS, HIPS, SEEN, SHOULDERS, WRISTS
from parsers.labels import ARMS, SKIN, Label
from parsers.schemes import nearest
from tryon.data.records import LabelledPerson

HEIGHT = 512  # of the photos that the lengths here suit
_KINDS = ((Label.BACKGROUND,), SKIN, (Label.UPPER,), (Label.LOWER,), (Label.HAIR,))
_BACKDROP, _BARE, _TOP, _TROUSERS, _HAIR = range(len(_KINDS))
_BINS, _RAREST = 48, 1e-6
_STRAP, _GAP = 3.0, 3.5  # the log odds against a strap on a bare shoulder, and against backdrop beside an arm


def sharpened(person: LabelledPerson) -> np.ndarray:
    rough, lab = person.labels, cv2.cvtColor(person.pixels, cv2.COLOR_RGB2LAB)
    masks = [np.isin(rough, labels) for labels in _KINDS]
    if (person.keypoints[SHOULDERS, 2] < SEEN).any() or not (masks[_BARE] & (rough != Label.FACE)).any():
        return rough
    away = np.stack([_distance(mask) for mask in masks])
    depth = np.choose(away.argmin(0), [_distance(~mask) for mask in masks])
    priors = -np.where(away > 0, 0.3 + 0.5 * away, 0)
    shoulders = _shoulders(person) & masks[_BARE] & (rough != Label.FACE) & (away[_BACKDROP] > 1)
    hair_doubt = (8 - away[_HAIR]).clip(0)  # a loose strand is no strap
    priors[_TOP] = np.maximum(priors[_TOP], np.where(shoulders, -_STRAP - hair_doubt, -99))
    beside_arm = (_distance(np.isin(rough, ARMS)) < 8) & (depth < 8)
    priors[_BACKDROP] = np.maximum(priors[_BACKDROP], np.where(beside_arm, -_GAP, -99))
    sure = (depth > 3) & (rough != Label.FACE) & ~shoulders
    evidence = np.stack([_likelihood(lab, mask & sure) for mask in masks])
    evidence = (evidence - evidence.max(0)).clip(-7)
    kinds = np.stack([cv2.GaussianBlur(one, (0, 0), 0.7) for one in (priors + evidence).astype("f4")]).argmax(0)
    kinds = _without_specks(kinds, masks)
    kinds[_thin_straps(lab, kinds == _TOP, shoulders & (away[_HAIR] > 2))] = _TOP
    labels = np.array([labels[0] for labels in _KINDS], np.uint8)[kinds]
    labels = np.where(kinds == _BARE, _skin_parts(person), labels)
    # Brows and lashes have her hair's colour.
    return np.where((rough == Label.FACE) & (depth > 2) | (away.min(0) > 0), rough, labels)


def _distance(mask: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 3).clip(0, 99)


def _likelihood(lab: np.ndarray, sure: np.ndarray) -> np.ndarray:
    """The logarithm of how common each pixel's colour is among the `sure` ones."""
    lightness, red, yellow = (one.astype(np.intp) for one in cv2.split(lab))
    red, yellow = ((one - 128) // 3 + _BINS // 2 for one in (red, yellow))
    bins = (lightness * _BINS // 256 * _BINS + red.clip(0, _BINS - 1)) * _BINS + yellow.clip(0, _BINS - 1)
    shares = np.bincount(bins[sure], minlength=_BINS**3).reshape([_BINS] * 3).astype(np.float32) / max(sure.sum(), 1)
    return np.log(gaussian_filter(shares, (2, 0.7, 0.7), mode="nearest", truncate=3) + _RAREST).take(bins)


def _shoulders(person: LabelledPerson) -> np.ndarray:
    """Where straps may be: not in the middle, where a necklace hangs."""
    right, left = person.keypoints[SHOULDERS, :2]
    down, zone = np.array([0, np.linalg.norm(left - right)]), np.zeros_like(person.labels)
    for start, end in (-0.02, 0.36), (0.64, 1.02):
        corners = [right + way * (left - right) + drop * down for way in (start, end) for drop in (-0.3, 0.55)]
        cv2.fillPoly(zone, [np.array(corners, np.int32)[[0, 1, 3, 2]]], [1])
    return zone > 0


def _thin_straps(lab: np.ndarray, top: np.ndarray, zone: np.ndarray) -> np.ndarray:
    """Lines that rise from the top, and whose colour leaves the skin's for the top's. They blur into both."""
    inner = _distance(~top) > 3
    if not inner.any():
        return inner
    weights = np.array([0.6, 1.5, 1.5], np.float32)  # a collarbone differs only in lightness
    skin = cv2.medianBlur(lab, 13) * weights
    to_cloth, change = nearest(cv2.medianBlur(lab, 7), inner) * weights - skin, lab * weights - skin
    contrast = np.linalg.norm(to_cloth, axis=2) + 1e-3
    towards = (change * to_cloth).sum(2) / contrast
    lines = zone & ~top & (towards > np.maximum(6, 0.25 * contrast))
    joined = cv2.dilate(lines.astype(np.uint8), np.ones((3, 3), np.uint8))
    count, pieces, stats, _ = cv2.connectedComponentsWithStats(joined)
    away = _distance(top)
    apart, touching = (np.bincount(pieces[lines & one], minlength=count) for one in (away > 5, away < 4))
    straps = (stats[:, cv2.CC_STAT_HEIGHT] > 16) & (apart > 10) & (touching > 0)
    # Any thinner, and it would vanish at the networks' size.
    return cv2.dilate((lines & straps[pieces.astype(int)]).astype(np.uint8), np.ones((2, 2), np.uint8)) > 0


def _without_specks(kinds: np.ndarray, masks: list[np.ndarray]) -> np.ndarray:
    """Small islands, and cloth or hair that touches none of its rough area, join their surroundings."""
    kept = np.zeros(kinds.shape, bool)
    for kind, mask in enumerate(masks):
        count, pieces, stats, _ = cv2.connectedComponentsWithStats((kinds == kind).astype(np.uint8))
        attached = np.bincount(pieces[mask], minlength=count) > 0
        kept |= (pieces > 0) & (stats[:, cv2.CC_STAT_AREA] > np.where(attached, 12, 40))[pieces]
    return nearest(kinds, kept)


def _skin_parts(person: LabelledPerson) -> np.ndarray:
    """For every pixel, the nearest rough skin's part; but a midriff, which may touch none, is torso."""
    rough, points = person.labels, person.keypoints
    parts = nearest(rough, np.isin(rough, SKIN))
    if (points[HIPS, 2] < SEEN).any():
        return parts
    width = int(np.ptp(points[SHOULDERS, 0]))
    torso, arms = np.zeros((2, *rough.shape), np.uint8)
    corners = points[[*SHOULDERS, *HIPS[::-1]], :2].astype(np.int32)
    cv2.polylines(cv2.fillPoly(torso, [corners], [1]), [corners], True, [1], max(1, width // 3))
    for joints in zip(SHOULDERS, ELBOWS, WRISTS, FINGERTIPS, strict=True):
        seen = points[list(joints)][points[list(joints), 2] >= SEEN]
        cv2.polylines(arms, [seen[:, :2].astype(np.int32)], False, [1], max(1, int(0.36 * width)))
    torso[: int(corners[:, 1].mean()) - width // 4] = 0
    return np.where((torso > arms) & ~np.isin(rough, ARMS), np.uint8(Label.TORSO_SKIN), parts)

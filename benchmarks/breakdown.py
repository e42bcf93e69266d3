"""Paired and return SSIM / LPIPS on a test split, by pose, change of sleeve and skin lightness.

The groups come from the data set's own keypoints and parse maps, so they are the same for every spec.
"""

import argparse
import math
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import cv2
import numpy as np

from parsers.keypoints import ELBOWS, HIPS, SHOULDERS, WRISTS
from parsers.labels import ARMS, SKIN, Label, from_scheme
from tryon import evaluate
from tryon.annotations.keypoints import read_keypoints
from tryon.annotations.parse_maps import read_parse_map
from tryon.data.samples import Wearer
from tryon.data.trees import open_tree
from tryon.images import over_white, read_photo

METRICS = ("ssim", "lpips", "return_ssim", "return_lpips")
POSES = ("Arms hanging", "An arm bent", "An arm across the torso or raised")
SLEEVES = ("Shorter", "About the same", "Longer")
SKINS = ("Darker", "Medium", "Lighter")
UNKNOWN = "Unknown"
BENT = 30  # degrees from straight, at the elbow
OTHER_SLEEVE = 0.25  # of the way from shoulder to wrist
LIGHTNESS = (60, 70)  # CIE L*, between the groups of skin


class Traits(NamedTuple):
    pose: str
    sleeve: float  # NaN if no arm shows whole
    skin: str


def arms_of(points: np.ndarray) -> list[np.ndarray]:
    """The (3, 2) shoulder, elbow and wrist of each arm that has all three."""
    arms = (points[list(joints)] for joints in zip(SHOULDERS, ELBOWS, WRISTS, strict=True))
    return [arm[:, :2] for arm in arms if arm[:, 2].all()]


def pose_of(points: np.ndarray) -> str:
    """That of the harder arm. The torso lies between the shoulders and the hips."""
    if not (arms := arms_of(points)):
        return UNKNOWN
    corners = points[SHOULDERS + HIPS]
    torso, bends = cv2.convexHull(corners[corners[:, 2] > 0, :2]), []
    for shoulder, elbow, wrist in arms:
        if min(elbow[1], wrist[1]) < shoulder[1] or cv2.pointPolygonTest(torso, wrist.tolist(), False) > 0:
            return POSES[2]
        bends.append(abs(np.angle(complex(*wrist - elbow) * complex(*elbow - shoulder).conjugate(), deg=True)))
    return POSES[int(max(bends) > BENT)]


def sleeve_of(points: np.ndarray, labels: np.ndarray) -> float:
    """The top's share of the top and skin along an arm's bones. The barer arm counts, since a top may hide one."""
    shares = []
    for arm in arms_of(points):
        bones = cv2.polylines(np.zeros_like(labels), [arm.astype(np.int32)], False, (1,), len(labels) // 100)
        if (along := labels[(bones > 0) & np.isin(labels, (Label.UPPER, *SKIN))]).size:
            shares.append(float(np.mean(along == Label.UPPER)))
    return min(shares, default=math.nan)


def sleeve_change(old: float, new: float) -> str:
    change = new - old
    return UNKNOWN if math.isnan(change) else SLEEVES[1 + (change > OTHER_SLEEVE) - (change < -OTHER_SLEEVE)]


def skin_of(pixels: np.ndarray, labels: np.ndarray) -> str:
    skin = pixels[np.isin(labels, (Label.FACE, Label.TORSO_SKIN, *ARMS))]
    if not skin.size:
        return UNKNOWN
    lightness = cv2.cvtColor(skin[None] / np.float32(255), cv2.COLOR_RGB2Lab)[..., 0]
    return SKINS[int(np.digitize(np.median(lightness), LIGHTNESS))]


def traits_of(wearer: Wearer) -> Traits:
    if not (wearer.parse and wearer.keypoints):
        raise SystemExit(f"{wearer.photo} lacks its parse map or its keypoints.")
    pixels = over_white(read_photo(wearer.photo))
    labels = from_scheme(read_parse_map(wearer.parse, wearer.scheme), wearer.scheme)
    if not (people := read_keypoints(wearer.keypoints, (pixels.shape[1], len(pixels)))):
        return Traits(UNKNOWN, math.nan, skin_of(pixels, labels))
    return Traits(pose_of(people[0]), sleeve_of(people[0], labels), skin_of(pixels, labels))


def row(by: str, group: str, people: list[list[float]]) -> str:
    means = [f"{fmean(column):.3f}" for column in zip(*people, strict=True)]
    return f"| {by} | {group} | {len(people)} | {' / '.join(means[:2])} | {' / '.join(means[2:])} |"


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("data", type=Path, help="in VITON-HD's layout, with keypoints and parse maps")
    arguments.add_argument("--spec", default="vii", help="a spec or a run's folder")
    arguments.add_argument("--limit", type=int, help="score only the first people")
    arguments.add_argument("--network", action="append", default=[], metavar="NAME=FILE")
    options = arguments.parse_args()
    samples = open_tree(options.data).paired("test")
    wearers = {one.id: one.person for one in samples}
    owners = {one.garment.photo.stem: one.id for one in samples}
    files = dict(one.split("=", 1) for one in options.network)
    scores = evaluate(
        spec=options.spec, data=options.data, size=(384, 512), metrics=METRICS, limit=options.limit, networks=files
    )
    if not scores.complete:
        raise SystemExit(str(scores))

    ssim, lpips, return_ssim, return_lpips = (scores.cell(metric).pictures for metric in METRICS)
    swaps = {name: (name.partition("+")[0], owners[name.partition("+")[2]]) for name in return_ssim}
    traits = {id_: traits_of(wearers[id_]) for id_ in {id_ for pair in swaps.values() for id_ in pair}}
    figures = [[ssim[her], lpips[her], return_ssim[name], return_lpips[name]] for name, (her, _) in swaps.items()]
    pairs = [(traits[her], traits[owner]) for her, owner in swaps.values()]

    print("| By | Group | People | Paired SSIM / LPIPS | Return SSIM / LPIPS |\n|---|---|---|---|---|")
    print(row("", "All", figures))
    for by, groups, found in (
        ("Pose", POSES, [her.pose for her, _ in pairs]),
        ("New sleeves", SLEEVES, [sleeve_change(her.sleeve, owner.sleeve) for her, owner in pairs]),
        ("Skin", SKINS, [her.skin for her, _ in pairs]),
    ):
        for group in (*groups, UNKNOWN) if UNKNOWN in found else groups:
            print(row(by, group, [one for one, own in zip(figures, found, strict=True) if own == group]))


if __name__ == "__main__":
    main()

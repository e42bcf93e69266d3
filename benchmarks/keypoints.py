"""The share of upper-body keypoints within 0.1 shoulder widths of OpenPose's, on a data set's test photos."""

import argparse
from pathlib import Path

import numpy as np
import torch

from eval.keypoints import correct_keypoints
from parsers.keypoints import ELBOWS, HIPS, SEEN, SHOULDERS, WRISTS, Joint
from tryon import Parser
from tryon.annotations.keypoints import read_keypoints
from tryon.data.samples import Wearer
from tryon.data.trees import open_tree
from tryon.images import over_white, read_photo

RADIUS = 0.1  # shoulder widths
LEAST_SCORES = (0.3, SEEN)  # OpenPose's, for a point to count; the reader drops those under the second
_BODY = [Joint.NOSE, Joint.NECK, *SHOULDERS, *ELBOWS, *WRISTS]
_FACE = [Joint.RIGHT_EYE, Joint.LEFT_EYE, Joint.RIGHT_EAR, Joint.LEFT_EAR]
JOINTS = {
    "Head, neck, shoulders, elbows and wrists": _BODY + _FACE,
    "With the hips": _BODY + _FACE + HIPS,
    "Without the eyes and ears": _BODY,
}


def found_and_true(parser: Parser, wearer: Wearer) -> np.ndarray:
    """(2, J, 3). What is not found is zeros, and so counts as wrong."""
    if not wearer.keypoints:
        raise SystemExit(f"{wearer.photo} lacks its keypoints.")
    pixels, nobody = over_white(read_photo(wearer.photo)), np.zeros((len(Joint), 3), np.float32)
    found = [one.keypoints for one in parser(pixels, most=1)]
    true = read_keypoints(wearer.keypoints, (pixels.shape[1], len(pixels)))
    return np.stack([people[0] if people else nobody for people in (found, true)])


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("data", type=Path, help="in VITON-HD's layout, with keypoints")
    arguments.add_argument("--spec", default="vii", help="a spec or a run's folder")
    arguments.add_argument("--limit", type=int, help="score only the first photos")
    options = arguments.parse_args()
    parser, samples = Parser.from_spec(options.spec), open_tree(options.data).paired("test")[: options.limit]
    points = torch.from_numpy(np.stack([found_and_true(parser, one.person) for one in samples]))
    found, true = points[points[:, 1, SHOULDERS, 2].all(1)].unbind(1)  # without both shoulders there is no radius
    radius = RADIUS * true[:, SHOULDERS, :2].diff(dim=1).norm(dim=-1)[:, 0]
    truths = [true * (true[..., 2:] >= least) for least in LEAST_SCORES]

    headings = " | ".join(f"OpenPose's score from {least}" for least in LEAST_SCORES)
    print(f"| Keypoints of {len(true)} photos | {headings} |\n|---|---|---|")
    for name, joints in JOINTS.items():
        shares = (f"{correct_keypoints(found[:, joints], one[:, joints], radius):.1%}" for one in truths)
        print(f"| {name} | {' | '.join(shares)} |")


if __name__ == "__main__":
    main()

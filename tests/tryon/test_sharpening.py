from dataclasses import replace

import cv2
import numpy as np
import pytest

from parsers.keypoints import SHOULDERS
from parsers.labels import Label
from tryon.data.figures import Top, draw_person
from tryon.data.sharpening import sharpened

NAVY = (20, 30, 90)


@pytest.mark.parametrize("seed", range(3))
def test_shifted_labels_return_to_the_photos_edges(seed):
    person = draw_person(Top(NAVY, NAVY, "plain", 0.3), np.random.default_rng(seed))
    rough, top = np.roll(person.labels, (2, 3), (0, 1)), person.labels == Label.UPPER
    before, after = (((one == Label.UPPER) != top).sum() for one in (rough, sharpened(replace(person, labels=rough))))
    assert after < 0.4 * before


def test_a_strap_that_was_taken_for_skin_joins_the_top():
    person = draw_person(Top(NAVY, NAVY, "plain", 0), np.random.default_rng(0))
    right, left = person.keypoints[SHOULDERS, :2]
    x, y = (0.75 * right + 0.25 * left).astype(int)
    bared = (person.labels == Label.UPPER) & (np.arange(512)[:, None] < y + 35)
    person.pixels[bared], person.labels[bared] = np.median(person.pixels[person.labels == Label.FACE], 0), 3
    cv2.line(person.pixels, (x, y - 5), (x, y + 36), NAVY, 2)
    labels = sharpened(person)
    assert (labels[y : y + 30, x] == Label.UPPER).all() and (labels[y : y + 30, x + 8] == Label.TORSO_SKIN).all()

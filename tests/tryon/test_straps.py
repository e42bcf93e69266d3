import cv2
import numpy as np
import pytest

from tryon.data.gaps import without_gaps
from tryon.straps import strap_contrast, straps_of

BACKDROP, CLOTH = 246, (150, 30, 40)


def photo_of(mask, colour=CLOTH):
    return np.where(mask[..., None] > 0, colour, BACKDROP).astype(np.uint8)


@pytest.fixture
def camisole():
    """Its bodice, its front straps and its back ones."""
    bodice, front, back = np.zeros((3, 256, 192), np.float32)
    bodice[80:240, 40:152] = 1
    front[20:80, [58, 59, 60, 131, 132, 133]] = back[20:80, [44, 45, 146, 147]] = 1
    return bodice, front, back


def test_the_inner_straps_are_the_front_ones(camisole):
    np.testing.assert_array_equal(straps_of(sum(camisole)), camisole[1:])


def test_the_shoulders_of_a_t_shirt_are_no_straps():
    mask = np.zeros((256, 192), np.float32)
    mask[20:240, 20:172] = 1
    cv2.ellipse(mask, (96, 20), (20, 8), 0, 0, 360, 0, -1)
    assert not np.any(straps_of(mask)) and strap_contrast(mask, photo_of(mask)).min() == 1


def test_backdrop_between_two_straps_is_told_from_them_unless_they_are_white(camisole):
    true, gap = sum(camisole), np.s_[60:80, 46:58]
    filled = true.copy()
    filled[gap] = 1
    contrast = strap_contrast(filled, photo_of(true))
    assert contrast[gap].max() == 0 and contrast[true > 0].min() == 1
    assert strap_contrast(filled, photo_of(true, 240)).min() == 1


def test_a_label_loses_the_slit_beside_a_sleeve_but_not_a_white_print():
    mask = np.zeros((512, 384), np.uint8)
    mask[40:480, 40:344] = 255
    slit, printed = photo_of(mask), photo_of(mask)
    slit[200:470, 80:88] = printed[150:260, 150:170] = BACKDROP
    opened = without_gaps(slit, mask)
    assert not opened[200:470, 80:88].any() and (opened[:, 92:] == mask[:, 92:]).all()
    np.testing.assert_array_equal(without_gaps(printed, mask), mask)

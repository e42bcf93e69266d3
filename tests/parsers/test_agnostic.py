import numpy as np
import pytest
import torch
from scipy import ndimage

from parsers.agnostic import agnostic_mask, grow, hands, old_top
from parsers.body import Body
from parsers.keypoints import FINGERTIPS, WRISTS
from parsers.labels import Label
from parsers.representations import DEFAULT, Subject, represent
from tryon.data.figures import Top, draw_person


def parsed(sleeve, neckline=0.1):
    person = draw_person(Top((0, 0, 0), (0, 0, 0), "plain", sleeve, neckline=neckline), np.random.default_rng(3), 256)
    return torch.from_numpy(person.labels)[None, None], torch.from_numpy(person.keypoints)[None]


@pytest.mark.parametrize("pixels", [0, 1, 3])
def test_growing_agrees_with_scipy(pixels):
    mask = (torch.rand(1, 1, 20, 30) > 0.97).float()
    expected = ndimage.maximum_filter(mask[0, 0].numpy(), 2 * pixels + 1, mode="constant")
    np.testing.assert_array_equal(grow(mask, pixels)[0, 0], expected)


def test_one_means_repaint_and_covers_the_old_top_but_not_the_head():
    labels, _ = parsed(0.9)
    mask = old_top(labels)
    assert mask[labels == Label.UPPER].all()
    assert not mask[(labels == Label.FACE) | (labels == Label.HAIR)].any()


def test_the_representation_hides_the_old_neckline_and_cuffs():
    old = [parsed(0.3, neckline=0.06), parsed(0.8, neckline=0.3)]
    a, b = (represent(DEFAULT, Subject(None, labels, keypoints)) for labels, keypoints in old)
    outline = 4
    assert (a - b)[:, outline].abs().mean() < 0.02
    a[:, outline] = b[:, outline]
    assert (a - b).abs().mean() < 1e-3


def test_hands_hold_the_fingertips_but_not_the_wrists():
    labels, keypoints = parsed(0)
    mask = hands(labels, Body.from_keypoints(keypoints))[0, 0]
    assert all(mask[y, x] for x, y in keypoints[0, FINGERTIPS, :2].long())
    assert not any(mask[y, x] for x, y in keypoints[0, WRISTS, :2].long())


def test_unseen_wrists_hang_below_the_elbows():
    _, keypoints = parsed(0)
    keypoints[:, WRISTS] = 0
    body = Body.from_keypoints(keypoints)
    assert (body.wrists[..., 1] > body.elbows[..., 1] + 30).all()
    assert body.bones_seen.tolist() == [[True, True, False, False]]


@pytest.mark.parametrize("category", ["upper", "lower", "dress"])
def test_the_agnostic_mask_is_the_same_for_a_vest_and_a_jumper(category):
    vest, jumper = (agnostic_mask(*parsed(*cut), category) for cut in [(0, 0.3), (0.9, 0.06)])
    assert (vest != jumper).sum() < 0.03 * vest.sum()


@pytest.mark.parametrize(
    ("category", "covered"), [("upper", [Label.UPPER]), ("lower", [Label.LOWER]), ("dress", [Label.UPPER, Label.LOWER])]
)
def test_the_agnostic_mask_takes_the_garment_and_keeps_head_hands_and_bags(category, covered):
    labels, keypoints = parsed(0.5)
    labels[..., 150:170, 85:105] = Label.ACCESSORY
    labels[..., 120:140, :70], labels[..., 120:140, :10] = covered[0], 0  # a flounce, far past the body
    mask = agnostic_mask(labels, keypoints, category)
    assert mask[np.isin(labels, covered)].all()
    assert not mask[np.isin(labels, (Label.FACE, Label.HAIR, Label.ACCESSORY))].any()
    assert not any(mask[0, 0, y, x] for x, y in keypoints[0, FINGERTIPS, :2].long())
    assert mask[..., 116:144, 10:30].all()
    assert mask.mean() < 0.65

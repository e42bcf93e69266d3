import numpy as np
import pytest

from parsers.labels import Label
from tryon.relabel import grow_top_by_colour, without_outgrowths, without_prints, without_strays


@pytest.fixture
def labels():
    """Hair above a top, on a background."""
    labels = np.zeros((80, 60), np.uint8)
    labels[5:30, 10:50], labels[30:60, 10:50] = Label.HAIR, Label.UPPER
    return labels


@pytest.mark.parametrize("scrap", [(20, 60, 200), (8, 24, 80)], ids=["lit", "in shadow"])
def test_the_tops_colour_among_the_hair_joins_the_top(labels, scrap):
    pixels = np.uint8([(230, 230, 230), (120, 80, 40), (0, 0, 0), (0, 0, 0), (20, 60, 200)])[labels]
    pixels[26:30, 20:24] = scrap
    expected = labels.copy()
    expected[26:30, 20:24] = Label.UPPER
    np.testing.assert_array_equal(grow_top_by_colour(labels, np.full(labels.shape, 5.0), pixels), expected)


def test_a_printed_face_is_top_but_a_hand_is_not(labels):
    labels[40:45, 15:20], labels[40:45, 35:40] = Label.FACE, Label.LEFT_ARM
    assert without_prints(labels)[[42, 42, 10], [17, 37, 30]].tolist() == [Label.UPPER, Label.LEFT_ARM, Label.HAIR]


def test_a_piece_of_top_away_from_the_body_is_left_alone(labels):
    labels[70:75, 50:55] = Label.UPPER
    on_body = np.zeros(labels.shape, bool)
    on_body[:, 30] = True
    assert without_strays(labels, on_body)[[72, 40], [52, 12]].tolist() == [Label.ACCESSORY, Label.UPPER]


def test_a_lump_on_a_thread_is_no_top_unless_it_lies_on_her():
    labels, near_body = np.zeros((100, 100), np.uint8), np.zeros((100, 100), bool)
    labels[10:50, 10:50] = labels[60:90, 60:90] = labels[45:48, 50:65] = labels[45:60, 62:65] = Label.UPPER
    near_body[:65, :65] = True
    assert without_outgrowths(labels, near_body)[[30, 75], [30, 75]].tolist() == [Label.UPPER, Label.ACCESSORY]
    np.testing.assert_array_equal(without_outgrowths(labels, np.ones_like(near_body)), labels)

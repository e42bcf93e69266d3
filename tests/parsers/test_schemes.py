import numpy as np
import pytest

from parsers.schemes import SCHEMES, UNKNOWN, Part, Scheme, convert, refine

# Each data set's published ids for hair, a top, trousers, the face, and the left and right arms.
PUBLISHED = {
    "lip": [2, 5, 9, 13, 14, 15],
    "cihp": [2, 5, 9, 13, 14, 15],
    "atr": [2, 4, 6, 11, 14, 15],
    "acgpn": [1, 4, 8, 12, 11, 13],
    "viton-hd": [1, 3, 4, 2, 5, 6],
}


def test_the_schemes_have_their_published_sizes():
    sizes = {"lip": 20, "cihp": 20, "atr": 18, "pascal": 7, "acgpn": 14, "viton-hd": 13}
    assert {name: len(SCHEMES[name]) for name in sizes} == sizes


@pytest.mark.parametrize("source", PUBLISHED)
@pytest.mark.parametrize("target", PUBLISHED)
def test_conversion_between_the_published_ids(source, target):
    assert convert(np.array(PUBLISHED[source]), SCHEMES[source], SCHEMES[target]).tolist() == PUBLISHED[target]


def test_viton_hds_13_channels():
    expected = [0, 1, 1, 12, 2, 3, 3, 3, 11, 4, 0, 12, 4, 2, 5, 6, 7, 8, 9, 10]
    assert convert(np.arange(20), SCHEMES["cihp"], SCHEMES["viton-hd"]).tolist() == expected


def test_id_10_is_a_neck_in_cihp_and_a_jumpsuit_in_lip():
    assert [convert(np.array(10), SCHEMES[name], SCHEMES["atr"]) for name in ("cihp", "lip")] == [11, 7]


def test_what_cannot_be_decided_is_unknown():
    assert convert(np.array([13, 5, UNKNOWN]), SCHEMES["lip"], SCHEMES["pascal"]).tolist() == [1, UNKNOWN, UNKNOWN]


@pytest.mark.parametrize(
    ("name", "swapped"), [("lip", {14, 15, 16, 17, 18, 19}), ("atr", {9, 10, 12, 13, 14, 15}), ("pascal", set())]
)
def test_a_flip_swaps_the_sides(name, swapped):
    ids = np.arange(len(SCHEMES[name]))
    assert set(ids[SCHEMES[name].flip(ids)[::-1] != ids]) == swapped


@pytest.mark.parametrize("name", SCHEMES)
def test_flipping_is_its_own_inverse_and_commutes_with_conversion(name):
    scheme, cihp = SCHEMES[name], SCHEMES["cihp"]
    ids = np.random.default_rng(len(name)).integers(len(scheme), size=(9, 11))
    np.testing.assert_array_equal(scheme.flip(scheme.flip(ids)), ids)
    np.testing.assert_array_equal(convert(scheme.flip(ids), scheme, cihp), cihp.flip(convert(ids, scheme, cihp)))


def test_a_models_own_class_names():
    scheme = Scheme.from_names("theirs", ["Background", "Upper-clothes", "Pants", "Left-arm", "Teapot"])
    assert convert(np.arange(5), scheme, SCHEMES["cihp"]).tolist() == [0, 5, 9, 14, UNKNOWN]


def test_a_hint_decides_only_what_the_scheme_leaves_open():
    skin, upper = 2, 3
    hint = np.array([[Part.face, Part.top, Part.top, Part.hair, Part.left_arm]], np.uint8)
    found = refine(np.array([[skin, skin, 0, upper, skin]]), SCHEMES["street"], hint)
    assert found[0].tolist() == [Part.face, Part.face, Part.background, Part.top, Part.left_arm]

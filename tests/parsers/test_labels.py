import numpy as np
import pytest
import torch
from torch.nn import functional as F

from parsers.labels import SCHEME, Label, Partial, from_scheme, mirror_labels, partial_cross_entropy
from parsers.schemes import SCHEMES, convert


def test_cihp_ids_mean_what_the_data_set_says():
    ids = np.array([0, 1, 2, 5, 7, 9, 10, 12, 13, 14, 15, 17, 255])
    names = [
        "BACKGROUND",
        "HAIR",
        "HAIR",
        "UPPER",
        "UPPER",
        "LOWER",
        "TORSO_SKIN",
        "LOWER",
        "FACE",
        "LEFT_ARM",
        "RIGHT_ARM",
        "LEGS",
    ]
    assert from_scheme(ids, SCHEMES["cihp"]).tolist() == [*(Label[name] for name in names), Partial.UNKNOWN]


def test_labels_survive_cihp():
    labels = np.array([label for label in Label if label not in (Label.LEGS, Label.ACCESSORY)])
    assert from_scheme(convert(labels, SCHEME, SCHEMES["cihp"]), SCHEMES["cihp"]).tolist() == labels.tolist()
    assert SCHEME.names == [label.name.lower() for label in Label]


def test_a_mirror_swaps_only_the_arms():
    labels = np.array([Label.LEFT_ARM, Label.UPPER, Label.RIGHT_ARM, Partial.SKIN])
    assert mirror_labels(labels).tolist() == [Label.RIGHT_ARM, Label.UPPER, Label.LEFT_ARM, Partial.SKIN]


def test_exact_labels_give_the_usual_cross_entropy():
    logits, labels = torch.randn(2, len(Label), 5, 4), torch.randint(len(Label), (2, 1, 5, 4))
    torch.testing.assert_close(partial_cross_entropy(logits, labels), F.cross_entropy(logits, labels[:, 0]))


@pytest.mark.parametrize(("label", "chance"), [(Partial.CLOTHES, 0.2), (Partial.SKIN, 0.5), (Partial.UNKNOWN, 1)])
def test_a_partial_label_accepts_each_of_its_classes(label, chance):
    loss = partial_cross_entropy(torch.zeros(1, len(Label), 1, 1), torch.full((1, 1, 1, 1), label))
    assert (-loss).exp().item() == pytest.approx(chance)

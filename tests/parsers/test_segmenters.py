import math

import numpy as np
import pytest
import torch
from scipy import ndimage

from parsers.segmenters.cdgnet import CDGNet, class_distributions, edges_of
from parsers.segmenters.pdrnet import PartPrediction, PDRNet, centre_cells, matrix_nms
from parsers.segmenters.plain import Segmenter, class_shares


@pytest.fixture
def labels():
    ids = torch.zeros(1, 1, 64, 32, dtype=torch.uint8)
    ids[..., 8:24, 8:16], ids[..., 32:64, 4:28], ids[..., :4, :4] = 1, 2, 255
    return ids


@pytest.mark.parametrize("head", [Segmenter, PDRNet, CDGNet])
def test_each_head_can_fit_a_picture(head, labels):
    model = head(backbone="test_resnet", scheme="pascal", size=[32, 64], width=32)
    image, labels = (labels % 255 / 2).expand(2, 3, -1, -1), labels.expand(2, -1, -1, -1)
    shares, optimiser = class_shares(labels, 7), torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(60):
        optimiser.zero_grad()
        prediction = model(image)
        sum(prediction.losses(shares, labels).values()).backward()
        optimiser.step()
    assert (prediction.chances().argmax(1) == shares.argmax(1)).float().mean() > 0.98


@pytest.mark.parametrize(
    "backbone", ["resnet101", "hrnet_w48", "convnext_atto", "swin_tiny_patch4_window7_224", "test_vit"]
)
@torch.no_grad()
def test_any_timm_backbone(backbone):
    for head in PDRNet, CDGNet:
        model = head(backbone=backbone, scheme="lip", size=[64, 96], width=16).eval()
        chances = model(torch.rand(1, 3, 96, 64)).chances()
        assert chances.shape == (1, 20, 24, 16) and chances.isfinite().all()


def test_class_distributions_are_counts_relative_to_the_fullest(labels):
    labels[..., 32:48, 4:16] = 0
    rows, columns = class_distributions(class_shares(labels, 3))
    assert rows[0, 2].tolist() == [0] * 8 + [0.5] * 4 + [1] * 4
    assert columns[0, 2].tolist() == [0, 0.5, 0.5, 0.5, 1, 1, 1, 0]
    assert not rows[0, 0].any()


def test_edges_lie_between_known_classes(labels):
    edges = edges_of(labels)[0, 0]
    assert edges[1, 2] and edges[7, 3] and edges[12, 6]
    assert not edges[12, 3] and not edges[0].any()


@pytest.mark.parametrize("seed", range(5))
def test_a_parts_centre_of_mass_is_a_centre_cell(seed):
    top, left = np.random.default_rng(seed).integers(0, 20, 2)
    shares = torch.zeros(1, 2, 32, 32)
    shares[0, 0, top : top + 11, left : left + 5] = 1
    cells = centre_cells(shares, 8).view(2, 8, 8)
    y, x = (int((place + 0.5) / 4) for place in ndimage.center_of_mass(shares[0, 0].numpy()))
    assert cells[0, y, x] and cells[0].sum() <= 4 and not cells[1].any()


def test_matrix_nms_decays_a_duplicate_only():
    masks = torch.tensor([[1.0, 1, 0, 0], [1, 1, 0, 0], [0, 0, 1, 1]])
    assert matrix_nms(masks, torch.tensor([0.9, 0.8, 0.7])).tolist() == pytest.approx([0.9, 0.8 * math.exp(-2), 0.7])


@pytest.mark.parametrize(
    ("sampling", "fusion", "alpha", "expected"),
    [
        ("top1", "direct", 1, [1, 0]),
        ("top1", "score", 1, [0.8, 0]),
        ("top1", "quality", 1, [(0.8 * 0.5**0.5) ** (1 / 4.5), 0]),
        ("top1", "direct", 0.75, [1, 0.25]),
        ("nms", "score", 1, [0.8, 0.6]),
    ],
)
def test_the_ways_of_combining_masks(sampling, fusion, alpha, expected):
    """One class and two pixels. Each of two cells has a kernel that cuts out one of them."""
    kernels = torch.tensor([[30.0, 0, 0], [-30, 0, 0]]).view(1, 1, 2, 3)
    centres, features = torch.tensor([[[0.8, 0.6]]]).logit(), torch.tensor([[[1.0, -1]]])
    prediction = PartPrediction(torch.zeros(1, 1, 1, 2), centres, kernels, features, sampling, fusion, alpha)
    assert prediction.chances().flatten().tolist() == pytest.approx(expected, abs=1e-5)

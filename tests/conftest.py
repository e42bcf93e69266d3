from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from tryon import Parser, Pipeline, write_drawn
from tryon.data.figures import Top, draw_garment, draw_person

RED, BLUE = (200, 40, 40), (30, 70, 190)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def pipeline():
    return Pipeline.from_spec("vii")


@pytest.fixture(scope="session")
def quick():
    return Parser.from_spec("vii")


@pytest.fixture(scope="session")
def pair_of_figures():
    """Two drawn people in red whose arms overlap: the photo, and each one's visible labels. The first is in front."""
    tops = Top(RED, RED, "plain", sleeve=0.9), Top((190, 30, 50), RED, "plain", sleeve=0.9)
    first, second = (draw_person(top, np.random.default_rng(1000 + n), 512 - 64 * n) for n, top in enumerate(tops))
    behind, hers = (np.pad(x, ((64, 0), (240, 0), (0, 0))[: x.ndim], "edge") for x in (second.pixels, second.labels))
    front, labels = (np.pad(x, ((0, 0), (0, 192), (0, 0))[: x.ndim]) for x in (first.pixels, first.labels))
    return np.where(labels[..., None] > 0, front, behind), [labels, hers * (labels == 0)]


@pytest.fixture(scope="session")
def figure():
    """A drawn person in a red top with long sleeves, with exact labels."""
    return draw_person(Top(RED, RED, "plain", sleeve=0.9), np.random.default_rng(1000))


@pytest.fixture(scope="session")
def shirt():
    """A blue T-shirt, with its exact mask."""
    return draw_garment(Top(BLUE, BLUE, "plain", sleeve=0.3))


@pytest.fixture
def photos(tmp_path, figure, shirt):
    paths = tmp_path / "me.png", tmp_path / "shirt.png"
    for path, drawing in zip(paths, (figure, shirt), strict=True):
        Image.fromarray(drawing.pixels).save(path)
    return paths


@pytest.fixture(scope="session")
def drawn(tmp_path_factory):
    root = tmp_path_factory.mktemp("data") / "drawn"
    write_drawn(root, pairs=12, seed=7, height=256)
    return root


@pytest.fixture
def tiny():
    """The real parts at toy size, with no weights and nothing to download."""
    pyramid = {"resnet_stages": 1, "context": [16, 16], "widths": [8, 8, 8]}
    stage = {"steps": 4, "batch_size": 2, "pretrained": False}
    return {
        "base": "vii",
        "weights": None,
        "parser": pyramid,
        "masker": pyramid,
        "warper": {"widths": [8, 8, 8, 16], "attention_layers": 1},
        "generator": {"widths": [8, 8, 8]},
        "training": dict.fromkeys(["parser", "masker", "warper", "generator"], stage),
    }


@pytest.fixture(scope="session")
def real_data():
    root = Path(__file__).parents[2] / "shared" / "data" / "viton-hd-mini"
    if not root.is_dir():
        pytest.skip("needs real photos in ../shared/data/viton-hd-mini, which are not part of the project")
    return root


@pytest.fixture(scope="session")
def originals(real_data):
    return real_data.parent / "viton-hd-originals"


@pytest.fixture(scope="session")
def ccp(real_data):
    return real_data.parent / "ccp"

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from saved_photos import apart

from tryon import Pipeline
from tryon.data.figures import Top, draw_garment, draw_person

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.fixture(scope="module")
def pairs():
    tops = [Top((40 + 50 * n, 60, 200 - 40 * n), (250, 250, 250), "plain", sleeve=0.3 * n) for n in range(4)]
    people = [draw_person(top, np.random.default_rng(n)).pixels for n, top in enumerate(tops)]
    return list(zip(people, (draw_garment(top).pixels for top in tops[::-1]), strict=True))


@pytest.mark.parametrize("spec", ["i", "ii", "iii", "iv", "v", "vi", "vii"])
def test_half_precision_on_cuda_gives_the_picture_of_float32_on_the_cpu(spec, pairs):
    fast, plain = Pipeline.from_spec(spec, device="cuda"), Pipeline.from_spec(spec, device="cpu", precision="float32")
    assert fast.runtime.dtype != torch.float32 or torch.cuda.get_device_capability()[0] < 8
    for pair in pairs[:3]:
        assert apart(fast(*pair).image, plain(*pair).image) < 0.5


def test_replayed_graphs_give_each_thread_its_own_picture(pairs, monkeypatch):
    expected = [Pipeline.from_spec(device="cuda")(*pair).image for pair in pairs]
    monkeypatch.setenv("TRYON_CUDA_GRAPHS", "1")
    pipeline = Pipeline.from_spec(device="cuda")
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda pair: pipeline(*pair), 5 * pairs))
    assert all(network.forward.recordings for network in pipeline._networks.values())
    assert max(apart(result.image, image) for result, image in zip(results, 5 * expected, strict=True)) < 0.05


def test_a_batch_gives_the_pictures_of_single_calls(pairs):
    pipeline = Pipeline.from_spec(device="cuda")
    for _ in range(3):
        results = pipeline(*map(list, zip(*pairs, strict=True)))
    assert max(apart(one.image, pipeline(*pair).image) for one, pair in zip(results, pairs, strict=True)) < 0.3

"""One contract for every shipped network."""

import pytest
import torch

from parsers.agnostic import POSE_CHANNELS
from parsers.representations import DEFAULT, channels
from tryon import TryOnError
from tryon.registry import ROLES
from tryon.runtime import Runtime
from warping.skeleton import ON_FLAT_GARMENT


def inputs(role):
    def maps(channels, stride=1):
        return torch.rand(2, channels, 128 // stride, 96 // stride)

    return {
        "parser": [maps(3)],
        "masker": [maps(3)],
        "warper": [maps(channels(DEFAULT), 2), 0.7 * torch.tensor([ON_FLAT_GARMENT] * 2), maps(3), maps(1)],
        "generator": [maps(3), maps(1).round(), maps(7), maps(POSE_CHANNELS, 2), maps(3)],
    }[role]


def first(output):
    return output if isinstance(output, torch.Tensor) else output[0]


@pytest.mark.parametrize("role", ROLES["vii"])
@torch.no_grad()
def test_folded_single_samples_equal_the_plain_batch(pipeline, role):
    module, batch = pipeline.parts[role].module, inputs(role)
    folded = Runtime.choose("cpu", "float32").for_inference(module)
    assert not any(isinstance(layer, torch.nn.BatchNorm2d) for layer in folded.modules())
    singles = torch.cat([first(folded(*(x[index : index + 1] for x in batch))) for index in range(2)])
    torch.testing.assert_close(singles, first(module(*batch)), atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize(("flags", "dtype"), [({"avx2": True}, torch.float32), ({"avx512_bf16": True}, torch.bfloat16)])
def test_bfloat16_only_where_the_cpu_has_it(monkeypatch, flags, dtype):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: flags)
    assert Runtime.choose("cpu").dtype == dtype


@pytest.mark.parametrize("options", [{"device": "cuda:99"}, {"device": "abacus"}, {"precision": "bf17"}])
def test_an_absent_device_or_precision_is_refused(options):
    with pytest.raises(TryOnError, match=next(iter(options.values()))):
        Runtime.choose(**options)

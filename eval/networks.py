"""The libraries' networks, filled strictly from a state and arranged for speed. They stay in float32."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

from eval.old_format import read_old_format
from eval.protocols import Protocol, resized

State = dict[str, Tensor]
POOLED = 2048  # an Inception's features, which its logits follow
_INCEPTION_SIZE = (299, 299)
_DINOV2_SIZE = (224, 294)


class Network(NamedTuple):
    module: nn.Module
    prepare: Callable[[np.ndarray], Tensor]  # from (H, W, 3) uint8 to its (3, h, w) input


class LinearAsConvolution(TorchFunctionMode):
    """On AMD's CPUs, torch's float32 convolution is twice as fast as its matrix product."""

    def __torch_function__(self, function: Any, types: Any, arguments: Any = (), options: Any = None) -> Any:
        if function is not F.linear or options or arguments[0].device.type != "cpu":
            return function(*arguments, **options or {})
        x, weight, *bias = arguments
        rows = x.reshape(1, -1, 1, x.shape[-1]).permute(0, 3, 1, 2)
        return F.conv2d(rows, weight[..., None, None], *bias).permute(0, 2, 3, 1).reshape(*x.shape[:-1], -1)


def _tensor(pixels: np.ndarray) -> Tensor:
    return torch.tensor(pixels).permute(2, 0, 1).float()


def _lpips(trunk: str, state: State, protocol: Protocol) -> Network:
    """lpips would fetch the trunk itself and unpickle it and its heads, so it is built empty."""
    import lpips

    with warnings.catch_warnings(action="ignore"):
        module = lpips.LPIPS(net=trunk, pretrained=False, pnet_rand=True, verbose=False)
    heads = read_old_format(Path(lpips.__file__).with_name("weights") / "v0.1" / f"{trunk}.pth")
    module.lins.load_state_dict({key: heads[f"lin{key}"] for key in module.lins.state_dict()})
    module.net.load_state_dict({key: state[f"features.{key.partition('.')[2]}"] for key in module.net.state_dict()})
    return Network(module, lambda pixels: _tensor(resized(pixels, protocol.lpips_size, "bilinear")) / 127.5 - 1)


class _Inception(nn.Module):
    """Takes floats, which clean-fid's resizing needs, and has its normalisation folded into the convolutions."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        for layer in [layer for layer in network.eval().modules() if hasattr(layer, "bn")]:
            layer.conv, layer.bn = nn.utils.fuse_conv_bn_eval(layer.conv, layer.bn), nn.Identity()
        *layers, self.classes = network.children()
        self.pooled = nn.Sequential(*layers, nn.Flatten())

    def forward(self, pictures: Tensor) -> Tensor:
        return torch.cat([pooled := self.pooled(pictures), self.classes(pooled)], 1)


def _inception(state: State, protocol: Protocol) -> Network:
    from torch_fidelity import feature_extractor_inceptionv3 as fidelity

    with patch.object(fidelity, "load_state_dict_from_url", return_value=state):  # from a path, it would unpickle
        network = fidelity.FeatureExtractorInceptionV3("inception", ["2048"])
    network.fc.bias = None  # the Inception Score has always left it out

    def prepare(pixels: np.ndarray) -> Tensor:
        if protocol.fid_resize == "clean":
            planes = [resized(plane, _INCEPTION_SIZE, "bicubic") for plane in _tensor(pixels).numpy()]
            return torch.from_numpy(np.stack(planes)).clamp(0, 255) / 128 - 1
        resize = fidelity.interpolate_bilinear_2d_like_tensorflow1x
        return resize(_tensor(pixels)[None].contiguous(), _INCEPTION_SIZE, align_corners=False)[0] / 128 - 1

    return Network(_Inception(network), prepare)


def _inception_imagenet(state: State, protocol: Protocol) -> Network:
    from torchvision.models import Inception3

    network = Inception3(aux_logits=False, init_weights=False)
    network.load_state_dict({key: value for key, value in state.items() if not key.startswith("AuxLogits.")})
    return Network(
        _Inception(network), lambda pixels: _tensor(resized(pixels, _INCEPTION_SIZE, "bilinear")) / 127.5 - 1
    )


def _clip(state: State, protocol: Protocol) -> Network:
    """OpenAI's ViT-B/32, without its text half."""
    import open_clip

    with torch.device("meta"):
        visual = open_clip.CLIP(**open_clip.get_model_config("ViT-B-32-quickgelu")).visual
    visual.load_state_dict({key: state[f"visual.{key}"].float() for key in visual.state_dict()}, assign=True)
    transform = open_clip.image_transform(224, is_train=False)
    return Network(visual, lambda pixels: transform(Image.fromarray(pixels)))


class _Pooled(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, pictures: Tensor) -> Tensor:
        return self.model(pictures).pooler_output


def _dinov2(state: State, protocol: Protocol) -> Network:
    from transformers import Dinov2Config, Dinov2Model
    from transformers.utils import logging

    config = Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518)
    with patch.object(logging, "_tqdm_active", False):
        loaded: Any = Dinov2Model.from_pretrained(
            None, config=config, state_dict=state, dtype=torch.float32, output_loading_info=True
        )
    model, report = loaded
    if report["missing_keys"]:  # transformers fills those in at random
        raise KeyError(min(report["missing_keys"]))
    mean, deviation = 255 * torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    return Network(
        _Pooled(model), lambda pixels: (_tensor(resized(pixels, _DINOV2_SIZE, "lanczos")) - mean) / deviation
    )


BUILDERS: dict[str, Callable[[State, Protocol], Network]] = {
    "alexnet": partial(_lpips, "alex"),
    "squeezenet": partial(_lpips, "squeeze"),
    "vgg16": partial(_lpips, "vgg"),
    "inception": _inception,
    "inception-imagenet": _inception_imagenet,
    "clip": _clip,
    "dinov2": _dinov2,
}

"""Seeded networks of the judges' real architectures, saved as their makers save them."""

import warnings
from functools import cache
from unittest.mock import patch

import torch
import torchvision
from safetensors.torch import save_file
from torch import nn


def _settled(network, pictures):
    """Without fitting statistics, an Inception's features hardly depend on the picture."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight)
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1
            nn.init.constant_(layer.weight, 0.5)
            nn.init.constant_(layer.bias, 0.5)
    with torch.no_grad():
        network.train()(pictures)
    return network.state_dict()


def _blobs():
    return nn.functional.interpolate(torch.rand(2, 3, 6, 6), (299, 299), mode="nearest")


def _inception():
    from torch_fidelity.feature_extractor_inceptionv3 import FeatureExtractorInceptionV3

    with patch("torch.load"), patch.object(FeatureExtractorInceptionV3, "load_state_dict"):
        network = FeatureExtractorInceptionV3("inception", ["2048"], "unused")
    network.fc.weight *= 10
    return _settled(network, (255 * _blobs()).byte())


def _trunk(network):
    for layer in network.features.modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight)
    return {f"features.{key}": value for key, value in network.features.state_dict().items()}


def _clip():
    import open_clip

    return open_clip.create_model("ViT-B-32-quickgelu").half().state_dict()


_STATES = {
    "alexnet": lambda: _trunk(torchvision.models.alexnet()),
    "squeezenet": lambda: _trunk(torchvision.models.squeezenet1_1()),
    "vgg16": lambda: _trunk(torchvision.models.vgg16(init_weights=False)),
    "inception": _inception,
    "inception-imagenet": lambda: _settled(torchvision.models.Inception3(init_weights=False), 2 * _blobs() - 1),
    "clip": _clip,
}


@cache
def seeded_file(name, folder):
    folder.mkdir(parents=True, exist_ok=True)
    with torch.random.fork_rng([]), warnings.catch_warnings(action="ignore"):
        torch.manual_seed(0)
        if name == "dinov2":
            from transformers import Dinov2Config, Dinov2Model

            config = Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518)
            Dinov2Model(config).save_pretrained(folder / name)
            return folder / name / "model.safetensors"
        path = folder / f"{name}.{'safetensors' if name in ('clip', 'vgg16', 'inception-imagenet') else 'pth'}"
        (save_file if path.suffix == ".safetensors" else torch.save)(_STATES[name](), path)
        return path

"""Distances between pictures in the features of a frozen, pretrained network."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from generators.layers import require

VGG, VGG_ON_HUB = "vgg19", "vgg19.tv_in1k"
VGG_ENDS = (2, 7, 12, 21, 30)  # just after relu1_1 ... relu5_1
LAYER_WEIGHTS = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1.0)


class PerceptualUnavailable(OSError):
    """The network's pretrained weights cannot be loaded."""


class Perceptual(nn.Module):
    """VGG-19 as the published recipes use it, or any timm backbone; `stages` keeps only the first few.

    `weights` is a local state file, in place of the hub's.
    """

    def __init__(self, backbone: str = VGG, weights: str | None = None, stages: int | None = None) -> None:
        super().__init__()
        import timm

        self.sliced, name = backbone == VGG, VGG_ON_HUB if backbone == VGG else backbone
        try:
            with torch.device("meta"):
                shape: Any = timm.create_model(name, features_only=True)
        except RuntimeError as error:
            raise ValueError(f"'{backbone}' is neither '{VGG}' nor a timm model with feature maps.") from error
        available = len(VGG_ENDS if self.sliced else shape.feature_info.channels())
        stages = available if stages is None else stages
        require(0 < stages <= available, f"'stages' must be from 1 to {available} for {backbone}, not {stages}.")
        try:
            with torch.random.fork_rng([]):  # a run's random numbers must not depend on its losses
                self.network = _vgg(weights, stages) if self.sliced else _backbone(name, weights, stages)
        except Exception as error:  # the hub's client raises those of its HTTP library too
            raise PerceptualUnavailable(
                f"Cannot load {name} for the perceptual loss from {weights or 'the Hugging Face hub'} "
                f"({type(error).__name__}). Set 'weights' to the path of its timm or torchvision state file, such as "
                f"model.safetensors from huggingface.co/timm/{name}."
            ) from error
        self.statistics = [shape.pretrained_cfg[key] for key in ("mean", "std")]
        self.channels_come_last = getattr(shape, "output_fmt", None) == "NHWC"
        self.eval().requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        return super().train(False)

    def features(self, picture: Tensor) -> list[Tensor]:
        mean, std = picture.new_tensor(self.statistics)[..., None, None]
        x = (picture - mean) / std
        if self.sliced:
            return [x := stage(x) for stage in self.network.children()]
        return [maps.permute(0, 3, 1, 2) if self.channels_come_last else maps for maps in self.network(x)]


def perceptual(fake: Sequence[Tensor], real: Sequence[Tensor]) -> Tensor:
    """L1 between features. The deepest layer weighs 1, those before it 1/4, 1/8, 1/16, and any others 1/32."""
    weights = (LAYER_WEIGHTS[:1] * len(fake) + LAYER_WEIGHTS)[-len(fake) :]
    layers = zip(weights, fake, real, strict=True)
    return torch.stack([weight * F.l1_loss(a.float(), b.detach().float()) for weight, a, b in layers]).sum()


def likeness(fake: Sequence[Tensor], real: Sequence[Tensor]) -> Tensor:
    """The cosine distance between features. A faint fold on plain cloth counts as much as a bold edge."""
    cosines = [_cosine(a, b.detach()).mean() for a, b in zip(fake, real, strict=True)]
    return 1 - torch.stack(cosines).mean()


def _cosine(a: Tensor, b: Tensor) -> Tensor:
    """Quicker than torch's, which makes several full-size copies in float32."""
    dot, first, second = ((x * y).sum(1, dtype=torch.float32) + 1e-4 for x, y in ((a, b), (a, a), (b, b)))
    return dot * (first * second).rsqrt()


def style(fake: Sequence[Tensor], real: Sequence[Tensor]) -> Tensor:
    """The same distance between Gram matrices, which keep a texture and forget where it is."""
    return perceptual([_gram(x) for x in fake], [_gram(x.detach()) for x in real])


def _gram(features: Tensor) -> Tensor:
    with torch.autocast(features.device.type, enabled=False):  # float16 would overflow
        rows = features.float().flatten(2)
        return rows @ rows.mT / rows[0].numel()


def _vgg(weights: str | None, stages: int) -> nn.Module:
    import timm

    with torch.device("meta"):  # spares making the classifier, which is 86% of the network
        whole: Any = timm.create_model(VGG_ON_HUB)
    layers = whole.features[: VGG_ENDS[stages - 1]].to_empty(device="cpu")
    state = _read(weights) if weights else timm.create_model(VGG_ON_HUB, pretrained=True).state_dict()
    layers.load_state_dict({key: state[f"features.{key}"] for key in layers.state_dict()})
    return nn.Sequential(*(layers[a:b] for a, b in zip((0, *VGG_ENDS), VGG_ENDS[:stages], strict=False)))


def _backbone(name: str, weights: str | None, stages: int) -> nn.Module:
    import timm

    options: dict[str, Any] = {"pretrained": True}
    if weights:
        options["pretrained_cfg_overlay"] = {"file": str(Path(weights).expanduser())}
        timm.create_model(name, **options)  # only a whole model is loaded strictly
    return timm.create_model(name, features_only=True, out_indices=tuple(range(stages)), **options)


def _read(path: str) -> dict[str, Tensor]:
    """torch reads safetensors too, by their suffix."""
    return torch.load(str(Path(path).expanduser()), map_location="cpu", weights_only=True)

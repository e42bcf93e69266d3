"""Any timm model as a source of feature maps."""

from functools import lru_cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class BackboneUnavailable(OSError):
    """Its pretrained weights are neither cached nor to be had from the hub."""


class Backbone(nn.Module):
    """A frozen one is no part of the state: it is fetched by name on first use, and shared by all who name it."""

    def __init__(self, name: str, layers: list[int] | None, frozen: bool, size: tuple[int, int]) -> None:
        super().__init__()
        self.recipe, self.frozen = (name, tuple(layers or ()), size), frozen
        with torch.device("meta"):
            shape = _create(*self.recipe, pretrained=False)
        self.channels, self.strides = shape.feature_info.channels(), shape.feature_info.reduction()
        self.mean, self.std = (shape.pretrained_cfg[key] for key in ("mean", "std"))
        self.fixed_size = size[::-1] if _has_fixed_size(shape) else None
        self.channels_come_last = getattr(shape, "output_fmt", None) == "NHWC"
        self.network = None if frozen else _create(*self.recipe, pretrained=False)

    def load_pretrained(self) -> None:
        if self.network:
            self.network.load_state_dict(_pretrained(*self.recipe).state_dict())

    def forward(self, image: Tensor) -> list[Tensor]:
        """Each cell is standardised, for a transformer's inner layers have a few huge values."""
        network = self.network or _pretrained(*self.recipe).to(image.device)
        if self.fixed_size:
            image = F.interpolate(image, self.fixed_size, mode="bilinear")
        mean, std = image.new_tensor([self.mean, self.std])[..., None, None]
        maps = (x if self.channels_come_last else x.permute(0, 2, 3, 1) for x in network((image - mean) / std))
        return [F.layer_norm(x, x.shape[3:]).permute(0, 3, 1, 2) for x in maps]


@lru_cache(2)
def _pretrained(name: str, layers: tuple[int, ...], size: tuple[int, int]) -> nn.Module:
    try:
        # A later training run may use the same copy, and its random numbers must not depend on when that was made.
        with torch.inference_mode(False), torch.random.fork_rng([]):
            return _create(name, layers, size, pretrained=True).eval().requires_grad_(False)
    except Exception as error:  # the hub's client raises those of its HTTP library too
        raise BackboneUnavailable(
            f"Cannot load the backbone {name} ({type(error).__name__}). Connect to the Hugging Face hub once, or "
            "name a folder with its config.json and model.safetensors, as local-dir:FOLDER."
        ) from error


def _create(name: str, layers: tuple[int, ...], size: tuple[int, int], pretrained: bool) -> Any:
    import timm

    options: dict[str, Any] = {"features_only": True} | ({"out_indices": layers} if layers else {})
    with torch.device("meta"):
        plain = timm.create_model(name, **options)
    if any(hasattr(module, "dynamic_img_size") for module in plain.modules()):
        options |= {"dynamic_img_size": True, "dynamic_img_pad": True}
    elif _has_fixed_size(plain):
        options["img_size"] = size[::-1]
    return timm.create_model(name, pretrained=pretrained, **options)


def _has_fixed_size(network: Any) -> bool:
    adapts = any(getattr(module, "dynamic_img_size", False) for module in network.modules())
    return network.pretrained_cfg.get("fixed_input_size", False) and not adapts

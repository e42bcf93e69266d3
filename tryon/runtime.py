"""Where and in what precision the networks run."""

import copy
import os
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval, parametrize

from tryon.errors import TryOnError, require_known
from tryon.replaying import Replayer

GRAPHS = "TRYON_CUDA_GRAPHS"  # off unless asked for, since they have yet to run on a GPU
PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    dtype: torch.dtype

    @classmethod
    def choose(cls, device: str | torch.device = "auto", precision: str = "auto") -> Runtime:
        require_known("precision", precision, ["auto", *PRECISIONS])
        if device == "auto":
            device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
        try:
            chosen = torch.empty(1, device=device).device
        except (RuntimeError, AssertionError, ImportError) as error:
            raise TryOnError(f"The device '{device}' is not available here. Use 'auto' or 'cpu'.") from error
        if precision == "auto":
            precision = "bfloat16" if has_bfloat16(chosen) else "float32"
        return cls(chosen, PRECISIONS[precision])

    def autocast(self) -> torch.autocast:
        """Convolutions run in the chosen precision under this; geometry stays in float32."""
        return torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32)

    def for_inference(self, module: nn.Module) -> nn.Module:
        """A copy on the device, with normalisation folded into the convolutions and their weights cast once."""
        if hasattr(module, "for_inference"):
            return module.for_inference(self.device, self.dtype)  # type: ignore[operator]
        module = copy.deepcopy(module).eval()
        for layer in [child for child in module.modules() if parametrize.is_parametrized(child)]:
            _fix_weights(layer)
        for layers in [child for child in module.modules() if isinstance(child, nn.Sequential) and len(child) > 1]:
            if isinstance(layers[0], nn.Conv2d) and isinstance(layers[1], nn.BatchNorm2d):
                layers[0], layers[1] = fuse_conv_bn_eval(layers[0], layers[1]), nn.Identity()
        for layer in module.modules():
            if isinstance(layer, nn.Conv2d):
                layer.to(self.dtype)
        if self.device.type == "cuda" and os.environ.get(GRAPHS) == "1" and getattr(module, "REPLAYS", False):
            module.forward = Replayer(module.forward)
        return channels_last(module.to(self.device)).requires_grad_(False)


def _fix_weights(layer: Any) -> None:
    """Compute normalised weights once. torch's own removal would also break the module that this is a copy of."""
    weights = {name: nn.Parameter(getattr(layer, name).detach()) for name in layer.parametrizations}
    layer.__class__ = parametrize.type_before_parametrizations(layer)
    del layer.parametrizations
    for name, weight in weights.items():
        layer.register_parameter(name, weight)


def channels_last(module: nn.Module) -> nn.Module:
    return module.to(memory_format=torch.channels_last)


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in bfloat16; emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))

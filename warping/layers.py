"""The small pieces that warpers are built from."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

Size = Sequence[int]  # height, width


def conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def zeroed[Layer: nn.Module](layer: Layer) -> Layer:
    """A last layer that starts by changing nothing."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


@cache
@torch.inference_mode(False)
def constant(values: tuple, device: torch.device) -> Tensor:
    """Made once, since a copy from the host can be no part of a CUDA graph."""
    return torch.tensor(values, dtype=torch.float32, device=device)


def resize(x: Tensor, size: Size) -> Tensor:
    return F.interpolate(x, tuple(size), mode="bilinear") if x.shape[2:] != tuple(size) else x


class Encoder(nn.Module):
    """Features of those `widths`, from the finest, which has that `stride`; each further one is half the size."""

    def __init__(self, inputs: int, widths: Sequence[int], stride: int) -> None:
        super().__init__()
        deeper = (nn.Sequential(conv(a, b, stride=2), conv(b, b)) for a, b in pairwise(widths))
        self.stages = nn.ModuleList([conv(inputs, widths[0], stride=stride), *deeper])

    def forward(self, x: Tensor, marks: Tensor | None = None) -> list[Tensor]:
        """`marks` are added to the finest features."""
        first, *deeper = self.stages
        finest = first(x.contiguous(memory_format=torch.channels_last))
        features = [finest if marks is None else finest + marks]
        for stage in deeper:
            features.append(stage(features[-1]))
        return features

"""A small segmentation trunk: the first stages of ResNet-18, added context, and a top-down decoder."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

RESNET_WIDTHS = (64, 128, 256)


def conv_norm(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, relu: bool = True) -> nn.Sequential:
    layers = [nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(outputs)]
    return nn.Sequential(*layers, *[nn.ReLU(inplace=True)] * relu)


class Residual(nn.Module):
    """ResNet's basic block. timm has it too, but importing timm takes longer than ten try-ons."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.body = nn.Sequential(conv_norm(inputs, outputs, 3, stride), conv_norm(outputs, outputs, relu=False))
        self.skip = nn.Identity() if stride == 1 else conv_norm(inputs, outputs, 1, stride, relu=False)

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.body(x) + self.skip(x))


class Pyramid(nn.Module):
    """Features at strides 2 and 4. `widths` are the decoder's, from stride 2 down."""

    def __init__(self, resnet_stages: int, context: list[int], widths: list[int]) -> None:
        super().__init__()
        self.resnet_stages = resnet_stages
        channels = [64, *RESNET_WIDTHS[:resnet_stages], *context]
        self.stem = conv_norm(3, 64, 7, 2)
        self.stages = nn.ModuleList(
            nn.Sequential(Residual(inputs, outputs, 2 if index else 1), Residual(outputs, outputs))
            for index, (inputs, outputs) in enumerate(pairwise(channels))
        )
        self.lateral = nn.ModuleList(conv_norm(c, w, 1) for c, w in zip(channels[:-1], widths, strict=True))
        self.narrow = nn.ModuleList(conv_norm(c, w, 1) for w, c in pairwise([*widths, channels[-1]]))
        self.merge = nn.ModuleList(conv_norm(w, w) for w in widths)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        skips = [self.stem((image - 0.45) / 0.225)]
        x = F.max_pool2d(skips[0], 3, 2, 1)
        for stage in self.stages:
            x = stage(x)
            skips.append(x)
        decoded = []
        for level in reversed(range(len(self.merge))):
            coarse = F.interpolate(self.narrow[level](x), skips[level].shape[2:])
            x = self.merge[level](self.lateral[level](skips[level]) + coarse)
            decoded.append(x)
        return decoded[-1], decoded[-2]

    def load_pretrained(self) -> None:
        """Start the ResNet stages from timm's ResNet-18, whose tensors come in the same order."""
        import timm

        theirs = timm.create_model("resnet18.a1_in1k", pretrained=True).state_dict().values()
        ours = nn.ModuleList([self.stem, self.stages[: self.resnet_stages]])
        with torch.no_grad():
            ours.load_state_dict(dict(zip(ours.state_dict(), theirs, strict=False)))

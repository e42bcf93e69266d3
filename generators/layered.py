"""Synthesis in layers: what lies behind, the lower garment, bare skin, and the light on the garment."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from generators.fill import fill
from generators.layout import Region, masked_mean, soften


class Layers(NamedTuple):
    """Each goes on past its own region, so that an edge can be cut through it at any resolution."""

    behind: Tensor  # (B, 3, H, W): background, hair and bags
    lower: Tensor  # (B, 3, H, W)
    skin: Tensor  # (B, 3, H, W)
    light: Tensor  # (B, 1, H, W), from -1 to 1


def shade(cloth: Tensor, light: Tensor) -> Tensor:
    """A shadow scales a colour and a sheen adds to it, so folds show on black as well as on white."""
    brighter = light.relu()
    return torch.addcmul(0.3 * brighter, cloth, 1 + light - 1.3 * brighter)


def layer_shares(layout: Tensor) -> Tensor:
    """(B, 2, H, W): how much of what is not garment is lower garment, and skin; continued a little under its edge."""
    skin = layout[:, [Region.TORSO_SKIN, Region.LIMB, Region.FACE]].sum(1, keepdim=True)
    near = soften(torch.cat([layout[:, Region.LOWER, None], skin, 1 - layout[:, Region.GARMENT, None]], 1), 2)
    return near[:, :2] / near[:, 2:].clamp(min=1e-4)


def stack(layers: Layers, shares: Tensor) -> Tensor:
    """The person without a top."""
    return layers.behind.lerp(layers.lower, shares[:, :1]).lerp(layers.skin, shares[:, 1:])


def _block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.LeakyReLU(0.1, inplace=True))


class LayeredUNet(nn.Module):
    """Refines colours that are continued from the photo itself, which keeps her skin tone and her backdrop.

    It sees only the garment's mean colour and can only light it, so it cannot erase a print.
    `widths` are the channels from stride 2 down.
    """

    def __init__(self, pose_channels: int, widths: list[int]) -> None:
        super().__init__()
        self.stem = _block(4 * (4 + len(Region)) + pose_channels + 15, widths[0], 1)
        self.first = _block(widths[0], widths[0])
        self.down = nn.ModuleList(nn.Sequential(_block(a, b, stride=2), _block(b, b)) for a, b in pairwise(widths))
        self.narrow = nn.ModuleList(_block(b, a, 1) for a, b in pairwise(widths))
        self.up = nn.ModuleList(nn.Sequential(_block(a, a), _block(a, a)) for a in widths[:-1])
        self.head = nn.Conv2d(widths[0], 4 * 10, 1)
        for parameter in self.head.parameters():
            nn.init.zeros_(parameter)

    def forward(self, image: Tensor, hole: Tensor, layout: Tensor, pose: Tensor, warped: Tensor) -> Layers:
        """`hole` is 1 where `image` must not be used. `pose` is at half size."""
        cloth = layout[:, Region.GARMENT, None]
        known = (1 - hole) * (1 - cloth)
        colour = masked_mean(warped, cloth)
        bases = _continued_colours(image, known, layout)
        fine = F.pixel_unshuffle(torch.cat([(2 * image - 1) * known, known, layout], 1), 2)
        colour = colour.expand(-1, -1, *pose.shape[2:])
        tones = (colour + 0.02).log() / 2 + 1  # tells dark colours apart
        x = torch.cat([fine, pose, 2 * bases - 1, 2 * colour - 1, tones], 1)
        skips = [self.first(self.stem(x.contiguous(memory_format=torch.channels_last)))]
        for down in self.down:
            skips.append(down(skips[-1]))
        x = skips.pop()
        for narrow, up in zip(self.narrow[::-1], self.up[::-1], strict=True):
            x = up(F.interpolate(narrow(x), scale_factor=2, mode="bilinear") + skips.pop())
        change = (0.5 * F.pixel_shuffle(self.head(x).float().contiguous(), 2)).tanh()
        bases = F.interpolate(bases, scale_factor=2, mode="bilinear")
        behind, lower, skin = (bases + change[:, :9] * (bases + 0.1)).chunk(3, 1)
        return Layers(behind, lower, skin, change[:, 9:])


def _continued_colours(image: Tensor, known: Tensor, layout: Tensor) -> Tensor:
    """(B, 9, H/2, W/2): the colours of the three layers, each spread from the known pixels of its own kind."""
    image, known, layout = (F.avg_pool2d(x, 2) for x in (image * known, known, layout))
    kinds = layout[:, [Region.BACKGROUND, Region.OTHER, Region.LOWER]]
    skin = layout[:, Region.TORSO_SKIN, None] + layout[:, Region.LIMB, None]
    pure = (soften(torch.cat([kinds, skin, layout[:, Region.FACE, None]], 1)) > 0.85) * (known > 0.999)
    sources = torch.cat([pure[:, :3], pure[:, 3:4] + 0.03 * pure[:, 4:]], 1)  # a made-up face is a last resort
    filled = fill(image.repeat_interleave(4, 0), sources.flatten(0, 1)[:, None]).unflatten(0, (-1, 4))
    background, other = soften(kinds[:, :2], 2).chunk(2, 1)
    behind = filled[:, 0].lerp(filled[:, 1], other / (background + other + 1e-4))
    return torch.cat([behind, filled[:, 2], filled[:, 3]], 1)

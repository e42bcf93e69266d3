"""A picture in layers, to be cut out at any size: what lies behind, the lower garment, bare skin, and light."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from generators.fill import fill
from generators.layout import Region, masked_mean, soften

CHANGES = 10  # the channels of `Layers`


class Layers(NamedTuple):
    """Each goes on past its own region, so that an edge can be cut through it at any resolution."""

    behind: Tensor  # (B, 3, H, W): background, hair and bags
    lower: Tensor  # (B, 3, H, W)
    skin: Tensor  # (B, 3, H, W)
    light: Tensor  # (B, 1, H, W), from -1 to 1


@dataclass(frozen=True, eq=False)
class Painting:
    layers: Layers
    layout: Tensor | None = None  # (B, PREDICTED, h, w) logits: its own composition masks, if it was given none
    cloth: Tensor | None = None  # (B, 3, H, W): the unlit garment as it drew it; otherwise the warped one serves
    attended: Any = None  # the warp that its attention amounts to, for training
    folds: float = 0  # the depth of those that are to be added by rule


def changed_layers(bases: Tensor, head: Tensor) -> Layers:
    """From `continued_colours` and a network's (B, 4 * CHANGES, H/2, W/2) corrections."""
    change = F.pixel_shuffle(head, 2).to(torch.float32, memory_format=torch.contiguous_format).mul_(0.5).tanh_()
    bases = F.interpolate(bases + 0.1, scale_factor=2, mode="bilinear")
    behind, lower, skin = bases.addcmul(change[:, :9], bases).sub_(0.1).chunk(3, 1)
    return Layers(behind, lower, skin, change[:, 9:])


def colour_maps(garment: Tensor, like: Tensor) -> Tensor:
    """(B, 6, h, w): a garment's mean colour, and its logarithm, which tells dark colours apart."""
    colour = masked_mean(garment[:, :3], garment[:, 3:])
    return torch.cat([2 * colour - 1, (colour + 0.02).log() / 2 + 1], 1).expand(-1, -1, *like.shape[2:])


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


def flattened(layers: Layers, image: Tensor, hole: Tensor, layout: Tensor, cloth: Tensor, garment: Tensor) -> Tensor:
    """One picture, at the layers' own size. `garment` is the share of `cloth`."""
    uncovered = image.lerp(stack(layers, (layer_shares(layout) > 0.5).float()), hole)
    return uncovered.lerp(shade(cloth, layers.light), garment)


def continued_colours(image: Tensor, known: Tensor, layout: Tensor) -> Tensor:
    """(B, 9, H/2, W/2): the colours of the three layers, each spread from the known pixels of its own kind."""
    image, known, layout = (F.avg_pool2d(x, 2) for x in (image * known, known, layout))
    kinds = torch.stack([layout[:, region] for region in (Region.BACKGROUND, Region.OTHER, Region.LOWER)], 1)
    skin = layout[:, Region.TORSO_SKIN, None] + layout[:, Region.LIMB, None]
    pure = (soften(torch.cat([kinds, skin, layout[:, Region.FACE, None]], 1)) > 0.85) * (known > 0.999)
    # A made-up face is a last resort, and its pinker half is lips and rouge.
    pinkness = image[:, :1] - 2 * image[:, 1:2] + image[:, 2:]
    face = pure[:, 4:] * (pinkness <= masked_mean(pinkness, pure[:, 4:]) + 1e-3)
    sources = torch.cat([pure[:, :3], pure[:, 3:4] + 0.05 * face], 1)
    filled = fill(image.repeat_interleave(4, 0), sources.flatten(0, 1)[:, None]).unflatten(0, (-1, 4))
    background, other = soften(kinds[:, :2], 2).chunk(2, 1)
    behind = filled[:, 0].lerp(filled[:, 1], other / (background + other + 1e-4))
    return torch.cat([behind, filled[:, 2], filled[:, 3]], 1)

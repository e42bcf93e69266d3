"""From the parser's labels of a photo to the regions of a layout."""

import torch
from torch import Tensor

from generators.layout import Region
from parsers.labels import Label, Partial, colourise

_LABELS = {
    Region.BACKGROUND: [Label.BACKGROUND],
    Region.GARMENT: [Label.UPPER],
    Region.TORSO_SKIN: [Label.TORSO_SKIN],
    Region.LIMB: [Label.LEFT_ARM, Label.RIGHT_ARM, Label.LEGS],
    Region.LOWER: [Label.LOWER],
    Region.FACE: [Label.FACE],
    Region.OTHER: [Label.HAIR, Label.ACCESSORY],
}


def regions_of(labels: Tensor) -> Tensor:
    table = torch.full((len(Label) + len(Partial),), Region.OTHER, device=labels.device)
    for region, members in _LABELS.items():
        table[members] = region
    return table[labels.long()]


def colourise_regions(regions: Tensor) -> Tensor:
    return colourise(torch.tensor([_LABELS[region][0] for region in Region], device=regions.device)[regions.long()])

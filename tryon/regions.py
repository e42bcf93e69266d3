"""From the parser's labels of a photo to the regions of a layout."""

from collections.abc import Sequence

import torch
from torch import Tensor

from generators.layout import Region
from parsers.agnostic import old_top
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
_CLOTHES = {  # the regions of a top and of trousers, by the category that is tried on
    "upper": (Region.GARMENT, Region.LOWER),
    "lower": (Region.LOWER, Region.GARMENT),
    "dress": (Region.GARMENT, Region.GARMENT),
}


def regions_of(labels: Tensor, categories: Sequence[str] = ("upper",)) -> Tensor:
    """`categories` has one for each sample, or one for all."""
    tables = torch.full((len(labels), len(Label) + len(Partial)), Region.OTHER, device=labels.device)
    for region, members in _LABELS.items():
        tables[:, members] = region
    tables[:, [Label.UPPER, Label.LOWER]] = tables.new_tensor([_CLOTHES[category] for category in categories])
    return tables.gather(1, labels.long().flatten(1)).view(labels.shape)


def shares_of(chances: Tensor) -> Tensor:
    """The regions' shares, from those of the labels of someone in a top."""
    return torch.stack([chances[:, _LABELS[region]].sum(1) for region in Region], 1)


def old_garment(labels: Tensor, categories: Sequence[str]) -> Tensor:
    """As `parsers.agnostic.old_top`, for any category."""
    worn = regions_of(labels, categories) == Region.GARMENT
    return old_top(labels.masked_fill(labels == Label.UPPER, Label.LOWER).masked_fill(worn, Label.UPPER))


def colourise_regions(regions: Tensor) -> Tensor:
    return colourise(torch.tensor([_LABELS[region][0] for region in Region], device=regions.device)[regions.long()])

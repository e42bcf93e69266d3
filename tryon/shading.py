"""The last touches to a generator's layers, where geometry knows better than a network: folds and contact shadows."""

import torch
from torch.nn import functional as F

from generators.drape import draped
from generators.layout import Region, blurred, masked_mean, soften
from generators.painting import Layers, Painting
from tryon.dressing import Dressing

_UNDER_HAIR, _UNDER_HEMS, _ROUND_ARMS = 0.15, 0.15, 0.2  # how much each darkens
_ON_BLACK, _ON_WHITE = 2.4, 0.7  # the depth of folds: light is a share of the colour, which black has little of


def shaded(painting: Painting, dressing: Dressing) -> Layers:
    # Enlarged, the light's pixel-sized speckle would look like stains.
    layers, stance = painting.layers._replace(light=soften(painting.layers.light)), dressing.scene.stance
    if not painting.folds or stance is None or {*dressing.scene.categories} != {"upper"}:
        return layers
    garment, limb = dressing.settled.garment, dressing.settled.layout[:, Region.LIMB, None]
    folds = draped(stance.folds, dressing.on_sleeves, stance.below_armpits)
    flat = dressing.scene.garment[..., ::4, ::4]
    paleness = masked_mean(flat[:, :3], flat[:, 3:]).mean(1, keepdim=True)
    folds = folds * (_ON_BLACK + (_ON_WHITE - _ON_BLACK) * paleness.sqrt())
    light = layers.light + painting.folds * folds - _UNDER_HAIR * stance.by_hair
    lit = 1 - _UNDER_HEMS * soften(F.pad(garment, (0, 0, 1, -1)))
    near_limb, near_cloth = blurred(torch.cat([limb, garment], 1), 2).chunk(2, 1)
    turning_away = near_limb.lerp((1 - near_limb - near_cloth).relu(), limb)  # or, beside an arm, in its shadow
    return Layers(layers.behind, layers.lower * lit, layers.skin * (lit * (1 - _ROUND_ARMS * turning_away)), light)

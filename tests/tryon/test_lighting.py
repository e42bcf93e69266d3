import torch

from generators.layout import Region, one_hot
from generators.painting import Layers
from tryon.training.lighting import light_up, rims

GREY = torch.full((1, 3, 256, 192), 0.6)
UNLIT = Layers(GREY, GREY, GREY, 0 * GREY[:, :1])


def top():
    regions = torch.zeros(1, 1, 256, 192, dtype=torch.long)
    regions[..., 40:220, 40:150] = Region.GARMENT
    return one_hot(regions)


def test_light_is_judged_around_a_print_though_the_warp_misplaces_it():
    layout, worn, warped = top(), GREY.clone(), GREY.clone()
    worn[..., 80:110, 70:110] = warped[..., 83:113, 72:112] = 0
    worn[..., 150:200, 60:64] -= 0.1  # a fold
    cloth = layout[:, Region.GARMENT, None]
    lit = light_up(UNLIT, worn, layout, cloth, torch.cat([warped, cloth], 1), warped)
    assert not lit.judged[..., 80:113, 70:112].any()
    assert lit.error[..., :140, :].abs().max() < 0.01 and lit.error[..., 150:200, 60:64].min() > 0.09


def test_rims_cost_only_at_a_regions_edge():
    inside, across = torch.zeros(2, 1, 1, 256, 192)
    inside[..., 100:120, 80:100] = across[..., 100:120, 30:40] = 0.2
    assert rims(UNLIT._replace(light=inside), top()) == 0 < rims(UNLIT._replace(light=across), top())

from functools import partial

import numpy as np
import pytest
import torch
from scipy import ndimage
from torch.nn import functional as F

from generators.composite import Cutouts, composite, sheets_of
from generators.fill import fill
from generators.layered import LayeredUNet
from generators.layout import Region, one_hot, soften
from generators.painter import WEAVE, Painter
from generators.painting import Layers, shade
from generators.records import Canvas, Conditions
from generators.style import Modulated
from warping.sampling import identity_grid


def test_fill_keeps_the_known_and_continues_it():
    ramp = torch.linspace(0.2, 0.8, 48).expand(1, 3, 64, 48)
    known = torch.ones(1, 1, 64, 48)
    known[..., 20:40, 18:30] = 0
    filled = fill(ramp.where(known > 0, 9), known)
    assert (filled * known).equal(ramp * known)
    assert (filled - ramp).abs().max() < 0.05


def test_soften_agrees_with_scipy():
    x = torch.rand(1, 1, 9, 7)
    expected = ndimage.convolve(x[0, 0], np.outer([1, 2, 1], [1, 2, 1]) / 16, mode="nearest")
    np.testing.assert_allclose(soften(x)[0, 0], expected, atol=1e-6)


@pytest.mark.parametrize("light", [-0.6, 0, 0.6])
def test_light_keeps_a_print_in_range_and_in_order(light):
    tones = torch.linspace(0, 1, 11)
    lit = shade(tones, torch.tensor(light))
    assert (lit.diff() > 0).all() and lit.min() >= 0 and lit.max() <= 1
    assert (lit - tones).sum().sign() == np.sign(light)


def test_light_can_be_learnt_from_none():
    light = torch.zeros((), requires_grad=True)
    shade(torch.tensor(0.5), light).backward()
    assert light.grad > 0


def test_the_generator_cannot_see_into_the_hole():
    generator = LayeredUNet(8, [8, 8]).eval()
    torch.nn.init.normal_(generator.head.weight)
    hole = torch.zeros(1, 1, 32, 24)
    hole[..., 9:21, 5:19] = 1
    image, layout = torch.rand(1, 3, 32, 24), one_hot(torch.randint(len(Region), (1, 1, 32, 24)))
    pose, garment, painter = torch.rand(1, 8, 16, 12), torch.rand(1, 4, 32, 24), Painter(8).eval()
    torch.nn.init.normal_(painter.head.weight)
    first, second = (
        Conditions(pose, garment, layout=layout, canvas=Canvas(photo, hole, layout, pose))
        for photo in (image, image.where(hole == 0, 1 - image))
    )
    for paint in generator, partial(painter, pose, torch.rand(1, WEAVE, 16, 12)):
        torch.testing.assert_close(paint(first).layers, paint(second).layers)


def test_a_modulated_convolution_equals_one_with_each_samples_own_weights():
    layer, x, style = Modulated(5, 7, 3), torch.randn(2, 5, 8, 6), torch.randn(2, 3)
    for sample, own, answer in zip(x, 1 + layer.scales(style), layer(x, style), strict=True):
        weight = layer.convolution.weight * own[:, None, None]
        weight = 2**0.5 * weight / weight.flatten(1).norm(dim=1).view(-1, 1, 1, 1)
        torch.testing.assert_close(answer, F.leaky_relu(F.conv2d(sample, weight, padding=1), 0.2))


@pytest.mark.parametrize("box", [(0, 0, 192, 256), (30, 20, 96, 128), (-100, -90, 384, 512), (150, 200, 96, 128)])
def test_composite_cuts_a_crisp_disc_of_full_resolution_cloth_and_touches_nothing_else(box):
    left, top, width, height = box
    before = torch.randint(256, (256, 192, 3), dtype=torch.uint8)
    texture = torch.randint(256, (1, 3, height, width))
    grid, nothing = identity_grid(32, 24), torch.zeros(1, 1, 32, 24)
    disc = (2 * (8 - torch.hypot(12 * grid[:, :1], 16 * grid[:, 1:]))).sigmoid()
    warp = torch.cat([-grid, grid, nothing, nothing + 1], 1)  # the second part is in front
    photo, grey = before.clone(), torch.full((1, 3, 32, 24), 0.5)
    [sheet] = sheets_of(Cutouts(nothing, disc, 0 * grid), Layers(grey, grey, grey, nothing), warp, nothing)
    composite(photo, box, sheet, texture / 255)

    y, x = torch.meshgrid(torch.arange(256) - top, torch.arange(192) - left, indexing="ij")
    outside = torch.hypot(x + 0.5 - width / 2, y + 0.5 - height / 2) - height / 4
    margin = 1.5 + height / 100
    assert photo[outside > margin].equal(before[outside > margin])
    inside = outside < -margin
    assert photo[inside].equal(texture[0, :, y[inside], x[inside]].T.byte())


def test_the_garments_edge_is_soft_under_hair_and_crisp_elsewhere():
    grid, nothing = identity_grid(32, 24), torch.zeros(1, 1, 32, 24)
    cloth, hair = (24 * grid[:, :1]).sigmoid(), (grid[:, 1:] < 0).float()
    layers, photo = Layers(*[nothing.expand(-1, 3, -1, -1)] * 3, nothing), torch.zeros(128, 96, 3, dtype=torch.uint8)
    [sheet] = sheets_of(Cutouts(nothing, cloth, 0 * grid), layers, torch.cat([grid, nothing], 1), hair)
    composite(photo, (0, 0, 96, 128), sheet, torch.ones(1, 3, 8, 6))
    blended = ((photo[..., 0] > 0) & (photo[..., 0] < 255)).sum(1)
    assert blended[100] <= 2 < 5 <= blended[20]
    assert not photo[:, :36].any() and (photo[:, 60:] == 255).all()

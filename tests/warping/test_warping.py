import math

import numpy as np
import pytest
import torch
from scipy import ndimage

from warping.regularisers import bending, distortion
from warping.sampling import choose, identity_grid, sample
from warping.skeleton import ON_FLAT_GARMENT, skeleton_grids

FLAT = torch.tensor([ON_FLAT_GARMENT])


def similarity(points, angle, scale, shift):
    """Turn, scale and shift (..., 2) points in grid units of a 3:4 picture."""
    square = torch.tensor([0.75, 1])
    matrix = scale * torch.tensor([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    return (points * square) @ matrix.T / square + shift


def test_the_identity_grid_changes_nothing():
    image = torch.rand(1, 3, 7, 5)
    torch.testing.assert_close(sample(image, identity_grid(7, 5)), image)


def test_a_grid_is_x_then_y_with_the_picture_edges_at_one():
    image, grid = torch.rand(1, 1, 9, 6), torch.rand(1, 2, 4, 4) * 2 - 1
    rows, columns = (grid[0, 1] + 1) * 9 / 2 - 0.5, (grid[0, 0] + 1) * 6 / 2 - 0.5
    expected = ndimage.map_coordinates(image[0, 0], [rows, columns], order=1, mode="nearest")
    np.testing.assert_allclose(sample(image, grid)[0, 0], expected, atol=1e-5)


def test_choose_takes_the_best_part_whole():
    grids, choice = torch.rand(2, 3, 2, 5, 4), torch.rand(2, 3, 5, 4)
    assert choose(grids, choice).equal(grids.take_along_dim(choice.argmax(1)[:, None, None], 1)[:, 0])


@pytest.mark.parametrize("seed", range(5))
def test_a_turned_and_scaled_skeleton_moves_the_torso_likewise(seed):
    torch.manual_seed(seed)
    move = torch.randn(()).item() * 0.3, 0.5 + torch.rand(()).item(), torch.randn(2) * 0.1
    grids, _ = skeleton_grids(similarity(FLAT, *move), FLAT, 64, 48)
    back = similarity(grids[0, 0].permute(1, 2, 0), *move)
    torch.testing.assert_close(back, identity_grid(64, 48)[0].permute(1, 2, 0), atol=1e-4, rtol=0)


def test_a_sleeve_follows_an_arm_across_the_body():
    body = FLAT * 0.8
    body[0, 2] = torch.tensor([0.2, 0.1])
    grids, choice = skeleton_grids(body, FLAT, 256, 192)
    at_wrist = body[0, 2].view(1, 2, 1, 1)
    assert sample(choice, at_wrist).argmax() == 1
    torch.testing.assert_close(sample(choose(grids, choice), at_wrist).flatten(), FLAT[0, 2], atol=0.02, rtol=0)


def test_a_collapsed_skeleton_gives_finite_grids():
    assert all(x.isfinite().all() for x in skeleton_grids(torch.zeros(1, 8, 2), FLAT, 16, 12))


def test_only_bends_and_squeezes_are_penalised():
    grid, everywhere = identity_grid(32, 24), torch.ones(1, 1, 32, 24)
    turned = similarity(grid.permute(0, 2, 3, 1), 0.4, 1.3, 0.1).permute(0, 3, 1, 2)
    assert bending(turned) < 1e-6 < 0.01 < bending(0.1 * (9 * grid).sin())
    assert distortion(turned, everywhere) < 1e-6
    squeezed = grid * torch.tensor([1, 2]).view(2, 1, 1)
    assert distortion(squeezed, everywhere).item() == pytest.approx((2 - 1) ** 2 / (1 + 2**2), abs=1e-3)

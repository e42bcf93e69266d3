import numpy as np
import pytest
import torch

from generators.drape import draped, folds_of

# Right shoulder, elbow and wrist, the same on the left, and the hips.
STANDING = np.array([(66, 70), (56, 120), (52, 170), (126, 70), (136, 120), (140, 170), (76, 170), (116, 170)], float)
SHAPE = 256, 192


def folds(joints):
    return folds_of(joints, 60, 165, SHAPE)


def test_folds_lie_on_the_torso_and_the_arms_and_are_faint():
    torso, sleeves = np.abs(folds(STANDING))
    assert torso[70:190, 60:132].sum() > 0.99 * torso.sum() > 0
    assert sleeves[:, 80:112].max() == 0 < sleeves[:, :80].sum()
    assert 0.04 < torso.max() < 0.25 and 0.04 < sleeves.max() < 0.25


def test_folds_move_with_her():
    moved = folds_of(np.add(STANDING, (10, 7)), 60, 172, SHAPE)
    np.testing.assert_allclose(moved, np.roll(folds(STANDING), (7, 10), (1, 2)), atol=0.02)


def test_the_side_that_she_leans_to_gets_folds_across_it():
    leaning = STANDING.copy()
    leaning[0, 1] += 8
    down, across = (np.abs(one[115:160]) for one in np.gradient(folds(leaning)[0]))
    assert down[:, :96].sum() / across[:, :96].sum() > 2 * down[:, 96:].sum() / across[:, 96:].sum()


@pytest.mark.parametrize("seed", range(20))
def test_any_skeleton_gives_finite_light(seed):
    joints = np.random.default_rng(seed).uniform(-100, 300, (8, 2)) * (seed > 0)
    assert np.abs(folds(joints)).max() < 0.3


def test_a_sleeve_shades_the_torso_beside_it_only_below_the_armpit():
    sleeves, apart = torch.zeros(2, 1, 1, 32, 32)
    sleeves[..., :16], apart[:, :, 16:] = 1, 1
    light = draped(torch.zeros(1, 2, 32, 32), sleeves, apart)[0, 0]
    assert light[24].argmin() == 16 and light[24, 16] < -0.05
    assert not light[:16].any() and not light[:, 26:].any()

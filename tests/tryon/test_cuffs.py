import numpy as np
import pytest
import torch

from parsers.body import Body
from parsers.keypoints import ELBOWS, HIPS, SHOULDERS, WRISTS, Joint
from tryon.cuffs import continued_arms

SHAPE, SHOULDER = (256, 192), np.array([66.0, 70.0])


def posed(angle):
    """Keypoints with the right arm straight at that angle, and each pixel's way along it and offset from it."""
    heading, keypoints = np.array([-np.sin(angle), np.cos(angle)]), torch.zeros(1, len(Joint), 3)
    arm = {SHOULDERS[0]: SHOULDER, ELBOWS[0]: SHOULDER + 55 * heading, WRISTS[0]: SHOULDER + 105 * heading}
    for joint, place in (arm | {SHOULDERS[1]: (126, 70), HIPS[0]: (76, 166), HIPS[1]: (116, 166)}).items():
        keypoints[0, joint] = torch.tensor([*place, 1])
    offsets = np.indices(SHAPE)[::-1].transpose(1, 2, 0) + 0.5 - SHOULDER
    return keypoints, offsets @ heading, offsets @ (heading[1], -heading[0])


def continued(arm, background, keypoints):
    maps = (torch.from_numpy(one).float()[None, None] for one in (arm, background))
    return [one[0, 0].numpy() > 0.5 for one in continued_arms(*maps, Body.from_keypoints(keypoints))]


@pytest.mark.parametrize("seed", range(6))
def test_an_arm_goes_on_under_its_sleeve_at_its_own_width(seed):
    angle, cuff, radius, shift = np.random.default_rng(seed).uniform((0, 22, 5, -3), (0.5, 38, 9, 3))
    keypoints, along, aside = posed(angle)
    depth, sleeve = radius - np.abs(aside - shift), (along < cuff) & (np.abs(aside) < 16)
    inside, outside = continued((depth > 0) & (along > cuff), (depth <= 0) & ~sleeve, keypoints)
    just_above = (along > cuff - 3) & (along < cuff)
    assert inside[just_above & (depth > 1.2)].all() and not inside[depth < -1].any()
    assert outside[just_above & sleeve & (depth < -2)].all() and not outside[depth > 1].any()


@pytest.mark.parametrize("cuff", [0, 110])
def test_without_a_cuff_on_the_arm_nothing_is_continued(cuff):
    keypoints, along, aside = posed(0.2)
    assert not np.any(continued((np.abs(aside) < 7) & (along > cuff), np.abs(aside) >= 7, keypoints))

import torch

from parsers.keypoints import MIRRORED, SEEN, Joint, decode, heat_map_loss


def test_minimising_the_loss_gives_heat_maps_that_decode_to_the_keypoints():
    truth = torch.cat([12 + torch.rand(1, 6, 2) * torch.tensor([24, 40]), torch.ones(1, 6, 1)], -1)
    truth[0, -1, 2] = 0
    heat = torch.zeros(1, 6, 16, 12, requires_grad=True)
    optimiser = torch.optim.Adam([heat], 0.3)
    for _ in range(300):
        optimiser.zero_grad()
        heat_map_loss(heat, truth, torch.ones(1, 6), torch.zeros(1, 6)).backward()
        optimiser.step()
    found = decode(heat.detach())
    assert (found - truth)[0, :-1].abs().max() < 0.2
    assert found[0, -1, 2] < SEEN


def test_a_rough_keypoint_accepts_any_answer_within_its_slack():
    heat = torch.full((1, 1, 16, 12), -20.0)
    heat[0, 0, 5, 5] = 20  # the cell whose centre is (22, 22)
    near, far = (
        heat_map_loss(heat, torch.tensor([[[x, 22.0, 1]]]), torch.ones(1, 1), torch.tensor([[8.0]])) for x in (28, 40)
    )
    assert near < 1e-4 < 5 < far


def test_mirroring_swaps_sides():
    assert MIRRORED[:18] == [0, 1, 5, 6, 7, 2, 3, 4, 11, 12, 13, 8, 9, 10, 15, 14, 17, 16]
    assert MIRRORED[Joint.LEFT_FINGERTIP] == Joint.RIGHT_FINGERTIP

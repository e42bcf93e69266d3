"""A flow for the torso and one for each sleeve, which start from the skeleton and are corrected coarse to fine."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from warping.layers import constant, conv, resize, zeroed
from warping.pair_encoder import Encoded, PairEncoder
from warping.sampling import choose, identity_grid, sample
from warping.skeleton import PARTS
from warping.warp import Warp

_TORSO_FAVOUR = 3.0  # in logits; moves the sleeves' seams outwards, so that they clip fewer wide prints
_BINOMIAL = (1, 6, 15, 20, 15, 6, 1)


class Fusion(nn.Module):
    """One scale: two paths read the person, the garment as warped so far, and each other."""

    def __init__(self, coarser: int, width: int) -> None:
        super().__init__()
        self.carry = conv(2 * coarser, width, 1)
        self.shared = nn.Sequential(conv(3 * width, width, 1), conv(width, width))
        self.layout_path, self.flow_path = conv(width, width), conv(width, width)
        self.correction = zeroed(nn.Conv2d(width, 3 * PARTS, 3, padding=1))

    def forward(self, paths: Tensor, person: Tensor, warped: Tensor) -> tuple[Tensor, Tensor]:
        carried = resize(self.carry(paths), person.shape[2:])
        shared = self.shared(torch.cat([carried, person, warped], 1)) + carried
        layout, flow = self.layout_path(shared), self.flow_path(shared)
        return torch.cat([layout, flow], 1), self.correction(flow).float()


class PartFlow(PairEncoder):
    CUT_FROM: str | None = "dual-path"  # whose weights serve, less its layout's
    REPLAYS = True

    def __init__(self, inputs: int, widths: Sequence[int] = (32, 48, 96, 128), attention_layers: int = 2) -> None:
        super().__init__(inputs, widths, attention_layers)
        self.fusions = nn.ModuleList(Fusion(a, b) for a, b in pairwise([widths[-1], *widths[:0:-1]]))

    def forward(self, person: Tensor, garment: Tensor, skeleton: Tensor) -> Warp:
        return self.decode(self.encode(person, garment, skeleton), skeleton)

    def decode(self, encoded: Encoded, skeleton: Tensor) -> Warp:
        people, garments = encoded.people, encoded.garments
        start = torch.cat([encoded.grids.flatten(1, 2), encoded.choice], 1)
        flow = start.new_zeros(len(start), 2 * PARTS, *people[2].shape[2:])  # kept coarse, so that prints stay straight
        preference = start.new_zeros(len(start), PARTS, *people[1].shape[2:])

        def so_far(like: Tensor) -> tuple[Tensor, Tensor]:
            size = like.shape[2:]
            grids, choice = resize(start, size).split(2 * PARTS, 1)
            return (grids + resize(flow, size)).unflatten(1, (PARTS, 2)), choice + resize(preference, size)

        paths, drafts = torch.cat([people[-1], encoded.summary[..., None, None].expand_as(people[-1])], 1), []
        for fusion, body, cloth in zip(self.fusions, people[:0:-1], garments[:0:-1], strict=True):
            draft = so_far(body)
            drafts.append(Warp(*draft))
            paths, correction = fusion(paths, body, moved_features(cloth, *draft))
            flow = flow + 0.03 * resize(correction[:, : 2 * PARTS], flow.shape[2:])
            preference = preference + resize(correction[:, 2 * PARTS :], preference.shape[2:])
        grids, choice = so_far(people[0])
        layout = self.indicate(paths, encoded, grids, choice)
        if not self.training:
            grids[:, 0] -= resize(_ripples(flow[:, :2]), grids.shape[3:])
            choice[:, 0] += _TORSO_FAVOUR
            grids[:, 1:].lerp_(grids[:, :1], _sewn_on(choice, skeleton)[:, :, None])
        return Warp(grids, choice, drafts=tuple(drafts), flow=flow.unflatten(1, (PARTS, 2)), layout=layout)

    def indicate(self, paths: Tensor, encoded: Encoded, grids: Tensor, choice: Tensor) -> Tensor | None:
        return None


def moved_features(features: Tensor, grids: Tensor, choice: Tensor) -> Tensor:
    return sample(features, choose(grids, choice), "zeros").to(features.dtype, memory_format=torch.channels_last)


def _sewn_on(choice: Tensor, skeleton: Tensor) -> Tensor:
    """(B, 2, h, w): how far each sleeve follows the torso's grid, so that a stripe runs on across the armhole."""
    shoulders, elbows = (skeleton[:, joint:6:3, :, None, None] for joint in (0, 1))
    offsets, bones = identity_grid(choice.shape[2], choice.shape[3], choice.device) - shoulders, elbows - shoulders
    along = (offsets * bones).sum(2) / bones.square().sum(2).clamp(min=1e-3)
    return (2 - along / 0.3).clamp(0, 1) * ((choice[:, :1] - choice[:, 1:]) / 6 + 1).clamp(0, 1)


def _ripples(flow: Tensor) -> Tensor:
    """A flow's finest detail, which stands for no real fold and bends lettering."""
    weights, smooth = constant(_BINOMIAL, flow.device) / sum(_BINOMIAL), F.pad(flow, (3, 3, 3, 3), mode="replicate")
    for axis in 2, 3:
        smooth = (smooth.unfold(axis, len(weights), 1) * weights).sum(-1)
    return flow - smooth

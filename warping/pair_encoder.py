"""Encoding a person and a garment together, and fitting a skeleton to the garment."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from warping.layers import Encoder, constant, resize, zeroed
from warping.sampling import identity_grid
from warping.skeleton import ON_FLAT_GARMENT, skeleton_grids


class Features(NamedTuple):
    """Of each alone, at strides 2, 4, 8 and 16."""

    people: list[Tensor]
    garments: list[Tensor]


class Encoded(NamedTuple):
    people: list[Tensor]  # the features, of which the coarsest have seen the garment's
    garments: list[Tensor]
    summary: Tensor  # (B, C): of both
    grids: Tensor  # (B, PARTS, 2, H/2, W/2), from the skeletons alone
    choice: Tensor  # (B, PARTS, H/2, W/2)


class Attention(nn.Module):
    """Lets every coarse cell of the person and of the garment see every other, and sums them up in one token."""

    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.place = nn.Sequential(nn.Conv2d(2, width, 1), nn.GELU(), nn.Conv2d(width, 2 * width, 1))
        self.summary = nn.Parameter(torch.zeros(1, 1, width))
        self.layers = nn.Sequential(
            *(
                nn.TransformerEncoderLayer(width, 2, 2 * width, 0, batch_first=True, norm_first=True)
                for _ in range(layers)
            ),
            nn.LayerNorm(width),
        )

    def forward(self, person: Tensor, garment: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        batch, _, rows, columns = person.shape
        places = self.place(4 * identity_grid(rows, columns, person.device)).chunk(2, 1)
        cells = [(x + place).flatten(2).transpose(1, 2) for x, place in zip((person, garment), places, strict=True)]
        tokens = self.layers(torch.cat([self.summary.expand(batch, -1, -1), *cells], 1)).to(person.dtype)
        person, garment = tokens[:, 1:].unflatten(1, (2, rows, columns)).permute(1, 0, 4, 2, 3)
        return person, garment, tokens[:, 0]


class PairEncoder(nn.Module):
    """The base of the warpers that start from the skeleton. `widths` are the channels at strides 2, 4, 8 and 16."""

    NEEDS = ("skeleton",)
    STRIDE = 2  # the person's maps come at half the garment's size

    def __init__(self, inputs: int, widths: Sequence[int], attention_layers: int) -> None:
        super().__init__()
        if len(widths) != 4:
            raise ValueError(f"'widths' must be four numbers, not {widths}")
        self.person = Encoder(inputs + 4, widths, stride=1)
        self.garment = Encoder(5, widths, stride=2)
        self.attention = Attention(widths[-1], attention_layers)
        self.skeleton = zeroed(nn.Linear(widths[-1], 2 * len(ON_FLAT_GARMENT)))

    def person_features(self, person: Tensor, skeleton: Tensor) -> list[Tensor]:
        typical = constant(ON_FLAT_GARMENT, skeleton.device).expand_as(skeleton)
        grids, choice = skeleton_grids(skeleton, typical, *person.shape[2:])
        return self.person(torch.cat([person, grids[:, 0].clamp(-2, 2), choice[:, 1:].sigmoid()], 1))

    def garment_features(self, garment: Tensor) -> list[Tensor]:
        return self.garment(garment_input(garment))

    def encode(self, person: Tensor, garment: Tensor, skeleton: Tensor) -> Encoded:
        return self.join(Features(self.person_features(person, skeleton), self.garment_features(garment)), skeleton)

    def join(self, features: Features, skeleton: Tensor) -> Encoded:
        (*people, person), (*garments, garment) = features
        person, garment, summary = self.attention(person, garment)
        shifts = 0.1 * self.skeleton(summary).float().view_as(skeleton)
        grids = skeleton_grids(skeleton, constant(ON_FLAT_GARMENT, skeleton.device) + shifts, *people[0].shape[2:])
        return Encoded([*people, person], [*garments, garment], summary, *grids)


def garment_input(garment: Tensor) -> Tensor:
    """Colour, mask, and faint detail amplified: a black neckline on a black inner collar is otherwise invisible."""
    colour, mask = garment.contiguous().split(3, 1)
    grey = colour.mean(1, keepdim=True)
    size = grey.shape[2:]
    local = resize(F.avg_pool2d(grey * mask, 4), size) / resize(F.avg_pool2d(mask, 4), size).clamp(min=1e-3)
    return torch.cat([(2 * colour - 1) * mask, mask, (25 * (grey - local)).tanh() * mask], 1)

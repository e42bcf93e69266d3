"""Layout and flow predicted together, coarse to fine, by two paths that exchange features at every scale."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from warping.sampling import choose, identity_grid, sample
from warping.skeleton import ON_FLAT_GARMENT, PARTS, skeleton_grids


class Fit(NamedTuple):
    """Sizes are relative to the input's H and W."""

    layout: Tensor  # (B, regions, H/2, W/2) logits
    grids: Tensor  # (B, PARTS, 2, H/2, W/2)
    choice: Tensor  # (B, PARTS, H/2, W/2) logits for the part that is in front
    flow: Tensor  # (B, PARTS, 2, H/8, W/8): what the network added to the skeleton's grids
    drafts: list[tuple[Tensor, Tensor]]  # grids and choice at the coarser scales, for training


def _conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _zeroed(layer: nn.Conv2d | nn.Linear) -> nn.Module:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def _resize(x: Tensor, size: torch.Size) -> Tensor:
    return F.interpolate(x, size, mode="bilinear") if x.shape[2:] != size else x


class Encoder(nn.Module):
    def __init__(self, inputs: int, widths: list[int], stride: int) -> None:
        super().__init__()
        deeper = (nn.Sequential(_conv(a, b, stride=2), _conv(b, b)) for a, b in pairwise(widths))
        self.stages = nn.ModuleList([_conv(inputs, widths[0], stride=stride), *deeper])

    def forward(self, x: Tensor) -> list[Tensor]:
        features = [x.contiguous(memory_format=torch.channels_last)]
        for stage in self.stages:
            features.append(stage(features[-1]))
        return features[1:]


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


class Fusion(nn.Module):
    """One scale: both paths read the person, the garment as warped so far, and each other."""

    def __init__(self, coarser: int, width: int) -> None:
        super().__init__()
        self.carry = _conv(2 * coarser, width, 1)
        self.shared = nn.Sequential(_conv(3 * width, width, 1), _conv(width, width))
        self.layout_path, self.flow_path = _conv(width, width), _conv(width, width)
        self.correction = _zeroed(nn.Conv2d(width, 3 * PARTS, 3, padding=1))

    def forward(self, paths: Tensor, person: Tensor, warped: Tensor) -> tuple[Tensor, Tensor]:
        carried = _resize(self.carry(paths), person.shape[2:])
        shared = self.shared(torch.cat([carried, person, warped], 1)) + carried
        layout, flow = self.layout_path(shared), self.flow_path(shared)
        return torch.cat([layout, flow], 1), self.correction(flow).float()


class DualPath(nn.Module):
    """`widths` are the channels at strides 2, 4, 8 and 16."""

    def __init__(self, person_channels: int, regions: int, widths: list[int], attention_layers: int) -> None:
        super().__init__()
        fine, *fused = widths
        self.person = Encoder(person_channels + 4, widths, stride=1)
        self.garment = Encoder(5, widths, stride=2)
        self.attention = Attention(widths[-1], attention_layers)
        self.skeleton = _zeroed(nn.Linear(widths[-1], 2 * len(ON_FLAT_GARMENT)))
        self.fusions = nn.ModuleList(Fusion(a, b) for a, b in pairwise([fused[-1], *reversed(fused)]))
        self.carry = _conv(2 * fused[0], fine, 1)
        self.edges, self.warped_edges = nn.Conv2d(fine, 8, 1), nn.Conv2d(8, fine, 1)  # few channels warp faster
        self.layout = nn.Sequential(_conv(fine, fine), nn.Conv2d(fine, regions, 3, padding=1))

    def forward(self, person: Tensor, skeleton: Tensor, garment: Tensor, mask: Tensor) -> Fit:
        """`person` is the cloth-agnostic representation, at half the size of the garment and its mask."""
        typical = skeleton.new_tensor(ON_FLAT_GARMENT).expand_as(skeleton)
        grids, choice = skeleton_grids(skeleton, typical, *person.shape[2:])
        people = self.person(torch.cat([person, grids[:, 0].clamp(-2, 2), choice[:, 1:].sigmoid()], 1))
        garments = self.garment(_garment_input(garment, mask))
        people[-1], garments[-1], summary = self.attention(people[-1], garments[-1])
        on_garment = typical + 0.1 * self.skeleton(summary).float().view_as(typical)
        start_grids, start_choice = skeleton_grids(skeleton, on_garment, *person.shape[2:])
        start = torch.cat([start_grids.flatten(1, 2), start_choice], 1)
        flow = start.new_zeros(len(start), 2 * PARTS, *people[2].shape[2:])  # kept coarse, so that prints stay straight
        preference = start.new_zeros(len(start), PARTS, *people[1].shape[2:])

        def so_far(like: Tensor) -> tuple[Tensor, Tensor]:
            size = like.shape[2:]
            grids, choice = _resize(start, size).split(2 * PARTS, 1)
            return (grids + _resize(flow, size)).unflatten(1, (PARTS, 2)), choice + _resize(preference, size)

        def warped(features: Tensor, grids: Tensor, choice: Tensor) -> Tensor:
            moved = sample(features, choose(grids, choice), "zeros")
            return moved.to(features.dtype, memory_format=torch.channels_last)

        paths, drafts = torch.cat([people[-1], summary[..., None, None].expand_as(people[-1])], 1), []
        for fusion, body, cloth in zip(self.fusions, people[:0:-1], garments[:0:-1], strict=True):
            drafts.append(so_far(body))
            paths, correction = fusion(paths, body, warped(cloth, *drafts[-1]))
            flow = flow + 0.03 * _resize(correction[:, : 2 * PARTS], flow.shape[2:])
            preference = preference + _resize(correction[:, 2 * PARTS :], preference.shape[2:])
        grids, choice = so_far(person)
        carried = _resize(self.carry(paths), person.shape[2:])
        layout = self.layout(carried + people[0] + self.warped_edges(warped(self.edges(garments[0]), grids, choice)))
        return Fit(layout.float(), grids, choice, flow.unflatten(1, (PARTS, 2)), drafts)


def _garment_input(garment: Tensor, mask: Tensor) -> Tensor:
    """Colour, mask, and faint detail amplified: a black neckline on a black inner collar is otherwise invisible."""
    garment, mask = garment.contiguous(), mask.contiguous()
    grey = garment.mean(1, keepdim=True)
    size = grey.shape[2:]
    local = _resize(F.avg_pool2d(grey * mask, 4), size) / _resize(F.avg_pool2d(mask, 4), size).clamp(min=1e-3)
    return torch.cat([(2 * garment - 1) * mask, mask, (25 * (grey - local)).tanh() * mask], 1)

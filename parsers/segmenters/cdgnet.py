"""CDGNet (Liu, Choi, Wang and Hwang, CVPR 2022): features guided by where each class lies along each axis."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from parsers.pyramid import conv_norm
from parsers.schemes import UNKNOWN
from parsers.segmenters.plain import STRIDE, Prediction, Segmenter


def class_distributions(shares: Tensor) -> tuple[Tensor, Tensor]:
    """How much of each class each row and each column has, relative to its fullest. The background has none."""
    parts = F.pad(shares[:, 1:], (0, 0, 0, 0, 1, 0))
    rows, columns = (counts / counts.amax(2, keepdim=True).clamp(min=1e-5) for counts in (parts.sum(3), parts.sum(2)))
    return rows, columns


def edges_of(labels: Tensor) -> Tensor:
    """1.0 in the cells where a known class meets another."""
    known = labels != UNKNOWN
    across = (labels[..., 1:] != labels[..., :-1]) & known[..., 1:] & known[..., :-1]
    down = (labels[:, :, 1:] != labels[:, :, :-1]) & known[:, :, 1:] & known[:, :, :-1]
    return F.pixel_unshuffle(F.pad(across, (0, 1)) | F.pad(down, (0, 0, 0, 1)), STRIDE).any(1, keepdim=True).float()


@dataclass
class GuidedPrediction(Prediction):
    distributions: tuple[Tensor, Tensor]  # (B, classes, rows) and (B, classes, columns)
    edges: Tensor  # (B, 1, H / STRIDE, W / STRIDE) logits

    def losses(self, shares: Tensor, labels: Tensor) -> dict[str, Tensor]:
        pairs = zip(self.distributions, class_distributions(shares), strict=True)
        errors = [F.mse_loss(F.interpolate(found, true.shape[2], mode="linear"), true) for found, true in pairs]
        edges = edges_of(labels)
        rarity = edges.mean()
        balance = (edges * (1 - rarity) + (1 - edges) * rarity) * shares.sum(1, keepdim=True)
        surprise = F.binary_cross_entropy_with_logits(self.edges, edges, balance, reduction="sum")
        return super().losses(shares, labels) | {
            "distribution": errors[0] + errors[1],
            "edges": surprise / balance.sum().clamp(min=1),
        }


class AxisBranch(nn.Module):
    """From features averaged across one axis: the class distributions along it, and a gate for each channel."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        half = width // 2
        self.squeeze = nn.Sequential(nn.Conv1d(width, half, 3, padding=1, bias=False), nn.BatchNorm1d(half), nn.ReLU())
        self.distribution = nn.Conv1d(half, classes, 3, padding=1)
        self.gate = nn.Conv1d(half, width, 7, padding=3)
        self.strength = nn.Parameter(torch.ones(1))

    def forward(self, profile: Tensor) -> tuple[Tensor, Tensor]:
        squeezed = self.squeeze(profile)
        return self.distribution(squeezed).float().sigmoid(), self.strength * self.gate(squeezed).sigmoid()


class CDGNet(Segmenter):
    def __init__(self, **trunk: Any) -> None:
        super().__init__(**trunk)
        width, fine = self.width, self.fine_width
        self.vertical, self.horizontal = (AxisBranch(width, len(self.scheme)) for _ in range(2))
        self.guide = conv_norm(3 * width, width, 1)
        self.edge_features = conv_norm(fine, fine // 2)
        self.edges = nn.Conv2d(fine // 2, 1, 1)
        self.fuse = conv_norm(fine + fine // 2, fine, 1)

    def forward(self, image: Tensor, maps: list[Tensor] | None = None) -> Prediction:
        context, skips = self.encode(image, maps)
        (rows, row_gate), (columns, column_gate) = self.vertical(context.mean(3)), self.horizontal(context.mean(2))
        guidance = (row_gate[..., None] + column_gate[:, :, None]).contiguous(memory_format=torch.channels_last)
        context = self.guide(torch.cat([context, context * guidance, guidance], 1))
        fine = self.decode(context, skips)
        edge_features = self.edge_features(fine)
        logits = self.logits(self.fuse(torch.cat([fine, edge_features], 1)), context)
        return GuidedPrediction(logits, (rows, columns), self.edges(edge_features).float())

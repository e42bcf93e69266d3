"""The classes that the parser tells apart, and their relation to CIHP's."""

from enum import IntEnum

import torch
from torch import Tensor


class Label(IntEnum):
    """Left and right are the person's own."""

    BACKGROUND = 0
    HAIR = 1
    FACE = 2
    TORSO_SKIN = 3
    UPPER = 4
    LOWER = 5
    LEFT_ARM = 6
    RIGHT_ARM = 7
    LEGS = 8
    ACCESSORY = 9


class Partial(IntEnum):
    """Training labels that only narrow a pixel down to several classes."""

    SKIN = 10
    CLOTHES = 11
    UNKNOWN = 12


ARMS = (Label.LEFT_ARM, Label.RIGHT_ARM)
SKIN = (Label.FACE, Label.TORSO_SKIN, *ARMS, Label.LEGS)

CIHP_IDS = {
    Label.BACKGROUND: (0,),
    Label.HAIR: (2, 1),
    Label.FACE: (13, 4),
    Label.TORSO_SKIN: (10,),
    Label.UPPER: (5, 6, 7),
    Label.LOWER: (9, 12),
    Label.LEFT_ARM: (14,),
    Label.RIGHT_ARM: (15,),
    Label.LEGS: (16, 17),
    Label.ACCESSORY: (11, 3, 8, 18, 19),
}
CIHP_COLOURS = (
    (0, 0, 0), (128, 0, 0), (255, 0, 0), (0, 85, 0), (170, 0, 51),
    (255, 85, 0), (0, 0, 85), (0, 119, 221), (85, 85, 0), (0, 85, 85),
    (85, 51, 0), (52, 86, 128), (0, 128, 0), (0, 0, 255), (51, 170, 221),
    (0, 255, 255), (85, 255, 170), (170, 255, 85), (255, 255, 0), (255, 170, 0),
)  # fmt: skip


def from_cihp(ids: Tensor) -> Tensor:
    table = torch.full((256,), Partial.UNKNOWN, dtype=torch.uint8)
    for label, members in CIHP_IDS.items():
        table[list(members)] = label
    return table[ids.long()]


def to_cihp(labels: Tensor) -> Tensor:
    return torch.tensor([CIHP_IDS[label][0] for label in Label], dtype=torch.uint8)[labels.long()]


def colourise(labels: Tensor) -> Tensor:
    """(B, 1, H, W) labels as a (B, 3, H, W) picture in CIHP's colours; partial labels are grey."""
    colours = [CIHP_COLOURS[CIHP_IDS[label][0]] for label in Label] + [(128, 128, 128)] * len(Partial)
    return torch.tensor(colours, device=labels.device)[labels[:, 0].long()].permute(0, 3, 1, 2) / 255


def mask_of(labels: Tensor, *wanted: int) -> Tensor:
    """1.0 where the label is one of those wanted, else 0.0."""
    table = torch.zeros(len(Label) + len(Partial), device=labels.device)
    table[list(wanted)] = 1
    return table[labels.long()]


def mirror_labels(labels: Tensor) -> Tensor:
    """Swap the sides' names, for a map whose pixels have been mirrored."""
    table = torch.arange(len(Label) + len(Partial), dtype=labels.dtype)
    table[list(ARMS)] = table[list(reversed(ARMS))]
    return table[labels.long()]


def partial_cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross entropy in which a partial label accepts any of its classes."""
    members = [[label] for label in Label] + [list(SKIN), [Label.UPPER, Label.LOWER], list(Label)]
    accepted = torch.tensor([[label in row for label in Label] for row in members], device=logits.device)
    wanted = accepted.float()[labels[:, 0].long()].permute(0, 3, 1, 2).contiguous()
    return -((logits.float().contiguous().softmax(1) * wanted).sum(1) + 1e-8).log().mean()

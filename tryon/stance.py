"""All that trying on a top needs of the person alone, so that it is worked out once for many garments."""

from typing import NamedTuple

import torch
from torch import Tensor

from parsers.agnostic import hidden_straps, old_top
from parsers.representations import Subject, represent
from tryon.occlusion import Ground, ground_of


class Stance(NamedTuple):
    hole: Tensor  # (B, 1, H, W): where the photo may show the old top
    compact: Tensor  # that representation, at half size
    skeleton: Tensor
    ground: Ground


def stance_of(subject: Subject, chances: Tensor) -> Stance:
    labels, body, (height, width) = subject.labels, subject.body, subject.labels.shape[2:]
    return Stance(
        torch.maximum(old_top(labels), hidden_straps(labels, body)),
        represent(["compact"], subject, (height // 2, width // 2)).contiguous(memory_format=torch.channels_last),
        body.skeleton(height, width),
        ground_of(chances, labels, body),
    )

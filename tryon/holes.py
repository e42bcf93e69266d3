"""How much of the photo around the old top is repainted, which depends on where the new one ends."""

from typing import NamedTuple

import torch
from torch import Tensor

from generators.layout import Region
from parsers.agnostic import grow, hidden_straps, old_top
from parsers.body import Body
from parsers.labels import ARMS, Label, mask_of
from tryon.ground import Ground

_SHADOW = 5  # pixels: how far a cuff or a neckline shades the skin
_SLACK = 3  # pixels by which the new garment may fall short of the old, and still cast its shadow


class Holes(NamedTuple):
    """Each is (B, 1, H, W), and holds the one before. A generator that follows no layout gets the usual one."""

    top: Tensor  # the old top, to its likeliest edge
    tight: Tensor  # with a margin around that
    usual: Tensor  # with a margin around all that may be the old top
    wide: Tensor  # and the shadow that it cast

    def beside(self, garment: Tensor) -> Tensor:
        """Where the new garment hides the old, the photo's own shadow looks best. Elsewhere it would be a ghost."""
        bared = self.top * (1 - grow(garment, _SLACK))
        return self.tight.lerp(self.wide, grow(bared, _SHADOW + _SLACK))


def holes_of(labels: Tensor, likeliest: Tensor, body: Body, ground: Ground) -> Holes:
    """The `labels` err towards the top, and the `likeliest` ones do not."""
    top, free = mask_of(labels, Label.UPPER), ground.free > 0.5
    cuff_corners = grow(((ground.bared - ground.seen)[:, Region.BACKGROUND, None] > 0.3).float(), 3) * free
    missed = torch.maximum(hidden_straps(labels, body), cuff_corners * (ground.bared[:, Region.BACKGROUND, None] > 0.5))
    usual = torch.maximum(old_top(labels), missed)
    shadow = grow(top, _SHADOW) * mask_of(labels, Label.TORSO_SKIN, *ARMS) * free
    tight = usual * (old_top(likeliest) + top + missed).clamp(max=1)
    return Holes(top * mask_of(likeliest, Label.UPPER), tight, usual, torch.maximum(usual, shadow))

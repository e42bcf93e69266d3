"""A U-Net that paints layers for a given layout."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional as F

from generators.layers import block, require
from generators.layout import Region
from generators.painting import CHANGES, Painting, changed_layers, colour_maps, continued_colours
from generators.records import Conditions


class LayeredUNet(nn.Module):
    """Refines colours that are continued from the photo itself, which keeps her skin tone and her backdrop.

    It sees only the garment's mean colour and can only light it, so it cannot erase a print.
    `widths` are the channels from stride 2 down. `folds` is the depth of those that are added by rule.
    """

    READS = ()
    REPLAYS = True
    FREE_OPTIONS = ("folds",)
    NEEDS = ("canvas", "layout", "align")

    def __init__(self, pose_channels: int, widths: Sequence[int] = (32, 48, 96, 128, 128), folds: float = 1) -> None:
        super().__init__()
        require(0 <= folds <= 3, f"'folds' must be from 0 to 3, not {folds}.")
        self.folds = folds
        self.stem = block(4 * (4 + len(Region)) + pose_channels + 15, widths[0], 1)
        self.first = block(widths[0], widths[0])
        self.down = nn.ModuleList(nn.Sequential(block(a, b, stride=2), block(b, b)) for a, b in pairwise(widths))
        self.narrow = nn.ModuleList(block(b, a, 1) for a, b in pairwise(widths))
        self.up = nn.ModuleList(nn.Sequential(block(a, a), block(a, a)) for a in widths[:-1])
        self.head = nn.Conv2d(widths[0], 4 * CHANGES, 1)
        for parameter in self.head.parameters():
            nn.init.zeros_(parameter)

    def forward(self, conditions: Conditions) -> Painting:
        assert conditions.canvas and conditions.layout is not None
        (image, hole, _, pose), layout = conditions.canvas, conditions.layout
        known = (1 - hole) * (1 - layout[:, Region.GARMENT, None])
        bases = continued_colours(image, known, layout)
        fine = F.pixel_unshuffle(torch.cat([(2 * image - 1) * known, known, layout], 1), 2)
        # Sorted, the garment's channels have no hue, which has no bearing on her skin or on a fold.
        colour = colour_maps(conditions.garment, pose[..., :1, :1]).unflatten(1, (2, 3)).sort(2).values.flatten(1, 2)
        x = torch.cat([fine, pose, 2 * bases - 1, colour.expand(-1, -1, *pose.shape[2:])], 1)
        skips = [self.first(self.stem(x.contiguous(memory_format=torch.channels_last)))]
        for down in self.down:
            skips.append(down(skips[-1]))
        x = skips.pop()
        for narrow, up in zip(self.narrow[::-1], self.up[::-1], strict=True):
            x = up(F.interpolate(narrow(x), scale_factor=2, mode="bilinear") + skips.pop())
        return Painting(changed_layers(bases, self.head(x)), folds=self.folds)

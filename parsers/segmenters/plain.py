"""The trunk that the segmenters share, with a plain segmentation head: the baseline for the others."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from parsers.pyramid import Residual, conv_norm
from parsers.schemes import SCHEMES, Scheme
from parsers.segmenters.backbone import Backbone

STRIDE = 4  # pixels per cell of a prediction
MARGIN = 0.025  # the share of a person's height that the frame leaves around them
_CONTEXT_STRIDE = 12  # backbone maps from here on are context, and finer ones are detail


def resized(x: Tensor, like: Tensor) -> Tensor:
    return x if x.shape[2:] == like.shape[2:] else F.interpolate(x, like.shape[2:], mode="bilinear")


def class_shares(labels: Tensor, classes: int) -> Tensor:
    """(B, 1, H, W) ids as each class's share of each cell. Unknown pixels belong to none."""
    cells = F.pixel_unshuffle(labels, STRIDE).long().clamp(max=classes)
    counts = torch.zeros(len(cells), classes + 1, *cells.shape[2:], device=labels.device)
    return counts.scatter_add_(1, cells, torch.ones_like(cells, dtype=torch.float32))[:, :classes] / STRIDE**2


@dataclass
class Prediction:
    logits: Tensor  # (B, classes, H / STRIDE, W / STRIDE)

    def chances(self) -> Tensor:
        return self.logits.softmax(1)

    def losses(self, shares: Tensor, labels: Tensor) -> dict[str, Tensor]:
        """Unweighted, by name. `shares` are the `class_shares` of the labels."""
        log_chances = self.logits.log_softmax(1)
        chances = log_chances.exp() * shares.sum(1, keepdim=True)
        both, either = (chances * shares).sum((0, 2, 3)), (chances + shares).sum((0, 2, 3))
        return {
            "labels": -(log_chances * shares).sum() / shares.sum().clamp(min=1),
            "overlap": 1 - ((2 * both + 1) / (either + 1)).mean(),
        }


class Segmenter(nn.Module):
    """The backbone's coarse maps say what is there, and a few layers on the picture itself say where it ends.

    `size` is the (width, height) at which a person is seen; `layers` are timm's `out_indices`.
    """

    def __init__(
        self,
        backbone: str,
        scheme: str | list[str],
        size: list[int],
        width: int = 128,
        layers: list[int] | None = None,
        frozen: bool = False,
    ) -> None:
        super().__init__()
        if isinstance(scheme, str) and scheme not in SCHEMES:
            raise ValueError(f"the scheme must be a list of class names or one of {', '.join(SCHEMES)}")
        if any(side <= 0 or side % STRIDE for side in size):
            raise ValueError(f"the size must be positive multiples of {STRIDE}")
        self.scheme = SCHEMES[scheme] if isinstance(scheme, str) else Scheme.from_names("custom", scheme)
        self.size, self.width, self.fine_width = (size[0], size[1]), width, width // 4
        self.trunk = Backbone(backbone, layers, frozen, self.size)
        coarsest = min(_CONTEXT_STRIDE, max(self.trunk.strides))
        self.levels = [2 if stride >= coarsest else int(stride > 6) for stride in self.trunk.strides]
        widths = [width // 4, width // 2, width]
        self.projections = nn.ModuleList(
            conv_norm(channels, widths[level], 1, relu=False)
            for channels, level in zip(self.trunk.channels, self.levels, strict=True)
        )
        self.dropout = nn.Dropout2d(0.1)
        self.context = Residual(width, width)
        self.details = nn.ModuleList(
            [
                nn.Sequential(conv_norm(3, width // 8, stride=2), conv_norm(width // 8, widths[0], stride=2)),
                conv_norm(widths[0], widths[1], stride=2),
            ]
        )
        self.narrow = nn.ModuleList(conv_norm(coarse, fine, 1, relu=False) for fine, coarse in pairwise(widths))
        self.merge = nn.ModuleList([Residual(widths[0], widths[0]), conv_norm(widths[1], widths[1])])
        self.classify = nn.Conv2d(self.fine_width, len(self.scheme), 1)
        self.classify_coarsely = nn.Conv2d(width, len(self.scheme), 1)

    def forward(self, image: Tensor, maps: list[Tensor] | None = None) -> Prediction:
        """`maps` are what `trunk` gives for the image, if that is already known."""
        context, skips = self.encode(image, maps)
        return Prediction(self.logits(self.decode(context, skips), context))

    def encode(self, image: Tensor, maps: list[Tensor] | None) -> tuple[Tensor, list[Tensor]]:
        """The context, and the details at strides 4 and 8."""
        projected = [project(x) for project, x in zip(self.projections, maps or self.trunk(image), strict=True)]
        quarter = self.details[0](4 * image - 2)
        sums = [quarter, self.details[1](quarter), torch.zeros_like(projected[self.levels.index(2)])]
        for level, x in zip(self.levels, projected, strict=True):
            sums[level] = sums[level] + resized(x, sums[level])
        return self.context(self.dropout(sums[2].relu())), sums[:2]

    def decode(self, context: Tensor, skips: list[Tensor]) -> Tensor:
        x = context
        for level in 1, 0:
            x = self.merge[level](resized(self.narrow[level](x), skips[level]) + skips[level])
        return x

    def logits(self, fine: Tensor, context: Tensor) -> Tensor:
        return (self.classify(fine) + resized(self.classify_coarsely(context), fine)).float().contiguous()

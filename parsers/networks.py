"""The networks that analyse a person's photo and a garment's."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from parsers.keypoints import Joint
from parsers.labels import Label
from parsers.landmarks import Landmark
from parsers.pyramid import Pyramid, conv_norm

_OFFSET_UNIT = 32  # pixels


class PersonMaps(NamedTuple):
    logits: Tensor  # (B, labels, H, W)
    heat: Tensor  # (B, joints, H / 4, W / 4)
    to_face: Tensor  # (B, 1, H / 4, W / 4): how many pixels to the right the face is that this cell belongs to


class GarmentMaps(NamedTuple):
    mask: Tensor  # (B, 1, H, W) logits
    collar: Tensor  # (B, 1, H, W) logits that cloth is the inside of the back
    heat: Tensor  # (B, landmarks, H / 4, W / 4)


def _silent(inputs: int, outputs: int, bias: float, kernel: int = 1) -> nn.Conv2d:
    """A head that finds nothing until it is taught to."""
    head = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2)
    nn.init.zeros_(head.weight)
    head.bias = nn.Parameter(torch.full([outputs], bias))
    return head


class PersonParser(nn.Module):
    """Everyone's labels and keypoints from one trunk."""

    REPLAYS = True

    def __init__(self, resnet_stages: int, context: list[int], widths: list[int]) -> None:
        super().__init__()
        self.trunk = Pyramid(resnet_stages, context, widths)
        self.labels = nn.Conv2d(widths[0], len(Label), 1)
        self.pose = conv_norm(widths[1], widths[1])
        self.heat, self.to_face = _silent(widths[1], len(Joint), -7.0), _silent(widths[1], 1, 0.0)

    def forward(self, image: Tensor) -> PersonMaps:
        half, quarter = self.trunk(image)
        logits, pose = F.interpolate(self.labels(half).float(), image.shape[2:], mode="bilinear"), self.pose(quarter)
        return PersonMaps(logits, self.heat(pose).float(), _OFFSET_UNIT * self.to_face(pose).float())


class GarmentMasker(nn.Module):
    """Which pixels of a product photo show the garment, which of those its inside, and where its landmarks are."""

    REPLAYS = True

    def __init__(self, resnet_stages: int, context: list[int], widths: list[int]) -> None:
        super().__init__()
        self.trunk = Pyramid(resnet_stages, context, widths)
        self.mask, self.collar = nn.Conv2d(widths[0], 4, 3, padding=1), _silent(widths[0], 4, -3.0, 3)
        self.heat = _silent(widths[1], len(Landmark), -7.0, 3)

    def forward(self, image: Tensor) -> GarmentMaps:
        border = torch.cat([image[:, :, 0], image[:, :, -1], image[..., 0], image[..., -1]], 2)
        # Small differences from the backdrop are stretched: they are all that shows of white on white.
        half, quarter = self.trunk(0.45 + 0.12 * (60 * (image - border.median(2).values[..., None, None])).asinh())
        mask, collar = (F.pixel_shuffle(head(half).float(), 2) for head in (self.mask, self.collar))
        return GarmentMaps(mask, collar, self.heat(quarter).float())

"""The networks that analyse a person's photo and a garment's."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from parsers.keypoints import Joint
from parsers.labels import Label
from parsers.pyramid import Pyramid, conv_norm


class PersonParser(nn.Module):
    """Label logits at the image's size and keypoint heat maps at a quarter of it, from one trunk."""

    def __init__(self, resnet_stages: int, context: list[int], widths: list[int]) -> None:
        super().__init__()
        self.trunk = Pyramid(resnet_stages, context, widths)
        self.labels = nn.Conv2d(widths[0], len(Label), 1)
        heat = nn.Conv2d(widths[1], len(Joint), 1)
        heat.bias = nn.Parameter(torch.full([len(Joint)], -7.0))  # about even odds between "somewhere" and "absent"
        self.heat = nn.Sequential(conv_norm(widths[1], widths[1]), heat)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        half, quarter = self.trunk(image)
        logits = F.interpolate(self.labels(half).float(), image.shape[2:], mode="bilinear")
        return logits, self.heat(quarter).float()


class GarmentMasker(nn.Module):
    """The logit, at the image's size, that a pixel of a product photo shows the garment."""

    def __init__(self, resnet_stages: int, context: list[int], widths: list[int]) -> None:
        super().__init__()
        self.trunk = Pyramid(resnet_stages, context, widths)
        self.mask = nn.Conv2d(widths[0], 4, 3, padding=1)

    def forward(self, image: Tensor) -> Tensor:
        border = torch.cat([image[:, :, [0, -1]].flatten(2), image[..., [0, -1]].flatten(2)], 2)
        # Small differences from the backdrop are stretched: they are all that shows of white on white.
        stretched = 0.45 + 0.12 * (60 * (image - border.median(2).values[..., None, None])).asinh()
        return F.pixel_shuffle(self.mask(self.trunk(stretched)[0]).float(), 2)

"""The networks that analyse a person's photo and a garment's."""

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
        nn.init.constant_(heat.bias, -7)  # about even odds between "somewhere" and "absent"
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
        return F.pixel_shuffle(self.mask(self.trunk(image)[0]).float(), 2)

"""Layout and flow predicted together, by two paths that exchange features at every scale."""

from collections.abc import Sequence

from torch import Tensor, nn

from warping.layers import conv, resize, zeroed
from warping.pair_encoder import Encoded, Features, garment_input
from warping.part_flow import PartFlow, moved_features
from warping.warp import Warp


class DualPath(PartFlow):
    GIVES = ("layout",)
    WANTS = ("collar",)
    CUT_FROM = None

    def __init__(
        self, inputs: int, regions: int, widths: Sequence[int] = (32, 48, 96, 128), attention_layers: int = 2
    ) -> None:
        super().__init__(inputs, widths, attention_layers)
        fine = widths[0]
        self.collar = zeroed(nn.Conv2d(1, fine, 4, 2, 1, bias=False))
        self.carry = conv(2 * widths[1], fine, 1)
        self.edges, self.warped_edges = nn.Conv2d(fine, 8, 1), nn.Conv2d(8, fine, 1)  # few channels warp faster
        self.layout = nn.Sequential(conv(fine, fine), nn.Conv2d(fine, regions, 3, padding=1))

    def garment_features(self, garment: Tensor, collar: Tensor | None = None) -> list[Tensor]:
        """`collar` is the share of the garment that is the inside of its back, which shows where the neckline is."""
        return self.garment(garment_input(garment), None if collar is None else self.collar(collar))

    def forward(
        self,
        person: Tensor,
        garment: Tensor,
        skeleton: Tensor,
        collar: Tensor | None = None,
        features: Features | None = None,
    ) -> Warp:
        features = features or Features(self.person_features(person, skeleton), self.garment_features(garment, collar))
        return self.decode(self.join(features, skeleton), skeleton)

    def indicate(self, paths: Tensor, encoded: Encoded, grids: Tensor, choice: Tensor) -> Tensor:
        edges = self.warped_edges(moved_features(self.edges(encoded.garments[0]), grids, choice))
        return self.layout(resize(self.carry(paths), grids.shape[3:]) + encoded.people[0] + edges).float()

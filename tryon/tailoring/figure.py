"""Places on one person, in her own measures."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from generators.layout import Region
from parsers.agnostic import grow
from parsers.body import Body
from parsers.labels import ARMS, Label, mask_of
from warping.sampling import sample


@dataclass(frozen=True, eq=False)
class Figure:
    """Its maps are (1, 1, H, W), or have a channel for each arm."""

    labels: Tensor
    keypoints: Tensor

    @cached_property
    def body(self) -> Body:
        return Body.from_keypoints(self.keypoints)

    @cached_property
    def _spine(self) -> tuple[Tensor, Tensor, Tensor]:
        """The neck, the way from there to the pelvis, and a shoulder width across that."""
        neck = self.body.shoulders[0].mean(0)
        way = self.body.hips[0].mean(0) - neck
        return neck, way, way.flip(0) * way.new_tensor([1, -1]) / way.norm().clamp(min=1) * self.body.size.item()

    def _along(self, axis: Tensor) -> Tensor:
        y, x = (torch.arange(count, device=axis.device) + 0.5 for count in self.labels.shape[2:])
        neck, step = self._spine[0], axis / axis.square().sum().clamp(min=1)
        return ((x - neck[0]) * step[0] + (y[:, None] - neck[1]) * step[1])[None, None]

    @cached_property
    def down(self) -> Tensor:
        """0 at the shoulders and 1 at the hips."""
        return self._along(self._spine[1])

    @cached_property
    def aside(self) -> Tensor:
        """From the spine, in shoulder widths."""
        return self._along(self._spine[2]).abs()

    @cached_property
    def arms(self) -> tuple[Tensor, Tensor]:
        """For each arm: the way from the shoulder, 0, to the wrist, 1; and the distance in shoulder widths."""
        along, distance = self.body.locate(*self.body.arm_bones(), self.labels.shape[2:])
        upper = distance[:, :2] < distance[:, 2:]
        return along[:, :2].where(upper, 1 + along[:, 2:]) / 2, distance[:, :2].where(upper, distance[:, 2:])

    @cached_property
    def to_arm(self) -> Tensor:
        return self.arms[1].amin(1, keepdim=True)

    @cached_property
    def bare(self) -> Tensor:
        """What the photo shows of her that no garment can be tighter than."""
        return grow(mask_of(self.labels, *ARMS, Label.TORSO_SKIN, Label.LOWER), 1) > 0

    def on_torso(self, down: Tensor, aside: Tensor) -> Tensor:
        """(len(down), len(aside), 2) places."""
        neck, way, across = self._spine
        return neck + down[:, None, None] * way + aside[:, None] * across

    def on_arms(self, way: Tensor) -> Tensor:
        """From (2, ...) ways along the two arms to (2, ..., 2) places."""
        shoulders, elbows, wrists = (joint[0].view(2, *[1] * (way.ndim - 1), 2) for joint in self.body[:3])
        way = 2 * way[..., None]
        return shoulders + (elbows - shoulders) * way.clamp(max=1) + (wrists - elbows) * (way - 1).relu()

    def in_grid_units(self, places: Tensor) -> Tensor:
        return 2 * places / places.new_tensor(self.labels.shape[:1:-1]) - 1

    def read(self, maps: Tensor, places: Tensor) -> Tensor:
        """(C, a, b) values of (1, C, h, w) maps at (a, b, 2) places."""
        return sample(maps, self.in_grid_units(places).permute(2, 0, 1)[None])[0]


def garment_share(logits: Tensor) -> Tensor:
    return logits.softmax(1)[:, Region.GARMENT, None]


def skin_share(logits: Tensor) -> Tensor:
    return logits.softmax(1)[:, [Region.TORSO_SKIN, Region.LIMB]].sum(1, keepdim=True)


def with_garment_share(logits: Tensor, share: Tensor) -> Tensor:
    """The other regions keep their order, which says what lies beneath."""
    logits = logits.clone()
    logits[:, Region.GARMENT] = -torch.inf
    logits[:, Region.GARMENT, None] = logits.logsumexp(1, keepdim=True) + share.logit(1e-4)
    return logits

"""The body's geometry, from keypoints."""

from typing import NamedTuple

import torch
from torch import Tensor

from parsers.keypoints import ANKLES, ELBOWS, FINGERTIPS, HIPS, KNEES, KNUCKLES, SEEN, SHOULDERS, WRISTS


class Body(NamedTuple):
    """Each joint is (B, 2, 2): the right one and the left, in pixels. Those not seen hang at rest."""

    shoulders: Tensor
    elbows: Tensor
    wrists: Tensor
    knuckles: Tensor
    fingertips: Tensor
    hips: Tensor
    size: Tensor  # (B, 1, 1, 1): her shoulder width, were she to face the camera
    bones_seen: Tensor  # (B, 4): the upper arms, then the forearms

    @classmethod
    def from_keypoints(cls, keypoints: Tensor) -> Body:
        points, seen = keypoints[..., :2], keypoints[..., 2:] >= SEEN
        shoulders = points[:, SHOULDERS]
        across = shoulders.diff(dim=1)
        width = across.norm(dim=-1, keepdim=True).clamp(min=8)
        down = width * points.new_tensor([0, 1])

        def seen_or(joints: list, guess: Tensor) -> Tensor:
            return torch.where(seen[:, joints], points[:, joints], guess)

        hips = seen_or(HIPS, shoulders.lerp(shoulders.mean(1, keepdim=True), 0.34) + 1.6 * down)
        elbows = seen_or(ELBOWS, shoulders + 0.93 * down + across * points.new_tensor([[-0.13], [0.13]]))
        wrists = seen_or(WRISTS, elbows + 0.87 * down)
        knuckles = seen_or(KNUCKLES, wrists + 0.28 * (wrists - elbows))
        fingertips = seen_or(FINGERTIPS, knuckles + 0.7 * (knuckles - wrists))
        size = 0.5 * width + 0.31 * (hips - shoulders).mean(1, keepdim=True).norm(dim=-1, keepdim=True)
        return cls(shoulders, elbows, wrists, knuckles, fingertips, hips, size[..., None], seen[:, ELBOWS + WRISTS, 0])

    def skeleton(self, height: int, width: int) -> Tensor:
        """(B, 8, 2) from -1 to 1: right shoulder, elbow and wrist, the same on the left, right hip, left hip."""
        arms = torch.stack([self.shoulders, self.elbows, self.wrists], 2).flatten(1, 2)
        return torch.cat([arms, self.hips], 1) / arms.new_tensor([width, height]) * 2 - 1

    def locate(self, starts: Tensor, ends: Tensor, shape: tuple[int, ...], stride: int = 1) -> tuple[Tensor, Tensor]:
        """For (B, N, 2) segments, (B, N, H, W) maps of how far along each the nearest point is, and how far away.

        The first is from 0 to 1 and the second in shoulder widths. Map cells are `stride` pixels wide.
        """
        y, x = ((torch.arange(count, device=starts.device) + 0.5) * stride for count in shape)
        x, y = x - starts[..., 0, None, None], y[:, None] - starts[..., 1, None, None]
        dx, dy = (ends - starts)[..., None, None].unbind(2)
        along = ((x * dx + y * dy) / (dx**2 + dy**2 + 1e-6)).clamp(0, 1)
        return along, torch.hypot(x - along * dx, y - along * dy) / self.size

    def arm_bones(self) -> tuple[Tensor, Tensor]:
        """The starts and ends of the upper arms, then of the forearms."""
        return torch.cat([self.shoulders, self.elbows], 1), torch.cat([self.elbows, self.wrists], 1)

    def nearest_arm_bone(self, shape: tuple[int, ...], stride: int = 1) -> tuple[Tensor, Tensor, Tensor]:
        """(B, 1, H, W) maps: the nearest of the `arm_bones`, and what `locate` gives for it."""
        along, distance = self.locate(*self.arm_bones(), shape, stride)
        distance, bone = distance.min(1, keepdim=True)
        return bone, along.gather(1, bone), distance

    def pose_maps(self, shape: tuple[int, ...], stride: int) -> Tensor:
        """(B, 8, H, W): four arm bones, fainter if guessed; the way along each arm; the shoulder line; the spine."""
        starts, ends = self.arm_bones()
        neck, pelvis = self.shoulders.mean(1, keepdim=True), self.hips.mean(1, keepdim=True)
        starts, ends = (
            torch.cat([starts, self.shoulders[:, :1], neck], 1),
            torch.cat([ends, self.shoulders[:, 1:], pelvis], 1),
        )
        along, distance = self.locate(starts, ends, shape, stride)
        near = (1 - distance / 0.3).clamp(min=0)
        way = torch.where(distance[:, :2] < distance[:, 2:4], along[:, :2], 1 + along[:, 2:4])
        way = way * (3 * torch.maximum(near[:, :2], near[:, 2:4])).clamp(max=1) / 2
        return torch.cat([near[:, :4] * (0.5 + 0.5 * self.bones_seen[..., None, None]), way, near[:, 4:]], 1)


def legs(keypoints: Tensor, body: Body) -> tuple[Tensor, Tensor]:
    """The knees and the ankles. Those not seen hang straight down."""
    points, seen = keypoints[..., :2], keypoints[..., 2:] >= SEEN
    down = body.size[..., 0] * points.new_tensor([0, 1.2])
    knees = torch.where(seen[:, KNEES], points[:, KNEES], body.hips + down)
    return knees, torch.where(seen[:, ANKLES], points[:, ANKLES], knees + down)

"""A batch of people and garments, as the parts of a pipeline see them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from generators.layout import one_hot
from parsers.representations import Subject, represent, resized
from tryon.framing import HEIGHT, WIDTH
from tryon.regions import regions_of

Shape = tuple[int, int]  # height, width


@dataclass(frozen=True, eq=False)
class Scene:
    image: Tensor  # (B, 3, H, W)
    labels: Tensor  # (B, 1, H, W)
    keypoints: Tensor  # (B, joints, 3)
    garment: Tensor  # (B, 4, H, W): colour and mask
    hole: Tensor  # (B, 1, h, w): where the photo shows the old garment
    categories: Sequence[str]  # of each garment
    densepose: Tensor | None = None  # (B, 1 or 3, H, W)
    chances: Tensor | None = None  # (B, labels, 256, 192), if softer than the labels
    bounded: bool = False  # whether the hole is a user's mask, outside which nothing may change
    _smaller: dict[Shape, "Scene"] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def stacked(cls, scenes: Sequence["Scene"]) -> "Scene":
        """They must agree in having DensePose, and in being bounded."""
        if len(scenes) == 1:
            return scenes[0]
        tensors: dict[str, Any] = {}
        for name in "image", "labels", "keypoints", "garment", "hole", "densepose", "chances":
            each = [getattr(one, name) for one in scenes]
            tensors[name] = None if each[0] is None else torch.cat(each)
        return replace(scenes[0], categories=[name for one in scenes for name in one.categories], **tensors)

    @cached_property
    def subject(self) -> Subject:
        return Subject(self.image, self.labels, self.keypoints, self.densepose, self.categories[0])

    @cached_property
    def regions(self) -> Tensor:
        """One-hot, with the garment that is to come off as the garment."""
        return one_hot(regions_of(self.labels, self.categories))

    @cached_property
    def skeleton(self) -> Tensor:
        return self.subject.body.skeleton(self.labels.shape[2], self.labels.shape[3])

    def at(self, shape: Shape) -> "Scene":
        """The same at that shape, or at the parser's if that is larger."""
        shape = max(shape, (HEIGHT, WIDTH))
        if shape == self.labels.shape[2:]:
            return self
        if shape not in self._smaller:
            zoom = shape[0] / self.labels.shape[2]
            labels, densepose = (
                x if x is None else F.interpolate(x, shape, mode="nearest-exact") for x in (self.labels, self.densepose)
            )
            assert labels is not None
            keypoints = self.keypoints * self.keypoints.new_tensor([zoom, zoom, 1])
            image, garment = resized(self.image, shape), resized(self.garment, shape)
            self._smaller[shape] = replace(
                self, image=image, labels=labels, keypoints=keypoints, garment=garment, densepose=densepose
            )
        return self._smaller[shape]

    def represent(self, name: str, shape: Shape) -> Tensor:
        return torch.cat([represent([name], subject, shape) for subject in self._by_category()])

    @cached_property
    def agnostic_mask(self) -> Tensor:
        return torch.cat([subject.mask for subject in self._by_category()])

    def _by_category(self) -> list[Subject]:
        """A subject has one category, so a mixed batch is taken a sample at a time."""
        if len(set(self.categories)) == 1:
            return [self.subject]
        fields = self.image, self.labels, self.keypoints, self.densepose
        return [
            Subject(*(x if x is None else x[index, None] for x in fields), category)  # type: ignore[arg-type, call-arg]
            for index, category in enumerate(self.categories)
        ]

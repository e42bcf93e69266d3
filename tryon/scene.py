"""A batch of people and garments, as the parts of a pipeline see them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional as F

from generators.layout import one_hot
from parsers.agnostic import POSE_CHANNELS
from parsers.labels import Label
from parsers.labels import one_hot as one_hot_labels
from parsers.representations import Subject, represent, resized
from tryon.framing import HEIGHT, WIDTH
from tryon.ground import Ground, ground_of
from tryon.records import map_tensors
from tryon.regions import regions_of
from tryon.stance import Stance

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
    stance: Stance | None = None  # if it has been worked out, from a parse that is softer than the labels
    collar: Tensor | None = None  # (B, 1, 256, 192): where the garment shows the inside of its back, if that is known
    straps: Tensor | None = None  # the same for its front straps
    bounded: bool = False  # whether the hole is a user's mask, outside which nothing may change
    _smaller: dict[Shape, Scene] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def stacked(cls, scenes: Sequence[Scene]) -> Scene:
        """They must agree in having DensePose, and in being bounded."""
        if len(scenes) == 1:
            return scenes[0]
        whole = map_tensors(lambda *each: torch.cat(each), *scenes)
        return replace(whole, categories=[name for one in scenes for name in one.categories])

    @cached_property
    def subject(self) -> Subject:
        return Subject(self.image, self.labels, self.keypoints, self.densepose, self.categories[0])

    @cached_property
    def regions(self) -> Tensor:
        """One-hot, with the garment that is to come off as the garment."""
        return one_hot(regions_of(self.labels, self.categories))

    @cached_property
    def skeleton(self) -> Tensor:
        return self.stance.skeleton if self.stance else self.subject.body.skeleton(*self.labels.shape[2:])

    @property
    def pose(self) -> Tensor:
        return self.stance.compact[:, -POSE_CHANNELS:] if self.stance else self.subject.pose

    @property
    def ground(self) -> Ground:
        if self.stance:
            return self.stance.ground
        scene = self.at((HEIGHT, WIDTH))
        return ground_of(one_hot_labels(scene.labels, len(Label)), scene.labels, scene.subject.body)

    def at(self, shape: Shape) -> Scene:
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
        if name == "compact" and self.stance:
            return resized(self.stance.compact, shape)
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

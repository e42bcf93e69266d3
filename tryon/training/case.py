"""One part's answer beside the truth. What a part does not give is None, and the losses that need it do not apply."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from generators.layout import PREDICTED, Region
from generators.painter import spread_cloth
from generators.painting import Painting
from generators.records import Indication, Synthesis
from parsers.representations import resized
from tryon.dressing import ANSWERS, Dressing, warp_garment
from tryon.scene import Shape
from tryon.training.lighting import Lit, light_up
from warping.warp import Warp


class Truth(NamedTuple):
    image: Tensor  # (B, 3, H, W)
    layout: Tensor  # (B, regions, H, W)
    changed: Tensor  # (B, 1, H, W): where the scene's photo must change to become `image`


class Aids(NamedTuple):
    """Frozen networks; each is loaded when a loss first asks for it."""

    features: Callable[[Tensor], list[Tensor]]
    landmarks: Callable[[Tensor], Tensor]


@dataclass(frozen=True, eq=False)
class Case:
    role: str
    dressing: Dressing
    truth: Truth
    aids: Aids
    teacher: Dressing | None = None  # dressing the same person in the same garment
    draft: Warp | None = None  # judged in place of the final warp

    @cached_property
    def answer(self) -> Indication | Warp | Synthesis | Painting:
        return self.draft or getattr(self.dressing, ANSWERS[self.role])

    @cached_property
    def shape(self) -> Shape:
        shape = self.dressing.shape_of(self.role)
        return shape if self.draft is None else min(shape, max((64, 48), self.draft.grids.shape[3:]))  # type: ignore[return-value]

    @cached_property
    def drafts(self) -> list[Case]:
        return [replace(self, draft=draft) for draft in self.answer.drafts] if isinstance(self.answer, Warp) else []

    @cached_property
    def layout(self) -> Tensor:
        return resized(self.truth.layout, self.shape)

    @property
    def cloth(self) -> Tensor:
        return self.layout[:, Region.GARMENT, None]

    @cached_property
    def target(self) -> Tensor:
        """A warper's is the worn garment on white."""
        image = resized(self.truth.image, self.shape)
        return 1 + (image - 1) * self.cloth if self.role == "warper" else image

    @cached_property
    def warp(self) -> Warp | None:
        """A generator's attention counts as one."""
        return self.answer if isinstance(self.answer, Warp) else getattr(self.answer, "attended", None)

    @cached_property
    def warped(self) -> Tensor:
        assert self.warp
        return warp_garment(self.warp.teachable(), self.dressing.map("flat", self.shape))

    @cached_property
    def lit(self) -> Lit | None:
        if not isinstance(self.answer, Painting):
            return None
        scene, layers = self.dressing.scene.at(self.shape), self.answer.layers
        warped = self.dressing.warp(spread_cloth(scene.garment)).detach() if self.drawn is None else None
        return light_up(layers, self.target, self.layout, resized(scene.hole, self.shape), scene.garment, warped)

    @cached_property
    def picture(self) -> Tensor | None:
        if isinstance(self.answer, Warp):
            return 1 + (self.warped[:, :3] - 1) * self.warped[:, 3:]
        if isinstance(self.answer, Indication):
            return None if self.answer.coarse is None else resized(self.answer.coarse, self.shape)
        return self.target + self.lit.error if self.lit else self.dressing.picture

    @cached_property
    def rendered(self) -> Tensor | None:
        return self.answer.rendered if isinstance(self.answer, Synthesis) else None

    @cached_property
    def logits(self) -> Tensor | None:
        logits = getattr(self.answer, "layout", None)
        return None if logits is None else logits.contiguous()

    @cached_property
    def shares(self) -> Tensor:
        """The true layout at the logits' size. It is all zero on her face, hair and bags, which are not predicted."""
        assert self.logits is not None
        return resized(self.truth.layout[:, :PREDICTED], self.logits.shape[2:])

    @cached_property
    def mask(self) -> Tensor | None:
        """The garment's share, as this part has it."""
        if isinstance(self.answer, Warp):
            return self.warped[:, 3:]
        if self.logits is not None:
            return resized(self.logits.softmax(1)[:, Region.GARMENT, None], self.shape)
        mask = self.answer.cloth if isinstance(self.answer, Indication) else getattr(self.answer, "mask", None)
        return None if mask is None else resized(mask, self.shape)

    @property
    def repaint(self) -> Tensor | None:
        return getattr(self.answer, "repaint", None)

    @property
    def drawn(self) -> Tensor | None:
        return self.answer.cloth if isinstance(self.answer, Painting) else None

    @cached_property
    def taught(self) -> Warp | None:
        """The teacher's warp, for a part that warps."""
        return self.teacher.warp if self.warp and self.teacher and self.teacher.spec.get("warper") else None

    @property
    def hints(self) -> list[tuple[Tensor, Tensor]] | None:
        """The student's features beside the teacher's, if their shapes agree."""
        pairs = list(zip(self.warp.features, self.taught.features, strict=False)) if self.warp and self.taught else []
        return pairs if pairs and all(ours.shape == theirs.shape for ours, theirs in pairs) else None

    @cached_property
    def features(self) -> list[Tensor]:
        assert self.picture is not None
        return self.aids.features(self.picture)

    @cached_property
    def target_features(self) -> list[Tensor]:
        with torch.no_grad():
            return self.aids.features(self.target)

"""A spec's parts at work on a scene, for trying on and for training alike."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from generators.critic import Verdict
from generators.layout import PREDICTED, Region, one_hot, soften
from generators.painter import spread_cloth
from generators.painting import Painting, flattened
from generators.records import Canvas, Conditions, Indication, Repainting, Synthesis
from parsers.representations import PHOTOGRAPHIC, resized
from tryon.framing import HEIGHT, WIDTH
from tryon.occlusion import Cut, Settled, settle
from tryon.records import map_tensors
from tryon.registry import trait
from tryon.repainting import repainting
from tryon.scene import Scene, Shape
from tryon.wiring import inpaints, reads_of, size_of
from warping.pair_encoder import Features
from warping.sampling import choose, sample
from warping.skeleton import PARTS
from warping.warp import Warp

ANSWERS = {"indicator": "indication", "warper": "warp", "refiner": "body", "generator": "synthesis"}  # by role


class Dressing:
    """Each stage runs when its answer is first wanted; `tryon.wiring` has checked that this is in the type's order.

    Training may give the `true_layout`, which later stages then read in place of the predicted one.
    `seeds` and `sampling` are for a generator that draws random numbers. `features` are the warper's, if it has them.
    """

    def __init__(
        self,
        spec: Mapping[str, Any],
        parts: Mapping[str, nn.Module],
        scene: Scene,
        true_layout: Tensor | None = None,
        seeds: Sequence[int] = (),
        sampling: Mapping[str, Any] | None = None,
        features: Features | None = None,
    ) -> None:
        self.spec, self.parts, self.scene, self.true_layout = spec, parts, scene, true_layout
        self.seeds, self.sampling, self.features = seeds, sampling or {}, features
        self.inpaints = inpaints(spec)
        self._warped: dict[Shape, Tensor] = {}

    @cached_property
    def indication(self) -> Indication:
        if self.spec["type"] == "vii":
            return Indication(layout=self.warp.layout)
        return self.parts["indicator"](self._conditions("indicator"))

    @cached_property
    def warp(self) -> Warp:
        shape, warper, collar = self.shape_of("warper"), self.parts["warper"], self.scene.collar
        more: dict[str, Any] = {"features": self.features} if self.features else {}
        if collar is not None and "collar" in trait(warper, "WANTS"):
            more["collar"] = resized(collar, shape)
        return warper(self.maps_for("warper"), self.map("flat", shape), self.scene.skeleton, **more)

    @cached_property
    def body(self) -> Indication:
        """The refiner's picture of her, which the generator reads as the coarse one."""
        return self.parts["refiner"](self._conditions("refiner"))

    @cached_property
    def synthesis(self) -> Synthesis | Painting:
        return self.parts["generator"](self._conditions("generator"))

    @cached_property
    def layout_logits(self) -> Tensor:
        """A generator that paints layers, and is not given a layout for them, makes its own."""
        needs = trait(self.parts["generator"], "NEEDS")
        logits = (self.synthesis if "canvas" in needs and "layout" not in needs else self.indication).layout  # type: ignore[union-attr]
        assert logits is not None
        return logits

    def overrule(self, logits: Tensor, warp: Warp | None) -> None:
        """The stages that have not yet run, and the finished picture, follow this layout and warp."""
        if "synthesis" not in vars(self):
            self.indication = replace(self.indication, layout=logits)
        self.layout_logits = logits
        if warp:
            self.warp, self._warped = warp, {}

    def of_sample(self, index: int) -> Dressing:
        """One of a batch, with the answers that there are so far."""
        scene = replace(_sample(self.scene, index), categories=self.scene.categories[index : index + 1])
        one = Dressing(self.spec, self.parts, scene, None, self.seeds[index : index + 1], self.sampling)
        answers = (name for name in vars(self) if isinstance(vars(Dressing).get(name), cached_property))
        vars(one).update({name: _sample(getattr(self, name), index) for name in answers})
        return one

    @cached_property
    def settled(self) -> Settled:
        """The layout, made to agree with the photo, for cutting out layers."""
        scene, cut = self.scene.at((HEIGHT, WIDTH)), None
        if scene.collar is not None and scene.straps is not None and "warp" in vars(self):
            (grids, choice), mask = self.grids, scene.garment[:, 3:]
            front, straps = sample(torch.cat([mask - scene.collar, scene.straps], 1), grids[:, 0], "zeros").chunk(2, 1)
            off_cloth = 1 - sample(mask, choose(grids, choice), "zeros")
            cut = Cut(front, straps, self.on_sleeves, self.on_sleeves * off_cloth)
        return settle(self.layout_logits, scene.ground, cut)

    @cached_property
    def on_sleeves(self) -> Tensor:
        """1 where the warp reads a sleeve."""
        choice = self.grids[1]
        if choice.shape[1] != PARTS:
            return torch.zeros_like(choice[:, :1])
        return (0.7 * (torch.maximum(choice[:, 1:2], choice[:, 2:]) - choice[:, :1]) + 0.5).clamp(0, 1)

    @cached_property
    def hole(self) -> Tensor:
        """Where layers are painted."""
        scene, needs = self.scene, trait(self.parts["generator"], "NEEDS")
        if scene.stance and not scene.bounded and self._can_settle() and "layout" in needs:
            return scene.stance.holes.beside(self.settled.layout[:, Region.GARMENT, None])
        return scene.hole

    @cached_property
    def grids(self) -> tuple[Tensor, Tensor]:
        """The warp's, and its choice, at the size at which layers are cut out."""
        return self.warp.at((HEIGHT, WIDTH))

    @cached_property
    def repainting(self) -> Repainting:
        return repainting(self)

    @cached_property
    def picture(self) -> Tensor:
        """The dressed person at the generator's size."""
        made, shape = self.synthesis, self.shape_of("generator")
        if isinstance(made, Synthesis) and self.inpaints:
            return self.repainting.image.lerp(made.picture, resized(self.repainting.share, shape))
        if isinstance(made, Synthesis):
            return made.picture
        cloth = self.warp(spread_cloth(self.map("flat", shape))) if made.cloth is None else made.cloth
        hole, garment = soften(resized(self.hole, shape)), (3 * self.settled.garment - 1).clamp(0, 1)
        return flattened(made.layers, self.scene.at(shape).image, hole, self.settled.uncovered, cloth, garment)

    @cached_property
    def verdict(self) -> Verdict:
        """The rejector's, on the layout."""
        return self.parts["rejector"](self.maps_for("rejector"), self.map("layout", self.shape_of("rejector")))

    def shape_of(self, role: str) -> Shape:
        return size_of(role, self.spec)[::-1]

    def maps_for(self, role: str) -> Tensor:
        (height, width), stride = self.shape_of(role), trait(self.parts[role], "STRIDE", 1)
        return self.stack(reads_of(role, self.spec), (height // stride, width // stride), role, (height, width))

    def stack(
        self, names: Sequence[str], shape: Shape, role: str | None = None, seen_at: Shape | None = None
    ) -> Tensor:
        maps = [self.map(name, shape, role, seen_at) for name in names]
        stacked = torch.cat(maps, 1) if maps else self.scene.image.new_zeros(len(self.scene.image), 0, *shape)
        return stacked.contiguous(memory_format=torch.channels_last)

    def map(self, name: str, shape: Shape, role: str | None = None, seen_at: Shape | None = None) -> Tensor:
        """One of `tryon.wiring.MAPS` or a representation, as `role` sees it. "flat" is the garment, unmasked."""
        scene = self.scene.at(seen_at or shape)
        match name:
            case "flat":
                return resized(scene.garment, shape)
            case "garment" | "warped":
                garment = self.map("flat", shape, role, seen_at) if name == "garment" else self.warped(shape)
                return torch.cat([garment[:, :3] * garment[:, 3:], garment[:, 3:]], 1)
            case "layout" if role == "generator" and self.inpaints and self._can_settle():
                return resized(self.settled.layout, shape)
            case "layout":
                return self._layout(scene, shape)
            case "cloth" if self.true_layout is None and self.indication.layout is None:
                return resized(self.indication.cloth, shape)  # type: ignore[arg-type]
            case "cloth":
                return self._layout(scene, shape)[:, Region.GARMENT, None]
            case "coarse":
                refined = role == "generator" and self.spec.get("refiner")
                return resized((self.body if refined else self.indication).coarse, shape)  # type: ignore[arg-type]
        return (scene if name in PHOTOGRAPHIC else self.scene.at((HEIGHT, WIDTH))).represent(name, shape)

    def warped(self, shape: Shape) -> Tensor:
        """The garment's colour and mask in her frame."""
        if shape not in self._warped:
            self._warped[shape] = warp_garment(self.warp, self.map("flat", shape))
        return self._warped[shape]

    def _can_settle(self) -> bool:
        return self.true_layout is None and {*self.scene.categories} == {"upper"}

    def _layout(self, scene: Scene, shape: Shape) -> Tensor:
        """Her face, hair and bags are the photo's. It is soft only while a gradient must pass."""
        if self.true_layout is not None:
            return resized(self.true_layout, shape)
        assert self.indication.layout is not None
        logits = resized(self.indication.layout.contiguous(), shape)
        shares = logits.softmax(1) if logits.requires_grad else one_hot(logits.max(1, keepdim=True).indices)
        kept = resized(scene.regions[:, PREDICTED:], shape)
        return torch.cat([shares[:, :PREDICTED] * (1 - kept.sum(1, keepdim=True)), kept], 1)

    def _conditions(self, role: str) -> Conditions:
        shape, needs = self.shape_of(role), trait(self.parts[role], "NEEDS")
        scene = self.scene.at(shape)
        settles = "canvas" in needs and self._can_settle()
        makers = {
            "warped": lambda: self.warped(shape),
            "align": lambda: lambda features: self.warp(features, padding="zeros"),
            "layout": lambda: self.settled.layout if settles else self.map("layout", shape),
            "coarse": lambda: self.map("coarse", shape, role),
            "canvas": lambda: Canvas(scene.image, resized(self.hole, shape), scene.regions, scene.pose),
            "skeleton": lambda: scene.skeleton,
            "repainting": lambda: self.repainting,
        }
        wanted: dict[str, Any] = {name: make() for name, make in makers.items() if name in needs}
        return Conditions(
            self.maps_for(role), self.map("flat", shape), seeds=self.seeds, sampling=self.sampling, **wanted
        )


def _sample(batch: Any, index: int) -> Any:
    return map_tensors(lambda tensor: tensor[index : index + 1], batch)


def warp_garment(warp: Warp, garment: Tensor) -> Tensor:
    """Beyond its frame a garment is white and masked out."""
    white = garment.new_tensor([1, 1, 1, 0]).view(4, 1, 1)
    return warp(garment - white, padding="zeros") + white

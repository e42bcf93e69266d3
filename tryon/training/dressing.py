"""Training any of the parts that dress, alone or together, with the others frozen."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from eval.parsing import mean_iou
from generators.layout import PREDICTED, one_hot, soften
from generators.losses import critic_loss
from generators.perceptual import Perceptual
from generators.rejection import normalising_constant, realness
from parsers.keypoints import decode
from parsers.representations import resized
from tryon.building import build_all
from tryon.dressing import Dressing
from tryon.errors import TryOnError, require_known
from tryon.framing import HEIGHT, WIDTH
from tryon.kinds import dressing_roles
from tryon.recipe import setting
from tryon.regions import colourise_regions
from tryon.registry import options_of, trait
from tryon.runtime import channels_last
from tryon.scene import Scene
from tryon.training.adversary import ADVERSARIES, AGAINST_CRITIC, Adversary
from tryon.training.case import Aids, Case, Truth
from tryon.training.lighting import most_telling
from tryon.training.losses import LOSSES
from tryon.training.samples import Sampler
from tryon.training.structures import Lesson, lesson
from tryon.training.task import Batch, Task, pick
from tryon.training.teacher import Frozen, load_teacher
from tryon.weights import part_file, read_history
from tryon.wiring import reads_densepose, working_size

_CALIBRATED = 2000  # layouts


class DressingTask(Task):
    """A loss is the last trained part's, unless it is named like `warper.l1`."""

    LOSSES = (*LOSSES, *AGAINST_CRITIC)
    FORKS = True

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        spec, self.structure = self.spec, setting(self.settings, "structure")
        order = dressing_roles(spec)
        self.roles = [role for role in order if role in dict(self.module.named_children())]
        self.frozen = Frozen(spec, self.sources.out, self.sources.runtime)
        self.teacher = load_teacher(spec, self.sources) if self._is_taught() else None
        running = order if self.structure == "cycle" else order[: order.index(self.roles[-1]) + 1]
        specs = [spec, *([self.teacher.spec] if self.teacher else [])]
        self.sampler = Sampler(
            self.pairs,
            max(working_size(one, running if one is spec else None) for one in specs),
            spec["categories"] != ["upper"],
            bool(self.pairs.densepose) and any(map(reads_densepose, specs)),
            self.structure != "plain",
        )
        self.adversary = self._adversary()
        self.critic = self.adversary.critic if self.adversary else None
        self.aids = Aids(lambda picture: self._perceptual.features(picture), self._landmarks)

    def model_of(self, parts: nn.ModuleDict) -> nn.Module:
        return parts

    def _is_taught(self) -> bool:
        return self.structure.startswith("teacher") or any("teacher_" in name for name in self.weights)

    def _split(self, name: str) -> tuple[str, str]:
        role, _, loss = name.rpartition(".")
        return role or self.roles[-1], loss

    def _adversary(self) -> Adversary | None:
        self.criticised = {role for role, loss in map(self._split, self.weights) if loss in AGAINST_CRITIC}
        if not self.criticised:
            return None
        if len(self.criticised) > 1:
            raise TryOnError("A stage has one critic, for one part. Train the other part in a stage of its own.")
        [role], settings = self.criticised, self.settings.get("critic") or {}
        require_known("critic", name := settings.get("name", "multi-scale"), ADVERSARIES)
        judges_layout = role != "generator" and "layout" in trait(self.module.get_submodule(role), "GIVES")
        return ADVERSARIES[name](settings, self.spec, judges_layout, self.structure == "cycle")

    @cached_property
    def _perceptual(self) -> Perceptual:
        settings = self.spec.get("perceptual") or {}
        for option in settings:
            require_known("option of the perceptual network", option, options_of(Perceptual))
        try:
            network = Perceptual(**settings)
        except ValueError as error:
            raise TryOnError(f"Cannot use the perceptual network {settings}: {error}") from error
        channels_last(network.to(self.sources.runtime.device))
        return network

    def _landmarks(self, garment: Tensor) -> Tensor:
        return decode(self.frozen["masker"](garment).heat)

    def batch(self, ids: Sequence[str], rng: np.random.Generator, augment: bool) -> Batch:
        augments = [name for name in setting(self.settings, "augment") if augment or name == "disguise"]
        if "plain-tops" not in augments:
            return self.sampler.batch(ids, rng, augments)
        more = [pick(self.pairs.training_ids, rng) for _ in ids]
        return most_telling(self.sampler.batch([*ids, *more], rng, augments), len(ids))

    @cached_property
    def _knows_collars(self) -> bool:
        """A run from scratch has no masker until a warper has labelled its collars."""
        wanted = "warper" in self.roles and "collar" in trait(self.module.get_submodule("warper"), "WANTS")
        masker = part_file(self.sources.out, "masker")
        return wanted and masker.exists() and read_history(masker).steps > 0

    @torch.no_grad()
    def _collars(self, garment: Tensor) -> Tensor:
        """Every eighth is left out, as it is for the types that borrow this warper's flow."""
        garment = resized(garment, (HEIGHT, WIDTH))
        collars = self.frozen["masker"](garment[:, :3]).collar.sigmoid() * garment[:, 3:]
        collars[7::8] = 0
        return collars

    @torch.no_grad()
    def rehearse(self) -> None:
        """Measure the losses once with untrained parts, so that a mistake shows before the stages that come first."""
        for frozen in self.frozen, *([self.teacher.parts] if self.teacher else []):
            frozen.update(
                {role: part.to(frozen.runtime.device).eval() for role, part in build_all(frozen.spec).items()}
            )
        if self.critic:
            self.critic.to(self.sources.runtime.device)
        with self.sources.runtime.autocast():
            self.losses(nn.ModuleDict(), self.plain_batch(self.pairs.training_ids[:1], 0))

    def _lesson(self, model: nn.Module, batch: Batch) -> Lesson:
        parts: Mapping[str, nn.Module] = self.frozen.with_(dict(model.named_children()))
        # Layers that are painted for a layout can only be judged for the true one.
        paints_for = "generator" in self.roles and {"canvas", "layout"} <= {*trait(parts["generator"], "NEEDS")}
        told = self.settings.get("true_layout") or paints_for
        if self._knows_collars:
            batch = batch | {"collar": self._collars(batch["garment"])}

        def student(scene: Scene, truth: Truth | None) -> Dressing:
            layout = truth.layout if truth and told else None
            if layout is not None and paints_for:  # as smooth as a predicted one
                layout = one_hot(soften(layout).max(1, keepdim=True).indices)
            return Dressing(self.spec, parts, scene, layout)

        return lesson(self.structure, batch, student, self.teacher.dress if self.teacher else None)

    def _cases(self, taught: Lesson) -> dict[str, Case]:
        return {role: Case(role, taught.dressing, taught.truth, self.aids, taught.teacher) for role in self.roles}

    def losses(self, model: nn.Module, batch: Batch) -> dict[str, Tensor]:
        taught = self._lesson(model, batch)
        cases, verdicts = self._cases(taught), {}
        if self.adversary:
            matching = any(name.endswith("feature_matching") for name in self.weights)
            verdicts = self.adversary.losses(cases[next(iter(self.criticised))], taught.swapped, batch, matching)
        return {
            name: verdicts[loss] if loss in verdicts else self._measure(loss, cases[role])
            for name in self.weights
            for role, loss in [self._split(name)]
        }

    def _measure(self, name: str, case: Case) -> Tensor:
        """A stage's `levels` weigh a warp's drafts and, last, the warp itself."""
        if name not in LOSSES or getattr(case, LOSSES[name].needs) is None:
            fitting = (other for other, loss in LOSSES.items() if getattr(case, loss.needs) is not None)
            raise TryOnError(
                f"The loss '{name}' does not apply to the {case.role} '{self.spec[case.role]['name']}' here. "
                f"Set it to 0, and choose from: {', '.join(fitting)}."
            )
        loss = LOSSES[name]
        weights = self.settings.get("levels") if loss.on_drafts and case.role == "warper" else None
        levels = zip(reversed(weights or [1]), reversed([*case.drafts, case]), strict=False)
        terms = [weight * loss.measure(level) for weight, level in levels if getattr(level, loss.needs) is not None]
        return torch.stack(terms).sum()

    def critic_loss(self, critic: nn.Module, batch: Batch) -> Tensor:
        assert self.adversary
        return self.adversary.own_loss(critic, batch)

    def review(self, model: nn.Module, batch: Batch) -> tuple[dict[str, float], list[Tensor]]:
        taught, scores, shape = self._lesson(model, batch), {}, (HEIGHT, WIDTH)
        scene = taught.dressing.scene.at(shape)
        columns = [scene.garment[:, :3], scene.image * (1 - 0.6 * resized(scene.hole, shape))]
        for role, case in self._cases(taught).items():
            prefix = "" if role == self.roles[-1] else f"{role}."
            if case.logits is not None:
                found, truth = (
                    F.interpolate(case.logits, case.shape, mode="bilinear").argmax(1, True),
                    case.layout.argmax(1, True),
                )
                scores[f"{prefix}mean_iou"] = mean_iou(found, truth, PREDICTED)
                columns.append(colourise_regions(found.where(truth < PREDICTED, truth)))
            if case.warp:
                error = (case.warped[:, :3] - resized(case.truth.image, case.shape)).abs().mean(1, True) * case.cloth
                scores[f"{prefix}warp_error"] = (error.sum() / case.cloth.sum().clamp(min=1)).item()
            if case.picture is not None:
                scores[f"{prefix}l1"] = F.l1_loss(case.picture, case.target).item()
                columns.append(case.picture if case.drawn is None else case.picture.lerp(case.drawn, case.cloth))
        return scores, [resized(column, shape).clamp(0, 1) for column in (*columns, taught.truth.image)]


class RejectorTask(DressingTask):
    """A least-squares critic learns to tell the true layouts from those of the finished parts."""

    LOSSES = ("rejection",)

    def _verdicts(self, model: nn.Module, batch: Batch) -> tuple[Any, Any, Dressing]:
        taught = self._lesson(model, batch)
        made = taught.dressing
        return made.verdict, Dressing(self.spec, made.parts, made.scene, taught.truth.layout).verdict, made

    def losses(self, model: nn.Module, batch: Batch) -> dict[str, Tensor]:
        return {"rejection": critic_loss(*self._verdicts(model, batch)[:2], "lsgan")}

    def review(self, model: nn.Module, batch: Batch) -> tuple[dict[str, float], list[Tensor]]:
        fake, real, made = self._verdicts(model, batch)
        layout = colourise_regions(made.map("layout", (HEIGHT, WIDTH)).argmax(1, True))
        return {"margin": (realness(real) - realness(fake)).mean().item()}, [layout]

    def conclude(self, model: nn.Module) -> None:
        model.get_buffer("rejector.constant").fill_(normalising_constant(torch.cat(list(self._realness(model)))))

    def _realness(self, model: nn.Module) -> Iterator[Tensor]:
        size = self.settings["batch_size"]
        ids = self.pairs.training_ids[: min(_CALIBRATED, size * self.settings["steps"])]
        for first in range(0, len(ids), size):
            yield from map(realness, self._verdicts(model, self.plain_batch(ids[first : first + size], first))[:2])

"""A stage's critic, and what it is shown."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from generators.critic import MultiScaleCritic, PatchCritic
from generators.layout import PREDICTED, Region
from generators.losses import ADVERSARIAL, critic_loss, feature_matching, generator_loss
from parsers.representations import resized
from tryon.dressing import Dressing
from tryon.errors import TryOnError, require_known
from tryon.registry import options_of
from tryon.spec import Spec
from tryon.training.case import Case
from tryon.training.task import Batch
from tryon.wiring import channels, expanded

AGAINST_CRITIC = ("adversarial", "feature_matching")


class Adversary:
    """It judges a part's layout if it gives one and is no generator, and otherwise its picture."""

    make_critic: Callable[..., nn.Module] = staticmethod(MultiScaleCritic)
    SETTINGS: tuple[str, ...] = ("name", "kind", "learning_rate", "reads")

    def __init__(self, settings: Mapping[str, Any], spec: Spec, judges_layout: bool, cycle: bool) -> None:
        self.kind, self.judges_layout = settings.get("kind", "hinge"), judges_layout
        require_known("kind of adversarial loss", self.kind, ADVERSARIAL)
        if cycle and judges_layout:
            raise TryOnError("In a cycle the critic judges the picture. Give the adversarial loss to the generator.")
        usual = ["person", "garment"] if judges_layout else ["garment"] if cycle else ["layout"]
        self.reads = expanded(settings.get("reads", usual), spec, {"garment", "layout", "cloth"}, "the critic")
        options = {key: value for key, value in settings.items() if key not in self.SETTINGS}
        for option in options:
            require_known("option of the critic", option, [*self.SETTINGS, *options_of(self.make_critic)[1:]])
        try:
            self.critic = self.make_critic(self.inputs(), **options)
        except (TypeError, ValueError) as error:
            raise TryOnError(f"Cannot build the critic {dict(settings)}: {error}") from error

    def inputs(self) -> int:
        return channels(self.reads) + (PREDICTED if self.judges_layout else 3)

    def losses(self, case: Case, swapped: Dressing | None, batch: Batch, matching: bool) -> dict[str, Tensor]:
        """For the part. What the critic saw is left in the batch, for its own step."""
        fake, real = self.shown(case, swapped, batch)
        batch["fake"], batch["real"] = fake.detach(), real.detach()
        self.critic.requires_grad_(False)
        verdict = self.critic(fake)
        losses = {"adversarial": generator_loss(verdict, self.kind)}
        if matching:
            losses["feature_matching"] = feature_matching(verdict, self.critic(batch["real"]))
        self.critic.requires_grad_(True)
        return losses

    def shown(self, case: Case, swapped: Dressing | None, batch: Batch) -> tuple[Tensor, Tensor]:
        """What was made, and the real thing."""
        if self.judges_layout:
            assert case.logits is not None
            fake, real = case.logits.softmax(1) * case.shares.sum(1, keepdim=True), case.shares
        else:
            assert case.picture is not None
            fake, real = swapped.picture if swapped else case.picture, case.target

        def context(dressing: Dressing) -> Tensor:
            true = Dressing(dressing.spec, {}, dressing.scene, case.truth.layout)
            return true.stack(self.reads, (real.shape[2], real.shape[3]))

        own = context(case.dressing)
        return _joined(context(swapped) if swapped else own, fake), _joined(own, real)

    def own_loss(self, critic: nn.Module, batch: Batch) -> Tensor:
        verdict = critic(torch.cat([batch["fake"], batch["real"]]))
        fake, real = ([[scale[-1].chunk(2)[half]] for scale in verdict] for half in (0, 1))
        return critic_loss(fake, real, self.kind)


class FoldAdversary(Adversary):
    """For painted layers. It sees fine detail amplified, as folds are faint, and counts where they are judged."""

    make_critic = staticmethod(PatchCritic)
    critic: PatchCritic
    SETTINGS = ("name", "kind", "learning_rate")

    def inputs(self) -> int:
        return 8

    def losses(self, case: Case, swapped: Dressing | None, batch: Batch, matching: bool) -> dict[str, Tensor]:
        if case.lit is None or case.picture is None:
            raise TryOnError("The critic 'folds' judges only a generator that paints layers. Use 'multi-scale'.")
        batch["judged"], regions = case.lit.judged, case.layout[:, Region.GARMENT : Region.LOWER + 1]

        def amplified(picture: Tensor) -> Tensor:
            grey = picture.mean(1, keepdim=True)
            detail = grey - F.interpolate(F.avg_pool2d(grey, 4), scale_factor=4, mode="bilinear")
            return _joined(2 * picture - 1, 2 * (12 * detail).tanh() * batch["judged"], regions)

        fake, real = [amplified(case.picture)], [amplified(case.target)]
        if count := self.critic.features:
            fake, real = fake + case.features[-count:], real + case.target_features[-count:]
        batch |= {f"shown {n}": torch.cat(pair).detach() for n, pair in enumerate(zip(fake, real, strict=True))}
        self.critic.requires_grad_(False)
        loss = self._cost(self.critic(*fake), True, batch)
        self.critic.requires_grad_(True)
        return {"adversarial": loss}

    def own_loss(self, critic: nn.Module, batch: Batch) -> Tensor:
        verdict = critic(*(maps for name, maps in batch.items() if name.startswith("shown")))
        fake, real = zip(*(logits.chunk(2) for logits in verdict), strict=True)
        return self._cost(fake, False, batch) + self._cost(real, True, batch)

    def _cost(self, verdict: Sequence[Tensor], real: bool, batch: Batch) -> Tensor:
        weights = (resized(batch["judged"], logits.shape[2:]) for logits in verdict)
        costs = (ADVERSARIAL[self.kind](logits, real) for logits in verdict)
        means = [(cost * share).sum() / share.sum().clamp(min=1) for cost, share in zip(costs, weights, strict=True)]
        return torch.stack(means).mean()


ADVERSARIES = {"multi-scale": Adversary, "folds": FoldAdversary}


def _joined(*maps: Tensor) -> Tensor:
    return torch.cat(maps, 1).contiguous(memory_format=torch.channels_last)

"""Training the network that paints skin, what lay behind the old top, and the light on the new one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from generators.critic import patch_critic
from generators.layered import layer_shares, shade, stack
from generators.layout import Region, masked_mean, one_hot, soften
from parsers.agnostic import old_top
from tryon.regions import regions_of
from tryon.training.dressing import DressingTask
from tryon.training.task import Batch, pick


class GeneratorTask(DressingTask):
    """Light is learnt from plain tops, on which every change of tone is a fold or a shadow. No warp is needed."""

    LOSSES = ("l1", "slopes", "tone", "adversarial")

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        if "adversarial" in self.weights:
            self.critic = patch_critic(8)

    def batch(self, ids: Sequence[str], rng: np.random.Generator, augment: bool) -> Batch:
        if not augment:
            return self._examples(ids, rng, augment)
        # A patterned top with long sleeves teaches next to nothing, so the better half of twice as many is kept.
        examples = self._examples([*ids, *(pick(self.pairs.training_ids, rng) for _ in ids)], rng, augment)
        layout, lightness = examples["layout"], examples["colour"].mean(1, keepdim=True)
        worth = 0.25 * (0.15 + lightness) * layout[:, Region.GARMENT, None] + layout[:, Region.LIMB, None]
        best = ((worth + 0.3 * layout[:, Region.TORSO_SKIN, None]) * examples["judged"]).sum((1, 2, 3)).topk(len(ids))
        return {name: value[best.indices] for name, value in examples.items()}

    def _examples(self, ids: Sequence[str], rng: np.random.Generator, augment: bool) -> Batch:
        batch = super().batch(ids, rng, augment)
        image, layout = batch["image"].contiguous(), one_hot(regions_of(batch["labels"]))
        cloth = layout[:, Region.GARMENT, None]
        worn, worn_marks = _main_colour(image, cloth, 0.3)
        product, product_marks = _main_colour(batch["garment"], batch["mask"], 0.15)
        # The worn hue at the product's lightness, so that the studio's usual change of tone is learnt too.
        colour = (worn + (product - worn).mean(1, keepdim=True)).clamp(0, 1)
        plain = (product_marks < 0.015) & (worn_marks < 0.02) & ((product - worn).abs().amax(1, keepdim=True) < 0.2)
        if augment:
            gain = np.exp(rng.normal(-0.03, 0.06, (len(ids), 1, 1, 1)) + rng.normal(0, 0.025, (len(ids), 3, 1, 1)))
            image, colour = ((x * torch.from_numpy(gain).float()).clamp(0, 1) for x in (image, colour))
        hole = torch.maximum(old_top(batch["labels"]), old_top(batch["disguised"]))
        # The labels' edges are a pixel or two off; learning to hide that would paint halos.
        inner = (soften(layout).amax(1, keepdim=True) > 0.95).float()
        judged = hole * inner * (1 - cloth * ~plain)
        return {
            "image": image,
            "layout": layout,
            "hole": hole,
            "colour": colour,
            "judged": judged,
            "pose": batch["pose"],
        }

    def _paint(self, model: nn.Module, batch: Batch) -> Tensor:
        image, layout, colour = batch["image"], batch["layout"], batch["colour"]
        layers = model(image, batch["hole"], layout, batch["pose"], colour)
        uncovered = image.lerp(stack(layers, (layer_shares(layout) > 0.5).float()), batch["hole"])
        return uncovered.lerp(shade(colour, layers.light), layout[:, Region.GARMENT, None])

    def losses(self, model: nn.Module, batch: Batch) -> dict[str, Tensor]:
        truth, judged, cloth = batch["image"], batch["judged"], batch["layout"][:, Region.GARMENT, None]
        error = self._paint(model, batch) - truth
        # How much lighter the whole top came out is mostly chance, and would drown the folds.
        tone = masked_mean(error, judged * cloth)
        edges = 0.1 * error.abs() * (1 - cloth)
        error = (error - tone * cloth) * judged
        fake = truth + error
        batch["fake"] = fake.detach()
        area, coarse = 3 * judged.sum().clamp(min=1), F.avg_pool2d(error, 4)
        losses = {
            "l1": (error.abs() + edges).sum() / area,
            "slopes": (_slopes(error, judged) + 16 * _slopes(coarse, -F.max_pool2d(-judged, 4))) / area,
            "tone": tone.mean(1).abs().mean(),
        }
        if self.critic:
            verdict = self.critic.requires_grad_(False)(_critic_input(fake, batch))
            self.critic.requires_grad_(True)
            losses["adversarial"] = _over_judged(F.softplus(-verdict.float()), batch)
        return losses

    def critic_loss(self, critic: nn.Module, batch: Batch) -> Tensor:
        real, fake = (
            critic(torch.cat([_critic_input(batch[name], batch) for name in ("image", "fake")])).float().chunk(2)
        )
        return _over_judged(F.softplus(-real) + F.softplus(fake), batch)

    def review(self, model: nn.Module, batch: Batch) -> tuple[dict[str, float], list[Tensor]]:
        painted, truth, judged = self._paint(model, batch), batch["image"], batch["judged"]
        error = ((painted - truth).abs().mean(1, keepdim=True) * judged).sum() / judged.sum().clamp(min=1)
        return {"colour_error": error.item()}, [truth * (1 - batch["hole"]), painted, truth]


def _main_colour(picture: Tensor, mask: Tensor, tolerance: float) -> tuple[Tensor, Tensor]:
    """The median colour well inside a mask, and the share of the pixels there that differ from it."""
    inside, pixels = F.avg_pool2d(mask, 4) > 0.99, picture[:, :, 2::4, 2::4]
    median = pixels.masked_fill(~inside, torch.nan).flatten(2).nanmedian(2).values.nan_to_num(0.5)[..., None, None]
    marks = ((pixels - median).abs().amax(1, keepdim=True) > tolerance) & inside
    return median, marks.sum((2, 3), keepdim=True) / inside.sum((2, 3), keepdim=True).clamp(min=1)


def _slopes(error: Tensor, judged: Tensor) -> Tensor:
    """The summed difference between the errors of neighbouring pixels that are both judged."""
    across = error.diff(dim=3).abs() * (judged[..., 1:] * judged[..., :-1])
    down = error.diff(dim=2).abs() * (judged[:, :, 1:] * judged[:, :, :-1])
    return across.sum() + down.sum()


def _critic_input(picture: Tensor, batch: Batch) -> Tensor:
    """The picture, its fine detail amplified (folds are faint), and what each pixel is meant to show."""
    grey = picture.mean(1, keepdim=True)
    detail = grey - F.interpolate(F.avg_pool2d(grey, 4), scale_factor=4, mode="bilinear")
    regions = batch["layout"][:, Region.GARMENT : Region.LOWER + 1]
    joined = torch.cat([2 * picture - 1, 2 * (12 * detail).tanh() * batch["judged"], regions], 1)
    return joined.contiguous(memory_format=torch.channels_last)


def _over_judged(patches: Tensor, batch: Batch) -> Tensor:
    weights = F.adaptive_avg_pool2d(batch["judged"], (patches.shape[2], patches.shape[3]))
    return (patches * weights).sum() / weights.sum().clamp(min=1)

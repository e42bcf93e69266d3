"""Training the network that predicts layout and flow."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from eval.parsing import mean_iou
from generators.layout import PREDICTED, Region, masked_mean, one_hot
from parsers.agnostic import grow
from parsers.body import Body
from parsers.representations import Subject, represent
from tryon.framing import HEIGHT, WIDTH
from tryon.regions import colourise_regions, regions_of
from tryon.training.dressing import DressingTask
from tryon.training.task import Batch
from warping.dual_path import Fit
from warping.regularisers import bending, distortion
from warping.sampling import choose, sample

# How firmly each region says where the warped garment must end. Hair hides cloth, trousers hide a tucked hem and
# the neck hides the inside of the collar: a flow made to avoid them would squeeze the garment.
_OUTLINE_WEIGHTS = {Region.BACKGROUND: 1, Region.GARMENT: 1, Region.LOWER: 0.15}
_COLLAR_WEIGHT = 10  # a warp that hangs a little low shows the inside of the collar
_BARE_ARM_WEIGHT = 0.6  # for the sleeves only; an arm may hide the torso


class WarperTask(DressingTask):
    LOSSES = ("layout", "neckline", "colour", "outline", "bending", "distortion", "choice")

    def batch(self, ids: Sequence[str], rng: np.random.Generator, augment: bool) -> Batch:
        batch = super().batch(ids, rng, augment)
        if augment:  # the same new colours for the worn top and the product
            order = torch.from_numpy(rng.permutation(3))
            gain = torch.from_numpy(np.exp(rng.normal(0, 0.15, (len(ids), 3, 1, 1)))).float()
            batch |= {name: (batch[name][:, order] * gain).clamp(0, 1) for name in ("image", "garment")}
        return batch

    def _fit(self, model: nn.Module, batch: Batch) -> Fit:
        subject = Subject(batch["image"], batch["disguised"], batch["keypoints"], batch.get("densepose"))
        person = represent(self.spec["representation"], subject)
        return model(person, subject.body.skeleton(HEIGHT, WIDTH), batch["garment"], batch["mask"])

    def losses(self, model: nn.Module, batch: Batch) -> dict[str, Tensor]:
        fit = self._fit(model, batch)
        product = F.avg_pool2d(torch.cat([batch["garment"], batch["mask"]], 1).contiguous(), 2)
        layout = F.avg_pool2d(one_hot(regions_of(batch["labels"])), 2)
        worn = F.avg_pool2d(batch["image"].contiguous(), 2)
        # The product and the person were lit differently.
        worn = worn + masked_mean(product[:, :3], product[:, 3:]) - masked_mean(worn, layout[:, Region.GARMENT, None])
        errors = [_errors(*draft, product, worn, layout) for draft in [*fit.drafts, (fit.grids, fit.choice)]]
        colour, outline = (torch.stack(one).mean() for one in zip(*errors, strict=True))
        torso = layout[:, Region.GARMENT, None] * fit.choice.softmax(1)[:, :1].detach()
        guess = fit.drafts[0][1]
        surprise = -(fit.layout.contiguous().log_softmax(1) * layout[:, :PREDICTED]).sum(1, keepdim=True)
        return {
            "layout": surprise.mean(),
            "neckline": (surprise * _chest(Body.from_keypoints(batch["keypoints"]), surprise.shape[2:])).mean(),
            "colour": colour,
            "outline": outline,
            "bending": bending(fit.flow[:, 0]) + 0.5 * bending(fit.flow[:, 1:]),
            "distortion": distortion(fit.grids[:, 0], torso),
            "choice": (F.interpolate(fit.choice, guess.shape[2:], mode="bilinear") - guess).square().mean(),
        }

    def review(self, model: nn.Module, batch: Batch) -> tuple[dict[str, float], list[Tensor]]:
        fit, truth = self._fit(model, batch), regions_of(batch["labels"])
        layout, grids, choice = (
            F.interpolate(x, scale_factor=2, mode="bilinear") for x in (fit.layout, fit.grids.flatten(1, 2), fit.choice)
        )
        regions = layout.argmax(1, keepdim=True)
        warped = sample(batch["garment"], choose(grids.unflatten(1, (-1, 2)), choice))
        cloth = (truth == Region.GARMENT).float()
        scores = {
            "mean_iou": mean_iou(regions, truth, PREDICTED),
            "colour_error": masked_mean((warped - batch["image"]).abs(), cloth).mean().item(),
        }
        regions = torch.where(truth < PREDICTED, regions, truth)
        pasted = torch.where(regions == Region.GARMENT, warped, colourise_regions(regions))
        disguised = colourise_regions(regions_of(batch["disguised"]))
        return scores, [batch["garment"], disguised, choice.softmax(1), warped, pasted, batch["image"]]


def _chest(body: Body, shape: tuple[int, ...]) -> Tensor:
    """Where necklines and straps lie: few pixels, which the eye goes to first."""
    neck = body.shoulders.mean(1, keepdim=True)
    return body.locate(neck, neck.lerp(body.hips.mean(1, keepdim=True), 0.2), shape, stride=2)[1] < 0.35


def _errors(grids: Tensor, choice: Tensor, product: Tensor, worn: Tensor, layout: Tensor) -> tuple[Tensor, Tensor]:
    """The colour and outline errors of each part's warp at its scale, weighted by that part's share of the pixel."""
    product, worn, layout = (F.avg_pool2d(x, x.shape[2] // choice.shape[2]) for x in (product, worn, layout))
    warped = sample(product, grids.transpose(1, 2).flatten(2, 3), "zeros").unflatten(2, (grids.shape[1], -1))
    shares, cloth = choice.contiguous().softmax(1), layout[:, Region.GARMENT, None]
    colour = (warped[:, :3] - worn[:, :, None]).abs().mean(1) * shares * cloth
    colour = colour * (1 + _COLLAR_WEIGHT * grow(layout[:, Region.TORSO_SKIN, None], choice.shape[2] // 64))
    sleeves = shares.new_tensor([0, 1, 1]).view(3, 1, 1)
    clear = sum(weight * layout[:, region, None] for region, weight in _OUTLINE_WEIGHTS.items())
    clear = clear + _BARE_ARM_WEIGHT * layout[:, Region.LIMB, None] * sleeves
    outline = (warped[:, 3] - cloth).abs() * clear * shares.detach()
    return colour.sum() / cloth.sum().clamp(min=1), outline.sum() / cloth.sum().clamp(min=1)

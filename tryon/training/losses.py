"""The losses that a spec can name for the parts that dress."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from generators.layout import masked_mean
from generators.losses import cross_entropy, focal
from generators.painter import spread_cloth
from generators.perceptual import likeness, perceptual, style
from parsers.landmarks import body_landmarks
from parsers.representations import resized
from tryon.framing import HEIGHT, WIDTH
from tryon.training import fitting, lighting
from warping import regularisers
from warping.sampling import choose

_LATTICE = (8, 6)  # stands in for control points, for a warp that has none


class Loss(NamedTuple):
    needs: str  # the attribute of a `Case` that must not be None
    measure: Callable[[Any], Tensor]
    on_drafts: bool = False  # whether a stage's `levels` extends it to the coarser warps


def _points(case: Any) -> Tensor:
    return case.warp.at(_LATTICE)[0].flatten(0, 1) if case.warp.points is None else case.warp.points


def _dense(case: Any) -> Tensor:
    return case.warp.at(case.shape)[0].flatten(0, 1)


def _landmark(case: Any) -> Tensor:
    scene = case.dressing.scene.at((HEIGHT, WIDTH))
    scale, shift = scene.keypoints.new_tensor([[2 / WIDTH, 2 / HEIGHT, 1], [1, 1, 0]])
    on_body, on_garment = body_landmarks(scene.keypoints), case.aids.landmarks(scene.garment[:, :3])
    grid = choose(*case.warp.at(case.shape))
    return regularisers.landmark_distance(grid, on_body * scale - shift, on_garment * scale - shift)


def _print(case: Any) -> Tensor:
    """Against the garment where the network itself looked. Against the photo, a misplaced print would be erased."""
    with torch.no_grad():
        seen = (case.warp or case.dressing.warp)(spread_cloth(case.dressing.map("flat", case.shape)))
    return masked_mean((case.drawn - seen).abs(), case.cloth).mean()


def _repaint(case: Any) -> Tensor:
    """A pixel of the old garment that is missed stays in the result, so it costs more."""
    changed, share = resized(case.truth.changed, case.shape), case.repaint.clamp(1e-5, 1 - 1e-5)
    return -(3 * changed * share.log() + (1 - changed) * (1 - share).log()).mean()


LOSSES = {
    "l1": Loss("picture", lambda case: F.l1_loss(case.picture, case.target), True),
    "perceptual": Loss("picture", lambda case: perceptual(case.features, case.target_features), True),
    "likeness": Loss("picture", lambda case: likeness(case.features, case.target_features), True),
    "style": Loss("picture", lambda case: style(case.features, case.target_features), True),
    "rendered_l1": Loss("rendered", lambda case: F.l1_loss(case.rendered, case.target)),
    "rendered_perceptual": Loss(
        "rendered", lambda case: perceptual(case.aids.features(case.rendered), case.target_features)
    ),
    "mask_l1": Loss("mask", lambda case: F.l1_loss(case.mask, case.cloth), True),
    "mask_l2": Loss("mask", lambda case: F.mse_loss(case.mask, case.cloth), True),
    "mask_full": Loss("mask", lambda case: (1 - case.mask).mean()),
    "mask_tv": Loss("mask", lambda case: regularisers.total_variation(case.mask)),
    "cross_entropy": Loss("logits", lambda case: cross_entropy(case.logits, case.shares), True),
    "focal": Loss("logits", lambda case: focal(case.logits, case.shares), True),
    "neckline": Loss("logits", fitting.neckline),
    "tv": Loss("warp", lambda case: regularisers.total_variation(case.warp.smoothed), True),
    "second_order_smoothness": Loss(
        "warp", lambda case: regularisers.second_order_smoothness(case.warp.smoothed), True
    ),
    "second_order_difference": Loss("warp", lambda case: regularisers.second_order_difference(_points(case))),
    "grid_regularisation": Loss("warp", lambda case: regularisers.grid_interval_consistency(_dense(case))),
    "grid_interval_consistency": Loss("warp", lambda case: regularisers.grid_interval_consistency(_points(case))),
    "homography_regularisation": Loss("warp", lambda case: regularisers.homography_regularisation(_points(case))),
    "landmark": Loss("warp", _landmark),
    "colour": Loss("warp", lambda case: fitting.colour_and_outline(case)[0]),
    "outline": Loss("warp", lambda case: fitting.colour_and_outline(case)[1]),
    "bending": Loss("warp", lambda case: fitting.bent(case.warp)),
    "distortion": Loss("warp", fitting.distorted),
    "choice": Loss("warp", lambda case: fitting.moved_seams(case.warp)),
    "teacher_flow": Loss("taught", fitting.from_teacher),
    "teacher_features": Loss(
        "hints", lambda case: torch.stack([F.mse_loss(a.float(), b.float()) for a, b in case.hints]).mean()
    ),
    "layers": Loss("lit", lambda case: lighting.colours(case.lit)),
    "slopes": Loss("lit", lambda case: lighting.slopes(case.lit)),
    "rims": Loss("lit", lambda case: lighting.rims(case.answer.layers, case.layout)),
    "tone": Loss("lit", lambda case: case.lit.tone.mean(1).abs().mean()),
    "print": Loss("drawn", _print),
    "repaint": Loss("repaint", _repaint),
}

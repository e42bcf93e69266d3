"""Altering a predicted layout and warp: the hem, the sleeves and the width."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from numbers import Real

import cv2
import numpy as np
import torch
from torch import Tensor

from generators.layout import Region
from parsers.agnostic import grow
from parsers.representations import resized
from tryon.data.figures import Top, draw_garment
from tryon.dressing import Dressing
from tryon.errors import TryOnError
from tryon.framing import HEIGHT, WIDTH, frame_garment
from tryon.garment import Garment
from tryon.images import to_tensor
from tryon.tailoring import hems, sleeves
from tryon.tailoring.figure import Figure, garment_share, with_garment_share
from warping.warp import Warp

_LONGER, _LOOSER = 0.5, 0.14  # what an alteration of 1 adds: in torso lengths, and in shoulder widths on each side


@dataclass(frozen=True)
class Fit:
    """Each is from -1 to 1, and 0 leaves the garment as it was designed."""

    length: float = 0
    sleeves: float = 0
    looseness: float = 0
    keep_hem: bool = False  # whether a crop top or a tunic starts from the old top's hem

    def __post_init__(self) -> None:
        for name in "length", "sleeves", "looseness":
            if not isinstance(value := getattr(self, name), Real) or not -1 <= float(value) <= 1:
                raise TryOnError(f"The {name} is {value!r}. Give a number from -1 to 1; 0 changes nothing.")

    @property
    def alters(self) -> bool:
        return bool(self.length or self.sleeves or self.looseness)


def alter(dressing: Dressing, garments: Sequence[Garment], fit: Fit) -> None:
    """Replaces the dressing's layout and warp, if any of its garments needs it."""
    ranges = [hems.ANYWHERE if fit.keep_hem else hems.natural_range(one) for one in garments]
    sleeveless = any(one.sleeveless for one in garments)
    if not fit.alters and not sleeveless and all(one == hems.ANYWHERE for one in ranges):
        return
    logits = resized(dressing.layout_logits.float().contiguous(), (HEIGHT, WIDTH)).clone()
    warp = dressing.warp if dressing.spec.get("warper") else None
    grids, choice = (one.clone() for one in warp.at((HEIGHT // 2, WIDTH // 2))) if warp else (None, None)
    model = cache(partial(_in_model_garment, dressing))
    scene = dressing.scene.at((HEIGHT, WIDTH))
    for index, garment in enumerate(garments):
        one = slice(index, index + 1)
        figure, own = Figure(scene.labels[one], scene.keypoints[one]), None if grids is None else grids[one]
        if garment.sleeveless:  # cut short by a waistband, it is as wide as a top with sleeves, and is taken for one
            logits[one] = sleeves.altered(logits[one], model(False)[one], own, figure, -1)
        if fit.sleeves:
            logits[one] = sleeves.altered(logits[one], model(fit.sleeves > 0)[one], own, figure, fit.sleeves)
        before = garment_share(logits[one])
        logits[one] = hems.altered(logits[one], own, figure, garment, ranges[index], _LONGER * fit.length)
        if choice is not None:  # a lowered hem is the torso's cloth, even beside a hand
            lowered = grow((garment_share(logits[one]) - before > 0.3).float(), 3) * (before < 0.5)
            choice[one, :1] += 100 * resized(lowered, choice.shape[2:])
        if fit.looseness:
            logits[one] = _loosened(logits[one], figure, _LOOSER * fit.looseness)
    dressing.overrule(logits, Warp(grids, choice, warp.blended) if warp and grids is not None else None)


def _in_model_garment(dressing: Dressing, sleeved: bool) -> Tensor:
    """Her layout in a plain jumper or vest: the networks know the shape of a sleeve or an arm better than a rule."""
    scene = dressing.scene
    flat = resized(_model_garment(sleeved).to(scene.garment.device), scene.garment.shape[2:])
    other = Dressing(dressing.spec, dressing.parts, replace(scene, garment=flat.expand_as(scene.garment), collar=None))
    return resized(other.layout_logits.float().contiguous(), (HEIGHT, WIDTH))


@cache
def _model_garment(sleeved: bool) -> Tensor:
    grey = (110, 110, 110)
    drawn = draw_garment(Top(grey, grey, "plain", sleeve=float(sleeved)))
    return to_tensor([frame_garment(*cv2.boundingRect(drawn.mask)).crop(np.dstack([drawn.pixels, drawn.mask]))])


def _loosened(logits: Tensor, figure: Figure, amount: float) -> Tensor:
    """Moves the edge between garment and background, least at the shoulders and wrists. A print keeps its size."""
    regions, share = logits.argmax(1, keepdim=True), garment_share(logits)
    source = regions == (Region.GARMENT if amount > 0 else Region.BACKGROUND)
    away = cv2.distanceTransform((~source)[0, 0].byte().cpu().numpy(), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    way, distance = figure.arms
    to_wrist = ((1 - way) * 3 + (distance - 0.3).relu() * 20).amin(1, keepdim=True)
    reach = abs(amount) * figure.body.size * torch.minimum(figure.down / 0.5, to_wrist).clamp(0, 1)
    moved = ((reach - torch.from_numpy(away).to(share.device)) / 2 + 0.5).clamp(0, 1) * reach.clamp(max=1)
    if amount > 0:
        hem = hems.hem_of(logits, figure)
        wider = moved * (regions == Region.BACKGROUND) * ((figure.down < hem) | (figure.to_arm < 0.3))
        return with_garment_share(logits, torch.maximum(share, wider))
    logits = logits.clone()
    logits[:, Region.BACKGROUND, None] += 8 * moved * (regions == Region.GARMENT)
    return with_garment_share(logits, share * (1 - moved * ~figure.bare))

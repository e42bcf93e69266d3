"""Type vii: layout and flow at once, then synthesis."""

from dataclasses import replace

import cv2
import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional as F

from generators.composite import Cutouts, composite
from generators.layered import layer_shares
from generators.layout import soften
from parsers.agnostic import hidden_straps, old_top
from parsers.labels import Label, colourise
from parsers.representations import Subject, represent
from tryon.framing import HEIGHT, WIDTH
from tryon.garment import Garment
from tryon.images import to_tensor
from tryon.occlusion import settle
from tryon.person import Person
from tryon.pictures import with_keypoints
from tryon.regions import colourise_regions
from tryon.result import Result, Stopwatch
from tryon.runtime import Runtime
from tryon.scenery import scenery_behind
from warping.dual_path import Fit
from warping.sampling import choose, sample

_TORSO_FAVOUR = 2.0  # in logits; moves the sleeves' seams outwards, so that they clip fewer wide prints
_OVERSAMPLING = 1.2  # garment pixels per output pixel: fewer blur a print, more make fine stripes shimmer


def dress(
    person: Person,
    garment: Garment,
    mask: np.ndarray | None,
    representation: list[str],
    parts: dict[str, nn.Module],
    runtime: Runtime,
    clock: Stopwatch,
) -> Result:
    """`mask`, of the photo's size, replaces the agnostic mask and bounds the change."""
    if mask is not None:
        hole = (to_tensor([person.frame.crop(mask.astype(np.uint8) * 255)], runtime.device) > 0).float()
        person = _as_old_top(person, hole)
    subject = Subject(person.image, person.labels, person.keypoints, person.densepose)
    body, agnostic = subject.body, represent(representation, subject)
    if mask is None:
        hole = torch.maximum(old_top(person.labels), hidden_straps(person.labels, body))
    with runtime.autocast():
        fit = parts["warper"](agnostic, body.skeleton(HEIGHT, WIDTH), garment.image, garment.mask)
    warp = F.interpolate(
        torch.cat([_straightened(fit), fit.grids[:, 1:].flatten(1, 2), fit.choice], 1), (HEIGHT, WIDTH), mode="bilinear"
    )
    grids, choice = warp.split(2 * fit.choice.shape[1], 1)
    choice[:, 0] += _TORSO_FAVOUR  # a view, so `warp` has it too
    settled = settle(fit.layout, person.chances, person.labels, body)
    texture = garment.texture(person.frame.height * _OVERSAMPLING / _reduction(fit.grids[:, 0]))
    warped = sample(texture, choose(grids.unflatten(1, (-1, 2)), choice))
    clock.lap("warp")

    with runtime.autocast():
        layers = parts["generator"](person.image, hole, settled.layout, subject.pose, warped)
    layers = layers._replace(light=soften(layers.light))  # enlarged, its pixel-sized speckle would look like stains
    clock.lap("synthesis")

    photo, frame = torch.tensor(person.pixels, device=runtime.device), person.frame
    cutouts = Cutouts(soften(hole), settled.garment, layer_shares(settled.uncovered))
    scenery = scenery_behind(person, hole, settled.uncovered)
    composite(photo, (frame.left, frame.top, frame.width, frame.height), cutouts, layers, warp, texture, scenery)
    pixels = photo.cpu().numpy()
    if mask is not None:
        np.copyto(pixels, person.pixels, where=~mask[..., None])
    elif person.others.any():
        cv2.copyTo(
            person.pixels, frame.spread(person.others * np.uint8(255), pixels.shape, cv2.INTER_LINEAR) // 128, pixels
        )
    image = Image.fromarray(pixels)
    clock.lap("composite")

    # The closure must not keep the full-size photos alive.
    crop, labels, keypoints, garment_mask = person.image, person.labels, person.keypoints, garment.mask

    def stages() -> dict[str, Tensor]:
        worn = settled.garment > 0.5
        return {
            "parsing and pose": with_keypoints(colourise(labels), keypoints),
            "agnostic person": crop.where(hole == 0, 0.5),
            "layout": colourise_regions(settled.layout.argmax(1, keepdim=True)),
            "garment mask": garment_mask,
            "warped garment": warped.where(worn, 0.5),
            "light": 0.5 + layers.light * worn,
        }

    return Result(image, clock.seconds, stages)


def _as_old_top(person: Person, hole: Tensor) -> Person:
    """Whatever of her the user has masked is to be replaced, though the parser took it for hair or trousers."""
    replaced = (hole > 0) & (person.labels != Label.BACKGROUND)
    return replace(person, labels=person.labels.masked_fill(replaced, Label.UPPER), chances=person.chances * ~replaced)


def _straightened(fit: Fit) -> Tensor:
    """The torso's grid without its finest ripples, which stand for no real fold and bend lettering."""
    flow = fit.flow[:, 0]
    return fit.grids[:, 0] + F.interpolate(soften(flow, 3) - flow, fit.grids.shape[3:], mode="bilinear")


def _reduction(torso_grid: Tensor) -> float:
    """How many times smaller the garment is in the person's frame than in its own."""
    return max(0.25, torso_grid[:, 1].diff(dim=1).mean().item() * torso_grid.shape[2] / 2)

"""Putting what the generator made into the photo, at the photo's own resolution."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from generators.composite import Cutouts, composite, sheets_of
from generators.layout import Region, soften
from generators.painting import Painting, layer_shares
from generators.records import Synthesis
from parsers.agnostic import grow
from parsers.labels import Label
from parsers.representations import resized
from tryon.dressing import Dressing
from tryon.framing import HEIGHT, WIDTH
from tryon.garment import Garment
from tryon.images import to_pixels
from tryon.person import Person
from tryon.scenery import scenery_behind
from tryon.shading import shaded
from warping.sampling import identity_grid
from warping.warp import Warp

_OVERSAMPLING = 1.2  # garment pixels per output pixel: fewer blur a print, more make fine stripes shimmer
_TALLEST = 2048  # of a pasted picture, which is enlarged from there


def finish(
    dressing: Dressing, pairs: Sequence[tuple[Person, Garment]], masks: Sequence[np.ndarray | None]
) -> Iterator[np.ndarray]:
    """Each pair's photo. A mask, of the photo's size, bounds the change."""
    if isinstance(made := dressing.synthesis, Painting):
        photos = _cut_in(made, dressing, pairs)
    else:
        photos = (_paste(dressing.of_sample(index), *pair) for index, pair in enumerate(pairs))
    for pixels, (person, _), mask in zip(photos, pairs, masks, strict=True):
        if mask is not None:
            np.copyto(pixels, person.pixels, where=~mask[..., None])
        elif person.others.any():
            others = person.frame.spread(person.others * np.uint8(255), pixels.shape, cv2.INTER_LINEAR)
            cv2.copyTo(person.pixels, others // 128, pixels)
        yield pixels


def _cut_in(painting: Painting, dressing: Dressing, pairs: Sequence[tuple[Person, Garment]]) -> Iterator[np.ndarray]:
    scene, settled, drawn = dressing.scene, dressing.settled, painting.cloth
    if drawn is None:
        (grids, choice), reductions = dressing.grids, _reductions(dressing.warp)
    else:
        grids, choice = Warp(identity_grid(1, 1, drawn.device).expand(len(drawn), 1, -1, -1, -1)).at((HEIGHT, WIDTH))
    # The generator must not see the hole's outermost pixels, but they are seldom the old top's and look better kept.
    spared = grow(1 - dressing.hole, 1) * (scene.labels != Label.UPPER)
    hole = scene.hole if scene.bounded else dressing.hole * (1 - spared)
    layers = shaded(painting, dressing)
    cutouts = Cutouts(soften(hole), settled.garment, layer_shares(settled.uncovered))
    assert scene.stance
    sheets = sheets_of(cutouts, layers, torch.cat([grids.flatten(1, 2), choice], 1), scene.stance.by_hair)
    for index, (person, garment) in enumerate(pairs):
        frame, one, scenery = person.frame, slice(index, index + 1), None
        if drawn is None:
            texture = garment.texture(frame.height * _OVERSAMPLING / reductions[index])
        else:
            texture = F.interpolate(drawn[one], scale_factor=min(2, max(1, frame.height / HEIGHT)), mode="bicubic")
        if person.busyness:
            clear = person.clear_of(dressing.hole[one])
            scenery = scenery_behind(person.pixels, frame, clear, person.busyness, settled.uncovered[one])
        pixels = person.pixels.copy()
        composite(torch.from_numpy(pixels), astuple(frame), sheets[index], texture, scenery)
        yield pixels


def _paste(dressing: Dressing, person: Person, garment: Garment) -> np.ndarray:
    """What a composition mask shows of the garment gains the detail of its full-size photo."""
    made = dressing.synthesis
    assert isinstance(made, Synthesis)
    frame, picture, masked = person.frame, made.picture, dressing.scene.bounded
    if made.mask is not None and frame.height > picture.shape[2] and dressing.spec.get("warper"):
        height = min(frame.height, _TALLEST)
        shape, texture = (height, 3 * height // 4), garment.texture(height * _OVERSAMPLING)
        blurred, inside = dressing.warped((picture.shape[2], picture.shape[3])).split(3, 1)
        shown = made.mask * (2 * inside - 1).relu()  # off the garment, the network chose its backdrop
        picture = resized(picture - shown * blurred, shape).addcmul(
            resized(shown, shape), dressing.warp(texture, shape)
        )
    if dressing.inpaints and not masked:
        share = dressing.repainting.share
    else:
        share = soften(resized(dressing.scene.hole if masked else _changed(made, dressing), (HEIGHT, WIDTH)))
    layer = np.dstack([to_pixels(x[0].clamp(0, 1)) for x in (picture, resized(share, picture.shape[2:]))])
    if len(layer) > frame.height:
        layer = cv2.resize(layer, (frame.width, frame.height), interpolation=cv2.INTER_AREA)
    return frame.paste(layer, person.pixels)


def _changed(made: Synthesis, dressing: Dressing) -> Tensor:
    """A generator that does not say has repainted all that the agnostic person left out."""
    scene = dressing.scene.at((HEIGHT, WIDTH))
    if made.repaint is not None and made.mask is not None:
        return grow((torch.maximum(made.repaint, made.mask) > 0.2).float(), 1)
    if not dressing.spec.get("parser"):
        return torch.ones_like(scene.hole)
    kept = scene.regions[:, Region.FACE, None]
    return torch.maximum(grow(scene.subject.mask, 1), scene.hole) * (1 - grow(kept, 1))


def _reductions(warp: Warp) -> list[float]:
    """How many times smaller each garment is in the person's frame than in its own."""
    rows = warp.grids[:, 0, 1]
    return (rows.diff(dim=1).mean((1, 2)) * rows.shape[1] / 2).clamp(min=0.25).tolist()

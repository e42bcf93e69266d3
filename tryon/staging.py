"""From an analysed person and garment to a scene, and from its dressing to pictures of the stages."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from generators.painting import Painting
from parsers.labels import Label, colourise
from parsers.representations import resized
from tryon.dressing import Dressing
from tryon.framing import HEIGHT, WIDTH
from tryon.garment import Garment
from tryon.images import to_tensor
from tryon.person import Person
from tryon.pictures import with_keypoints
from tryon.regions import colourise_regions, old_garment
from tryon.scene import Scene
from tryon.shading import shaded
from tryon.wiring import offered


def scene_of(person: Person, garment: Garment, mask: np.ndarray | None, category: str, size: tuple[int, int]) -> Scene:
    """At that (width, height). `mask`, of the photo's size, stands for the old garment."""
    device = person.image.device
    if mask is not None:
        hole = (to_tensor([person.frame.crop(mask.astype(np.uint8) * 255)], device) > 0).float()
        person = _as_old_garment(person, hole, Label.LOWER if category == "lower" else Label.UPPER)
    elif category == "upper":
        hole = person.stance.holes.usual
    else:
        hole = old_garment(person.labels, [category])
    flat = torch.cat([garment.image, garment.mask], 1)
    known = person.image, person.labels, person.keypoints, flat, hole, [category], person.densepose, person.stance
    scene = Scene(*known, garment.collar, garment.straps, mask is not None)
    if size == (WIDTH, HEIGHT):
        return scene
    image, colour = (to_tensor([one.frame.crop(one.pixels, size)], device) for one in (person, garment))
    larger = scene.at(size[::-1])
    labels = resized(person.chances, size[::-1]).max(1, keepdim=True).indices.byte()
    return replace(larger, image=image, labels=labels, garment=torch.cat([colour, larger.garment[:, 3:]], 1))


def _as_old_garment(person: Person, hole: Tensor, label: Label) -> Person:
    """Whatever of her the user has masked is to be replaced, though the parser took it for hair or other clothes."""
    replaced = (hole > 0) & (person.labels != Label.BACKGROUND)
    chances = person.chances * ~replaced
    chances[:, label] += replaced[:, 0]
    return replace(person, labels=person.labels.masked_fill(replaced, label), chances=chances)


@torch.inference_mode()
def stage_pictures(batch: Dressing, index: int) -> dict[str, Tensor]:
    dressing = batch.of_sample(index)
    shape, made = (HEIGHT, WIDTH), dressing.synthesis
    scene, known = dressing.scene.at(shape), offered("generator", dressing.spec)
    pictures = {}
    if dressing.spec.get("parser"):
        pictures["parsing and pose"] = with_keypoints(colourise(scene.labels), scene.keypoints)
        pictures["agnostic person"] = scene.image.where(scene.hole == 0, 0.5)
    if "layout" in known:
        layout = dressing.settled.layout if isinstance(made, Painting) else dressing.map("layout", shape, "generator")
        pictures["layout"] = colourise_regions(layout.argmax(1, keepdim=True))
    pictures["garment mask"] = scene.garment[:, 3:]
    if "coarse" in known:
        pictures["coarse picture"] = dressing.map("coarse", shape, "generator")
    if "warped" in known:
        colour, worn = dressing.warped(shape).split(3, 1)
        worn = dressing.settled.garment if isinstance(made, Painting) else worn
        pictures["warped garment"] = colour.where(worn > 0.5, 0.5)
    if dressing.inpaints:
        repainting = dressing.repainting
        pictures["agnostic person"] = scene.image.where(resized(repainting.mask, shape) == 0, 0.5)
        pictures |= {} if repainting.draft is None else {"draft": resized(repainting.draft, shape)}
    if isinstance(made, Painting):
        worn = dressing.settled.garment > 0.5
        if made.cloth is not None:
            pictures["drawn garment"] = made.cloth.where(worn, 0.5)
        pictures["light"] = 0.5 + shaded(made, dressing).light * worn
    elif made.mask is not None:
        pictures["composition mask"] = resized(made.mask, shape)
    return pictures

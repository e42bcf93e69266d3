"""The survey's Fig. 3: what a pipeline is shown in training, and what it should make of that."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import torch
from torch import Tensor

from generators.layout import Region
from generators.painting import Painting
from parsers.agnostic import grow
from parsers.representations import resized
from tryon.dressing import Dressing
from tryon.scene import Scene
from tryon.training.case import Truth
from tryon.training.samples import scene_of_batch
from tryon.training.task import Batch
from tryon.wiring import offered

Dresser = Callable[[Scene, Truth | None], Dressing]


class Lesson(NamedTuple):
    dressing: Dressing
    truth: Truth
    teacher: Dressing | None  # at the same task
    swapped: Dressing | None = None  # the first half of a cycle, which only a critic can judge


def lesson(structure: str, batch: Batch, student: Dresser, teacher: Dresser | None) -> Lesson:
    real, seen = scene_of_batch(batch, disguised=False), scene_of_batch(batch, disguised=True)
    truth, shape = Truth(real.image, real.regions, seen.hole), real.image.shape[2:]
    taught = teacher(real, None) if teacher else None
    if structure == "plain":
        return Lesson(student(seen, truth), truth, taught)
    other: dict[str, Any] = {"garment": batch["other"], "collar": None}
    if structure == "cycle":
        swapped = student(replace(seen, **other), None)
        return Lesson(student(replace(seen, image=resized(swapped.picture, shape)), truth), truth, taught, swapped)

    assert teacher
    changed = teacher(replace(real, **other), None)
    with torch.no_grad():
        picture, layout = resized(changed.picture, shape).clamp(0, 1), resized(_layout(changed, real), shape)
    either = torch.maximum(real.hole, grow(layout[:, Region.GARMENT, None], 2))
    if structure == "teacher-student-1":  # the teacher's picture is the truth
        truth = Truth(picture, layout, either)
        return Lesson(student(replace(seen, **other), truth), truth, changed)
    truth = truth._replace(changed=either)  # it is the input, and the real photo the truth
    return Lesson(student(replace(seen, image=picture), truth), truth, taught)


def _layout(dressing: Dressing, scene: Scene) -> Tensor:
    """Of a teacher's picture. One that makes no layout has put the garment where its warp says."""
    shape = (scene.image.shape[2], scene.image.shape[3])
    if isinstance(dressing.synthesis, Painting):
        return dressing.settled.layout
    made = offered("generator", dressing.spec)
    if "layout" in made:
        return dressing.map("layout", shape)
    cloth = dressing.warped(shape)[:, 3:] if "align" in made else scene.regions[:, Region.GARMENT, None]
    layout = scene.regions * (1 - cloth)
    layout[:, Region.BACKGROUND] += layout[:, Region.GARMENT]
    layout[:, Region.GARMENT] = cloth[:, 0]
    return layout

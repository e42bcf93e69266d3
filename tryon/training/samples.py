"""Batches of true pairs, for the parts that dress."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch

from parsers.agnostic import REPLACED
from parsers.body import Body
from parsers.keypoints import SEEN, SHOULDERS
from tryon.data.augment import View
from tryon.data.disguise import disguise
from tryon.data.pairs import PairSet
from tryon.framing import HEIGHT, Frame, frame_garment, frame_person
from tryon.images import to_tensor
from tryon.regions import old_garment
from tryon.scene import Scene
from tryon.training.task import Batch, hide_out_of_frame, pick, stack_people

CATEGORIES = list(REPLACED)


@dataclass(frozen=True)
class Sampler:
    pairs: PairSet
    size: tuple[int, int]
    whole_photo: bool  # otherwise she is framed from head to thighs
    densepose: bool
    others: bool  # whether each person also gets a garment that is not hers

    def batch(self, ids: Sequence[str], rng: np.random.Generator, augments: Collection[str]) -> Batch:
        pairs, moved = self.pairs, "view" in augments
        # A mirror image has another UV map, and not the mirrored one.
        mirrors = [moved and rng.random() < 0.5 and not self.densepose for _ in ids]
        views = [self._view(id_, rng, moved, mirror) for id_, mirror in zip(ids, mirrors, strict=True)]
        people = [view.of_person(pairs.person(id_)) for id_, view in zip(ids, views, strict=True)]
        batch = stack_people(people) | {"garment": self._garments(ids, rng, moved, mirrors)}
        batch["category"] = torch.tensor([CATEGORIES.index(pairs.category(id_)) for id_ in ids])
        if self.others:
            batch["other"] = self._garments([self._another(id_, rng) for id_ in ids], rng, moved, mirrors)
        if self.densepose and pairs.densepose:
            maps = (pairs.densepose(id_).astype(np.float32) for id_ in ids)
            seen = [np.atleast_3d(view.of(one, cv2.INTER_NEAREST)) for one, view in zip(maps, views, strict=True)]
            shared = min(one.shape[2] for one in seen)
            batch["densepose"] = torch.from_numpy(np.stack([one[..., :shared] for one in seen])).permute(0, 3, 1, 2)
        points = batch["keypoints"]
        hide_out_of_frame(points, self.size)
        if moved:
            points[..., :2] += torch.from_numpy(rng.normal(0, 0.8 * self.size[1] / HEIGHT, points[..., :2].shape))
        if "disguise" in augments:
            quarter = self.size[1] // 4, self.size[0] // 4
            bone, along, distance = Body.from_keypoints(points).nearest_arm_bone(quarter, 4)
            ways = ((along + bone // 2) / 2 * (distance < 0.3))[:, 0].numpy().repeat(4, 1).repeat(4, 2)
            disguised = [disguise(person.labels, way, rng) for person, way in zip(people, ways, strict=True)]
            batch["disguised"] = torch.from_numpy(np.stack(disguised))[:, None]
        if "recolour" in augments:
            _tint(batch, rng.permutation(3), rng.normal(0, 0.15, (len(ids), 3)))
        if "relight" in augments:
            _tint(batch, np.arange(3), rng.normal(-0.03, 0.06, (len(ids), 1)) + rng.normal(0, 0.025, (len(ids), 3)))
        return batch

    def _view(self, id_: str, rng: np.random.Generator, moved: bool, mirror: bool) -> View:
        person = self.pairs.person(id_)
        frame = Frame.around(person.pixels)
        if not self.whole_photo and (person.keypoints[[0, *SHOULDERS], 2] >= SEEN).all():
            standard = frame_person(person.keypoints)
            frame = frame if frame.resembles(standard) else standard
        zoom = rng.uniform(0.7, 1) if moved and rng.random() < 0.15 else 1  # as for outstretched arms or a long top
        view = View(frame, zoom, mirror=mirror, size=self.size)
        return view.jittered(rng, 0.07) if moved else view

    def _garments(self, ids: Sequence[str], rng: np.random.Generator, moved: bool, mirrors: list[bool]) -> torch.Tensor:
        seen = []
        for garment, mirror in zip(map(self.pairs.garment, ids), mirrors, strict=True):
            frame = frame_garment(*cv2.boundingRect((garment.mask > 127).astype(np.uint8)))
            view = View(frame, mirror=mirror, size=self.size)
            seen.append((view.jittered(rng, 0.025) if moved else view).of(cv2.merge([garment.pixels, garment.mask])))
        return to_tensor(seen)

    def _another(self, id_: str, rng: np.random.Generator) -> str:
        """Of the same category, if one turns up."""
        pairs = self.pairs
        drawn = (pick(pairs.training_ids, rng) for _ in range(50))
        return next((one for one in drawn if one != id_ and pairs.category(one) == pairs.category(id_)), id_)


def _tint(batch: Batch, order: np.ndarray, log_gains: np.ndarray) -> None:
    """The same new colours for the person and her garment."""
    gain = torch.from_numpy(np.exp(log_gains)).float()[..., None, None]
    for name in "image", "garment":
        colours = batch[name][:, :3]
        colours.copy_(colours[:, order.tolist()].mul_(gain).clamp_(0, 1))


def scene_of_batch(batch: Batch, disguised: bool) -> Scene:
    """The old garment is where either the true labels or the disguised ones have it."""
    categories = [CATEGORIES[index] for index in batch["category"].tolist()]
    labels, hole = batch["labels"], old_garment(batch["labels"], categories)
    if disguised and "disguised" in batch:
        labels = batch["disguised"]
        hole = torch.maximum(hole, old_garment(labels, categories))
    known = batch["image"], labels, batch["keypoints"], batch["garment"]
    return Scene(*known, hole, categories, batch.get("densepose"), collar=batch.get("collar"))

"""What the warper's and the generator's training share: a true pair, with the worn top disguised."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch

from parsers.body import Body
from parsers.keypoints import SEEN, SHOULDERS
from tryon.data.augment import View
from tryon.data.disguise import disguise
from tryon.framing import HEIGHT, WIDTH, Frame, frame_garment, frame_person
from tryon.images import to_tensor
from tryon.training.task import Batch, Task, hide_out_of_frame, stack_people


class DressingTask(Task):
    def batch(self, ids: Sequence[str], rng: np.random.Generator, augment: bool) -> Batch:
        reads_densepose = self.pairs.densepose if {"p8", "p9"} & {*self.spec["representation"]} else None
        # A mirror image has another UV map, and not the mirrored one.
        views = [self._views(id_, rng, augment, may_mirror=not reads_densepose) for id_ in ids]
        people = [view.of_person(self.pairs.person(id_)) for id_, (view, _) in zip(ids, views, strict=True)]
        garments = [view.of_garment(self.pairs.garment(id_)) for id_, (_, view) in zip(ids, views, strict=True)]
        batch = stack_people(people)
        if reads_densepose:
            maps = (reads_densepose(id_).astype(np.float32) for id_ in ids)
            seen = [np.atleast_3d(view.of(one, cv2.INTER_NEAREST)) for one, (view, _) in zip(maps, views, strict=True)]
            batch["densepose"] = torch.from_numpy(
                np.stack([one[..., : min(x.shape[2] for x in seen)] for one in seen])
            ).permute(0, 3, 1, 2)
        points = batch["keypoints"]
        hide_out_of_frame(points)
        if augment:
            points[..., :2] += torch.from_numpy(rng.normal(0, 0.8, points[..., :2].shape)).float()
        body, half = Body.from_keypoints(points), (HEIGHT // 2, WIDTH // 2)
        bone, along, distance = body.nearest_arm_bone(half, 2)
        ways = ((along + bone // 2) / 2 * (distance < 0.3))[:, 0].numpy().repeat(2, 1).repeat(2, 2)
        disguised = [disguise(person.labels, way, rng) for person, way in zip(people, ways, strict=True)]
        return batch | {
            "disguised": torch.from_numpy(np.stack(disguised))[:, None],
            "pose": body.pose_maps(half, 2),
            "garment": to_tensor([garment.pixels for garment in garments]),
            "mask": to_tensor([garment.mask for garment in garments]),
        }

    def _views(self, id_: str, rng: np.random.Generator, augment: bool, may_mirror: bool) -> tuple[View, View]:
        """Of the person and of her garment."""
        person, garment = self.pairs.person(id_), self.pairs.garment(id_)
        frame, mirror = Frame.around(person.pixels), augment and rng.random() < 0.5 and may_mirror
        if (person.keypoints[[0, *SHOULDERS], 2] >= SEEN).all():
            standard = frame_person(person.keypoints)
            frame = frame if frame.resembles(standard) else standard
        box = cv2.boundingRect((garment.mask > 127).astype(np.uint8))
        zoom = rng.uniform(0.7, 1) if augment and rng.random() < 0.15 else 1  # as for outstretched arms or a long top
        views = View(frame, zoom, mirror=mirror), View(frame_garment(*box), mirror=mirror)
        if augment:
            views = views[0].jittered(rng, 0.07), views[1].jittered(rng, 0.025)
        return views

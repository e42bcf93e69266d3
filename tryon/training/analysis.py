"""Training the person parser and the garment masker."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from eval.metrics import correct_keypoints, mean_iou
from parsers.keypoints import SHOULDERS, WRISTS, Joint, decode, heat_map_loss
from parsers.labels import Label, Partial, colourise, partial_cross_entropy
from tryon.data.augment import View, blend, dye, relight
from tryon.data.records import LabelledGarment, LabelledPerson
from tryon.data.viton_hd import VitonHD
from tryon.framing import HEIGHT, WIDTH, Frame
from tryon.images import to_tensor
from tryon.pictures import with_keypoints
from tryon.training.task import Batch, Task, hide_out_of_frame, pick, stack_people


class AnalysisTask(Task):
    """Both networks must cope with any backdrop, any framing, and a photo with nothing to find."""

    def trained_on(self) -> dict[str, list[str]]:
        sets = (self.pairs, self.sources.street, self.sources.drawn)
        return {data.name: data.training_ids for data in sets if data}

    def perhaps_drawn(self, id_: str, rng: np.random.Generator) -> tuple[VitonHD, str]:
        drawn = self.sources.drawn
        return (drawn, pick(drawn.training_ids, rng)) if drawn and rng.random() < 0.05 else (self.pairs, id_)

    def backdrop(self, rng: np.random.Generator) -> np.ndarray:
        """Scenery from beside a person in the street, or else a flat, mottled or noisy colour."""
        if (street := self.sources.street) and rng.random() < 0.65:
            photo = street.person(pick(street.training_ids, rng))
            columns = np.flatnonzero(photo.labels.any(0))
            strip = max(photo.pixels[:, : columns[0]], photo.pixels[:, columns[-1] + 1 :], key=np.size)
            if strip.shape[1] > 30:
                top = rng.integers(len(strip) - HEIGHT)
                return np.pad(strip[top : top + HEIGHT], ((0, 0), (0, WIDTH), (0, 0)), "symmetric")[:, :WIDTH].copy()
        cells = 2 ** rng.integers(0, 9)
        noise = rng.normal(0, rng.uniform(0, 60), (cells, cells, 3)) + rng.uniform(0, 255) + rng.normal(0, 30, 3)
        return cv2.resize(noise.clip(0, 255).astype(np.uint8), (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)


class ParserTask(AnalysisTask):
    LOSSES = ("labels", "keypoints")

    def batch(self, ids: Sequence[str], rng: np.random.Generator, augment: bool) -> Batch:
        if augment:
            people = [self._varied(id_, rng) for id_ in ids]
        else:
            people = [View(Frame.around(person.pixels)).of_person(person) for person in map(self.pairs.person, ids)]
        batch = stack_people(people)
        points, slack = batch["keypoints"], torch.tensor([person.slack for person in people], dtype=torch.float32)
        labelled = points[..., 2] > 0
        # An unlabelled point is absent, unless the labels are rough or OpenPose lost the hand of a wrist that it found.
        known = labelled | (slack[:, None] == 0)
        known[:, Joint.RIGHT_KNUCKLE :] &= labelled[:, Joint.RIGHT_KNUCKLE :] | ~labelled[:, WRISTS][:, [0, 0, 1, 1]]
        hide_out_of_frame(points)
        return batch | {"known": known, "slack": slack}

    def _varied(self, id_: str, rng: np.random.Generator) -> LabelledPerson:
        kind, street = rng.random(), self.sources.street
        if kind < 0.04:
            person = self._nobody(id_, rng)
        elif kind < 0.28 and street:
            person = self._in_the_street(street.person(pick(street.training_ids, rng)), rng)
        else:
            data, id_ = self.perhaps_drawn(id_, rng)
            person = self._in_the_studio(data.person(id_), rng)
        return replace(person, pixels=relight(person.pixels, rng)) if rng.random() < 0.7 else person

    def _nobody(self, id_: str, rng: np.random.Generator) -> LabelledPerson:
        data, id_ = self.perhaps_drawn(id_, rng)
        product = data.garment(id_).pixels
        if rng.random() < 0.5:
            pixels, label = View(Frame.around(product)).jittered(rng, 0.15).of(product), Partial.UNKNOWN.value
        else:
            pixels, label = self.backdrop(rng), Label.BACKGROUND.value
        return LabelledPerson(pixels, np.full((HEIGHT, WIDTH), label, np.uint8), np.zeros((len(Joint), 3), np.float32))

    def _in_the_street(self, person: LabelledPerson, rng: np.random.Generator) -> LabelledPerson:
        rows, columns = np.nonzero(person.labels[::4, ::4])
        top, height = 4 * rows[0], 4 * (rows[-1] - rows[0])
        frame = Frame.of_height(4 * columns.mean(), top - 0.02 * height, 0.64 * height)
        whole = rng.random() < 0.4
        view = View(Frame.around(person.pixels) if whole else frame, mirror=rng.random() < 0.5)
        return view.jittered(rng, 0.2 if whole else 0.1).of_person(person)

    def _in_the_studio(self, person: LabelledPerson, rng: np.random.Generator) -> LabelledPerson:
        view = View(Frame.around(person.pixels), mirror=rng.random() < 0.5)
        if rng.random() < 0.15:
            view = replace(view, zoom=rng.uniform(0.4, 0.8), shift=(rng.uniform(-0.2, 0.2), rng.uniform(-0.2, 0.2)))
        elif rng.random() < 0.08:  # a portrait, cut above the hips
            view = replace(view, zoom=rng.uniform(1.2, 1.8), shift=(0, rng.uniform(0.15, 0.4)))
        person = view.jittered(rng, 0.11).of_person(person)
        pixels = person.pixels
        for label in Label.UPPER, Label.LOWER:
            if rng.random() < 0.15:
                pixels = blend(pixels, dye(pixels, rng), person.labels == label)
        if rng.random() < 0.35:
            pixels = blend(self.backdrop(rng), pixels, person.labels != Label.BACKGROUND)
        return replace(person, pixels=pixels)

    def losses(self, model: nn.Module, batch: Batch) -> dict[str, Tensor]:
        logits, heat = model(batch["image"])
        return {
            # Every third row teaches about as much, and a softmax over all pixels took a quarter of the step.
            "labels": partial_cross_entropy(logits[:, :, ::3], batch["labels"][:, :, ::3]),
            "keypoints": heat_map_loss(heat, batch["keypoints"], batch["known"], batch["slack"]),
        }

    def review(self, model: nn.Module, batch: Batch) -> tuple[dict[str, float], list[Tensor]]:
        logits, heat = model(batch["image"])
        labels, found, truth = logits.argmax(1, keepdim=True), decode(heat), batch["keypoints"]
        shoulder_width = truth[:, SHOULDERS, :2].diff(dim=1).norm(dim=-1)[:, 0]
        scores = {
            "mean_iou": mean_iou(labels, batch["labels"], len(Label)),
            "correct_keypoints": correct_keypoints(found, truth, 0.1 * shoulder_width),
        }
        return scores, [with_keypoints(batch["image"], found), colourise(labels), colourise(batch["labels"])]


class MaskerTask(AnalysisTask):
    LOSSES = ("mask",)

    def batch(self, ids: Sequence[str], rng: np.random.Generator, augment: bool) -> Batch:
        if augment:
            garments = [self._varied(id_, rng) for id_ in ids]
        else:
            garments = [View(Frame.around(one.pixels)).of_garment(one) for one in map(self.pairs.garment, ids)]
        return {
            "image": to_tensor([garment.pixels for garment in garments]),
            "mask": to_tensor([garment.mask for garment in garments]),
        }

    def _varied(self, id_: str, rng: np.random.Generator) -> LabelledGarment:
        if rng.random() < 0.05:
            return LabelledGarment(self.backdrop(rng), np.zeros((HEIGHT, WIDTH), np.uint8))
        data, id_ = self.perhaps_drawn(id_, rng)
        garment = data.garment(id_)
        view = View(Frame.around(garment.pixels), mirror=rng.random() < 0.5)
        if rng.random() < 0.2:
            view = replace(view, zoom=rng.uniform(0.3, 0.8), shift=(rng.uniform(-0.2, 0.2), rng.uniform(-0.2, 0.2)))
        garment = view.jittered(rng, 0.1).of_garment(garment)
        pixels, kind = garment.pixels, rng.random()
        if kind < 0.35:
            inside = cv2.erode(garment.mask, np.ones((2, 2), np.uint8)) > 127  # no rim of the old backdrop as a clue
            pixels = blend(self.backdrop(rng), dye(pixels, rng) if rng.random() < 0.3 else pixels, inside)
        elif kind < 0.5:  # white on white, from a garment whose outline is reliably labelled
            fade = rng.uniform(0.04, 0.3)
            pixels = cv2.convertScaleAbs(pixels, alpha=fade, beta=(1 - fade) * rng.uniform(235, 255))
        return LabelledGarment(relight(pixels, rng) if rng.random() < 0.4 else pixels, garment.mask)

    def losses(self, model: nn.Module, batch: Batch) -> dict[str, Tensor]:
        return {"mask": F.binary_cross_entropy_with_logits(model(batch["image"]), batch["mask"])}

    def review(self, model: nn.Module, batch: Batch) -> tuple[dict[str, float], list[Tensor]]:
        mask = model(batch["image"]).sigmoid()
        return {"mean_iou": mean_iou(mask > 0.5, batch["mask"] > 0.5, 2)}, [batch["image"], mask, batch["mask"]]

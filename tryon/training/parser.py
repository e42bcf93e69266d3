"""Training the person parser."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from eval.keypoints import correct_keypoints
from eval.parsing import mean_iou
from parsers.keypoints import ANKLES, SHOULDERS, STRIDE, WRISTS, Joint, confined, decode, heat_map_loss
from parsers.labels import Label, Partial, colourise, partial_cross_entropy
from tryon.data.augment import View, blend, dye, relight
from tryon.data.groups import Group
from tryon.data.records import LabelledPerson
from tryon.framing import HEIGHT, WIDTH, Frame
from tryon.pictures import with_keypoints
from tryon.training.analysis import AnalysisTask
from tryon.training.task import Batch, hide_out_of_frame, pick, stack_people

_NOBODY, _STREET, _GROUPS = 0.03, 0.42, 0.22  # shares of the samples


class ParserTask(AnalysisTask):
    LOSSES = ("labels", "keypoints", "owners")
    FORKS = True

    def batch(self, ids: Sequence[str], rng: np.random.Generator, augment: bool) -> Batch:
        if augment:
            groups = [self._varied(id_, rng) for id_ in ids]
        else:
            groups = [Group.of(View(Frame.around(one.pixels)).of_person(one)) for one in map(self.pairs.person, ids)]
        batch = stack_people([group.first for group in groups])
        points, slack = (
            batch["keypoints"],
            torch.from_numpy(np.stack([group.first.slack * np.ones(len(Joint)) for group in groups])).float(),
        )
        labelled = points[..., 2] > 0
        # An unlabelled point is absent, unless the labels are rough or OpenPose lost the hand of a wrist that it found.
        known = labelled | (slack == 0)
        known[:, Joint.RIGHT_KNUCKLE :] &= labelled[:, Joint.RIGHT_KNUCKLE :] | ~labelled[:, WRISTS][:, [0, 0, 1, 1]]
        known[:, ANKLES] |= points[:, Joint.RIGHT_KNEE, 1:2] > HEIGHT
        hide_out_of_frame(points)
        people = torch.from_numpy(np.stack([group.people for group in groups]))
        x, y = points[..., 0].long().clamp(0, WIDTH - 1), points[..., 1].long().clamp(0, HEIGHT - 1)
        alone = people.amax((1, 2), keepdim=True) <= 1
        own = (people == 1) | alone
        known &= own.flatten(1).gather(1, y * WIDTH + x) | (points[..., 2] == 0)
        to_face = np.stack([group.to_face()[STRIDE // 2 :: STRIDE, STRIDE // 2 :: STRIDE] for group in groups])
        maps = {"own": own, "to_face": torch.from_numpy(to_face), "crowding": 1 - 0.8 * alone}
        return batch | {"known": known, "slack": slack} | {name: value[:, None] for name, value in maps.items()}

    def _varied(self, id_: str, rng: np.random.Generator) -> Group:
        if rng.random() < _NOBODY:
            group = Group.of(self._nobody(id_, rng))
        else:
            in_the_street = self.sources.street is not None and rng.random() < _STREET
            grouped = rng.random() < _GROUPS
            whole, zoom = rng.random() < 0.35, rng.uniform(0.6, 1) if grouped else 1
            group = Group.of(self._someone(id_, in_the_street, whole, zoom, rng))
            first, gap = group.faces[0], WIDTH * zoom * (0.6 if whole and in_the_street else 1)
            for side in rng.permutation([-1, 1])[: rng.integers(1, 3) if grouped and np.isfinite(first) else 0]:
                other = self._someone(pick(self.pairs.training_ids, rng), in_the_street, whole, zoom, rng)
                if other.keypoints[Joint.NOSE, 2]:
                    placed = _moved_to(other, first + side * gap * rng.uniform(0.3, 0.65))
                    group = group.joined_by(placed, in_front=rng.random() < 0.5)
        pixels = relight(group.first.pixels, rng) if rng.random() < 0.7 else group.first.pixels
        return replace(group, first=replace(group.first, pixels=pixels))

    def _nobody(self, id_: str, rng: np.random.Generator) -> LabelledPerson:
        data, id_ = self.perhaps_drawn(id_, rng)
        product = data.garment(id_).pixels
        if rng.random() < 0.5:
            pixels, label = View(Frame.around(product)).jittered(rng, 0.15).of(product), Partial.UNKNOWN.value
        else:
            pixels, label = self.backdrop(rng), Label.BACKGROUND.value
        return LabelledPerson(pixels, np.full((HEIGHT, WIDTH), label, np.uint8), np.zeros((len(Joint), 3), np.float32))

    def _someone(
        self, id_: str, in_the_street: bool, whole: bool, zoom: float, rng: np.random.Generator
    ) -> LabelledPerson:
        if in_the_street and (street := self.sources.street):
            person = street.person(pick(street.training_ids, rng))
            view = _street_view(person, whole, rng)
        else:
            data, id_ = self.perhaps_drawn(id_, rng)
            person = data.person(id_)
            view = _studio_view(person, rng)
        person = replace(view, zoom=view.zoom * zoom, mirror=rng.random() < 0.5).of_person(person)
        pixels, changes = person.pixels, 0.3 if in_the_street else 0.12
        for label in Label.UPPER, Label.LOWER:
            if (kind := rng.random()) < changes:
                other = (
                    dye(pixels, rng)
                    if kind < changes / 2
                    else self._in_other_cloth(pixels, person.labels == label, rng)
                )
                pixels = blend(pixels, other, person.labels == label)
        if rng.random() < (0.15 if in_the_street else 0.35):
            pixels = blend(self.backdrop(rng), pixels, person.labels != Label.BACKGROUND)
        return replace(person, pixels=pixels)

    def _in_other_cloth(self, pixels: np.ndarray, worn: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The middle of a product photo, mirrored over the picture and shaded like what is worn."""
        product = self.pairs.garment(pick(self.pairs.training_ids, rng)).pixels
        height, width = product.shape[:2]
        zoom = rng.uniform(0.4, 0.9)
        swatch = cv2.resize(product[height // 3 : -height // 4, width // 3 : -width // 3], None, fx=zoom, fy=zoom)
        cloth = cv2.copyMakeBorder(swatch, HEIGHT // 3, HEIGHT, WIDTH // 3, WIDTH, cv2.BORDER_REFLECT)[:HEIGHT, :WIDTH]
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) + np.float32(30)
        shading = (grey / (grey[worn].mean() if worn.any() else 1)).clip(0.5, 1.3) ** 0.7
        return cv2.convertScaleAbs(cloth * shading[..., None], alpha=rng.uniform(0.75, 1))

    def losses(self, model: nn.Module, batch: Batch) -> dict[str, Tensor]:
        logits, heat, to_face = model(batch["image"])
        weights = batch["to_face"].isfinite() * batch["crowding"]
        misses = (to_face - batch["to_face"].nan_to_num()).abs() / WIDTH
        return {
            # Every third row teaches about as much, and a softmax over all pixels took a quarter of the step.
            "labels": partial_cross_entropy(logits[:, :, ::3], batch["labels"][:, :, ::3]),
            "keypoints": heat_map_loss(
                confined(heat, batch["own"]), batch["keypoints"], batch["known"], batch["slack"]
            ),
            "owners": (misses * weights).sum() / weights.sum().clamp(min=1),
        }

    def review(self, model: nn.Module, batch: Batch) -> tuple[dict[str, float], list[Tensor]]:
        logits, heat, _ = model(batch["image"])
        labels, found, truth = logits.argmax(1, keepdim=True), decode(heat), batch["keypoints"]
        shoulder_width = truth[:, SHOULDERS, :2].diff(dim=1).norm(dim=-1)[:, 0]
        scores = {
            "mean_iou": mean_iou(labels, batch["labels"], len(Label)),
            "correct_keypoints": correct_keypoints(found, truth, 0.1 * shoulder_width),
        }
        return scores, [with_keypoints(batch["image"], found), colourise(labels), colourise(batch["labels"])]


def _street_view(person: LabelledPerson, whole: bool, rng: np.random.Generator) -> View:
    left, top, width, height = cv2.boundingRect(person.labels)
    frame = Frame.of_height(left + width / 2, top - 0.02 * height, 0.64 * height)
    return View(Frame.around(person.pixels) if whole else frame).jittered(rng, 0.17 if whole else 0.1)


def _studio_view(person: LabelledPerson, rng: np.random.Generator) -> View:
    view = View(Frame.around(person.pixels))
    if rng.random() < 0.1:
        view = replace(view, zoom=rng.uniform(0.4, 0.8), shift=(rng.uniform(-0.2, 0.2), rng.uniform(-0.2, 0.2)))
    elif rng.random() < 0.08:  # a portrait, cut above the hips
        view = replace(view, zoom=rng.uniform(1.2, 1.8), shift=(0, rng.uniform(0.15, 0.4)))
    return view.jittered(rng, 0.11)


def _moved_to(person: LabelledPerson, x: float) -> LabelledPerson:
    """Sideways, until the nose is at x."""
    shift = round(x - person.keypoints[Joint.NOSE, 0])
    return View(Frame(-shift, 0, WIDTH, HEIGHT)).of_person(person)

"""Training the garment masker."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from eval.parsing import mean_iou
from parsers.keypoints import decode, heat_map_loss
from parsers.landmarks import MIRRORED
from parsers.representations import DEFAULT
from tryon.data.augment import View, blend, dye, relight
from tryon.data.pair_labels import GarmentLabels, label_garment
from tryon.data.records import LabelledGarment
from tryon.framing import HEIGHT, WIDTH, Frame, frame_garment
from tryon.images import to_tensor
from tryon.pictures import with_keypoints
from tryon.training.analysis import AnalysisTask
from tryon.training.task import Batch, hide_out_of_frame
from tryon.weights import load_part, part_file
from tryon.wiring import reads_of

Sample = dict[str, np.ndarray]


class MaskerTask(AnalysisTask):
    """The run's warper labels collars and landmarks. Without a trained one like vii's, those heads find none."""

    LOSSES = ("mask", "collar", "landmarks")

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._warper: nn.Module | None = None
        if self._can_label() and part_file(self.sources.out, "warper").exists():
            part = load_part("warper", self.spec, self.sources.out, allow_untrained=True)
            self._warper = part.module if part.history.steps else None
        self._labels = cache(self._label)

    def _can_label(self) -> bool:
        names = ("dual-path", "part-flow")
        return self.spec.get("warper", {}).get("name") in names and reads_of("warper", self.spec) == DEFAULT

    def _label(self, data: Any, id_: str) -> GarmentLabels:
        garment = data.garment(id_)
        if not self._warper or garment.mask.max() < 128:
            landmarks = GarmentLabels.unknown().landmarks
            return GarmentLabels(None, landmarks if self._warper else 0 * landmarks)
        return label_garment(data.person(id_), garment, self._warper)

    def batch(self, ids: Sequence[str], rng: np.random.Generator, augment: bool) -> Batch:
        if augment:
            samples = [self._varied(id_, rng) for id_ in ids]
        else:
            garments = [(self.pairs.garment(id_), self._labels(self.pairs, id_)) for id_ in ids]
            samples = [_seen(View(Frame.around(garment.pixels)), garment, labels) for garment, labels in garments]
        landmarks = torch.from_numpy(np.stack([sample.pop("landmarks") for sample in samples]))
        known = landmarks[..., 2] >= 0
        hide_out_of_frame(landmarks)
        maps = {name: to_tensor([sample[name] for sample in samples]) for name in samples[0]}
        return maps | {"landmarks": landmarks, "known": known}

    def _varied(self, id_: str, rng: np.random.Generator) -> Sample:
        if rng.random() < 0.04:
            empty = LabelledGarment(self.backdrop(rng), np.zeros((HEIGHT, WIDTH), np.uint8))
            return _seen(View(Frame.around(empty.pixels)), empty, GarmentLabels.unknown())
        data, id_ = self.perhaps_drawn(id_, rng)
        garment, framing = data.garment(id_), rng.random()
        view = View(Frame.around(garment.pixels), mirror=rng.random() < 0.5)
        if framing < 0.15:
            view = replace(view, zoom=rng.uniform(0.3, 0.8), shift=(rng.uniform(-0.2, 0.2), rng.uniform(-0.2, 0.2)))
        elif framing < 0.7:
            view = replace(view, frame=frame_garment(*cv2.boundingRect(garment.mask // 128)))
        sample = _seen(view.jittered(rng, 0.1 if framing > 0.5 else 0.04), garment, self._labels(data, id_))
        pixels, kind = sample["image"], rng.random()
        if kind < 0.42:
            inside = cv2.erode(sample["mask"], np.ones((2, 2), np.uint8)) > 127  # no rim of the old backdrop as a clue
            behind = _shadowed(self._clutter(rng), sample["mask"], rng)
            pixels = blend(behind, dye(pixels, rng) if rng.random() < 0.3 else pixels, inside)
        elif kind < 0.58 and sample["sure"].all():  # white on white, from a garment whose outline is reliably labelled
            fade = rng.uniform(0.04, 0.3)
            pixels = cv2.convertScaleAbs(pixels, alpha=fade, beta=(1 - fade) * rng.uniform(235, 255))
            pixels = _printed(pixels, sample["mask"], rng) if rng.random() < 0.5 else pixels
        elif kind < 0.66:
            pixels = _bleached(pixels, sample["mask"], rng)
        return sample | {"image": relight(pixels, rng) if rng.random() < 0.35 else pixels}

    def _clutter(self, rng: np.random.Generator) -> np.ndarray:
        """Backdrops seen from closer and at any angle, as floors are, with other things lying about."""
        turned = View(Frame(0, 0, WIDTH, HEIGHT), zoom=rng.uniform(1.4, 3), turn=rng.uniform(0, 2 * np.pi))
        pixels = turned.of(self.backdrop(rng)) if rng.random() < 0.5 else self.backdrop(rng)
        for _ in range(rng.choice([0, 0, 3, 6])):
            centre, axes = rng.uniform(0, (WIDTH, HEIGHT)).tolist(), rng.uniform(6, 120, 2).tolist()
            thing = cv2.ellipse(np.zeros((HEIGHT, WIDTH), np.uint8), (centre, axes, rng.uniform(0, 180)), [1], -1)
            pixels = blend(pixels, self.backdrop(rng), thing)
        return dye(pixels, rng) if rng.random() < 0.3 else pixels

    def losses(self, model: nn.Module, batch: Batch) -> dict[str, Tensor]:
        mask, collar, heat = model(batch["image"])
        exact = heat.new_zeros(heat.shape[:2])
        return {
            "mask": F.binary_cross_entropy_with_logits(mask, batch["mask"], batch["sure"]),
            "collar": F.binary_cross_entropy_with_logits(collar, batch["collar"], batch["collar_known"]),
            "landmarks": heat_map_loss(heat, batch["landmarks"], batch["known"], exact),
        }

    def review(self, model: nn.Module, batch: Batch) -> tuple[dict[str, float], list[Tensor]]:
        mask, collar, heat = model(batch["image"])
        found, truth = (
            (mask > 0).long() * (1 + (collar > 0)),
            (batch["mask"] > 0.5).long() * (1 + (batch["collar"] > 0.5)),
        )
        scores = {
            "mean_iou": mean_iou(found > 0, (truth > 0) + 2 * (batch["sure"] < 1), 2),
            "collar_mean_iou": mean_iou(found == 2, (truth == 2) + 2 * (batch["collar_known"] < 1), 2),
        }
        return scores, [with_keypoints(batch["image"], decode(heat)), found / 2, truth / 2]


def _seen(view: View, garment: LabelledGarment, labels: GarmentLabels) -> Sample:
    garment, landmarks = view.of_garment(garment), view.of_points(labels.landmarks)
    blank = np.zeros_like(garment.mask)
    return {
        "image": garment.pixels,
        "mask": garment.mask,
        "sure": _sure(garment),
        "collar": blank if labels.collar is None else view.of(labels.collar),
        "collar_known": blank if labels.collar is None else garment.mask,
        "landmarks": landmarks[MIRRORED] if view.mirror else landmarks,
    }


def _sure(garment: LabelledGarment) -> np.ndarray:
    """0 in the bays and holes of a mask that lie beside cloth of the backdrop's colour: a threshold bites these out."""
    cloth = (garment.mask > 127).astype(np.uint8)
    backdrop = np.median(garment.pixels[[0, -1]], (0, 1))
    pale = cv2.inRange(garment.pixels, backdrop - 14, backdrop + 14) * cv2.erode(cloth, np.ones((3, 3), np.uint8))
    if np.count_nonzero(pale) <= 0.1 * np.count_nonzero(cloth):
        return np.full_like(cloth, 255)
    closed = cv2.morphologyEx(np.pad(cloth, 30), cv2.MORPH_CLOSE, np.ones((41, 41), np.uint8))
    outlines, _ = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    bays = cv2.fillPoly(closed, outlines, [1])[30:-30, 30:-30] > cloth
    return np.where(bays, np.uint8(0), np.uint8(255))


def _shadowed(backdrop: np.ndarray, mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    shadow = cv2.GaussianBlur(np.roll(mask, rng.integers(-5, 6, 2).tolist(), (0, 1)), (0, 0), rng.uniform(1, 4))
    return cv2.convertScaleAbs(backdrop * (1 - max(0, rng.uniform(-0.5, 0.5)) * shadow[..., None] / 255))


def _printed(pixels: np.ndarray, mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A dark print, whose edge is far stronger than the white top's own."""
    patch, (top, left), (height, width) = np.zeros_like(mask), rng.integers(30, 130, 2), rng.integers(10, 80, 2)
    patch[top : top + height, left : left + width] = 1
    ink = np.full_like(pixels, rng.integers(0, 120, 3))
    return blend(pixels, ink, (patch > 0) & (cv2.erode(mask, np.ones((9, 9), np.uint8)) > 127))


def _bleached(pixels: np.ndarray, mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Bands or patches of the cloth turn white, as on a white top with dark stripes or a print."""
    noise = rng.normal(size=(rng.integers(3, 30), rng.choice([1, 4, 8])))
    patches = cv2.resize(noise, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC) > rng.uniform(-1, 0.5)
    fade = rng.uniform(0.03, 0.15)
    white = cv2.convertScaleAbs(pixels, alpha=fade, beta=(1 - fade) * np.median(pixels[0]) + rng.uniform(-4, 8))
    return blend(pixels, white, patches & (mask > 0))

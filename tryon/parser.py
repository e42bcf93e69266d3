"""Parsing everyone in a photo, top-down: find each person, then label her in a frame of her own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from parsers.body_parts import finer_parts
from parsers.keypoints import ANKLES, KNEES, SEEN
from parsers.labels import SCHEME
from parsers.schemes import Scheme
from parsers.segmenters.plain import MARGIN, STRIDE
from tryon.adapters import (
    CROP_SIZE,
    Labeller,
    LabellerSource,
    Poser,
    PoserSource,
    is_foreign,
    load_labeller,
    load_poser,
    locate,
)
from tryon.annotations.given import Given
from tryon.annotations.keypoints import Keypoints
from tryon.errors import TryOnError
from tryon.framing import HEIGHT, WIDTH, Frame
from tryon.images import Photo, over_white, read_photo
from tryon.parse import Parse
from tryon.person import at_keypoints, nobody, read_person
from tryon.runtime import Runtime
from tryon.sighting import Finder, Sighting
from tryon.spec import load_spec
from tryon.weights import load_part

_FINEST = 1024  # rows at which classes compete; a larger person gets that map enlarged


@dataclass(frozen=True, eq=False)
class Parser:
    """`flip` and `scales` average the labeller's answers for the mirrored and the resized picture."""

    finder: Finder
    labeller: Labeller | None = None  # without one, the finder's own labels
    poser: Poser | None = None
    flip: bool = False
    scales: Sequence[float] = (1.0,)

    @classmethod
    def from_spec(
        cls,
        model: LabellerSource = "pdrnet",
        *,
        scheme: str | Scheme | None = None,
        poser: PoserSource | None = None,
        flip: bool = False,
        scales: Sequence[float] = (1.0,),
        device: str | torch.device = "auto",
        precision: str = "auto",
        **overrides: Any,
    ) -> Parser:
        """`model` is a spec ("vii" for its quick parser), a transformers model's hub id or folder, or a function."""
        runtime, model = Runtime.choose(device, precision), model if callable(model) else locate(model)
        if not scales or not all(0.25 <= scale <= 2 for scale in scales):
            raise TryOnError(f"The scales are {list(scales)}. Give one or more, from 0.25 to 2.")
        spec = None if callable(model) or is_foreign(model) else load_spec(model, **overrides)
        labeller = None
        if spec is None or spec["type"] == "parsing":
            labeller, spec = load_labeller(model, scheme, runtime, **overrides), load_spec("vii")
        elif flip or list(scales) != [1]:
            raise TryOnError("The quick parser takes no flip or scales. Leave them out, or use pdrnet or cdgnet.")
        finder = Finder(runtime.for_inference(load_part("parser", spec).module), runtime)
        return cls(finder, labeller, None if poser is None else load_poser(poser, runtime), flip, scales)

    @property
    def scheme(self) -> Scheme:
        return self.labeller.scheme if self.labeller else SCHEME

    @torch.inference_mode()
    def __call__(self, photo: Photo, most: int | None = None) -> list[Parse]:
        """Everyone whose face and shoulders show, or the first `most`, from the largest face down. It may be nobody."""
        pixels = over_white(read_photo(photo, "person photo"))
        return [self._parse(pixels, seen, Given()) for seen in self._everyone(pixels)[:most]]

    @torch.inference_mode()
    def person(
        self,
        photo: Photo,
        person_index: int = 0,
        *,
        parse: Photo | None = None,
        scheme: str | Scheme = "cihp",
        keypoints: Keypoints | None = None,
        densepose: Photo | None = None,
    ) -> Parse:
        """One person. Your own annotations of the photo override ours."""
        pixels, name, given = read_person(photo, person_index, parse, scheme, keypoints, densepose)
        return self.completed(pixels, name, person_index, given)

    def completed(self, pixels: np.ndarray, name: str, index: int, given: Given) -> Parse:
        if given.keypoints is not None:
            return self._parse(pixels, at_keypoints(pixels, given.keypoints, self.finder), given)
        if index < len(people := self._everyone(pixels)):
            return self._parse(pixels, people[index], given)
        if self.poser and not index:  # it may know a view that we do not
            return self.completed(pixels, name, 0, replace(given, keypoints=self.poser(pixels)))
        raise nobody(name, index)

    @torch.inference_mode()
    def cropped(self, photo: Photo) -> Parse:
        """A picture that is already the box around one person, seen from any side."""
        pixels = over_white(read_photo(photo, "person photo"))
        height, width = pixels.shape[:2]
        seen = self.finder.again(pixels, Frame.around(pixels), np.array([[width / 2, height / 3]]))
        return self._labelled(pixels, [seen], (0, 0, width, height), Given())

    def _everyone(self, pixels: np.ndarray) -> list[Sighting]:
        return self.finder.everyone(pixels) or self.finder.everyone(pixels, zoom=2)

    def _parse(self, pixels: np.ndarray, seen: Sighting, given: Given) -> Parse:
        close = self.finder.close_up(pixels, seen) if given.keypoints is None else seen
        if given.keypoints is not None and not seen.frame.holds(np.array([[0, 0], pixels.shape[1::-1]])):
            seen = self.finder.again(pixels, Frame.around(pixels), seen.faces)
        if seen.labels.any():
            whole = Frame.holding(seen.box, (WIDTH, HEIGHT), 0.06)
            if seen.size != (WIDTH, HEIGHT) or whole.height < 0.75 * seen.frame.height:
                seen = self.finder.again(pixels, whole, seen.faces)
        looks = [seen, close] if close and close.frame.height < 0.85 * seen.frame.height else [seen]
        return self._labelled(pixels, looks, seen.box if seen.labels.any() else (0, 0, *pixels.shape[1::-1]), given)

    def _labelled(self, pixels: np.ndarray, looks: list[Sighting], box: Sequence[float], given: Given) -> Parse:
        """`looks` show all of her, then perhaps her upper body from closer."""
        keypoints = self._keypoints(pixels, looks, box) if given.keypoints is None else given.keypoints
        hint = partial(_quick_parts, looks, keypoints, pixels.shape)
        if given.labels is not None:
            labels, scheme, score = given.labels, given.scheme, 1.0
        elif self.labeller:
            frame = Frame.holding(box, self.labeller.size, MARGIN)
            labels, score = _decided(self._chances(pixels, frame, self.labeller), frame, pixels.shape)
            scheme = self.labeller.scheme
        else:
            (labels, score), scheme = _quick_labels(looks, pixels.shape), SCHEME
            hint = partial(finer_parts, labels, keypoints)
        if looks[0].others.any():
            labels = labels * (looks[0].frame.spread(looks[0].others.astype(np.uint8), pixels.shape) == 0)
        return Parse(pixels, labels, scheme, keypoints, score, hint, given.densepose)

    def _keypoints(self, pixels: np.ndarray, looks: list[Sighting], box: Sequence[float]) -> np.ndarray:
        if self.poser:
            frame = Frame.holding(box, CROP_SIZE, MARGIN)
            points = frame.to_photo(self.poser(frame.crop(pixels, CROP_SIZE)), CROP_SIZE)
        else:
            points = looks[-1].points.copy()
            points[KNEES + ANKLES] = looks[0].points[KNEES + ANKLES]
        in_photo = ((points[:, :2] >= 0) & (points[:, :2] <= pixels.shape[1::-1])).all(1)
        return (points * (in_photo & (points[:, 2] >= SEEN))[:, None]).astype(np.float32)

    def _chances(self, pixels: np.ndarray, frame: Frame, labeller: Labeller) -> Tensor:
        answers = []
        for scale in sorted(self.scales, reverse=True):
            width, height = (STRIDE * round(side * scale / STRIDE) for side in labeller.size)
            crop = frame.crop(pixels, (width, height))
            answers.append(labeller.chances(crop))
            if self.flip:
                answers.append(labeller.chances(cv2.flip(crop, 1)).flip(3)[:, labeller.scheme.mirrored])
        return torch.stack([F.interpolate(one, answers[0].shape[2:], mode="bilinear") for one in answers]).mean(0)


def _decided(chances: Tensor, frame: Frame, shape: tuple[int, ...]) -> tuple[np.ndarray, float]:
    """The labels over the photo, and the mean chance of those that are not background."""
    scale = min(1, _FINEST / frame.height)
    size = max(1, round(frame.height * scale)), max(1, round(frame.width * scale))
    best, labels = F.interpolate(chances.contiguous(memory_format=torch.channels_last), size, mode="bilinear")[0].max(0)
    score = (best[labels > 0].clamp(max=1).sum() / labels.count_nonzero().clamp(min=1)).item()
    return frame.spread(labels.byte().cpu().numpy(), shape), score


def _quick_labels(looks: list[Sighting], shape: tuple[int, ...]) -> tuple[np.ndarray, float]:
    frame, chances = looks[0].frame, _own_chances(looks[0])
    for close in looks[1:]:
        corners = frame.to_photo(np.array([[0, 0], [WIDTH, HEIGHT]]))
        (left, top), (right, bottom) = close.frame.to_crop(corners).round().astype(int).tolist()
        # It fades out towards its border, where it sees no surroundings.
        x, y = (torch.arange(count, device=chances.device) for count in (WIDTH, HEIGHT))
        weight = (torch.minimum(x.minimum(x.flip(0)), y.minimum(y.flip(0))[:, None]) / 24).clamp(max=1)
        detail = F.pad(2 * weight * _own_chances(close), (-left, right - WIDTH, -top, bottom - HEIGHT))
        chances = F.normalize(detail + F.interpolate(chances, detail.shape[2:], mode="bilinear"), p=1)
    return _decided(chances, frame, shape)


def _own_chances(look: Sighting) -> Tensor:
    chances = look.logits.contiguous().softmax(1)
    own = cv2.dilate((look.labels > 0).astype(np.uint8), np.ones((3, 3), np.uint8))
    return torch.cat([chances[:, :1] + 1e-6, chances[:, 1:] * torch.from_numpy(own).to(chances.device)], 1)


def _quick_parts(looks: list[Sighting], keypoints: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return finer_parts(_quick_labels(looks, shape)[0], keypoints)

"""Choosing a person in a photo, framing her and parsing her, for a try-on."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from parsers.agnostic import grow
from parsers.body import Body, legs
from parsers.body_parts import finer_parts
from parsers.keypoints import Joint
from parsers.labels import SCHEME, Label, mask_of, one_hot
from parsers.representations import Subject
from parsers.schemes import SCHEMES, Scheme, convert, refine
from parsers.snapping import snapped_to_colours
from tryon.annotations.given import Given, densepose_crop, read_mask
from tryon.annotations.keypoints import Keypoints
from tryon.errors import TryOnError
from tryon.framing import HEIGHT, WIDTH, Frame, frame_body, frame_person, nose_of
from tryon.images import Photo, describe, over_white, read_photo, to_pixels, to_tensor
from tryon.relabel import (
    grow_top_by_colour,
    split_dress,
    without_doubtful_bags,
    without_outgrowths,
    without_prints,
    without_strays,
)
from tryon.scenery import busyness
from tryon.sighting import Finder, Sighting, framed
from tryon.stance import Stance, stance_of


@dataclass(frozen=True, eq=False)
class Person:
    """A photo analysed once, to be dressed many times. The tensors show its `frame` at the networks' size."""

    pixels: np.ndarray = field(repr=False)  # (H, W, 3), the whole upright photo
    frame: Frame
    image: Tensor = field(repr=False)  # (1, 3, 256, 192)
    chances: Tensor = field(repr=False)  # (1, labels, 256, 192)
    labels: Tensor = field(repr=False)  # (1, 1, 256, 192)
    keypoints: Tensor = field(repr=False)  # (1, joints, 3)
    others: np.ndarray = field(repr=False)  # (256, 192): where other people are
    densepose: Tensor | None = field(default=None, repr=False)  # (1, 1 or 3, 256, 192), if the user gave it

    @cached_property
    def stance(self) -> Stance:
        return stance_of(Subject(self.image, self.labels, self.keypoints), self.chances)

    @cached_property
    def busyness(self) -> float:
        """Of her background: 0 for a studio's, and 1 for a street."""
        return busyness(self.image, self.clear_of(self.stance.holes.usual))

    def clear_of(self, hole: Tensor) -> np.ndarray:
        """(256, 192): where the photo surely shows its background."""
        taken = ((self.labels != Label.BACKGROUND) | (hole > 0))[0, 0].cpu().numpy() | self.others
        return cv2.erode((~taken & self.frame.on_photo(self.pixels)).astype(np.uint8), np.ones((3, 3), np.uint8))

    def corrected(self, old_top: Photo) -> Person:
        """With a mask of the photo for the top that she wears. What it takes from ours then stays, as a bag does."""
        marked = self.frame.crop(read_mask(old_top, self.pixels) * np.uint8(255)) > 127
        top, before = torch.from_numpy(marked).to(self.labels.device), self.labels == Label.UPPER
        labels = self.labels.masked_fill(before, Label.ACCESSORY).masked_fill(top, Label.UPPER)
        return replace(self, labels=labels, chances=self.chances.where(top == before, one_hot(labels, len(Label))))

    @property
    def old_top(self) -> np.ndarray:
        """(H, W) bool, for the whole photo."""
        return self.frame.spread((self.labels == Label.UPPER)[0, 0].byte().cpu().numpy(), self.pixels.shape) > 0


def read_person(
    photo: Photo,
    index: int,
    parse: Photo | None,
    scheme: str | Scheme,
    keypoints: Keypoints | None,
    densepose: Photo | None,
) -> tuple[np.ndarray, str, Given]:
    """The photo's pixels, its name for messages, and the user's annotations of it."""
    if not isinstance(index, int) or index < 0:
        raise TryOnError(f"person_index is {index!r}. Pass 0 for the most prominent person, 1 for the next, and so on.")
    pixels = over_white(read_photo(photo, "person photo"))
    return pixels, describe(photo, "person photo"), Given.read(pixels, index, parse, scheme, keypoints, densepose)


def nobody(name: str, index: int) -> TryOnError:
    if index:
        return TryOnError(f"Found no person number {index} in {name}. Numbers start at 0, for the most prominent.")
    return TryOnError(
        f"Found no person in {name}. Use an upright front view that shows the face and both shoulders, "
        "and give the person before the garment."
    )


def unparsed(pixels: np.ndarray, device: torch.device) -> Person:
    """The whole photo, for a pipeline with no parser."""
    frame, labels = Frame.around(pixels), torch.zeros(1, 1, HEIGHT, WIDTH, dtype=torch.uint8, device=device)
    image, keypoints = to_tensor([frame.crop(pixels)], device), torch.zeros(1, len(Joint), 3, device=device)
    return Person(pixels, frame, image, one_hot(labels, len(Label)), labels, keypoints, np.zeros((HEIGHT, WIDTH), bool))


def analyse_person(
    pixels: np.ndarray, name: str, finder: Finder, index: int, given: Given, whole_body: bool = False
) -> Person:
    """She is framed from head to thighs, unless the `whole_body` is wanted."""
    seen = (
        _find(pixels, name, finder, index) if given.keypoints is None else at_keypoints(pixels, given.keypoints, finder)
    )
    if whole_body:
        points, seen = seen.points, finder.again(pixels, frame_body(seen.points, seen.frame, pixels), seen.faces)
        seen = seen if given.keypoints is None else _with_keypoints(seen, points)
    chances, labels = _parse(seen) if given.labels is None else _given_parse(seen, given)
    if not labels.any():
        raise TryOnError(f"The annotations of {name} mark nobody where she is. Give them in that photo's own pixels.")
    densepose = densepose_crop(given.densepose, seen.frame, seen.size, labels.device)
    return Person(pixels, seen.frame, seen.image, chances, labels, seen.keypoints, seen.others, densepose)


def _find(pixels: np.ndarray, name: str, finder: Finder, index: int) -> Sighting:
    for zoom in 1, 2:  # the second look is for someone far away
        people = finder.everyone(pixels, zoom)
        if index < len(people) and (seen := finder.close_up(pixels, people[index])):
            return seen
    raise nobody(name, index)


def at_keypoints(pixels: np.ndarray, points: np.ndarray, finder: Finder) -> Sighting:
    """The person whose keypoints these are, with them in place of ours."""
    standard, photo = frame_person(points), Frame.around(pixels)
    seen = finder.again(pixels, photo if photo.resembles(standard) else standard, nose_of(points)[None])
    if (frame := framed(seen, points, pixels)) != seen.frame:
        seen = finder.again(pixels, frame, seen.faces)
    return _with_keypoints(seen, points)


def _with_keypoints(seen: Sighting, points: np.ndarray) -> Sighting:
    return replace(seen, keypoints=seen.keypoints.new_tensor(seen.frame.to_crop(points))[None])


def _parse(seen: Sighting) -> tuple[Tensor, Tensor]:
    """The corrected chances and labels."""
    logits = seen.logits.contiguous()
    odds_against = (logits.amax(1) - logits[:, Label.UPPER])[0].cpu().numpy() + 99 * seen.others
    body = Body.from_keypoints(seen.keypoints)
    bones = [body.arm_bones(), (body.shoulders, body.hips), (body.hips, legs(seen.keypoints, body)[0])]
    starts, ends = (torch.cat(joints, 1) for joints in zip(*bones, strict=True))
    near = body.locate(starts, ends, seen.labels.shape)[1][0] < 0.4
    on_body, with_thighs = (one.any(0).cpu().numpy() for one in (near[:-2], near))
    waist = body.shoulders.lerp(body.hips, 0.7)[..., 1].mean().item()
    corrected = without_doubtful_bags(seen.labels, odds_against, on_body & (np.arange(HEIGHT)[:, None] < waist))
    corrected = without_outgrowths(without_strays(corrected, on_body), with_thighs)
    grown = without_prints(grow_top_by_colour(corrected, odds_against, to_pixels(seen.image[0])))
    # Colour errs towards the top. That suits the hole, but would fray the outline that the new top follows.
    likeliest = np.where(np.isin(corrected, (Label.HAIR, Label.ACCESSORY)), grown, without_prints(corrected))
    labels, likely = (torch.from_numpy(one).to(logits.device)[None, None] for one in (grown, likeliest))
    overruled = logits.gather(1, likely.long()) < logits.amax(1, keepdim=True)
    top = mask_of(likely, Label.UPPER)
    chances = logits.lerp(snapped_to_colours(logits, seen.image), grow(top, 2) * grow(1 - top, 2)).softmax(1)
    return (chances * ~overruled).scatter_add(1, likely.long(), overruled.float()), labels


def _given_parse(seen: Sighting, given: Given) -> tuple[Tensor, Tensor]:
    """Ours decides only what the user's scheme leaves open, such as which skin is an arm."""
    assert given.labels is not None
    double, points = (2 * WIDTH, 2 * HEIGHT), seen.keypoints[0].cpu().numpy()
    hint, others = (
        cv2.resize(one, double, interpolation=cv2.INTER_NEAREST)
        for one in (finer_parts(seen.labels, points), seen.others.astype(np.uint8))
    )
    parts = refine(seen.frame.crop_ids(given.labels, double), given.scheme, hint) * (1 - others)
    labels = torch.from_numpy(convert(split_dress(parts, 2 * points), SCHEMES["parts"], SCHEME)).to(seen.image.device)
    chances = F.avg_pool2d(one_hot(labels[None, None], len(Label)), 2)
    return chances, chances.argmax(1, keepdim=True).byte()

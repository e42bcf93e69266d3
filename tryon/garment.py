"""Finding a garment in a product photo, framing it and masking it."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from parsers.keypoints import SEEN, decode
from parsers.landmarks import Landmark
from parsers.networks import GarmentMaps
from tryon.annotations.given import read_mask
from tryon.errors import TryOnError
from tryon.framing import HEIGHT, Frame, frame_garment
from tryon.garment_masks import SURE, largest_piece, slits, whole_opening, without_pinholes
from tryon.images import Photo, describe, over_white, read_photo, to_pixels, to_tensor
from tryon.mirroring import mirror_steps, reflected
from tryon.runtime import Runtime
from tryon.sighting import Finder
from tryon.straps import strap_contrast, straps_of

_SMALLEST_SHARE = 0.01  # of the photo
# Undoes beforehand the blur of shrinking and of bilinear sampling, whose variance is about 0.2 square pixels.
_UNBLUR = np.array([[0, -0.1, 0], [-0.1, 1.4, -0.1], [0, -0.1, 0]], np.float32)
_STEP, _KEPT_TEXTURES = 1.15, 4  # textures come in few sizes, so that one serves many people
_DOUBT = 3  # the masker's logit under which a pixel may be a gap
_FRONT = 0.25  # the chance of inner collar under which cloth is used: a label on her neck is worse than a lost seam
_WORN = 0.5  # the parser's confidence in a person from which the photo is refused
_PLAIN, _BLUR = 3, 2  # in a resized JPEG: the levels by which padding varies, and the pixels that its edge spans


@dataclass(frozen=True, eq=False)
class Garment:
    """A product photo analysed once, to be worn many times. The tensors show its `frame` at the networks' size."""

    pixels: np.ndarray = field(repr=False)  # (H, W, 3), the whole upright photo, its edge repeated over any padding
    frame: Frame
    image: Tensor = field(repr=False)  # (1, 3, 256, 192)
    mask: Tensor = field(repr=False)  # (1, 1, 256, 192)
    collar: Tensor = field(repr=False)  # (1, 1, 256, 192): the part of the mask that is the inside of the back
    straps: Tensor = field(repr=False)  # (1, 1, 256, 192): the part that is the front straps, if it has any
    points: Tensor = field(repr=False)  # (1, landmarks, 3)
    alpha: np.ndarray | None = field(repr=False)  # (H, W), if the photo or the user gave the mask
    inward: np.ndarray = field(repr=False)  # (256, 192, 2): from each pixel to one that surely shows the outside
    worn: bool = False  # whether it was taken off someone, so that its hem may only be where she tucked it in
    sleeveless: bool = False  # whether her arms were seen to be bare
    _textures: dict[tuple[int, int], Tensor] = field(default_factory=dict, init=False, repr=False)  # by size

    @cached_property
    def labels(self) -> np.ndarray:
        """(H, W), for the whole photo: 0 on the backdrop, 1 on the garment and 2 on the inside of its back collar."""
        mask, collar = (
            self.frame.spread(to_pixels(share[0])[..., 0], self.pixels.shape, cv2.INTER_CUBIC) > 127
            for share in (self.mask, self.collar)
        )
        return (mask if self.alpha is None else self.alpha > 127) * (np.uint8(1) + collar)

    @property
    def landmarks(self) -> np.ndarray:
        """(14, 3) rows of x and y in the photo and a confidence, in the order of `Landmark`. Missing ones are zeros."""
        points = self.frame.to_photo(self.points[0].cpu().numpy())
        return points * (points[:, 2:] >= SEEN)

    @cached_property
    def bottom(self) -> int:
        """The row of its frame at which its middle ends."""
        middle = int(self.points[0, : Landmark.RIGHT_WAIST, 0].mean())
        rows = (self.mask[0, 0, :, max(0, middle - 12) : middle + 12].mean(1) > 0.5).nonzero()
        return int(rows.max()) + 1 if len(rows) else HEIGHT

    def texture(self, height: float) -> Tensor:
        """The frame at about that height, or at the photo's own resolution if that is less.

        Cloth is mirrored out over the backdrop and the inner collar, so that a warp that strays brings neither.
        """
        quarter = math.ceil(_STEP ** round(math.log(min(height, self.frame.height) / 4, _STEP)))
        size = (self.frame.width, self.frame.height) if height > 0.9 * self.frame.height else (3 * quarter, 4 * quarter)
        if (texture := self._textures.get(size)) is None:
            pixels = cv2.filter2D(reflected(self.frame.crop(self.pixels, size), self.inward), -1, _UNBLUR)
            texture = torch.from_numpy(pixels).to(self.image.device).permute(2, 0, 1)[None].contiguous()
            if len(self._textures) >= _KEPT_TEXTURES:
                self._textures.clear()
            self._textures[size] = texture
        return texture.float().div_(255)


def analyse_garment(
    photo: Photo, masker: nn.Module, runtime: Runtime, finder: Finder | None, own_mask: Photo | None = None
) -> Garment:
    name, original = describe(photo, "garment photo"), read_photo(photo, "garment photo")
    pixels = over_white(original)
    alpha = _cut_out(original) if own_mask is None else read_mask(own_mask, pixels) * np.uint8(255)
    margins = _margins(original) if alpha is None else np.zeros((2, 2), int)
    (above, below), (before, after) = margins.tolist()
    pixels = pixels[above : len(pixels) - below, before : pixels.shape[1] - after]

    def look(frame: Frame) -> tuple[Tensor, np.ndarray, GarmentMaps]:
        image = to_tensor([frame.crop(pixels)], runtime.device)
        with runtime.autocast():
            maps = masker(image)
        if alpha is None:
            mask = without_pinholes((2 * maps.mask).sigmoid()[0, 0].cpu().numpy())
        else:
            mask = frame.crop(alpha) / np.float32(255)
        mask = mask * frame.on_photo(pixels)
        mask = largest_piece(mask) if own_mask is None else mask
        if (mask > 0.5).sum() * (frame.height / HEIGHT) ** 2 < _SMALLEST_SHARE * pixels.size / 3 or mask.max() < SURE:
            raise TryOnError(f"Found no garment in {name}. Use a photo of one top, seen from the front.")
        return image, mask, maps

    whole = Frame.around(pixels)
    _, mask, _ = look(whole)
    if own_mask is None and finder and finder.shows_someone(pixels, whole, _WORN):
        raise TryOnError(
            f"There is a person in {name}. "
            "Give the person first, then the top alone; or pass --worn (worn=True) to take the top that she wears."
        )
    left, top, width, height = np.multiply(cv2.boundingRect((mask > 0.5).astype(np.uint8)), whole.height / HEIGHT)
    frame = frame_garment(whole.left + left, whole.top + top, width, height)
    image, mask, maps = look(frame)
    contrast = strap_contrast(mask, to_pixels(image[0])) if alpha is None else np.ones_like(mask)
    mask = np.where(maps.mask[0, 0].cpu().numpy() < _DOUBT, mask * (4 * contrast - 0.5).clip(0, 1), mask)
    front, back = straps_of(mask)
    inside = np.maximum(whole_opening(maps.collar.sigmoid()[0, 0].cpu().numpy()) * mask * (1 - front), back)
    outside = mask * (inside < _FRONT) * (contrast > 0.8)
    if alpha is None:
        outside[slits(mask, to_pixels(image[0]))] = 0
    cloth, collar, straps = torch.from_numpy(np.stack([mask, inside, front])).to(runtime.device)[None].chunk(3, 1)
    return Garment(
        np.pad(pixels, (*margins, (0, 0)), "edge") if margins.any() else pixels,
        replace(frame, left=frame.left + before, top=frame.top + above),
        image,
        cloth,
        collar,
        straps,
        decode(maps.heat),
        alpha,
        _inward(outside if outside.max() > SURE else mask),
    )


def _cut_out(pixels: np.ndarray) -> np.ndarray | None:
    """The alpha channel, unless it is absent or only frames a rectangular photo."""
    if pixels.shape[2] == 3:
        return None
    opaque = (pixels[..., 3] > 127).astype(np.uint8)
    _, _, width, height = cv2.boundingRect(opaque)
    return None if np.count_nonzero(opaque) > 0.97 * width * height else np.ascontiguousarray(pixels[..., 3])


def _margins(pixels: np.ndarray) -> np.ndarray:
    """(above, below), (before, after): transparent or plain padding, against which a backdrop would pass for cloth."""
    if pixels.shape[2] == 4 and pixels[..., 3].min() < 128:
        contrast = pixels[..., 3]
    else:
        contrast = reduce(cv2.max, cv2.split(cv2.absdiff(pixels, np.full_like(pixels, pixels[0, 0]))))
    shown = contrast > _PLAIN
    (top, bottom), (left, right) = (
        np.flatnonzero(counts >= 0.9 * counts.max())[[0, -1]] + (0, 1) for counts in (shown.sum(1), shown.sum(0))
    )
    box = contrast[top:bottom, left:right]
    rim = np.concatenate([box[0], box[-1], box[:, 0], box[:, -1]])
    # Even a boxy vest fails to fill such a box, or strays from it by more than a JPEG's ringing.
    clear = contrast > max(_PLAIN, np.median(rim) / 2)
    strays = clear.sum() - clear[max(0, top - _BLUR) : bottom + _BLUR, max(0, left - _BLUR) : right + _BLUR].sum()
    if (rim > _PLAIN).mean() < 0.9 or strays > 0.001 * box.size or min(box.shape) < 32 * _BLUR:
        return np.zeros((2, 2), int)
    margins = np.array([[top, len(shown) - bottom], [left, shown.shape[1] - right]])
    return margins + _BLUR * (margins > 0)


def _inward(mask: np.ndarray) -> np.ndarray:
    depth = cv2.distanceTransform((mask > 0.7).astype(np.uint8), cv2.DIST_L2, 3)
    spine = (depth > 0) & (depth >= cv2.dilate(depth, np.ones((3, 3), np.uint8)))  # keeps thin straps
    return mirror_steps((depth > 1.5) | spine)

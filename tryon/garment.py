"""Finding a garment in a product photo, framing it and masking it."""

import math
from dataclasses import dataclass, field

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from tryon.errors import TryOnError
from tryon.framing import HEIGHT, WIDTH, Frame, frame_garment
from tryon.images import Photo, describe, over_white, read_photo, to_tensor
from tryon.person import sight
from tryon.runtime import Runtime

_SMALLEST_SHARE = 0.01  # of the photo
# Undoes beforehand the blur of shrinking and of bilinear sampling, whose variance is about 0.2 square pixels.
_UNBLUR = np.array([[0, -0.1, 0], [-0.1, 1.4, -0.1], [0, -0.1, 0]], np.float32)
_SURE = 0.9  # the share that some pixel of the mask must reach; a blank picture gets a lukewarm one all over
_WORN = 0.5  # the parser's confidence in a person from which the photo is refused


@dataclass(frozen=True, eq=False)
class Garment:
    """A product photo analysed once, to be worn many times. The tensors show its `frame` at the networks' size."""

    pixels: np.ndarray = field(repr=False)  # (H, W, 3), the whole upright photo
    frame: Frame
    image: Tensor = field(repr=False)  # (1, 3, 256, 192)
    mask: Tensor = field(repr=False)  # (1, 1, 256, 192)
    inward: np.ndarray = field(repr=False)  # (256, 192, 2): from each pixel to one that surely shows cloth

    def texture(self, height: float) -> Tensor:
        """The frame at about that height, or at the photo's own resolution if that is less.

        Cloth is mirrored out over the backdrop, so that a warp that strays past the outline brings no halo.
        """
        quarter = math.ceil(min(height, self.frame.height) / 4)
        size = (self.frame.width, self.frame.height) if height > 0.9 * self.frame.height else (3 * quarter, 4 * quarter)
        pixels, steps = self.frame.crop(self.pixels, size), self.inward * np.float32(size[1] / HEIGHT)
        # Whole steps are sure to land on cloth but leave blocks; smooth ones, taken over those, hide them.
        pixels = _displaced(pixels, cv2.resize(steps.round(), size, interpolation=cv2.INTER_NEAREST_EXACT))
        pixels = _displaced(pixels, cv2.resize(cv2.GaussianBlur(1.2 * steps, (7, 7), 1.5), size))
        pixels = cv2.filter2D(pixels, -1, _UNBLUR)
        return torch.from_numpy(pixels).to(self.image.device).permute(2, 0, 1)[None].contiguous().float().div_(255)


def _displaced(pixels: np.ndarray, steps: np.ndarray) -> np.ndarray:
    x, y = (np.arange(count, dtype=np.float32) for count in pixels.shape[1::-1])
    return cv2.remap(
        pixels, steps[..., 0] + x, steps[..., 1] + y[:, None], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )


def analyse_garment(photo: Photo, masker: nn.Module, parser: nn.Module, runtime: Runtime) -> Garment:
    name, original = describe(photo, "garment photo"), read_photo(photo, "garment photo")
    pixels, alpha = over_white(original), _cut_out(original)

    def look(frame: Frame) -> tuple[Tensor, np.ndarray]:
        crop = frame.crop(pixels)
        image = to_tensor([crop], runtime.device)
        if alpha is None:
            with runtime.autocast():
                mask = (2 * masker(image)).sigmoid()[0, 0].cpu().numpy()
            mask = _solid(mask, crop) * (mask.max() > _SURE)
        else:
            mask = frame.crop(alpha) / np.float32(255)
        mask = _largest_piece(mask * frame.on_photo(pixels))
        if (mask > 0.5).sum() * (frame.height / HEIGHT) ** 2 < _SMALLEST_SHARE * pixels.size / 3 or mask.max() < _SURE:
            raise TryOnError(f"Found no garment in {name}. Use a photo of one top, seen from the front.")
        return image, mask

    whole = Frame.around(pixels)
    image, mask = look(whole)
    if (wearer := sight(image, parser, runtime)) and wearer.confidence > _WORN:
        raise TryOnError(f"There is a person in {name}. Use a photo of the top alone, and give the person first.")
    left, top, width, height = np.multiply(cv2.boundingRect((mask > 0.5).astype(np.uint8)), whole.height / HEIGHT)
    frame = frame_garment(whole.left + left, whole.top + top, width, height)
    image, mask = look(frame)
    return Garment(pixels, frame, image, torch.from_numpy(mask).to(runtime.device)[None, None], _inward(mask))


def _cut_out(pixels: np.ndarray) -> np.ndarray | None:
    """The alpha channel, unless it is absent or only frames a rectangular photo."""
    if pixels.shape[2] == 3:
        return None
    opaque = (pixels[..., 3] > 127).astype(np.uint8)
    _, _, width, height = cv2.boundingRect(opaque)
    return None if np.count_nonzero(opaque) > 0.97 * width * height else np.ascontiguousarray(pixels[..., 3])


def _solid(mask: np.ndarray, crop: np.ndarray) -> np.ndarray:
    """Without the holes and doubts that white cloth beside a dark print leaves. Gaps between straps stay open."""
    solid, square = (mask > 0.3).astype(np.uint8), np.ones((5, 5), np.uint8)
    left, top, width, height = cv2.boundingRect(solid)
    closed = np.pad(cv2.morphologyEx(solid, cv2.MORPH_CLOSE, square), 1)
    _, gaps, stats, _ = cv2.connectedComponentsWithStats(1 - closed)
    filled = (stats[:, cv2.CC_STAT_TOP] > top + 1 + 0.12 * height)[gaps.astype(int)] | (closed > 0)
    inside = cv2.erode(filled[1:-1, 1:-1].astype(np.uint8), square)
    # The slit between a sleeve and the body really is backdrop, and would show as a streak on cloth of another tone.
    grey = cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY)
    stands_out = cv2.absdiff(grey, cv2.medianBlur(grey, 31)) > 25
    slits = stands_out & (mask < 0.7) & (np.abs(np.arange(WIDTH) - left - width / 2) > 0.2 * width)
    return np.maximum(mask, inside * ~slits)


def _largest_piece(mask: np.ndarray) -> np.ndarray:
    """Without stray labels, props and watermarks."""
    count, pieces, stats, _ = cv2.connectedComponentsWithStats((mask > 0.1).astype(np.uint8))
    return mask * (pieces == stats[1:, cv2.CC_STAT_AREA].argmax() + 1) if count > 1 else mask


def _inward(mask: np.ndarray) -> np.ndarray:
    depth = cv2.distanceTransform((mask > 0.7).astype(np.uint8), cv2.DIST_L2, 3)
    spine = (depth > 0) & (depth >= cv2.dilate(depth, np.ones((3, 3), np.uint8)))  # keeps thin straps
    sure = (depth > 1.5) | spine
    _, owners = cv2.distanceTransformWithLabels(
        (~sure).astype(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    here = np.indices(mask.shape)[::-1].transpose(1, 2, 0)
    nearest = here[sure][owners.astype(int) - 1]
    mirrored = (2 * nearest - here).clip(0, (WIDTH - 1, HEIGHT - 1))
    return (nearest[mirrored[..., 1], mirrored[..., 0]] - here).astype(np.float32)

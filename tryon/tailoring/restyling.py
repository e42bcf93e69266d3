"""Changing a product photo: its colour, and a logo on it."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageColor

from parsers.landmarks import Landmark
from tryon.errors import TryOnError
from tryon.framing import HEIGHT, Frame
from tryon.garment import Garment
from tryon.images import Photo, read_photo, to_pixels, to_tensor

Colour = str | Sequence[int]
LOGO_AT, LOGO_SIZE = (0.5, 0.25), 0.45
_TALLEST = 2048
_SHADE = 13.0  # how far from the main colour, by `_distance`, its folds and its weave stray


def check_styling(styling: dict[str, Any]) -> dict[str, Any]:
    """Raises what any garment would, and reads the logo once for them all."""
    if styling.get("colour") is not None:
        _rgb(styling["colour"])
    if styling.get("logo") is None:
        return styling
    _check_place(styling.get("logo_at", LOGO_AT), styling.get("logo_size", LOGO_SIZE))
    return styling | {"logo": np.asarray(_logo(styling["logo"]))}


def recoloured(garment: Garment, colour: Colour) -> Garment:
    """Its commonest colour becomes this one, with the same shading. A print in other colours stays."""
    target, pixels = _rgb(colour), _cropped(garment).astype(np.float32) / 255
    mask = garment.mask[0, 0].cpu().numpy()
    main = _main_colour(to_pixels(garment.image[0])[mask > 0.9])
    distance = _distance(pixels, main)
    # On a print's edge, a pixel is part main colour and part print, and only that part may change.
    farthest = np.maximum(cv2.dilate(distance, np.ones((5, 5), np.uint8)), 2 * _SHADE)
    share = (1 - (distance - _SHADE) / (farthest - _SHADE)).clip(0, 1)[..., None]
    light = (pixels.mean(2, keepdims=True) + 0.25) / (main.mean() + 0.25)
    shaded, mixed = (target + 0.1) * light - 0.1, pixels + share * (target - main)
    on_cloth = cv2.resize(cv2.dilate(mask, np.ones((3, 3), np.uint8)), pixels.shape[1::-1])[..., None]
    pixels += on_cloth * (mixed + share**4 * (shaded - mixed) - pixels)
    return _with_pixels(garment, (255 * pixels.clip(0, 1)).round().astype(np.uint8))


def _rgb(colour: Colour) -> np.ndarray:
    try:
        values = np.array(ImageColor.getrgb(colour.strip())[:3] if isinstance(colour, str) else colour)
    except ValueError:
        values = np.zeros(0)
    if values.shape != (3,) or values.dtype.kind not in "iu" or values.min() < 0 or values.max() > 255:
        raise TryOnError(f"Unknown colour {colour!r}. Give a name such as navy, #rrggbb, or three integers up to 255.")
    return values.astype(np.float32) / 255


def _distance(pixels: np.ndarray, colour: np.ndarray) -> np.ndarray:
    """In CIELAB, where lightness counts half and a vivid colour has more room, since shadows change both."""
    lab, [[centre]] = (cv2.cvtColor(x, cv2.COLOR_RGB2Lab) for x in (pixels, colour[None, None]))
    return np.linalg.norm((lab - centre) * np.array([0.5, 1, 1], np.float32), axis=2) / (1 + np.hypot(*centre[1:]) / 45)


def _main_colour(cloth: np.ndarray) -> np.ndarray:
    """Of (N, 3) uint8 pixels: the median of those near the one that most others are near."""
    some = cloth[None, :: max(1, len(cloth) // 1500)].astype(np.float32) / 255
    candidates = some[0, :: max(1, some.shape[1] // 40)]
    return np.median(some[max((_distance(some, one) < _SHADE for one in candidates), key=np.sum)], 0)


def with_logo(garment: Garment, logo: Photo, at: Sequence[float], size: float) -> Garment:
    """`at` is its centre, in shares of the way across the chest and from shoulders to hem; `size` is its width."""
    _check_place(at, size)
    cloth, picture = Image.fromarray(_cropped(garment, 1024)), _logo(logo)
    points, zoom = garment.points[0, :, :2].cpu().numpy(), cloth.height / HEIGHT
    (left, right), top = np.sort(points[: Landmark.RIGHT_CHEST, 0]), points[: Landmark.RIGHT_CHEST, 1].mean()
    chest = (right - left) / 0.7  # the landmarks lie well inside the shoulders
    scale = zoom * min(size * chest / picture.width, HEIGHT / picture.height)
    picture = picture.resize([max(1, round(side * scale)) for side in picture.size], Image.Resampling.LANCZOS)
    x, y = zoom * ((left + right) / 2 + (at[0] - 0.5) * chest), zoom * (top + at[1] * (garment.bottom - top))
    cloth.paste(picture, (round(x - picture.width / 2), round(y - picture.height / 2)), picture)
    return _with_pixels(garment, np.asarray(cloth))


def _check_place(at: Sequence[float], size: float) -> None:
    numbers = [*at, size] if isinstance(at, Sequence) else []
    if len(numbers) != 3 or not all(isinstance(one, Real) and 0 <= float(one) <= 1 for one in numbers) or not size:
        raise TryOnError(f"The logo's place is {at!r} and its size {size!r}. Give two numbers and one, from 0 to 1.")


def _logo(logo: Photo) -> Image.Image:
    picture = Image.fromarray(read_photo(logo, "logo")).convert("RGBA")
    if not (box := picture.getbbox()):
        raise TryOnError("The logo is wholly transparent. Use one that shows.")
    return picture.crop(box)


def _cropped(garment: Garment, least: int = 0) -> np.ndarray:
    quarter = min(max(garment.frame.height, least), _TALLEST) // 4
    return garment.frame.crop(garment.pixels, (3 * quarter, 4 * quarter))


def _with_pixels(garment: Garment, pixels: np.ndarray) -> Garment:
    frame = Frame(0, 0, pixels.shape[1], len(pixels))
    image = to_tensor([frame.crop(pixels)], garment.image.device)
    return replace(garment, pixels=pixels, frame=frame, image=image, alpha=None)

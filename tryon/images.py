"""Photos in and out, and their passage between arrays and tensors."""

import io
import os
import struct
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import numpy as np
import pillow_heif
import torch
from PIL import ExifTags, Image, ImageCms
from torch import Tensor

from tryon.errors import TryOnError
from tryon.files import PathLike, atomic

Photo = PathLike | Image.Image | np.ndarray | Tensor

MAX_PIXELS = 64_000_000
_SAVE_OPTIONS: dict[str, dict[str, int]] = {
    "JPEG": {"quality": 95, "subsampling": 0},
    "PNG": {"compress_level": 1},
    "WEBP": {"quality": 95},
    "AVIF": {"quality": 90, "speed": 8},
}
_WRITTEN = (*_SAVE_OPTIONS, "HEIF", "TIFF", "BMP", "PPM", "GIF")
# By EXIF orientation. Pillow's exif_transpose also rewrites the other tags, and fails if one of them is junk.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
pillow_heif.register_heif_opener()


def describe(photo: object, role: str) -> str:
    """How an error message refers to a photo."""
    path = photo if isinstance(photo, str | os.PathLike) else getattr(photo, "filename", "")
    return f"the {role} {path}".rstrip()


def read_photo(photo: Photo, role: str = "photo") -> np.ndarray:
    """Upright 8-bit sRGB pixels as (H, W, 3), or (H, W, 4) if there is transparency. Never the caller's memory."""
    name = describe(photo, role)
    if isinstance(photo, np.ndarray | Tensor):
        photo = _from_array(photo, name)
    if not isinstance(photo, str | os.PathLike | Image.Image):
        raise TryOnError(f"Cannot use a {type(photo).__name__} as {name}. Pass a path, PIL image, array or tensor.")
    with opened(photo, name) as image:
        return _pixels(image)


@contextmanager
def opened(photo: PathLike | Image.Image, name: str) -> Iterator[Image.Image]:
    """The upright picture. Whatever goes wrong with decoding it, in the block too, is reported by its name."""
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            source = nullcontext(photo) if isinstance(photo, Image.Image) else Image.open(photo)
        with source as image:
            if image.width * image.height > MAX_PIXELS:
                raise _too_large(name)
            if not image.width or not image.height:
                raise TryOnError(f"Cannot use {name}: it has no pixels.")
            image.load()
            yield _upright(image)
    except Image.DecompressionBombError as error:
        raise _too_large(name) from error
    except Image.UnidentifiedImageError as error:
        raise TryOnError(f"Cannot read {name}: it is empty or not a picture. Use JPEG, PNG, WebP or HEIC.") from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise TryOnError(f"Cannot read {name}: {cause}. Check the path and that the file is whole.") from error


def is_picture(path: Path) -> bool:
    """By its first bytes, whatever its name."""
    with suppress(OSError, ValueError, Image.DecompressionBombError), Image.open(path):
        return True
    return False


def _upright(image: Image.Image) -> Image.Image:
    with suppress(SyntaxError, ValueError, struct.error):  # junk EXIF says nothing, and the pixels are still good
        if (orientation := image.getexif().get(ExifTags.Base.Orientation)) in _TURNS:
            return image.transpose(_TURNS[orientation])
    return image


def _too_large(name: str) -> TryOnError:
    return TryOnError(f"Cannot use {name}: it has over {MAX_PIXELS // 10**6} megapixels. Scale it down.")


def _pixels(image: Image.Image) -> np.ndarray:
    profile = image.info.get("icc_profile")
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    mode = "RGBA" if image.has_transparency_data else "RGB"
    if profile:
        with suppress(ImageCms.PyCMSError, ValueError):  # as viewers do, take a photo with a junk profile for sRGB
            image = _in_srgb(image, ImageCms.getOpenProfile(io.BytesIO(profile)), mode)
    return np.asarray(image if image.mode == mode else image.convert(mode))


def _in_srgb(image: Image.Image, source: ImageCms.ImageCmsProfile, mode: str) -> Image.Image:
    if "sRGB" in (source.profile.profile_description or ""):
        return image
    space = source.profile.xcolor_space.strip()
    if (space, image.mode) not in {("CMYK", "CMYK"), ("GRAY", "L")}:
        image = image.convert(mode)
    if space == "RGB" or image.mode != mode:
        return ImageCms.profileToProfile(image, source, ImageCms.createProfile("sRGB"), outputMode=mode) or image
    return image


def _from_array(array: np.ndarray | Tensor, name: str) -> Image.Image:
    """Arrays are (H, W[, C]) and tensors ([1, ][C, ]H, W); either is uint8, bool, or float in 0..1."""
    shape = tuple(array.shape)
    if isinstance(array, Tensor):
        tensor = (array[0] if array.ndim == 4 and len(array) == 1 else array).detach().cpu()
        tensor = tensor.permute(1, 2, 0) if tensor.ndim == 3 and len(tensor) <= 4 else tensor
        array = (tensor.float() if tensor.is_floating_point() else tensor).numpy()
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if not array.size or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))):
        raise TryOnError(f"Cannot use {name} of shape {shape}. Pass one picture of 1, 3 or 4 channels.")
    if array.dtype != np.uint8:
        if array.dtype.kind not in "fb" or not (array.min() >= -0.01 and array.max() <= 1.01):
            raise TryOnError(f"Cannot use {name} of these {array.dtype} values. Pass uint8, or floats from 0 to 1.")
        array = (array.astype(np.float32).clip(0, 1) * 255).round().astype(np.uint8)
    return Image.fromarray(array)


def over_white(pixels: np.ndarray) -> np.ndarray:
    if pixels.shape[2] == 3:
        return pixels
    image = Image.fromarray(pixels)
    flat = Image.new("RGB", image.size, "white")
    flat.paste(image, mask=image)
    return np.asarray(flat)


def format_of(path: PathLike) -> str:
    kind = Image.registered_extensions().get(Path(path).suffix.lower())
    if kind not in _WRITTEN:
        raise TryOnError(f"Cannot write {path}: its extension names no picture format. Use .png, .jpg or .webp.")
    return kind


def save_image(image: Image.Image, path: PathLike) -> None:
    kind = format_of(path)
    with atomic(path) as temporary:
        image.save(temporary, kind, **_SAVE_OPTIONS.get(kind, {}))


def to_tensor(pixels: Sequence[np.ndarray], device: torch.device | None = None) -> Tensor:
    """Equal-sized uint8 pictures or masks as one channels-last (B, C, H, W) batch in 0..1."""
    return torch.from_numpy(np.stack([np.atleast_3d(one) for one in pixels])).to(device).permute(0, 3, 1, 2) / 255


def to_pixels(picture: Tensor) -> np.ndarray:
    """One (C, H, W) picture in 0..1 as (H, W, C) uint8."""
    return (picture.permute(1, 2, 0).float() * 255).round_().clamp_(0, 255).byte().contiguous().cpu().numpy()

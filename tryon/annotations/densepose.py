"""DensePose's output: part ids, their Parula colours, or arrays with U and V."""

import os
from pathlib import Path
from zipfile import BadZipFile

import cv2
import numpy as np
from PIL import Image
from torch import Tensor

from parsers.body_parts import PARTS
from parsers.schemes import nearest
from tryon.annotations.parse_maps import nearest_colours, read_values
from tryon.errors import TryOnError
from tryon.images import Photo, describe

PARULA = (
    cv2.applyColorMap((np.arange(PARTS) * 255 // 24).astype(np.uint8), cv2.COLORMAP_PARULA)
    .reshape(-1, 3)[:, ::-1]
    .copy()
)
PARULA[0] = 0
_JPEG_SLACK = 10


def read_densepose(source: Photo) -> np.ndarray:
    """(H, W, 1) part ids as float32, or (H, W, 3) with U and V from 0 to 1. A file's `NAME_uv.npz` is read too."""
    name = describe(source, "DensePose file")
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    if path and path.name.endswith("_uv.npz"):
        raise TryOnError(f"Cannot use {name} alone: it has no part ids. Give the PNG of those, beside it.")
    if isinstance(source, np.ndarray | Tensor) or (path and path.suffix.lower() in (".npy", ".npz")):
        maps = _channels_last(
            _load(path, "iuv") if path else np.asarray(source.cpu() if isinstance(source, Tensor) else source)
        )
    else:
        maps = np.atleast_3d(read_values(source, "DensePose file"))
    if maps.ndim == 3 and maps.shape[2] == 3 and maps[..., 0].max() >= PARTS:
        # DensePose's own IUV pictures are written by OpenCV, with the ids in blue.
        maps = maps[..., ::-1] if maps[..., 2].max() < PARTS else _ids_of_colours(maps, name)[..., None]
    if maps.ndim != 3 or maps.shape[2] not in (1, 3) or not np.isin(maps[..., 0], range(PARTS)).all():
        raise TryOnError(f"Cannot use {name}: it must hold part ids from 0 to 24, alone or before U and V.")
    ids, surface = maps[..., :1].astype(np.float32), maps[..., 1:]
    if path and (beside := path.with_name(f"{path.stem}_uv.npz")).exists():
        surface = _channels_last(_load(beside, "uv"))
        if surface.ndim != 3 or surface.shape[2] != 2:
            raise TryOnError(f"Cannot use {beside}: its 'uv' must have two channels.")
        surface = cv2.resize(surface.astype(np.float32), ids.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    surface = np.nan_to_num(surface.astype(np.float32))
    return np.dstack([ids, (surface / np.float32(255 if surface.max(initial=0) > 2 else 1)).clip(0, 1)])


def _load(path: Path, key: str) -> np.ndarray:
    try:
        stored = np.load(path)
        if isinstance(stored, np.ndarray):
            return stored
        with stored:
            return stored[key if len(stored) != 1 else next(iter(stored))]
    except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
        raise TryOnError(f"Cannot read {path}: {error}. Save one array of numbers, or name it '{key}'.") from error


def _channels_last(array: np.ndarray) -> np.ndarray:
    array = np.atleast_3d(array[0] if array.ndim == 4 and len(array) == 1 else array)
    return np.moveaxis(array, 0, -1) if len(array) <= 3 else array


def _ids_of_colours(pixels: np.ndarray, name: str) -> np.ndarray:
    """JPEG blends two parts' colours into a third's along an edge, so edges take the nearest clear pixel's id."""
    ids, gaps = nearest_colours(pixels, PARULA)
    square = np.ones((3, 3), np.uint8)
    clear = (gaps <= _JPEG_SLACK) & (cv2.erode(ids, square) == cv2.dilate(ids, square))
    if (gaps > _JPEG_SLACK).mean() > 0.3 or not ids[clear].any():
        raise TryOnError(
            f"Cannot use {name}: it is not Parula colours on black. If they are blended over the photo, as detectron2 "
            "does by default, save the part ids instead."
        )
    return ids if not gaps.any() else nearest(ids, clear)


def parula_picture(ids: np.ndarray) -> Image.Image:
    return Image.fromarray(PARULA[ids.astype(np.intp)])

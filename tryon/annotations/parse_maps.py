"""Parse maps, saved with a palette, as grey ids or in colour."""

import os

import numpy as np
from PIL import Image
from torch import Tensor

from parsers.schemes import LIP_COLOURS, SCHEMES, UNKNOWN, VOC_COLOURS, Scheme
from tryon.errors import TryOnError, require_known
from tryon.files import PathLike
from tryon.images import Photo, describe, opened, save_image

_COLOUR_SLACK = 3  # real files are a level off


def scheme_named(name: str | Scheme) -> Scheme:
    if isinstance(name, Scheme):
        return name
    require_known("label scheme", str(name).lower(), SCHEMES)
    return SCHEMES[name.lower()]


def read_parse_map(source: Photo, scheme: str | Scheme = "cihp") -> np.ndarray:
    """(H, W) ids of the scheme, with 255 for unlabelled."""
    scheme, name = scheme_named(scheme), describe(source, "parse map")
    values = read_values(source, "parse map")
    if values.ndim == 3:
        values = _ids_of_colours(values, scheme, name)
    if (beyond := (values >= len(scheme)) & (values != UNKNOWN)).any():
        raise TryOnError(
            f"Cannot use {name}: it has the value {values[beyond].max()}, but the ids of '{scheme.name}' end at "
            f"{len(scheme) - 1}. Name its scheme, and save it as a PNG, not converted from colours to grey."
        )
    return values


def read_values(source: Photo, role: str) -> np.ndarray:
    """A picture's stored numbers, with no colour management: (H, W) indices or greys, or else (H, W, 3) colours."""
    if isinstance(source, str | os.PathLike | Image.Image):
        with opened(source, describe(source, role)) as image:
            values = np.array(image)
            if image.mode == "P" and (shown := _shown_unless_ids(image)) is not None:
                values = shown
    else:
        values = source.cpu().numpy() if isinstance(source, Tensor) else np.asarray(source)
        values = values.reshape(values.shape[-2:]) if set(values.shape[:-2]) == {1} else values
    if values.ndim == 3 and (values.shape[2] < 3 or (values[..., 1:3] == values[..., :1]).all()):
        values = values[..., 0]
    whole = values.dtype == np.uint8 or (values.dtype.kind in "buif" and np.isin(values, range(256)).all())
    if not whole or not values.size or not (values.ndim == 2 or (values.ndim == 3 and values.shape[2] <= 4)):
        raise TryOnError(f"Cannot use {describe(source, role)}: it must be one map of whole numbers from 0 to 255.")
    return (values[..., :3] if values.ndim == 3 else values).astype(np.uint8)


def _shown_unless_ids(image: Image.Image) -> np.ndarray | None:
    """An optimiser renumbers a palette. If its colours are all ids or LIP's, they are then the truth."""
    palette = np.reshape(image.getpalette() or [], (-1, 3))
    used = palette[np.flatnonzero(image.histogram()[: min(len(palette), UNKNOWN)])]
    grey = (used == used[:, :1]).all() and (used < len(LIP_COLOURS)).all()
    in_order = (palette[:3] == VOC_COLOURS[:3]).all() if len(palette) >= 3 else False
    colours = not in_order and nearest_colours(used, LIP_COLOURS)[1].max(initial=0) <= _COLOUR_SLACK
    return np.array(image.convert("RGB")) if (grey or colours) and len(palette) < 256 and used.any() else None


def nearest_colours(pixels: np.ndarray, colours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For (..., 3) pixels: the index of the nearest colour, and the largest difference of a channel from it."""
    packed = pixels[..., 0].astype(np.int32) << 16 | pixels[..., 1].astype(np.int32) << 8 | pixels[..., 2]
    tables = np.zeros((2, 1 << 24), np.uint8)  # each distinct colour is matched once
    tables[0, packed] = 1
    distinct = np.flatnonzero(tables[0].view(bool))
    channels = (distinct[:, None] >> np.array([16, 8, 0]) & 255).astype(np.int16)
    gaps = np.stack([np.abs(channels - colour).max(1) for colour in colours], 1)
    tables[:, distinct] = gaps.argmin(1), gaps.min(1)
    return tables[0, packed], tables[1, packed]


def _ids_of_colours(pixels: np.ndarray, scheme: Scheme, name: str) -> np.ndarray:
    """In the scheme's own colours, or in Pascal VOC's, which SCHP writes. Blended edges take the nearest."""
    readings = [nearest_colours(pixels, colours) for colours in (scheme.colours, VOC_COLOURS[: len(scheme)])]
    ids, gaps = min(readings, key=lambda reading: reading[1].mean())
    if (gaps > _COLOUR_SLACK).sum() > 0.25 * max(1, int(np.count_nonzero(ids))):
        raise TryOnError(
            f"Cannot use {name}: its colours are not those of '{scheme.name}', nor Pascal VOC's. "
            "Name its scheme, or save its ids as a palette or grey PNG."
        )
    return ids


def parse_picture(ids: np.ndarray, scheme: Scheme) -> Image.Image:
    """A palette picture whose indices are the ids."""
    picture = Image.fromarray(ids)
    picture.putpalette(scheme.palette.tobytes())
    return picture


def write_parse_map(ids: np.ndarray, scheme: Scheme, path: PathLike) -> None:
    if not str(path).lower().endswith(".png"):
        raise TryOnError(f"Cannot write {path}: a parse map's ids survive only in a PNG. Use the extension .png.")
    save_image(parse_picture(ids, scheme), path)

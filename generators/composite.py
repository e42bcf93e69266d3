"""Cutting low-resolution layers and a full-resolution garment into the untouched photo."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from generators.painting import Layers, shade, stack

_STRIP_PIXELS = {"cpu": 1 << 16}  # strips that stay in its cache are faster
_LARGEST_STRIP = 1 << 21  # bounds the memory
_EDGE_PIXELS = 1.6  # an edge's softness in the photo
_FEATHERED = 0.6  # the slope of the hole's edge, which is no edge in the picture and must not show
_WISPY, _INTO_HAIR = 0.35, 0.5  # the slope of the garment's edge under hair, and its shift: loose ends show the old top
_REACH = 2.0  # how far from an edge its distance is tracked


class Cutouts(NamedTuple):
    """Shares from 0 to 1; each has its edge at 0.5."""

    hole: Tensor  # (B, 1, H, W)
    garment: Tensor  # (B, 1, H, W)
    layers: Tensor  # (B, 2, H, W), as from `layer_shares`


class Sheet(NamedTuple):
    """All that is to be enlarged into one photo, and the cells at which it changes that."""

    maps: Tensor  # (channels, H, W)
    wispy: Tensor  # (H, W): 1 where hair makes the garment's edge
    rows: range
    columns: range


class Scenery(NamedTuple):
    """A sharper picture of what lies behind than the layers hold."""

    texture: Tensor  # (1, 3, h, w)
    grid: Tensor  # (1, 2, H, W)
    share: Tensor  # (1, 1, H, W): how far it replaces the layer behind


def edge_distance(share: Tensor) -> Tensor:
    """The signed distance to a soft mask's edge, which stays crisp and smooth however far it is enlarged."""
    down, across = torch.gradient(share, dim=(2, 3))
    return ((share - 0.5) / torch.hypot(down, across).clamp(min=1e-3)).clamp(-_REACH, _REACH)


def sheets_of(cutouts: Cutouts, layers: Layers, warp: Tensor, wispy: Tensor) -> list[Sheet]:
    """`warp` is (B, 3 * P, H, W): each part's sampling grid into the garment, then its score for being in front.

    `wispy` is (B, 1, H, W): 1 where the garment's edge is to be soft, as it is under hair.
    """
    edges = edge_distance(torch.cat(cutouts, 1))
    touched = (torch.maximum(edges[:, 0], edges[:, 1]) > -_REACH).cpu().numpy()
    maps = torch.cat([edges, *layers, warp], 1)
    each = zip(maps, wispy[:, 0], touched, strict=True)
    return [Sheet(one, hair, _extent(cells.any(1)), _extent(cells.any(0))) for one, hair, cells in each]


def _extent(touched: np.ndarray) -> range:
    cells = np.flatnonzero(touched)
    return range(cells[0], cells[-1] + 1) if len(cells) else range(0)


def composite(
    photo: Tensor, box: tuple[int, int, int, int], sheet: Sheet, texture: Tensor, scenery: Scenery | None = None
) -> None:
    """Repaint a uint8 (H, W, 3) photo in place. Pixels outside the hole and the garment keep their exact values.

    The sheet covers `box` (left, top, width, height), which may reach past the photo. `texture` is (1, 3, h, w).
    """
    maps, device = sheet.maps, sheet.maps.device
    zoom = box[3] / maps.shape[1]
    down = _Axis(box[1], zoom, maps.shape[1], device)
    across = _Axis(box[0], box[2] / maps.shape[2], maps.shape[2], device)
    rows, columns = down.under(sheet.rows, photo.shape[0]), across.under(sheet.columns, photo.shape[1])
    if rows.start == rows.stop or columns.start == columns.stop:
        return
    (used_rows, row_weights), (used_columns, column_weights) = down.weights(rows), across.weights(columns)
    whole = [maps, *([scenery.grid[0], scenery.share[0]] if scenery else [])]
    maps = torch.cat([one[:, used_rows, used_columns] for one in whole])
    maps[:1].mul_(_FEATHERED).add_(0.5)
    crisp, wispy = max(zoom / max(_EDGE_PIXELS, zoom / 3), 0.8), sheet.wispy[used_rows, used_columns]
    maps[1].add_(wispy, alpha=_INTO_HAIR).div_(1 + (crisp / _WISPY - 1) * wispy)
    maps[1:4].mul_(crisp).add_(0.5)
    widened, region = maps @ column_weights.T, photo[rows, columns].to(device)
    step = max(1, _STRIP_PIXELS.get(device.type, _LARGEST_STRIP) // len(column_weights))
    for first in range(0, len(region), step):
        near = down.cells_for(slice(rows.start + first, min(rows.start + first + step, rows.stop)))
        near = slice(near.start - used_rows.start, near.stop - used_rows.start)
        enlarged = row_weights[first : first + step, near] @ widened[:, near]
        if scenery:
            enlarged, grid, share = enlarged.split([len(enlarged) - 3, 2, 1])
            enlarged[4:7].lerp_(_read(scenery.texture, grid)[0], share)
        _paint(region[first : first + step], enlarged, texture)
    if region.device != photo.device:
        photo[rows, columns] = region.to(photo.device)


class _Axis(NamedTuple):
    """How a sheet's cells lie on the photo's pixels."""

    start: int
    zoom: float
    cells: int
    device: torch.device

    def under(self, cells: range, limit: int) -> slice:
        return slice(*(min(max(self.start + round(cell * self.zoom), 0), limit) for cell in (cells.start, cells.stop)))

    def _place(self, pixel: int) -> float:
        return (pixel - self.start + 0.5) / self.zoom - 0.5

    def cells_for(self, pixels: slice) -> slice:
        first, last = (min(max(self._place(one), 0), self.cells - 1) for one in (pixels.start, pixels.stop - 1))
        return slice(math.floor(first), math.ceil(last) + 1)

    def weights(self, pixels: slice) -> tuple[slice, Tensor]:
        """The cells that these pixels read, and the matrix that interpolates them."""
        used, first, last = self.cells_for(pixels), self._place(pixels.start), self._place(pixels.stop - 1)
        places = torch.linspace(first, last, pixels.stop - pixels.start, device=self.device).clamp_(0, self.cells - 1)
        return used, (1 - (places[:, None] - torch.arange(used.start, used.stop, device=self.device)).abs_()).relu_()


def _read(texture: Tensor, grid: Tensor) -> Tensor:
    return F.grid_sample(texture, grid.permute(1, 2, 0)[None], padding_mode="border", align_corners=False)


def _paint(strip: Tensor, maps: Tensor, texture: Tensor) -> None:
    cutouts, layers = Cutouts(*maps[None, :4].clamp(0, 1).split([1, 1, 2], 1)), Layers(*maps[None, 4:14].split(3, 1))
    grids, scores = maps[14:].split(2 * len(maps[14:]) // 3)
    grid, best = grids[:2], scores[0]
    for part in range(1, len(scores)):
        grid = grid.lerp(grids[2 * part : 2 * part + 2], (scores[part] - best).sign().relu())
        best = torch.maximum(best, scores[part])
    cloth = _read(texture, grid)
    picture = strip.permute(2, 0, 1)[None].to(torch.float32, memory_format=torch.contiguous_format).div_(255)
    picture.lerp_(stack(layers, cutouts.layers), cutouts.hole).lerp_(shade(cloth, layers.light), cutouts.garment)
    strip.copy_(picture.mul_(255).round_().clamp_(0, 255).byte()[0].permute(1, 2, 0))

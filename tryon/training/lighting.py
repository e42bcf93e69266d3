"""Judging painted layers: skin, what lay behind the old top, and the light on the new one.

Light is learnt from plain cloth, on which every change of tone is a fold or a shadow.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from generators.layout import Region, blurred, masked_mean, soften
from generators.painting import Layers, flattened
from parsers.agnostic import grow
from tryon.training.samples import scene_of_batch
from tryon.training.task import Batch

_MISPLACED = 1 / 64  # how far off a warped print may be, in heights


class Lit(NamedTuple):
    error: Tensor  # (B, 3, H, W), zero where it is not judged
    judged: Tensor  # (B, 1, H, W)
    edges: Tensor  # (B, 3, H, W): the size of the error anywhere off the garment
    tone: Tensor  # (B, 3, 1, 1): how much lighter the whole top came out, which is mostly chance and would drown folds

    @property
    def area(self) -> Tensor:
        return 3 * self.judged.sum().clamp(min=1)


def light_up(
    layers: Layers, image: Tensor, layout: Tensor, hole: Tensor, garment: Tensor, warped: Tensor | None = None
) -> Lit:
    """With the `warped` garment's colours, light is what they lack, and is also learnt around a print."""
    cloth, (colour, judged) = layout[:, Region.GARMENT, None], _lesson(image, layout, hole, garment, warped)
    error = flattened(layers, image, hole, layout, colour, cloth) - image
    tone = masked_mean(error, judged * cloth)
    return Lit((error - tone * cloth) * judged, judged, error.abs() * (1 - cloth), tone)


def colours(lit: Lit) -> Tensor:
    return (lit.error.abs() + 0.1 * lit.edges).sum() / lit.area


def slopes(lit: Lit) -> Tensor:
    coarse = _slopes(F.avg_pool2d(lit.error, 4), -F.max_pool2d(-lit.judged, 4))
    return (_slopes(lit.error, lit.judged) + 16 * coarse) / lit.area


def rims(layers: Layers, layout: Tensor) -> Tensor:
    """How rough the layers are across the regions' edges, where no photo judges them but an enlargement shows them."""
    band = grow(1 - _inner(layout), 1)
    return _slopes(torch.cat([*layers[:3], 3 * layers.light], 1), band) / (3 * band.sum().clamp(min=1))


def most_telling(batch: Batch, count: int) -> Batch:
    """A patterned top with long sleeves teaches next to nothing about light or skin."""
    small = {name: x[..., ::4, ::4] if x.ndim == 4 else x for name, x in batch.items()}
    layout, hole = scene_of_batch(small, disguised=False).regions, scene_of_batch(small, disguised=True).hole
    colour, marks = _main_colour(batch["garment"][:, :3], batch["garment"][:, 3:], 0.15)
    folds = 0.25 * (0.4 + colour.mean(1, keepdim=True)) * (1 - 4 * marks).relu() * layout[:, Region.GARMENT, None]
    skin = (layout[:, Region.LIMB, None] + layout[:, Region.TORSO_SKIN, None]) * (1 - grow(1 - hole, 1))
    best = (folds + 1.5 * skin).sum((1, 2, 3)).topk(count).indices
    return {name: value[best] for name, value in batch.items()}


def _lesson(
    image: Tensor, layout: Tensor, hole: Tensor, garment: Tensor, warped: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The colour of the unlit top, and where the painting is judged."""
    cloth = layout[:, Region.GARMENT, None]
    worn, worn_marks = _main_colour(image, cloth, 0.3)
    product, product_marks = _main_colour(garment[:, :3], garment[:, 3:], 0.15)
    # The worn hue at the product's lightness, so that the studio's usual change of tone is learnt too.
    colour = worn + (product - worn).mean(1, keepdim=True)
    plain = ~_differs(product, worn, 0.2)
    if warped is None:
        plain = plain & (product_marks < 0.015) & (worn_marks < 0.02)
    else:
        inside = cloth * _inner(layout)
        printed = grow(inside * _differs(warped, product, 0.15), round(_MISPLACED * image.shape[2]))
        unexplained = inside * _differs(image, worn, 0.3) * (1 - printed)
        plain = plain & (product_marks < 0.4) & (masked_mean(unexplained, cloth) < 0.02)
        # Feathered, or a critic would know a picture by the seams around its prints.
        near = blurred(grow(torch.maximum(printed, unexplained), 1), 2, 3)
        colour, plain = colour + warped - product, plain * (1 - 1.5 * near).relu()
    return colour.clamp(0, 1), hole * _inner(layout) * (1 - cloth * (1 - plain.float()))


def _inner(layout: Tensor) -> Tensor:
    """The labels' edges are a pixel or two off; learning to hide that would paint halos."""
    return (soften(layout).amax(1, keepdim=True) > 0.95).float()


def _differs(colours: Tensor, others: Tensor, tolerance: float) -> Tensor:
    return (colours - others).abs().amax(1, keepdim=True) > tolerance


def _main_colour(picture: Tensor, mask: Tensor, tolerance: float) -> tuple[Tensor, Tensor]:
    """The median colour well inside a mask, and the share of the pixels there that differ from it."""
    inside, pixels = F.avg_pool2d(mask, 4) > 0.99, picture[:, :, 2::4, 2::4]
    median = pixels.masked_fill(~inside, torch.nan).flatten(2).nanmedian(2).values.nan_to_num(0.5)[..., None, None]
    marks = _differs(pixels, median, tolerance) & inside
    return median, marks.sum((2, 3), keepdim=True) / inside.sum((2, 3), keepdim=True).clamp(min=1)


def _slopes(error: Tensor, judged: Tensor) -> Tensor:
    """The summed difference between the errors of neighbouring pixels that are both judged."""
    across = error.diff(dim=3).abs() * (judged[..., 1:] * judged[..., :-1])
    down = error.diff(dim=2).abs() * (judged[:, :, 1:] * judged[:, :, :-1])
    return across.sum() + down.sum()

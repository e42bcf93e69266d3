"""What an inpainting generator is to repaint, and its draft, from whatever the stages before it have made."""

from typing import TYPE_CHECKING

import torch
from torch import Tensor
from torch.nn import functional as F

from generators.fill import fill
from generators.layout import PREDICTED, Region, soften
from generators.painter import spread_cloth
from generators.painting import Layers, continued_colours, layer_shares, stack
from generators.records import Repainting
from parsers.agnostic import grow, hands
from parsers.representations import resized
from tryon.framing import HEIGHT, WIDTH
from tryon.wiring import offered

if TYPE_CHECKING:
    from tryon.dressing import Dressing

_SHAPE = HEIGHT, WIDTH
_MARGIN, _FEATHER = 4, 2  # pixels of that shape


def repainting(dressing: Dressing) -> Repainting:
    shape, made = dressing.shape_of("generator"), offered("generator", dressing.spec)
    scene, area = dressing.scene.at(shape), _area(dressing)
    image, hole = resized(scene.image, shape), resized(scene.hole, _SHAPE)
    # It fades in within the mask, but never over the old garment.
    share = area * soften(torch.maximum(grow(hole, 1), 1 - grow(1 - area, _FEATHER)))
    mask, cloth, worn = _covering(area, shape), None, None
    draft = dressing.map("coarse", shape, "generator") if "coarse" in made else None
    if "align" in made:
        cloth = dressing.warp(spread_cloth(dressing.map("flat", shape)))
        worn = (3 * resized(soften(_worn(dressing), 2), shape) - 1).clamp(0, 1)  # without the layout's steps
        draft = (resized(_undressed(dressing), shape) if draft is None else draft).lerp(cloth, worn)
    return Repainting(image, mask, share, draft if draft is None else image.lerp(draft, mask), cloth, worn)


def repaint_mask(dressing: Dressing) -> Tensor:
    """At the generator's size."""
    return _covering(_area(dressing), dressing.shape_of("generator"))


def _covering(area: Tensor, shape: tuple[int, int]) -> Tensor:
    return (resized(area, shape) > 0).float()


def _area(dressing: Dressing) -> Tensor:
    """The user's mask; else the old and the new garment, if a stage has said where that is; else all it could be."""
    scene = dressing.scene.at(_SHAPE)
    hole = _covering(scene.hole, _SHAPE)
    if scene.bounded:
        return hole
    if "cloth" not in offered("generator", dressing.spec):
        return torch.maximum(hole, scene.agnostic_mask)
    either = grow(torch.maximum(hole, (_worn(dressing) > 0.5).float()), _MARGIN)
    kept = scene.regions[:, PREDICTED:].sum(1, keepdim=True) + hands(scene.labels, scene.subject.body)
    return torch.maximum(hole, either * (kept == 0))


def _worn(dressing: Dressing) -> Tensor:
    """The new garment's share of each pixel."""
    made = offered("generator", dressing.spec)
    if "layout" in made:
        return dressing.map("layout", _SHAPE, "generator")[:, Region.GARMENT, None]
    return dressing.map("cloth", _SHAPE) if "cloth" in made else dressing.warped(_SHAPE)[:, 3:]


def _undressed(dressing: Dressing) -> Tensor:
    """The colours around the old garment, continued over it: each by its own kind, if there is a layout."""
    scene = dressing.scene.at(_SHAPE)
    hole = _covering(scene.hole, _SHAPE)
    if "layout" not in offered("generator", dressing.spec):
        return fill(scene.image, 1 - hole)
    behind, lower, skin = F.interpolate(continued_colours(scene.image, 1 - hole, scene.regions), _SHAPE).chunk(3, 1)
    shares = layer_shares(dressing.map("layout", _SHAPE, "generator"))
    return scene.image.lerp(stack(Layers(behind, lower, skin, hole), shares), hole)

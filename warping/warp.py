"""What every warper returns.

A warper is built with `inputs`, the channels of what it reads of the person, and is called as
`warper(person, garment, skeleton)`: (B, inputs, H, W) maps, the garment's (B, 4, H, W) colour and mask, and a skeleton
as in `warping.skeleton`, which most ignore.
"""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from warping.layers import Size, resize
from warping.sampling import choose, identity_grid, sample


@dataclass(frozen=True, eq=False)
class Warp:
    """Where each place on the person reads the garment: one grid, or one for each of several parts."""

    grids: Tensor  # (B, parts, 2, h, w)
    choice: Tensor | None = None  # (B, parts, h, w) logits, if there are several parts
    blended: bool = False  # whether the parts are averaged by their softmax; otherwise the best one is in front
    drafts: tuple[Warp, ...] = ()  # the coarser estimates, which training judges too
    flow: Tensor | None = None  # (B, parts, 2, h', w'): what smoothness is asked of, if not all of the displacement
    points: Tensor | None = None  # (B, 2, rows, columns): where a spline's control points read the garment
    matrices: Tensor | None = None  # (B, parts, 2, 3): affine maps from output to garment
    layout: Tensor | None = None  # (B, regions, h', w') logits, from a warper that also indicates
    features: tuple[Tensor, ...] = ()  # a pyramid's view of the person, coarse to fine, for a student to imitate

    @property
    def displacement(self) -> Tensor:
        """(B, parts, 2, h, w), zero for the identity."""
        return self.grids - identity_grid(self.grids.shape[3], self.grids.shape[4], self.grids.device)

    @property
    def smoothed(self) -> Tensor:
        """What smoothness is asked of."""
        return self.displacement if self.flow is None else self.flow

    def teachable(self) -> Warp:
        """For a loss: picking the best part gives the choice no gradient, so while it learns the parts are blended."""
        return replace(self, blended=True) if self.choice is not None and self.choice.requires_grad else self

    def at(self, size: Size) -> tuple[Tensor, Tensor]:
        """The grids and the choice at any (height, width). Resizing displacements keeps the borders true."""
        moved = resize(self.displacement.flatten(1, 2), size).unflatten(1, (-1, 2))
        choice = torch.zeros_like(moved[:, :, 0]) if self.choice is None else resize(self.choice, size)
        return moved + identity_grid(size[0], size[1], moved.device), choice

    def __call__(self, source: Tensor, size: Size | None = None, padding: str = "border") -> Tensor:
        """The garment's pixels or features, of any size, in the person's frame: at `size`, or at their own."""
        grids, choice = self.at(size or source.shape[2:])
        if not self.blended:
            return sample(source, choose(grids, choice), padding)
        return (sample_parts(source, grids, padding) * choice.contiguous().softmax(1)[:, None]).sum(2)


def sample_parts(source: Tensor, grids: Tensor, padding: str = "border") -> Tensor:
    """(B, C, parts, H, W): the source as each part's grid reads it."""
    return sample(source, grids.transpose(1, 2).flatten(2, 3), padding).unflatten(2, (grids.shape[1], -1))


def warp_by_flow(flow: Tensor, drafts: tuple[Warp, ...] = ()) -> Warp:
    """From a (B, 2, h, w) flow."""
    return Warp((flow + identity_grid(flow.shape[2], flow.shape[3], flow.device))[:, None], drafts=drafts)

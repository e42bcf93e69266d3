"""Taking a top off the person who wears it and laying it flat, to stand for a product photo."""

import numpy as np
import torch
from torch import Tensor

from generators.layout import soften
from parsers.agnostic import grow
from parsers.keypoints import ELBOWS, HIPS, SHOULDERS, WRISTS
from parsers.labels import ARMS, Label, mask_of
from parsers.representations import resized
from tryon.errors import TryOnError
from tryon.framing import HEIGHT, WIDTH
from tryon.images import to_pixels, to_tensor
from tryon.mirroring import mirror_steps, reflected
from tryon.person import Person
from tryon.tailoring.figure import Figure
from tryon.tailoring.sleeves import NO_SLEEVE, cuffs_of
from warping.sampling import sample
from warping.skeleton import skeleton_grids

_TALLEST = 1536
# Of someone who stands straight with her arms a little out: x from the middle, and y.
_UPRIGHT = (SHOULDERS, 38, 30), (ELBOWS, 62, 97), (WRISTS, 74, 162), (HIPS, 25, 152)


def laid_flat(wearer: Person, name: str) -> tuple[np.ndarray, np.ndarray, bool]:
    """Her top on white, its mask, and whether it is sleeveless. What her hair or arms hide is filled with cloth."""
    labels, device = wearer.labels, wearer.labels.device
    worn, flat = Figure(labels, wearer.keypoints), Figure(labels, _upright(wearer.keypoints))
    top = mask_of(labels, Label.UPPER)
    sure = 1 - grow(1 - top, 2)
    if sure.mean() < 0.01:
        raise TryOnError(f"Found no top on the person in {name}. Use a photo that shows all of it from the front.")
    straight, posed = (one.body.skeleton(HEIGHT, WIDTH) for one in (flat, worn))
    grids = skeleton_grids(straight, posed, HEIGHT, WIDTH)[0][0]
    hair, arms = mask_of(labels, Label.HAIR, Label.ACCESSORY), mask_of(labels, *ARMS)
    crossing = (worn.arms[0] > 0.4).logical_and(worn.arms[1] < 0.2).any(1, keepdim=True)

    seen = sample(torch.cat([top * ~crossing, hair, torch.maximum(arms, top * crossing)], 1), grids[:1], "zeros")
    hem = flat.down[(seen[:, :1] > 0.5) & (flat.aside < 0.3) | (flat.down < 0.3)].max()
    chest = flat.down > 0.25
    hidden = seen[:, 1:2] * (chest | (flat.aside > 0.2) & (flat.down > -0.04)) + seen[:, 2:] * chest
    torso = (seen[:, :1] + hidden * (flat.aside < 0.46) * (flat.down < hem)).clamp(max=1) * (flat.aside < 0.56)

    cuffs = _cuffs(top, hair, worn)
    way, distance = flat.arms
    cloth = sample((top + hair).expand(2, -1, -1, -1), grids[1:]).transpose(0, 1)
    sleeves = cloth * (way <= cuffs.view(2, 1, 1)) * (cuffs.view(2, 1, 1) > NO_SLEEVE) * (distance < 0.22 - 0.08 * way)

    quarter = min(max(wearer.frame.height, 2 * HEIGHT), _TALLEST) // 4
    shape, crop = (4 * quarter, 3 * quarter), wearer.frame.crop(wearer.pixels, (3 * quarter, 4 * quarter))
    bodice = sure * ~crossing if (sure * ~crossing).any() else sure
    textures = [reflected(crop, mirror_steps(known[0, 0].cpu().numpy() > 0)) for known in (bodice, sure)]
    parts = sample(to_tensor([textures[0], textures[1], textures[1]], device), resized(grids, shape))
    picture = parts[:1]
    for part, share in zip(parts[1:], resized(soften(sleeves * (1 - torso)), shape)[0], strict=True):
        picture = picture.lerp(part[None], (2 * share).clamp(max=1))
    inside = resized(soften(torch.maximum(torso, sleeves.amax(1, keepdim=True)), 4), shape) > 0.5
    return to_pixels(picture.where(inside, 1)[0]), inside[0, 0].cpu().numpy(), bool(cuffs.max() <= NO_SLEEVE)


def _cuffs(top: Tensor, hair: Tensor, figure: Figure) -> Tensor:
    """Hair may hide a sleeve or a bare arm, so a sleeve goes on under it only as far as either is seen to."""
    bare = cuffs_of(1 - top - hair, figure)
    way = torch.linspace(0, 1, 51, device=top.device).expand(2, -1)
    seen = (figure.read(top, figure.on_arms(way))[0] > 0.5) & (way < bare[:, None])
    return bare.clamp(max=(way * seen).max() + 0.02)


def _upright(like: Tensor) -> Tensor:
    keypoints = torch.zeros_like(like)
    for joints, x, y in _UPRIGHT:
        keypoints[0, joints] = like.new_tensor([[WIDTH / 2 - x, y, 1], [WIDTH / 2 + x, y, 1]])
    return keypoints

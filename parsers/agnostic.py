"""The person with the old top taken away."""

import torch
from torch import Tensor
from torch.nn import functional as F

from parsers.body import Body
from parsers.labels import ARMS, Label, mask_of

POSE_CHANNELS = 8
CHANNELS = 5 + POSE_CHANNELS


def grow(mask: Tensor, pixels: int) -> Tensor:
    """Dilate by a square. Shifted maxima are several times faster on a CPU than pooling is."""
    for _ in range(pixels):
        padded = F.pad(mask, (1, 1, 1, 1))
        rows = torch.maximum(torch.maximum(padded[..., :-2], padded[..., 2:]), padded[..., 1:-1])
        mask = torch.maximum(torch.maximum(rows[..., :-2, :], rows[..., 2:, :]), rows[..., 1:-1, :])
    return mask


def hands(labels: Tensor, body: Body) -> Tensor:
    """Skin from the knuckles on. The wrists are left out, since they would show where the old cuffs end."""
    _, distance = body.locate(body.knuckles, body.fingertips, labels.shape[2:])
    return mask_of(labels, *ARMS, Label.LEGS) * (distance.amin(1, keepdim=True) < 0.16)


def agnostic_mask(labels: Tensor) -> Tensor:
    """1 where the photo may show the old top: its pixels and a margin, which spares the face and hair."""
    return grow(mask_of(labels, Label.UPPER), 2) * (1 - mask_of(labels, Label.FACE, Label.HAIR))


def strap_lines(body: Body, labels: Tensor) -> tuple[Tensor, Tensor]:
    """As `Body.locate`, for the two lines that straps follow from the top of the shoulders to the chest."""
    neck = body.shoulders.mean(1, keepdim=True)
    middle, down = neck.lerp(body.shoulders, 0.6), body.hips.mean(1, keepdim=True) - neck
    return body.locate(middle - 0.12 * down, middle + 0.22 * down, labels.shape[2:])


def hidden_straps(labels: Tensor, body: Body) -> Tensor:
    """The skin where straps would be on a shoulder that seems bare: the parser misses thin ones."""
    along, distance = strap_lines(body, labels)
    zones = distance < 0.15
    bare = (zones * (along < 0.3) * (labels == Label.UPPER)).sum((2, 3), keepdim=True) < 12
    return (zones & bare).any(1, keepdim=True) * mask_of(labels, Label.TORSO_SKIN, *ARMS)


def representation(labels: Tensor, body: Body) -> Tensor:
    """(B, CHANNELS, H/2, W/2): face, hair and bags, hands, all below the waistline, a blurred outline, and the pose.

    It holds no colour, so it is the same for every skin tone, backdrop and old top.
    """
    below_waist = (mask_of(labels, Label.LOWER).cumsum(2) > 2).float()
    kept = [mask_of(labels, Label.FACE), mask_of(labels, Label.HAIR, Label.ACCESSORY), hands(labels, body), below_waist]
    masks = F.avg_pool2d(torch.cat(kept, 1), 2)
    outline = F.interpolate(F.avg_pool2d((labels != Label.BACKGROUND).float(), 4), scale_factor=2, mode="bilinear")
    return torch.cat([masks, outline, body.pose_maps(masks.shape[2:], 2)], 1)

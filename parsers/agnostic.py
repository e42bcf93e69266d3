"""The person with the old garment taken away."""

import torch
from torch import Tensor
from torch.nn import functional as F

from parsers.body import Body, legs
from parsers.labels import ARMS, Label, mask_of

POSE_CHANNELS = 8
# By category: the old garment, and the skin whose extent shows its cut.
REPLACED = {
    "upper": (Label.UPPER, Label.TORSO_SKIN, *ARMS),
    "lower": (Label.LOWER, Label.LEGS),
    "dress": (Label.UPPER, Label.TORSO_SKIN, *ARMS, Label.LOWER, Label.LEGS),
}


def grow(mask: Tensor, pixels: int) -> Tensor:
    """Dilate by a square. Shifted maxima are several times faster on a CPU than pooling is."""
    mask, side = F.pad(mask, (pixels,) * 4), 1
    while step := min(side, 2 * pixels + 1 - side):
        mask = torch.maximum(mask[..., step:], mask[..., :-step])
        mask, side = torch.maximum(mask[..., step:, :], mask[..., :-step, :]), side + step
    return mask


def hands(labels: Tensor, body: Body) -> Tensor:
    """Skin from the knuckles on. The wrists are left out, since they would show where the old cuffs end."""
    _, distance = body.locate(body.knuckles, body.fingertips, labels.shape[2:])
    return mask_of(labels, *ARMS, Label.LEGS) * (distance.amin(1, keepdim=True) < 0.16)


def old_top(labels: Tensor) -> Tensor:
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


def agnostic_mask(labels: Tensor, keypoints: Tensor, category: str = "upper") -> Tensor:
    """1 wherever any garment of the category could be, at any size of map. Face, hair, hands and bags stay.

    It is drawn from the pose, so it is the same for a vest and a jumper. Cloth that reaches past it adds coarse
    blocks, which do not follow its outline.
    """
    body, shape = Body.from_keypoints(keypoints), labels.shape[2:]
    neck, pelvis = body.shoulders.mean(1, keepdim=True), body.hips.mean(1, keepdim=True)
    knees, ankles = legs(keypoints, body)
    bones = []  # starts, ends and radius
    if category != "lower":
        chest, waist = body.shoulders.lerp(neck, 0.3).lerp(body.hips, 0.05), body.hips.lerp(body.shoulders, 0.12)
        bones += [
            (*body.arm_bones(), 0.3),
            (chest, waist, 0.42),
            (neck.lerp(pelvis, -0.08), neck.lerp(pelvis, 0.85), 0.45),
        ]
    if category != "upper":
        thighs = body.hips.lerp(knees, 0.05)
        middles = [joints.mean(1, keepdim=True) for joints in (thighs, knees, ankles)]
        bones += [
            (thighs, knees, 0.48),
            (knees, ankles, 0.33),
            (torch.cat(middles[:2], 1), torch.cat(middles[1:], 1), 0.45),
        ]
    posed = torch.cat([body.locate(start, end, shape)[1] < radius for start, end, radius in bones], 1).any(1, True)
    worn = mask_of(labels, *(label for label in REPLACED[category] if label in (Label.UPPER, Label.LOWER)))
    blocks = torch.cat([_blocks(*one) for one in zip(worn * ~posed, body.size.flatten().tolist(), strict=True)])
    kept = mask_of(labels, Label.FACE, Label.HAIR, Label.ACCESSORY) + hands(labels, body)
    if category == "lower":
        kept += mask_of(labels, *ARMS) + mask_of(labels, Label.UPPER) * (
            body.locate(*body.arm_bones(), shape)[1].amin(1, True) < 0.2
        )
    return ((posed | blocks) & (kept == 0)).float()


def _blocks(mask: Tensor, size: float) -> Tensor:
    """A (1, H, W) mask as the rounded blocks that hold it with room to spare."""
    side = max(2, round(size / 4))
    cells = grow(F.max_pool2d(mask[None], side, ceil_mode=True), 1)
    return F.interpolate(cells, scale_factor=side, mode="bilinear")[..., : mask.shape[1], : mask.shape[2]] > 0.9

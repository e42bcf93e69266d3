"""Pictures of what the networks saw and made."""

import cv2
import torch
from PIL import Image, ImageDraw, ImageFont
from torch import Tensor

from parsers.keypoints import SEEN
from tryon.images import to_pixels, to_tensor

CAPTION = 32  # the height of a panel's


def with_keypoints(images: Tensor, keypoints: Tensor) -> Tensor:
    pictures = [to_pixels(image) for image in images]
    for picture, points in zip(pictures, keypoints.tolist(), strict=True):
        for x, y, confidence in points:
            if confidence >= SEEN:
                cv2.circle(picture, (int(x), int(y)), 3, (0, 0, 0), -1, cv2.LINE_AA)
                cv2.circle(picture, (int(x), int(y)), 2, (255, 255, 255), -1, cv2.LINE_AA)
    return to_tensor(pictures, images.device)


def contact_sheet(columns: list[Tensor], rows: int = 8) -> Image.Image:
    """The first samples of (B, 1 or 3, H, W) batches, one sample a row."""
    wide = torch.cat([column[:rows].float().expand(-1, 3, -1, -1) for column in columns], 3)
    return Image.fromarray(to_pixels(torch.cat(list(wide), 1)))


def add_panel(sheet: Image.Image, picture: Image.Image, caption: str, corner: tuple[int, int]) -> None:
    sheet.paste(picture, (corner[0], corner[1] + CAPTION))
    middle = corner[0] + picture.width / 2, corner[1] + CAPTION / 2
    ImageDraw.Draw(sheet).text(middle, caption, "black", ImageFont.load_default(18), "mm")

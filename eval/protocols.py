"""Named ways to score: the choices that each repository makes differently."""

import io
from dataclasses import dataclass

import numpy as np
from PIL import Image

Size = tuple[int, int]  # width and height
REGIONS = ("clothing", "person", "all")
CONDITIONS = ("paired", "unpaired", "returned")


@dataclass(frozen=True)
class Protocol:
    name: str
    metrics: tuple[str, ...]
    regions: tuple[str, ...] = ("all",)
    size: Size | None = None  # without one, the smaller of a result's and its photo's
    filter: str = "lanczos"
    resaves_truth: bool = False  # whether a resized JPEG photo is compressed again
    ssim_window: str = "gaussian, 11 x 11, sigma 1.5"  # for the record: every source has Wang's
    ssim_colour: str = "rgb"
    ssim_border: bool = False
    lpips_network: str = "alexnet"
    lpips_size: Size | None = None
    fid_resize: str = "tensorflow"
    is_network: str = "inception"
    is_splits: int = 10

    def size_for(self, result: np.ndarray, truth: np.ndarray) -> Size:
        return self.size or min(size_of(result), size_of(truth))

    def truth_at(self, truth: np.ndarray, size: Size, is_jpeg: bool) -> np.ndarray:
        pixels = resized(truth, size, self.filter)
        if self.resaves_truth and is_jpeg and pixels is not truth:
            Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG")
            return np.asarray(Image.open(file))
        return pixels


PROTOCOLS = {
    one.name: one
    for one in (
        Protocol("default", ("ssim", "lpips")),
        Protocol("survey", ("ssim", "lpips", "semantic", "fid", "is"), REGIONS, (192, 256)),
        Protocol(
            "hr-viton",
            ("ssim", "mse", "lpips", "is"),
            size=(768, 1024),
            filter="bilinear",
            ssim_colour="grey",
            lpips_size=(128, 128),
            is_network="inception-imagenet",
            is_splits=1,
        ),
        Protocol(
            "catvton",
            ("ssim", "lpips", "fid", "kid"),
            resaves_truth=True,
            ssim_border=True,
            lpips_network="squeezenet",
            fid_resize="clean",
        ),
    )
}


def size_of(pixels: np.ndarray) -> Size:
    return pixels.shape[1], len(pixels)


def resized(pixels: np.ndarray, size: Size | None, filter_name: str) -> np.ndarray:
    """By Pillow, as in every published script. OpenCV's filters give other scores."""
    if size is None or size == size_of(pixels):
        return pixels
    return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling[filter_name.upper()]))

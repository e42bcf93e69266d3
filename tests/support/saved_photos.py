"""One picture, in the ways that people really save it."""

import numpy as np
import pillow_heif
from PIL import Image, ImageCms

pillow_heif.register_heif_opener()


def _turned(image):
    exif = Image.Exif()
    exif[0x0112], exif[0x0110] = 6, "Secret camera"
    exif.get_ifd(0x8825)[2] = (52.0, 13.0, 7.0)
    return image.rotate(90, expand=True), {"format": "JPEG", "quality": 98, "exif": exif}


def _profiled(image):
    """Red and blue change places in the pixels, and change back in the profile."""
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    profile = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    return Image.fromarray(np.asarray(image)[..., ::-1]), {"format": "PNG", "icc_profile": profile}


WAYS = {
    "turned.jpg": _turned,
    "profiled.png": _profiled,
    "cmyk.jpg": lambda image: (image.convert("CMYK"), {"quality": 98}),
    "palette.png": lambda image: (image.quantize(dither=Image.Dither.NONE), {}),
    "alpha.png": lambda image: (image.convert("RGBA"), {}),
    "web.webp": lambda image: (image, {"quality": 98}),
    "new.avif": lambda image: (image, {"quality": 95, "speed": 9}),
    "IMG_0001.HEIC": lambda image: (image, {"quality": 90}),
    "really a png.JPG": lambda image: (image, {"format": "PNG"}),
    "фото 写真 é.png": lambda image: (image, {}),
}


def save_as(name, pixels, folder):
    image, options = WAYS[name](Image.fromarray(pixels))
    folder.mkdir(parents=True, exist_ok=True)
    image.save(folder / name, **options)
    return folder / name


def apart(a, b):
    """The mean difference, in levels."""
    a, b = (np.asarray(x if isinstance(x, Image.Image | np.ndarray) else Image.open(x), float) for x in (a, b))
    assert a.shape == b.shape
    return np.abs(a - b).mean()

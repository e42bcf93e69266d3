import numpy as np
import pytest
import torch
from PIL import Image, ImageCms, ImageOps

from tryon import TryOnError
from tryon.images import over_white, read_photo, save_image

PIXELS = np.random.default_rng(0).integers(256, size=(12, 8, 3), dtype=np.uint8)
TENSOR = torch.from_numpy(PIXELS).permute(2, 0, 1)


@pytest.mark.parametrize("photo", [PIXELS, PIXELS / 255, TENSOR, TENSOR[None] / 255, Image.fromarray(PIXELS)])
def test_every_kind_of_photo_gives_the_same_pixels(photo):
    pixels = read_photo(photo)
    np.testing.assert_array_equal(pixels, PIXELS)
    assert not np.shares_memory(pixels, PIXELS)


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, 1), (8, 3)])
def test_exif_rotation_is_applied(tmp_path, orientation, turns):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(np.rot90(PIXELS, turns)).save(tmp_path / "имя файла.JPG", "PNG", exif=exif)
    np.testing.assert_array_equal(read_photo(tmp_path / "имя файла.JPG"), PIXELS)


@pytest.mark.parametrize("kind", ["JPEG", "TIFF", "WEBP", "AVIF", "HEIF"])
def test_every_orientation_is_as_pillow_shows_it(tmp_path, kind):
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        Image.fromarray(PIXELS).save(tmp_path / "me", kind, exif=exif.tobytes())
        with Image.open(tmp_path / "me") as image:
            np.testing.assert_array_equal(read_photo(tmp_path / "me"), ImageOps.exif_transpose(image))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize(
    "junk",
    [
        {"icc_profile": b"junk" * 50},
        {"icc_profile": ImageCms.ImageCmsProfile(ImageCms.createProfile("LAB")).tobytes().replace(b"Lab ", b"RGB ")},
        {"exif": b"Exif\0\0junkjunkjunk"},
        {"exif": b"Exif\0\0II*\0"},
    ],
)
def test_junk_metadata_is_ignored(tmp_path, kind, junk):
    Image.fromarray(PIXELS).save(tmp_path / "clean", kind)
    Image.fromarray(PIXELS).save(tmp_path / "junk", kind, **junk)
    np.testing.assert_array_equal(read_photo(tmp_path / "junk"), read_photo(tmp_path / "clean"))


def test_sixteen_bits_cmyk_and_alpha(tmp_path):
    Image.fromarray(PIXELS[..., 0].astype(np.uint16) * 257).save(tmp_path / "deep.png")
    np.testing.assert_array_equal(read_photo(tmp_path / "deep.png"), PIXELS[..., [0, 0, 0]])
    np.testing.assert_array_equal(read_photo(Image.fromarray(PIXELS).convert("CMYK")), PIXELS)
    assert (over_white(read_photo(Image.new("RGBA", (2, 2), (9, 9, 9, 0)))) == 255).all()


def test_a_colour_profile_is_applied():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    image = Image.fromarray(PIXELS)
    image.info["icc_profile"] = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    np.testing.assert_allclose(read_photo(image), PIXELS[..., ::-1].astype(int), atol=2)


@pytest.mark.parametrize(("length", "cause"), [(None, "No such file"), (0, "empty"), (200, "truncated")])
def test_an_unreadable_file_is_named_with_its_cause(tmp_path, length, cause):
    path = tmp_path / "me.png"
    if length is not None:
        Image.fromarray(PIXELS).save(path)
        path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(TryOnError, match=rf"me\.png.*{cause}"):
        read_photo(path)


@pytest.mark.parametrize(
    "photo", [None, PIXELS * 1.0, PIXELS / 255 - 0.5, PIXELS * np.nan, PIXELS[:0], np.zeros((3, 9, 9))]
)
def test_a_doubtful_array_is_refused(photo):
    with pytest.raises(TryOnError, match="Cannot use"):
        read_photo(photo)


@pytest.mark.parametrize("side", [9000, 20000])
def test_a_huge_picture_is_refused_from_its_header(tmp_path, side):
    (tmp_path / "huge.ppm").write_bytes(f"P6 {side} {side} 255 ".encode())
    with pytest.raises(TryOnError, match="megapixels"):
        read_photo(tmp_path / "huge.ppm")


def test_a_failed_save_loses_and_leaves_nothing(tmp_path):
    (tmp_path / "out.jpg").write_text("before")
    for name in "out.jpg", "out.txt", "out.jpg/below.png":
        with pytest.raises(TryOnError, match="Cannot write"):
            save_image(Image.new("RGBA", (2, 2)), tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["before"]

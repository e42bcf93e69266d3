"""Photos as people bring them, through the API and the command. `test_serving.py` takes them through the page."""

import cv2
import numpy as np
import pytest
from PIL import Image
from saved_photos import WAYS, apart, save_as

from tryon import batch
from tryon.cli import main


@pytest.fixture(scope="module")
def clean(pipeline, figure, shirt):
    return pipeline(figure.pixels, shirt.pixels).image


@pytest.mark.parametrize("name", WAYS)
def test_every_way_of_saving_gives_the_same_picture(pipeline, clean, figure, shirt, tmp_path, name):
    person, garment = save_as(name, figure.pixels, tmp_path / "p"), save_as(name, shirt.pixels, tmp_path / "g")
    assert apart(pipeline(person, garment).image, clean) < 2 < apart(figure.pixels, clean) / 5


def test_a_batch_finds_them_all_and_writes_no_metadata(pipeline, clean, figure, photos, tmp_path):
    for name in WAYS:
        save_as(name, figure.pixels, tmp_path / "people")
    assert batch(tmp_path / "people", photos[1], tmp_path / "out", spec=pipeline).made == len(WAYS)
    for path in (tmp_path / "out").glob("*.jpg"):
        assert apart(path, clean) < 2 and not Image.open(path).getexif() and b"Secret" not in path.read_bytes()


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "avif", "heic", "tif"])
def test_no_format_carries_the_camera_or_the_place(figure, photos, tmp_path, suffix):
    person, out = save_as("turned.jpg", figure.pixels, tmp_path), tmp_path / f"out.{suffix}"
    assert b"Secret" in person.read_bytes() and main(["run", str(person), str(photos[1]), "-o", str(out)]) == 0
    assert b"Secret" not in out.read_bytes() and 0x8825 not in Image.open(out).getexif()


def test_grey_and_sixteen_bits(pipeline, clean, figure, shirt, tmp_path):
    cv2.imwrite(tmp_path / "deep.png", figure.pixels[..., ::-1].astype(np.uint16) * 257)
    assert apart(pipeline(tmp_path / "deep.png", shirt.pixels).image, clean) == 0
    grey = Image.fromarray(figure.pixels).convert("L")
    assert apart(pipeline(grey, shirt.pixels).image, pipeline(grey.convert("RGB"), shirt.pixels).image) == 0


def test_a_phone_photo_of_48_megapixels(pipeline, clean, figure, shirt):
    result = pipeline(cv2.resize(figure.pixels, (6000, 8000)), shirt.pixels).image
    assert result.size == (6000, 8000) and apart(result.resize(clean.size, Image.BOX), clean) < 2.5


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.jpg shirt.png -o out.png", "No such file"),
        ("empty.jpg shirt.png -o out.png", "empty"),
        ("cut.png shirt.png -o out.png", "truncated"),
        ("me.png cut.heic -o out.png", "cut.heic"),
        ("blank.png shirt.png -o out.png", "no person"),
        ("me.png blank.png -o out.png", "no garment"),
        ("shirt.png me.png -o out.png", "person before the garment"),
        ("me.png me.png -o out.png", "--worn"),
        ("me.png shirt.png -o out.png --worn", "no person in the garment photo"),
        ("me.png shirt.png -o out.png --category dress", "tops only"),
        ("huge.ppm shirt.png -o out.png", "64 megapixels"),
        ("me.png shirt.png -o me.png/out.png", "Cannot write"),
        ("me.png shirt.png -o out.txt", "no picture format"),
        ("me.png shirt.png -o shirt.png", "one of the inputs"),
        ("me.png shirt.png -o blank.png --logo blank.png", "one of the inputs"),
        ("me.png shirt.png -o out.png --length 3", "from -1 to 1"),
        ("me.png shirt.png -o out.png --colour nvy", "Unknown colour"),
        ("me.png shirt.png -o out.png --spec typo.yaml", "Did you mean 'generator'"),
    ],
)
def test_a_mistake_gives_one_line_and_no_file(photos, figure, tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    heic = save_as("IMG_0001.HEIC", figure.pixels, tmp_path).read_bytes()
    files = {"empty.jpg": b"", "cut.png": photos[0].read_bytes()[:3000], "cut.heic": heic[: len(heic) // 2]}
    for name, content in (
        files | {"huge.ppm": b"P6 9000 9000 255 ", "typo.yaml": b"base: VII\r\ngenertor: unet"}
    ).items():
        (tmp_path / name).write_bytes(content)
    Image.new("RGB", (300, 400), "white").save("blank.png")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert main(["run", *arguments.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and {path: path.read_bytes() for path in tmp_path.iterdir()} == before

import json
import shutil

import numpy as np
import pytest
from PIL import Image

from tryon import Pipeline, TryOnError, prepare, train
from tryon.cli import main
from tryon.spec import SHIPPED


@pytest.fixture
def plain(drawn, tmp_path):
    for theirs, ours in ("image", "people"), ("cloth", "garments"):
        (tmp_path / "plain" / ours).mkdir(parents=True)
        for number in range(3):
            shutil.copy(
                drawn / f"train/{theirs}/drawn0000{number}_00.jpg", tmp_path / "plain" / ours / f"look {number}.JPG"
            )
    return tmp_path / "plain"


def test_the_tree_has_the_originals_encodings_and_trains(plain, drawn, tiny, tmp_path):
    assert main(["prepare", str(plain)]) == 0
    out = plain / "prepared"
    for name, kind in {
        "image/look_1.jpg": ("JPEG", "RGB"),
        "cloth/look_1.jpg": ("JPEG", "RGB"),
        "cloth-mask/look_1.jpg": ("JPEG", "L"),
        "image-parse-v3/look_1.png": ("PNG", "P"),
        "image-parse-agnostic-v3.2/look_1.png": ("PNG", "P"),
        "agnostic-v3.2/look_1.jpg": ("JPEG", "RGB"),
        "agnostic-mask/look_1_mask.png": ("PNG", "L"),
        "openpose_img/look_1_rendered.png": ("PNG", "RGB"),
    }.items():
        with Image.open(out / "train" / name) as picture:
            assert (picture.format, picture.mode, picture.size) == (*kind, (768, 1024))
    assert not (out / "train/image-densepose").exists()

    def ours(name):
        return np.asarray(Image.open(out / "train" / name))[2::4, 2::4]

    top = np.asarray(Image.open(drawn / "train/image-parse-v3/drawn00001_00.png")) == 5
    assert ((ours("image-parse-v3/look_1.png") == 5) != top).sum() < 0.12 * top.sum()
    assert (
        np.median(ours("agnostic-v3.2/look_1.jpg")[top]) == 128
        and not ours("image-parse-agnostic-v3.2/look_1.png")[top].mean() > 0.3
    )
    mask = np.asarray(Image.open(drawn / "train/cloth-mask/drawn00001_00.jpg")) > 127
    assert ((ours("cloth-mask/look_1.jpg") > 127) != mask).sum() < 0.03 * mask.sum()
    found, true = (
        np.reshape(json.loads(path.read_text())["people"][0]["pose_keypoints_2d"], (25, 3))
        for path in (
            out / "train/openpose_json/look_1_keypoints.json",
            drawn / "train/openpose_json/drawn00001_00_keypoints.json",
        )
    )
    assert np.abs(found[:8, :2] / 4 - true[:8, :2]).max() < 8
    assert (out / "train_pairs.txt").read_text().splitlines()[0] == "look_0.jpg look_1.jpg"
    train(tiny, out, tmp_path / "run", steps=1, scratch=True)
    assert Pipeline.from_pretrained(tmp_path / "run").parts["warper"].history.trained_on == {
        "prepared": ["look_1", "look_2"]
    }


def test_a_bad_photo_is_skipped_and_reported(plain, capsys):
    (plain / "people/look 0.JPG").write_text("not a picture")
    assert main(["prepare", str(plain)]) == 1
    assert "look 0.JPG" in capsys.readouterr().err
    assert sorted(path.name for path in (plain / "prepared/train/image").iterdir()) == ["look_1.jpg", "look_2.jpg"]
    assert (plain / "prepared/test/cloth/look_0.jpg").exists()
    with pytest.raises(TryOnError, match="not empty"):
        prepare(plain)


def test_own_densepose_reaches_a_warper_that_reads_it(plain, pipeline, tiny, figure, shirt, tmp_path):
    (plain / "densepose").mkdir()
    iuv = np.float32([2, 0.25, 0.5])[:, None, None] * np.ones((256, 192), np.float32)
    for number in range(3):
        np.save(plain / f"densepose/look {number}.npy", iuv)
    out = prepare(plain, pipeline=pipeline).out
    assert np.abs(np.asarray(Image.open(out / "train/image-densepose/look_1.jpg"), int) - (20, 80, 194)).max() <= 2
    train(tiny | {"representation": ["P3", "p8", "p9"]}, out, tmp_path / "run", steps=1, scratch=True)
    for role in "parser", "masker":
        shutil.copy(SHIPPED / f"vii/{role}.safetensors", tmp_path / "run")
    parts = {role: pipeline.spec[role] for role in ("parser", "masker")}
    trained = Pipeline.from_pretrained(tmp_path / "run", **parts)
    assert trained(trained.prepare_person(figure.pixels, densepose=iuv), shirt.pixels).image.size == (384, 512)
    with pytest.raises(TryOnError, match="needs DensePose"):
        trained(figure.pixels, shirt.pixels)
    with pytest.raises(TryOnError, match="but the spec asks for"):
        Pipeline.from_spec("vii", representation=["p10", "p2"])

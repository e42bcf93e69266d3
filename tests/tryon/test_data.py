import json
import shutil

import numpy as np
import pytest
from PIL import Image

from parsers.keypoints import SHOULDERS, Joint
from parsers.labels import Label, Partial
from tryon import TryOnError, write_drawn
from tryon.data.disguise import disguise
from tryon.data.openpose import read_keypoints
from tryon.data.street import StreetPhotos
from tryon.data.viton_hd import VitonHD


@pytest.fixture
def copy(drawn, tmp_path):
    return shutil.copytree(drawn, tmp_path / "copy")


def test_drawn_labels_agree_with_each_other_after_reading(drawn):
    data = VitonHD(drawn)
    assert len({*data.training_ids, *data.validation_ids}) == len(data.training_ids) + 1 == 12
    for id_ in data.training_ids:
        person, garment = data.person(id_), data.garment(id_)
        for joint, label in (Joint.NOSE, Label.FACE), (Joint.LEFT_WRIST, Label.LEFT_ARM):
            x, y = person.keypoints[joint, :2].astype(int)
            assert person.labels[y + 2, x] == label
        worn, flat = person.pixels[person.labels == Label.UPPER], garment.pixels[garment.mask > 127]
        assert np.abs(worn.mean(0) - flat.mean(0)).max() < 35  # the pair lists would give another garment


def test_drawing_is_repeatable_and_never_overwrites(drawn, tmp_path):
    write_drawn(tmp_path, pairs=2, seed=7, height=256)
    name = "train/image/drawn00001_00.jpg"
    assert (tmp_path / name).read_bytes() == (drawn / name).read_bytes()
    with pytest.raises(TryOnError, match="not empty"):
        write_drawn(tmp_path)


@pytest.mark.parametrize(("count", "left_hip", "right_eye"), [(18, 11, 14), (25, 12, 15)])
def test_both_openpose_orders(tmp_path, count, left_hip, right_eye):
    rows = np.random.default_rng(count).uniform(0.5, 1, (count, 3)).astype(np.float32)
    people = [{"pose_keypoints_2d": (share * rows).ravel().tolist()} for share in (0.5, 1)]
    (tmp_path / "k.json").write_text(json.dumps({"people": people}), encoding="utf-8-sig")
    found = read_keypoints(tmp_path / "k.json")
    np.testing.assert_array_equal(found[[Joint.NECK, Joint.LEFT_HIP, Joint.RIGHT_EYE]], rows[[1, left_hip, right_eye]])
    assert not found[Joint.RIGHT_KNUCKLE :].any()


def test_validation_ids_as_windows_saves_them(copy):
    (copy / "validation_ids.txt").write_bytes(b"\xef\xbb\xbfdrawn00003_00\r\n\r\ndrawn00005_00.jpg \r\n")
    data = VitonHD(copy)
    assert data.validation_ids == ["drawn00003_00", "drawn00005_00"]
    assert len(data.training_ids) == 10


def test_missing_files_are_named_before_training(copy):
    (copy / "train/cloth/drawn00002_00.jpg").unlink()
    (copy / "train/image-parse-v3/drawn00004_00.png").unlink()
    with pytest.raises(TryOnError, match=r"cloth/drawn00002_00\.jpg.*v3/drawn00004_00\.png"):
        VitonHD(copy)


def test_a_label_map_of_colours_is_not_read_as_ids(copy):
    path = copy / "train/image-parse-v3/drawn00002_00.png"
    for mode in "RGB", "L":
        Image.open(path).convert(mode).save(path)
        with pytest.raises(TryOnError, match="drawn00002_00"):
            VitonHD(copy).person("drawn00002_00")


def test_street_photos(tmp_path):
    ids = np.zeros((576, 384), np.uint8)
    ids[40:90, 170:210], ids[90:300, 140:240], ids[300:540, 150:230], ids[280:300, 120:140] = 1, 2, 3, 1
    for folder, name in ("train_images", "a.jpg"), ("train_segmentations", "a.png"):
        (tmp_path / folder).mkdir()
        Image.fromarray(ids).save(tmp_path / folder / name)
    (tmp_path / "train_id.txt").write_text("a\n")
    (tmp_path / "labels.txt").write_text("null\nskin\nt-shirt\njeans\n")
    person = StreetPhotos(tmp_path).person("a")
    assert person.labels[[60, 200, 400, 290], [190, 190, 190, 130]].tolist() == [
        Label.FACE,
        Label.UPPER,
        Label.LOWER,
        Partial.SKIN,
    ]
    assert all(ids[y, x] == 2 for x, y in person.keypoints[SHOULDERS, :2].astype(int))


def test_a_disguise_changes_the_top_and_spares_the_head(figure):
    way, head = np.zeros(figure.labels.shape), np.isin(figure.labels, (Label.FACE, Label.HAIR))
    disguises = [disguise(figure.labels, way, np.random.default_rng(seed)) for seed in range(10)]
    assert all((labels[head] == figure.labels[head]).all() for labels in disguises)
    assert len({(labels == Label.UPPER).sum() for labels in disguises}) > 6

import shutil

import numpy as np
import pytest
from PIL import Image

from parsers.keypoints import ANKLES, KNEES, SHOULDERS, Joint
from parsers.labels import Label, Partial
from tryon import TryOnError, write_drawn
from tryon.data.disguise import disguise
from tryon.data.pairs import PairSet
from tryon.data.street import StreetPhotos


@pytest.fixture
def copy(drawn, tmp_path):
    return shutil.copytree(drawn, tmp_path / "copy")


def test_drawn_labels_agree_with_each_other_after_reading(drawn):
    data = PairSet(drawn)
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


def test_validation_ids_as_windows_saves_them(copy):
    (copy / "validation_ids.txt").write_bytes(b"\xef\xbb\xbfdrawn00003_00\r\n\r\ndrawn00005_00.jpg \r\n")
    data = PairSet(copy)
    assert data.validation_ids == ["drawn00003_00", "drawn00005_00"]
    assert len(data.training_ids) == 10
    (copy / "validation_ids.txt").write_text("drawn00003_00\nstranger\n")
    with pytest.raises(TryOnError, match="names 'stranger'"):
        PairSet(copy)


def test_a_label_map_of_colours_is_read_and_one_turned_grey_is_refused(copy):
    path, expected = copy / "train/image-parse-v3/drawn00002_00.png", PairSet(copy).person("drawn00002_00").labels
    Image.open(path).convert("RGB").save(path)
    np.testing.assert_array_equal(PairSet(copy).person("drawn00002_00").labels, expected)
    Image.open(path).convert("L").save(path)
    with pytest.raises(TryOnError, match="drawn00002_00"):
        PairSet(copy)


def test_street_photos(tmp_path):
    ids = np.zeros((576, 384), np.uint8)
    ids[40:90, 170:210], ids[90:300, 140:240], ids[300:540, 150:230], ids[280:300, 120:140] = 1, 2, 3, 1
    ids[300:540, 185:195], ids[520:540, 150:185], ids[520:540, 195:230] = 0, 4, 4
    for folder, name in ("train_images", "a.jpg"), ("train_segmentations", "a.png"):
        (tmp_path / folder).mkdir()
        Image.fromarray(ids).save(tmp_path / folder / name)
    (tmp_path / "train_id.txt").write_text("a\n")
    (tmp_path / "labels.txt").write_text("null\nskin\nt-shirt\njeans\nboots\n")
    person = StreetPhotos(tmp_path).person("a")
    assert person.labels[[60, 200, 400, 290], [190, 190, 170, 130]].tolist() == [
        Label.FACE,
        Label.UPPER,
        Label.LOWER,
        Partial.SKIN,
    ]
    assert all(ids[y, x] == 2 for x, y in person.keypoints[SHOULDERS, :2].astype(int))
    np.testing.assert_allclose(person.keypoints[KNEES + ANKLES, 0], [167, 212] * 2, atol=1)


def test_a_disguise_changes_the_top_and_spares_the_head(figure):
    way, head = np.zeros(figure.labels.shape), np.isin(figure.labels, (Label.FACE, Label.HAIR))
    disguises = [disguise(figure.labels, way, np.random.default_rng(seed)) for seed in range(10)]
    assert all((labels[head] == figure.labels[head]).all() for labels in disguises)
    assert len({(labels == Label.UPPER).sum() for labels in disguises}) > 6

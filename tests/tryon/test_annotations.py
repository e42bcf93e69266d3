import json

import cv2
import numpy as np
import pytest
from PIL import Image

from parsers.keypoints import Joint
from tryon import TryOnError
from tryon.annotations.densepose import read_densepose
from tryon.annotations.keypoints import read_keypoints, write_keypoints
from tryon.annotations.parse_maps import read_parse_map

SIZE = (768, 1024)
LIP = {0: (0, 0, 0), 2: (254, 0, 0), 5: (254, 85, 0), 13: (0, 0, 254), 14: (51, 169, 220)}  # a level off, as real files
VOC = {0: (0, 0, 0), 2: (0, 128, 0), 5: (128, 0, 128), 13: (192, 0, 128), 14: (64, 128, 128)}


def blocks(choices, seed):
    return np.random.default_rng(seed).choice(choices, (6, 4)).astype(np.uint8).repeat(30, 0).repeat(30, 1)


def coloured(ids, colours):
    return Image.fromarray(np.array([colours.get(id_, (9, 9, 9)) for id_ in range(25)], np.uint8)[ids])


def with_palette(ids):
    picture = Image.fromarray(ids)
    picture.putpalette([channel for id_ in range(256) for channel in LIP.get(id_, (id_, 0, 9))])
    return picture


SAVED = {
    "grey": Image.fromarray,
    "grey as RGB": lambda ids: Image.fromarray(ids).convert("RGB"),
    "16 bits": lambda ids: Image.fromarray(ids.astype(np.uint16)),
    "palette": with_palette,
    "LIP's colours": lambda ids: coloured(ids, LIP),
    "with alpha": lambda ids: coloured(ids, LIP).convert("RGBA"),
    "VOC's colours": lambda ids: coloured(ids, VOC),
    "optimised palette": lambda ids: coloured(ids, LIP).quantize(5),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", SAVED)
def test_every_saving_of_a_parse_map_gives_its_ids(tmp_path, kind, seed):
    ids = blocks(list(LIP), seed)
    SAVED[kind](ids).save(tmp_path / "map.png")
    np.testing.assert_array_equal(read_parse_map(tmp_path / "map.png", "lip"), ids)


def test_what_is_no_parse_map_is_refused(figure):
    ids = blocks(list(LIP), 0)
    for source, scheme, cause in [
        (with_palette(ids).convert("L"), "lip", "not converted from colours to grey"),
        (ids, "pascal", "end at 6"),
        (figure.pixels, "lip", "colours are not those of"),
        (ids / 3, "lip", "whole numbers"),
        (ids, "lips", "Did you mean 'lip'"),
    ]:
        with pytest.raises(TryOnError, match=cause):
            read_parse_map(source, scheme)


@pytest.mark.parametrize("key", ["pose_keypoints", "pose_keypoints_2d", "keypoints"])
@pytest.mark.parametrize(("count", "rows"), [(17, [6, 11, 2, 16]), (18, [2, 11, 14, 10]), (25, [2, 12, 15, 11])])
def test_each_order_under_each_key(tmp_path, key, count, rows):
    points = np.random.default_rng(count).uniform(0.5, 1, (count, 3)).astype(np.float32) * np.float32([700, 900, 1])
    people = [{key: (points * (scale, scale, 1)).ravel().tolist()} for scale in (0.5, 1)]
    joints = [Joint.RIGHT_SHOULDER, Joint.LEFT_HIP, Joint.RIGHT_EYE, Joint.RIGHT_ANKLE]
    for content in {"people": people}, people, people[1]:
        (tmp_path / "k.json").write_text(json.dumps(content), encoding="utf-8-sig")
        found = read_keypoints(tmp_path / "k.json", SIZE)[0]
        np.testing.assert_array_equal(found[joints], points[rows])
        assert not found[Joint.RIGHT_KNUCKLE :].any()
    np.testing.assert_allclose(found[Joint.NECK, :2], points[5:7, :2].mean(0) if count == 17 else points[1, :2])


@pytest.mark.parametrize("missing", [[0, 0, 0], [-1, -1, 1], [np.nan, 5, 1], [None, 5, 1], [5, 5, 0.05]])
def test_each_way_to_mark_a_missing_point(missing):
    (found,) = read_keypoints([missing, *[[9, 9, 1]] * 17], SIZE)
    assert not found[0].any() and found[1:18].all()


def test_dress_codes_points_are_at_half_size():
    rows = [[10.0 * row + 5, 20, 0.9, row] for row in range(17)] + [[-1, -1, -1, -1]]
    (found,) = read_keypoints({"keypoints": rows}, SIZE)
    np.testing.assert_allclose(found[[3, 17]], [[70, 40, 0.9], [0, 0, 0]])


@pytest.mark.parametrize("seed", range(3))
def test_keypoints_survive_a_file(tmp_path, seed):
    points = np.random.default_rng(seed).uniform(0.2, 1, (len(Joint), 3)) * (700, 900, 1)
    points[[4, 10]] = 0
    write_keypoints(points, tmp_path / "k.json")
    np.testing.assert_allclose(read_keypoints(tmp_path / "k.json", SIZE)[0], points, atol=1e-3)


@pytest.mark.parametrize(
    "text", ["", "{", "3", '{"people": [3]}', '{"a": 1}', '{"keypoints": [1, 2, 3]}', "[[1], [1, 2]]"]
)
def test_bad_keypoints_name_their_file(tmp_path, text):
    (tmp_path / "k.json").write_text(text)
    with pytest.raises(TryOnError, match=r"k\.json"):
        read_keypoints(tmp_path / "k.json", SIZE)


@pytest.mark.parametrize("seed", range(3))
def test_densepose_in_each_encoding(tmp_path, seed):
    ids, uv = blocks(range(25), seed), np.random.default_rng(seed).random((2, 180, 120), np.float32)
    parula = cv2.applyColorMap((ids * (255 / 24)).astype(np.uint8), cv2.COLORMAP_PARULA) * (ids[..., None] > 0)
    cv2.imwrite(tmp_path / "parula.jpg", parula)
    cv2.imwrite(tmp_path / "iuv.png", np.dstack([ids, *(255 * uv).round().astype(np.uint8)]))
    cv2.imwrite(tmp_path / "a_5.png", ids)
    np.savez(tmp_path / "a_5_uv.npz", uv=uv)
    np.save(tmp_path / "ids.npy", ids.astype(np.float32))
    np.save(tmp_path / "iuv.npy", np.stack([ids, *uv]))
    assert (read_densepose(tmp_path / "parula.jpg")[..., 0] == ids).mean() > 0.92
    np.testing.assert_array_equal(read_densepose(tmp_path / "ids.npy"), ids[..., None])
    for name in "iuv.png", "a_5.png", "iuv.npy":
        np.testing.assert_allclose(read_densepose(tmp_path / name), np.dstack([ids, *uv]), atol=0.002)


def test_what_is_no_densepose_is_refused(tmp_path, figure):
    np.save(tmp_path / "pickled.npy", np.array([{}]))
    for source, cause in (figure.pixels, "blended over the photo"), (tmp_path / "pickled.npy", "pickled.npy"):
        with pytest.raises(TryOnError, match=cause):
            read_densepose(source)


def test_the_original_files_agree_with_each_other(originals):
    parse = read_parse_map(originals / "image-parse-v3/00006_00.png")
    parts = read_densepose(originals / "image-densepose/00006_00.jpg")[..., 0]
    assert np.isin(parts[parse == 13], (23, 24)).mean() > 0.95
    assert np.isin(parts[parse == 14], (4, 15, 17, 19, 21)).mean() > 0.8

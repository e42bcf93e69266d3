"""The shipped weights, judged by the exact labels of drawn figures and by held-out real photos."""

import gc
import weakref
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage import data
from skimage.metrics import structural_similarity

from parsers.keypoints import ELBOWS, SHOULDERS, WRISTS
from parsers.labels import ARMS, Label
from parsers.landmarks import Landmark
from tryon import Pipeline, TryOnError
from tryon.data.figures import Top, draw_garment, draw_person
from tryon.images import to_pixels


def tinted(picture, channel):
    """Where the picture is the red (0) of the old top or the blue (2) of the new."""
    pixels = np.asarray(picture) + 1.0
    return (pixels[..., channel] > 2.2 * np.delete(pixels, channel, 2).max(2)) & (pixels[..., channel] > 90)


def torso(figure):
    (right, top), (left, _) = figure.keypoints[SHOULDERS, :2].astype(int)
    inset = (left - right) // 5
    return np.s_[top + 2 * inset : top + 6 * inset, right + inset : left - inset]


def test_the_new_top_replaces_the_old_and_nothing_else_changes(pipeline, figure, shirt):
    result = np.asarray(pipeline(figure.pixels, shirt.pixels).image)
    old_top = figure.labels == Label.UPPER
    assert tinted(result, 2)[torso(figure)].mean() > 0.99
    assert tinted(result, 0)[old_top].mean() < 0.002
    spared = (ndimage.distance_transform_edt(~old_top) > 40) | ndimage.binary_erosion(
        figure.labels == Label.FACE, iterations=5
    )
    np.testing.assert_array_equal(result[spared], figure.pixels[spared])


def test_sleeves_come_off_and_go_on(pipeline, figure, shirt):
    x, y = ((figure.keypoints[ELBOWS] + figure.keypoints[WRISTS]) / 2)[:, :2].T.astype(int)
    bare = pipeline(figure.pixels, shirt.pixels).image
    skin = np.median(figure.pixels[figure.labels == Label.LEFT_ARM], 0)
    assert np.abs(np.asarray(bare)[y, x] - skin).max() < 40
    sleeved = pipeline(bare, draw_garment(Top((200, 40, 40), (0, 0, 0), "plain", sleeve=0.97)).pixels).image
    assert tinted(sleeved, 0)[y, x].all()


def test_a_long_sleeve_takes_no_step_from_a_wide_short_one(pipeline, real_data):
    ids = (real_data / "validation_ids.txt").read_text().split()
    jumper = draw_garment(Top((30, 70, 190), (0, 0, 0), "plain", 0.95)).pixels
    cloth = tinted(pipeline(real_data / f"train/image/{ids[0]}.jpg", jumper).image, 2)
    outline = cloth[cloth.any(1)].argmax(1)[30:130]
    assert (outline[12:] - outline[:-12]).max() <= 6


def test_the_neckline_is_the_new_tops(pipeline, figure):
    x, y = figure.keypoints[SHOULDERS, :2].mean(0).astype(int)
    tops = (draw_garment(Top((30, 70, 190), (0, 0, 0), "plain", 0.3, neckline=depth)) for depth in (0.08, 0.45))
    high, low = (tinted(pipeline(figure.pixels, top.pixels).image, 2)[y - 20 :, x].argmax() for top in tops)
    assert low - high > 0.2 * np.ptp(figure.keypoints[SHOULDERS, 0])


def test_detail_finer_than_the_networks_see_survives(pipeline, figure):
    garment = draw_garment(Top((60, 60, 60), (0, 0, 0), "plain", 0.3), 2048)
    garment.pixels[(garment.mask > 0) & (np.arange(2048) % 8 < 4)[:, None]] = 180  # one stripe a network pixel
    result = pipeline(Image.fromarray(figure.pixels).resize((1536, 2048)), garment.pixels).image
    rows, columns = torso(figure)
    assert np.asarray(result)[4 * rows.start : 4 * rows.stop, 2 * (columns.start + columns.stop)].std() > 30


@pytest.mark.parametrize(
    ("scale", "margins"), [(0.5, (0, 0, 0, 0)), (1, (60, 0, 900, 200)), (1, (500, 3, 150, 61)), (3, (0, 0, 9, 0))]
)
def test_any_size_and_shape_of_photo(pipeline, figure, shirt, scale, margins):
    top, bottom, left, right = margins
    padded = Image.fromarray(np.pad(figure.pixels, ((top, bottom), (left, right), (0, 0)), "edge"))
    photo = padded.resize((round(padded.width * scale), round(padded.height * scale)))
    result = pipeline(photo, shirt.pixels).image
    assert (result.size, result.mode) == (photo.size, "RGB")
    back = np.asarray(result.resize(padded.size))[top:, left:]
    assert tinted(back, 2)[torso(figure)].mean() > 0.99
    assert tinted(result, 0).mean() < 0.001


@pytest.mark.parametrize("kind", ["off centre", "cut out", "on green"])
def test_any_framing_of_the_garment(pipeline, figure, shirt, kind):
    garment = {
        "off centre": np.pad(shirt.pixels, ((200, 10), (30, 500), (0, 0)), "edge"),
        "cut out": np.dstack([shirt.pixels, shirt.mask]),
        "on green": np.where(shirt.mask[..., None] > 0, shirt.pixels, np.uint8([90, 160, 90])),
    }[kind]
    ours, usual = (tinted(pipeline(figure.pixels, one).image, 2) for one in (garment, shirt.pixels))
    assert (ours & usual).sum() / (ours | usual).sum() > 0.93


def test_a_garments_texture_keeps_the_cloth_and_loses_the_backdrop(pipeline, shirt):
    grain = np.random.default_rng(0).integers(20, size=shirt.pixels.shape, dtype=np.uint8)
    garment = pipeline.prepare_garment(shirt.pixels + grain * (shirt.mask[..., None] > 0))
    texture, size = to_pixels(garment.texture(10_000)[0]), (garment.frame.width, garment.frame.height)
    inside = ndimage.binary_erosion(garment.frame.crop(shirt.mask, size), iterations=15)
    cloth = garment.frame.crop(garment.pixels, size)
    assert np.corrcoef(texture[inside][:, 1], cloth[inside][:, 1])[0, 1] > 0.98
    np.testing.assert_allclose(texture[inside].mean(0), cloth[inside].mean(0), atol=0.5)
    assert (texture[..., 0] > 100).mean() < 0.002


def test_cloth_of_the_backdrops_colour_inside_a_top_is_still_top(pipeline, shirt):
    pixels = shirt.pixels.copy()
    pixels[200:300, 150:230] = pixels[0, 0]
    garment = pipeline.prepare_garment(pixels)
    assert garment.mask[0, 0].numpy()[ndimage.binary_erosion(garment.frame.crop(shirt.mask), iterations=5)].min() > 0.9


def test_prepared_photos_give_the_same_picture_every_time(pipeline, photos):
    person, garment = pipeline.prepare_person(photos[0]), pipeline.prepare_garment(photos[1])
    assert pipeline(person, garment).image == pipeline(person, garment).image == pipeline(*photos).image


def test_a_prepared_pair_serves_other_weights_and_is_not_kept_alive(pipeline, photos):
    other = Pipeline.from_spec("vii", pretrained=False, generator={"widths": [8, 8, 8]})
    person, garment = other.prepare_person(photos[0]), other.prepare_garment(photos[1])
    assert pipeline(person, garment).image == pipeline(*photos).image
    watched = weakref.ref(person)
    del person
    gc.collect()
    assert watched() is None


def test_no_cloth_returns_past_a_short_sleeve_on_an_outstretched_arm(pipeline, real_data):
    ids = (real_data / "validation_ids.txt").read_text().split()
    result = pipeline(real_data / f"train/image/{ids[3]}.jpg", real_data / f"train/cloth/{ids[4]}.jpg").image
    assert (np.asarray(result)[:, 305:].max(2) < 60).sum() < 30  # the top is black


def test_a_vest_leaves_an_arm_bare_that_is_half_behind_her(pipeline, real_data):
    ids = (real_data / "validation_ids.txt").read_text().split()
    result = pipeline(real_data / f"train/image/{ids[59]}.jpg", real_data / f"train/cloth/{ids[60]}.jpg").image
    cloth = np.asarray(result)[170:260].max(2) < 45
    assert np.abs(np.diff((cloth * np.arange(384)).max(1))).max() <= 2  # cloth on the arm would jut out


def test_bfloat16_agrees_with_float32(photos):
    exact, fast = (Pipeline.from_spec("vii", precision=name)(*photos).image for name in ("float32", "bfloat16"))
    assert np.abs(np.asarray(exact, float) - fast).mean() < 0.5


@pytest.mark.parametrize("index", [0, 1])
def test_only_the_chosen_person_is_dressed(pipeline, figure, shirt, index):
    smaller = np.pad(
        np.asarray(Image.fromarray(figure.pixels).resize((300, 400))), ((112, 0), (42, 42), (0, 0)), "edge"
    )
    group = np.hstack([figure.pixels, smaller])
    halves = np.hsplit(np.asarray(pipeline(group, shirt.pixels, person_index=index).image), 2)
    assert tinted(halves[index], 2).mean() > 0.05
    np.testing.assert_array_equal(halves[1 - index], np.hsplit(group, 2)[1 - index])


def test_a_mask_bounds_the_change(pipeline, figure, shirt):
    mask = np.zeros(figure.labels.shape, bool)
    mask[torso(figure)] = True
    result = np.asarray(pipeline(figure.pixels, shirt.pixels, mask=mask).image)
    np.testing.assert_array_equal(result[~mask], figure.pixels[~mask])
    assert tinted(result, 2)[mask].mean() > 0.99


NOBODY = {
    "blank": lambda: np.full((400, 300, 3), 230, np.uint8),
    "noise": lambda: np.random.default_rng(0).integers(256, size=(300, 300, 3), dtype=np.uint8),
    "one pixel": lambda: np.zeros((1, 1, 3), np.uint8),
    "a line": lambda: np.zeros((1, 5000, 3), np.uint8),
    "coffee": data.coffee,
    "cat": data.chelsea,
    "rocket": data.rocket,
}


@pytest.mark.parametrize("name", NOBODY)
def test_a_photo_with_no_person_is_refused(pipeline, shirt, name):
    with pytest.raises(TryOnError, match="Found no person"):
        pipeline(NOBODY[name](), shirt.pixels)


def test_other_mistakes_are_explained(pipeline, photos):
    me, shirt = photos
    for arguments, options, cause in [
        ((shirt, me), {}, r"no person in .*shirt\.png"),
        ((me, me), {}, r"person in .*me\.png"),
        ((me, NOBODY["blank"]()), {}, "no garment"),
        ((me, shirt), {"category": "dress"}, "tops only"),
        ((me, shirt), {"person_index": 1}, "no person number 1"),
        ((me, shirt), {"mask": np.ones((5, 5), bool)}, "is 5 x 5, but its upright photo is 384 x 512"),
    ]:
        with pytest.raises(TryOnError, match=cause):
            pipeline(*arguments, **options)


def test_a_result_carries_no_metadata(pipeline, figure, shirt, tmp_path):
    exif = Image.Exif()
    exif[0x010F] = "Some camera"
    Image.fromarray(figure.pixels).save(tmp_path / "me.jpg", exif=exif)
    pipeline(tmp_path / "me.jpg", shirt.pixels).save(tmp_path / "out.jpg")
    assert b"Some camera" not in (tmp_path / "out.jpg").read_bytes()


def test_real_people_return_to_their_own_tops(pipeline, real_data):
    ids, likeness = (real_data / "validation_ids.txt").read_text().split()[:13], []
    for own, other in pairwise(ids):
        photo = np.asarray(Image.open(real_data / f"train/image/{own}.jpg"))
        old_top = np.asarray(Image.open(real_data / f"train/image-parse-v3/{own}.png")) == 5
        swapped = pipeline(photo, real_data / f"train/cloth/{other}.jpg").image
        assert (np.asarray(swapped) == photo).all(2)[old_top].mean() < 0.1
        returned = np.asarray(pipeline(swapped, real_data / f"train/cloth/{own}.jpg").image)
        likeness.append(structural_similarity(returned, photo, channel_axis=2, gaussian_weights=True))
    assert np.mean(likeness) > 0.82


@pytest.mark.parametrize("index", [0, 1])
def test_a_neighbour_who_overlaps_is_untouched(pipeline, pair_of_figures, shirt, index):
    photo, labels = pair_of_figures
    result = np.asarray(pipeline(photo, shirt.pixels, person_index=index).image)
    neighbour = ndimage.binary_erosion(labels[1 - index] > 0, iterations=3)
    assert (result != photo).any(2)[neighbour].mean() < 0.03
    assert tinted(result, 0)[labels[index] == Label.UPPER].mean() < 0.05


def test_uncovered_background_continues_the_scene(pipeline, figure):
    rows = np.arange(512)[:, None, None] // 12 % 2 == 0
    scene = np.broadcast_to(np.where(rows, np.uint8([40, 110, 50]), np.uint8([150, 200, 120])), figure.pixels.shape)
    bulky = ndimage.binary_dilation(figure.labels == Label.UPPER, iterations=16) & (figure.labels == 0)
    labels = np.where(bulky, np.uint8(Label.UPPER), figure.labels)
    photo = np.where(bulky[..., None], np.uint8([200, 40, 40]), np.where(labels[..., None] > 0, figure.pixels, scene))
    person = pipeline.prepare_person(photo, parse=labels, scheme="tryon")
    result = np.asarray(pipeline(person, draw_garment(Top((30, 70, 190), (0, 0, 0), "plain", 0)).pixels).image, float)
    rim = bulky & ndimage.binary_dilation(labels == 0, iterations=4)
    assert np.median(np.abs(result - scene).max(2)[rim]) < 15  # a blur would be 55 off


def test_a_users_parse_and_keypoints_override_ours(pipeline, figure, shirt):
    x = round(figure.keypoints[SHOULDERS, 0].mean())
    bag = np.s_[torso(figure)[0], x - 12 : x + 12]
    cihp = np.array([0, 2, 13, 10, 5, 9, 14, 15], np.uint8)[figure.labels]
    cihp[bag] = 8  # socks, which stay as a bag does
    shifted = figure.keypoints[:18] + np.float32([3, 0, 0]) * (figure.keypoints[:18, 2:] > 0)
    person = pipeline.prepare_person(figure.pixels, parse=cihp, keypoints=shifted)
    found = person.frame.to_photo(person.keypoints[0].numpy())
    np.testing.assert_allclose(found[SHOULDERS], shifted[SHOULDERS], atol=1e-3)
    result = pipeline(person, shirt.pixels).image
    assert tinted(result, 0)[bag].mean() > 0.6
    assert tinted(result, 2)[torso(figure)].mean() > 0.5


def test_keypoints_of_another_size_are_refused(pipeline, figure):
    for scale, cause in (4, "not in the pixels"), (1 / 512, "not in the pixels"), (0.2, "mark nobody"):
        with pytest.raises(TryOnError, match=cause):
            pipeline.prepare_person(figure.pixels, keypoints=figure.keypoints[:18] * (scale, scale, 1))


@pytest.mark.parametrize(
    "saved", [lambda m: m * np.uint8(255), np.uint8, lambda m: np.uint8(m[..., None] * (0, 0, 0, 255))]
)
def test_a_users_garment_mask_overrides_ours(pipeline, shirt, saved):
    half = (shirt.mask > 127) & (np.arange(len(shirt.mask))[:, None] < 300)
    np.testing.assert_array_equal(pipeline.prepare_garment(shirt.pixels, mask=saved(half)).labels > 0, half)


@pytest.mark.parametrize("backdrop", ["white", "green", "clutter"])
def test_the_garment_mask_holds_on_any_backdrop(pipeline, backdrop):
    top = draw_garment(Top((252, 252, 250), (0, 0, 0), "plain", 0.3))
    behind = {
        "white": top.pixels,
        "green": np.uint8([90, 160, 90]),
        "clutter": data.coffee().transpose(1, 0, 2)[:512, :384],
    }
    truth = top.mask > 127
    found = pipeline.prepare_garment(np.where(truth[..., None], top.pixels, behind[backdrop])).labels > 0
    assert (found & truth).sum() / (found | truth).sum() > 0.95


def test_landmarks_lie_on_the_top_and_a_missing_sleeve_has_none(pipeline, shirt):
    landmarks = pipeline.prepare_garment(shirt.pixels).landmarks
    x, y = landmarks[: Landmark.RIGHT_HIP, :2].T.astype(int)
    assert shirt.mask[y, x].all()
    assert (x[::2] < 192).all() and (x[1::2] > 192).all() and (np.diff(y[::2]) > 0).all()
    assert not landmarks[Landmark.RIGHT_FOREARM :].any()


def test_folds_can_be_left_out_with_the_same_weights(pipeline, figure, shirt):
    smooth = Pipeline.from_spec(generator={"folds": 0})
    with_folds, without = (np.asarray(one(figure.pixels, shirt.pixels).image, float) for one in (pipeline, smooth))
    assert 4 < np.abs(with_folds - without)[torso(figure)].max() < 60
    assert np.abs(with_folds - without)[torso(figure)].mean() < 5
    with pytest.raises(TryOnError, match="'folds' must be from 0 to 3"):
        Pipeline.from_spec(generator={"folds": -1})


def test_the_shadow_of_an_old_cuff_leaves_a_bare_arm(pipeline):
    person = draw_person(Top((200, 40, 40), (200, 40, 40), "plain", sleeve=0.45), np.random.default_rng(1000))
    vest = draw_garment(Top((30, 70, 190), (30, 70, 190), "plain", sleeve=0)).pixels
    arms, away = np.isin(person.labels, ARMS), ndimage.distance_transform_edt(person.labels != Label.UPPER)
    below_cuff = ndimage.binary_erosion(arms | (away == 0), iterations=6) & arms & (away < 8)
    shaded = np.where((arms & (away < 8))[..., None], person.pixels * 0.8, person.pixels).astype(np.uint8)
    result = np.asarray(pipeline(shaded, vest).image, float)
    assert result[below_cuff & (away > 4)].mean() > 0.9 * person.pixels[below_cuff].mean()

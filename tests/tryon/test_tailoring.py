import cv2
import numpy as np
import pytest
from PIL import Image
from saved_photos import apart

from parsers.keypoints import HIPS, SHOULDERS, Joint
from parsers.labels import ARMS, SCHEME, Label
from tryon import Pipeline, TryOnError
from tryon.cli import main
from tryon.data.figures import Top, draw_garment, draw_person

BLUE, WHITE = (30, 70, 190), (250, 250, 250)


def blue(result):
    red, _, level = np.asarray(getattr(result, "image", result), int).transpose(2, 0, 1)
    return level > 2 * red + 30


def hem(result, figure):
    """In torso lengths below the shoulders."""
    neck, pelvis = (figure.keypoints[joints, :2].mean(0) for joints in (SHOULDERS, HIPS))
    return (np.flatnonzero(blue(result)[:, int(pelvis[0])]).max() - neck[1]) / (pelvis[1] - neck[1])


def covers(result, figure, start, end, way):
    x, y = (figure.keypoints[start, :2] * (1 - way) + figure.keypoints[end, :2] * way).astype(int)
    return blue(result)[y, x]


@pytest.mark.parametrize("spec", ["vii", "iv", "vi", "i"])
def test_the_length_moves_the_hem(figure, shirt, spec):
    pipeline = Pipeline.from_spec(spec)
    short, usual, long = (hem(pipeline(figure.pixels, shirt.pixels, length=x), figure) for x in (-0.6, 0, 0.5))
    assert (short, long) == pytest.approx((usual - 0.3, usual + 0.25), abs=0.08)


def test_a_shortened_top_bares_skin_and_none_of_the_old_top(pipeline, figure, shirt):
    result = np.asarray(pipeline(figure.pixels, shirt.pixels, length=-0.9).image)
    x, y = (0.3 * figure.keypoints[SHOULDERS, :2].mean(0) + 0.7 * figure.keypoints[HIPS, :2].mean(0)).astype(int)
    assert np.abs(result[y, x] - np.median(figure.pixels[figure.labels == Label.FACE], 0)).max() < 40
    assert (result == figure.pixels).all(2)[figure.labels == Label.UPPER].mean() < 0.01


@pytest.mark.parametrize("old", [0.8, 1.1])
def test_a_crop_top_stays_short_and_a_tunic_long_whatever_she_wore(pipeline, old):
    figure = draw_person(Top((200, 40, 40), WHITE, "plain", 0.3, old), np.random.default_rng(1000))
    crop, tunic = (draw_garment(Top(BLUE, BLUE, "plain", 0.3, length)).pixels for length in (0.55, 1.35))
    assert hem(pipeline(figure.pixels, crop), figure) < 0.75 and hem(pipeline(figure.pixels, tunic), figure) > 1.08
    if old < 1:
        assert hem(pipeline(figure.pixels, tunic, keep_hem=True), figure) < 1.05


def test_sleeves_grow_and_shrink(pipeline, figure, shirt):
    jumper = draw_garment(Top(BLUE, BLUE, "plain", sleeve=0.95)).pixels
    for shoulder, elbow, wrist in (Joint(n) for n in (2, 3, 4)), (Joint(n) for n in (5, 6, 7)):
        for garment, change, covered in (
            (shirt.pixels, 0, False),
            (shirt.pixels, 0.7, True),
            (jumper, 0, True),
            (jumper, -0.6, False),
        ):
            result = pipeline(figure.pixels, garment, sleeves=change)
            assert covers(result, figure, elbow, wrist, 0.4) == covered and covers(result, figure, shoulder, elbow, 0.2)
        assert not covers(pipeline(figure.pixels, shirt.pixels, sleeves=-1), figure, shoulder, elbow, 0.4)


def test_looseness_widens_the_top_and_leaves_its_hem_and_her_face(pipeline, figure, shirt):
    tight, usual, loose = (pipeline(figure.pixels, shirt.pixels, looseness=x) for x in (-1, 0, 1))
    assert 1.03 * blue(tight).sum() < blue(usual).sum() < blue(loose).sum() / 1.03
    assert hem(loose, figure) == pytest.approx(hem(usual, figure), abs=0.03)
    assert (np.asarray(loose.image) == figure.pixels).all(2)[figure.labels == Label.FACE].mean() > 0.98


@pytest.mark.parametrize("colour", ["green", "#008000", (0, 128, 0)])
def test_recolouring_keeps_the_print(pipeline, figure, colour):
    garment = pipeline.prepare_garment(draw_garment(Top(BLUE, WHITE, "text", 0.3)).pixels)
    before, after = (np.asarray(pipeline(figure.pixels, garment, colour=one).image) for one in (None, colour))
    assert (
        np.abs(np.median(after[blue(before)], 0) - (0, 128, 0)).max() < 25
        and blue(after).sum() < 0.01 * blue(before).sum()
    )
    (left, top), (right, _) = np.sort(figure.keypoints[SHOULDERS, :2].astype(int), 0)
    letters = [(one[top + 30 : top + 110, left + 20 : right - 20].min(2) > 170).sum() for one in (before, after)]
    assert letters[0] > 100 and letters[1] == pytest.approx(letters[0], rel=0.25)


def test_a_logo_goes_where_it_is_put(pipeline, figure, shirt):
    logo = Image.new("RGBA", (90, 90))
    logo.paste((0, 255, 0, 255), (30, 30, 60, 60))

    def spot(**place):
        red, green, _ = np.asarray(pipeline(figure.pixels, shirt.pixels, logo=logo, **place).image, int).transpose(
            2, 0, 1
        )
        rows, columns = np.nonzero(green > red + 120)
        return columns.mean(), rows.mean(), np.ptp(columns)

    (x, y, width), (right, lower, narrow) = spot(), spot(logo_at=(0.75, 0.6), logo_size=0.2)
    span = np.ptp(figure.keypoints[SHOULDERS, 0])
    assert abs(x - figure.keypoints[SHOULDERS, 0].mean()) < 0.1 * span and 0.3 < width / span < 0.6
    assert right > x + 0.15 * span and lower > y + 0.3 * span and narrow < 0.6 * width


@pytest.mark.parametrize("sleeve", [0.3, 0.95])
def test_a_top_is_taken_from_someone_who_wears_it(pipeline, figure, sleeve):
    top = Top(BLUE, BLUE, "plain", sleeve)
    worn = pipeline(figure.pixels, draw_person(top, np.random.default_rng(3)).pixels, worn=True)
    flat = pipeline(figure.pixels, draw_garment(top).pixels)
    assert (blue(worn) & blue(flat)).sum() / (blue(worn) | blue(flat)).sum() > 0.8


def test_a_worn_top_that_was_tucked_in_is_no_crop_top(pipeline, figure):
    wearer = draw_person(Top(BLUE, BLUE, "plain", 0.3, 0.8), np.random.default_rng(3))
    waistband = int(wearer.keypoints[[*SHOULDERS, *HIPS], 1].mean()) + 20
    wearer.pixels[waistband:][np.isin(wearer.labels, [Label.UPPER, Label.LOWER, Label.TORSO_SKIN])[waistband:]] = 35
    kept = pipeline(figure.pixels, wearer.pixels, worn=True, keep_hem=True)
    assert hem(kept, figure) > 0.9
    for garment, options in (wearer.pixels, {"worn": True}), (pipeline.prepare_garment(wearer.pixels, worn=True), {}):
        assert pipeline(figure.pixels, garment, **options).image == kept.image


def test_a_worn_halter_top_gets_no_sleeve(pipeline, figure, real_data):
    garment = pipeline.prepare_garment(real_data / "train/image/00925_00.jpg", worn=True, colour=BLUE)
    result = pipeline(figure.pixels, garment)
    for shoulder, elbow, wrist in (2, 3, 4), (5, 6, 7):
        assert not covers(result, figure, shoulder, elbow, 0.7) and not covers(result, figure, elbow, wrist, 0.4)


@pytest.mark.parametrize("sleeve", [0, 0.2])
def test_a_print_goes_on_down_a_new_sleeve_without_streaks(pipeline, figure, sleeve):
    top = draw_garment(Top(BLUE, WHITE, "stripes", sleeve))
    result = pipeline(figure.pixels, pipeline.prepare_garment(top.pixels, mask=top.mask), sleeves=1)
    for elbow, wrist in (3, 4), (6, 7):
        forearm = [covers(result, figure, elbow, wrist, way) for way in np.linspace(0, 0.8, 60)]
        assert np.count_nonzero(np.diff(forearm)) >= 3


def test_a_lowered_hem_leaves_no_block_beyond_an_arm(pipeline, figure, shirt):
    """Her arm goes on down across her hip."""
    labels, pixels = figure.labels.copy(), figure.pixels.copy()
    keypoints, (x, y) = figure.keypoints.copy(), figure.keypoints[Joint.LEFT_HIP, :2]
    keypoints[[Joint.LEFT_ELBOW, Joint.LEFT_WRIST], :2] = (x + 38, y - 50), (x - 2, y + 60)
    arm = np.int32([keypoints[Joint.LEFT_SHOULDER, :2], *keypoints[[6, 7], :2], (x - 12, y + 105)])
    labels[labels == Label.LEFT_ARM] = Label.BACKGROUND
    cv2.polylines(labels, [arm], False, int(Label.LEFT_ARM), 18)
    pixels[labels == Label.LEFT_ARM] = np.median(figure.pixels[figure.labels == Label.FACE], 0)
    person = pipeline.prepare_person(pixels, parse=labels, scheme=SCHEME, keypoints=keypoints)
    added = blue(pipeline(person, shirt.pixels, length=1)) & ~blue(pixels)
    areas = np.sort(cv2.connectedComponentsWithStats(added.astype(np.uint8))[2][1:, cv2.CC_STAT_AREA])
    assert areas[:-1].sum() < 60


def test_a_corrected_mask_adds_to_the_old_top_and_keeps_what_it_leaves_out(pipeline, figure, shirt):
    person = pipeline.prepare_person(figure.pixels)
    assert (person.old_top == (figure.labels == Label.UPPER)).mean() > 0.97
    x, y = figure.keypoints[[*SHOULDERS, *HIPS], :2].mean(0).astype(int)
    mask = person.old_top
    mask[y - 20 : y + 20, x - 20 : x + 20] = False
    mask[hands := np.isin(figure.labels, ARMS)] = True
    result = np.asarray(pipeline(person.corrected(mask), shirt.pixels).image)
    assert (result[y, x] == figure.pixels[y, x]).all() and (result != figure.pixels).any(2)[hands].mean() > 0.8


def test_the_command_takes_them_all(pipeline, photos, tmp_path):
    Image.new("RGB", (20, 20), "yellow").save(logo := tmp_path / "logo.png")
    options = (
        f"--length -0.3 --sleeves 0.4 --looseness 0.5 --color teal --logo {logo} --logo-at 0.4 0.3 --logo-size 0.2"
    )
    assert main(["run", *map(str, photos), "-o", str(tmp_path / "out.png"), *options.split()]) == 0
    styling = {"colour": "teal", "logo": logo, "logo_at": (0.4, 0.3), "logo_size": 0.2}
    assert apart(tmp_path / "out.png", pipeline(*photos, length=-0.3, sleeves=0.4, looseness=0.5, **styling).image) == 0


def test_mistakes_are_explained(pipeline, photos, toy):
    for options, cause in [
        ({"lenght": 1}, "Did you mean 'length'"),
        ({"sleeves": float("nan")}, "from -1 to 1"),
        ({"colour": (0.5, 0.5, 0.5)}, "three integers"),
        ({"logo": photos[1], "logo_at": (50, 50)}, "from 0 to 1"),
        ({"logo": Image.new("RGBA", (9, 9))}, "transparent"),
    ]:
        with pytest.raises(TryOnError, match=cause):
            pipeline(*photos, **options)
    with pytest.raises(TryOnError, match="predicts a layout"):
        Pipeline.from_spec(toy("pf-afn"), pretrained=False)(*photos, length=0.5)


def test_a_published_method_with_a_layout_can_be_altered(toy, photos):
    pipeline = Pipeline.from_spec(toy("hr-viton"), pretrained=False)
    plain, altered = (pipeline(*photos, length=x, sleeves=x, looseness=x).stages["layout"] for x in (0, -0.8))
    assert apart(plain, altered) > 0

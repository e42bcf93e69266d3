import numpy as np
import pytest

from tryon.data.augment import View
from tryon.data.records import LabelledPerson
from tryon.framing import Frame


def centre_of_mass(picture):
    y, x = np.indices(picture.shape) + 0.5
    return np.array([[np.average(x, weights=picture), np.average(y, weights=picture)]])


def spot(shape, point, radius):
    y, x = np.indices(shape) + 0.5
    return (255 * np.exp(-((x - point[0]) ** 2 + (y - point[1]) ** 2) / radius**2)).astype(np.uint8)


@pytest.mark.parametrize("seed", range(20))
def test_a_point_in_a_crop_maps_back_to_the_photo(seed):
    rng = np.random.default_rng(seed)
    shape, height = rng.integers(300, 1200, 2), int(np.exp(rng.uniform(4.5, 8)))
    point = rng.uniform(0.4, 0.6, 2) * shape[::-1]
    frame = Frame.of_height(
        point[0] + rng.uniform(-0.2, 0.2) * height, point[1] - rng.uniform(0.3, 0.7) * height, height
    )
    crop = frame.crop(spot(shape, point, height / 70))
    np.testing.assert_allclose(frame.to_photo(centre_of_mass(crop))[0], point, atol=0.1 + 0.1 * height / 256)


@pytest.mark.parametrize("seed", range(20))
def test_a_grown_frame_holds_its_points(seed):
    points = np.random.default_rng(seed).uniform(-300, 700, (2, 2))
    grown = Frame(0, 0, 300, 400).grown_to(points)
    assert grown.holds(points)
    assert grown.width * 4 == grown.height * 3 >= 1200


@pytest.mark.parametrize("seed", range(10))
def test_a_training_view_moves_pixels_and_keypoints_together(seed):
    rng = np.random.default_rng(seed)
    point = rng.uniform(100, 160, 2)
    picture, keypoints = spot((320, 240), point, 6), np.tile([*point, 1], (22, 1))
    view = View(Frame.around(picture), mirror=seed % 2 == 1).jittered(rng, 0.1)
    moved = view.of_person(LabelledPerson(picture, np.zeros_like(picture), keypoints))
    np.testing.assert_allclose(centre_of_mass(moved.pixels)[0], moved.keypoints[0, :2], atol=0.1)

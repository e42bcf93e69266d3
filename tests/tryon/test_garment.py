import io

import numpy as np
import pytest
from PIL import Image, ImageDraw


@pytest.mark.parametrize("padding", ["transparent", "white", "white in a JPEG"])
@pytest.mark.parametrize("margins", [((50, 70), (45, 60)), ((0, 0), (90, 90))])
def test_the_backdrop_of_a_padded_photo_is_not_cloth(pipeline, shirt, padding, margins):
    photo = np.where(shirt.mask[..., None] > 0, shirt.pixels, np.uint8(190))
    if padding == "transparent":
        padded = np.pad(np.dstack([photo, np.full_like(shirt.mask, 255)]), (*margins, (0, 0)))
    else:
        padded = np.pad(photo, (*margins, (0, 0)), constant_values=255)
    if "JPEG" in padding:
        Image.fromarray(padded).save(file := io.BytesIO(), "JPEG")
        padded = Image.open(file)
    found, truth = pipeline.prepare_garment(padded).labels > 0, np.pad(shirt.mask, margins) > 0
    assert (found & truth).sum() / (found | truth).sum() > 0.95


def test_a_boxy_printed_vest_is_not_taken_for_a_padded_photo(pipeline):
    pen = ImageDraw.Draw(vest := Image.new("RGB", (384, 512), "white"))
    pen.polygon([(90, 50), (294, 50), (302, 470), (82, 470)], "navy")
    pen.ellipse((150, 10, 234, 90), "white")
    pen.rectangle((140, 180, 244, 300), "orange")
    truth = np.asarray(vest).min(2) < 255
    assert (pipeline.prepare_garment(vest).labels > 0)[truth].mean() > 0.95


def test_backdrop_in_a_closed_armpit_is_not_worn(pipeline, real_data):
    name = (real_data / "validation_ids.txt").read_text().split()[80]
    texture = pipeline.prepare_garment(real_data / f"train/cloth/{name}.jpg").texture(512)
    assert texture[0, 0, 130:].max() < 0.3  # the top is green, and below its logo has no red


def test_a_label_within_a_square_neck_is_inner_collar(pipeline, real_data):
    name = (real_data / "validation_ids.txt").read_text().split()[15]
    collar = pipeline.prepare_garment(real_data / f"train/cloth/{name}.jpg").collar[0, 0].numpy() > 0.5
    rows = collar[collar.sum(1) > 10][6:-3]  # within the curves of its edges
    assert len(rows) > 20 and (np.diff(rows.astype(int)) == 1).sum(1).max() == 1

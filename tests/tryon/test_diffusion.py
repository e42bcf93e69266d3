"""Diffusion through the pipeline and the command."""

import json

import numpy as np
import pytest
import torch
from PIL import Image
from scipy import ndimage

from parsers.labels import Label
from tryon import Pipeline, TryOnError
from tryon.cli import main
from tryon.data.figures import Top, draw_garment
from tryon.spec import load_spec

HOSTS = {
    "i": {},
    "ii": {"warper": "implicit"},
    "iii": {"indicator": "coarse-unet"},
    "iv": {"warper": "flow"},
    "v": {"indicator": "layout-unet", "warper": "flow", "refiner": "coarse-unet"},
    "vi": {"warper": "gmm", "indicator": "layout-unet"},
    "vii": {"warper": "dual-path"},
}


def pixels(result):
    return np.asarray(result.image).astype(int)


@pytest.fixture(scope="module")
def warped(diffusion):
    return Pipeline.from_spec(diffusion("pbe-warped"), precision="float32")


@pytest.mark.parametrize("reads", [[], ["person", "garment"]])
@pytest.mark.parametrize("kind", HOSTS)
def test_it_is_the_generator_of_any_type(kind, reads, toy, diffusion, photos, figure):
    spec = diffusion(toy({"type": kind, "generator": "latent-inpainting"} | HOSTS[kind]), {"reads": reads})
    result = Pipeline.from_spec(spec, pretrained=False)(*photos)
    changed = (pixels(result) != figure.pixels).any(2)
    face = ndimage.binary_erosion(
        figure.labels == Label.FACE, iterations=8
    )  # untrained, it may put cloth anywhere else
    assert changed[figure.labels == Label.UPPER].mean() > 0.95 and not changed[face].any()
    assert ("draft" in result.stages) == (kind != "i")


@pytest.mark.parametrize("name", HOSTS)
def test_it_replaces_a_shipped_types_generator(name, hub, photos, figure):
    pipeline = Pipeline.from_spec(name, generator={"name": "latent-inpainting", "model": hub.pbe, "size": [48, 64]})
    changed = (pixels(pipeline(*photos, steps=2)) != figure.pixels).any(2)
    assert changed[figure.labels == Label.UPPER].mean() > 0.95 and not changed[:20].any()


def test_a_whole_body_is_framed_on_its_own_in_a_wide_photo(diffusion, figure):
    wide = np.pad(figure.pixels, ((0, 0), (900, 100), (0, 0)), "edge")
    frame = Pipeline.from_spec(diffusion("catvton")).prepare_person(wide).frame
    rows, columns = np.nonzero(figure.labels)
    assert frame.height < 650 and frame.holds(np.column_stack([columns + 900, rows]))


@pytest.mark.parametrize("name", ["pbe", "pbe-warped", "catvton"])
@pytest.mark.parametrize("size", [(384, 512), (1001, 733), (150, 200)])
def test_any_size_of_photo_keeps_every_pixel_outside_the_mask(name, size, diffusion, figure, shirt):
    height = size[1]
    photo = np.asarray(Image.fromarray(figure.pixels).resize((3 * height // 4, height)))
    photo = np.pad(photo, ((0, 0), (0, size[0] - photo.shape[1]), (0, 0)), "edge")
    mask = np.zeros(photo.shape[:2], bool)
    mask[height // 3 : height // 2, height // 4 : height // 2] = True
    changed = (pixels(Pipeline.from_spec(diffusion(name))(photo, shirt.pixels, mask=mask)) != photo).any(2)
    assert not changed[~mask].any() and changed[mask].mean() > 0.99


def test_without_a_mask_her_face_stays_and_the_old_top_goes(warped, photos, figure):
    changed = (pixels(warped(*photos)) != figure.pixels).any(2)
    assert changed[figure.labels == Label.FACE].mean() < 0.03 and changed[figure.labels == Label.UPPER].mean() > 0.99


def test_the_draft_has_nothing_of_the_old_top(warped, photos):
    draft = np.asarray(warped(*photos).stages["draft"]).astype(int)
    red, blue = (np.abs(draft - colour).max(2) < 30 for colour in ((200, 40, 40), (30, 70, 190)))
    assert red.mean() < 0.001 and blue.mean() > 0.1


def test_the_print_is_restored_from_the_full_size_photo(warped, figure, monkeypatch):
    """The networks are replaced by a blur of the draft, which is what a good model does to a fine print."""
    generator = warped._networks["generator"]
    monkeypatch.setattr(
        generator,
        "inpaint",
        lambda given: torch.nn.functional.avg_pool2d(given.repainting.draft, 5, 1, 2, False, False),
    )
    garment = draw_garment(Top((30, 70, 190), (30, 70, 190), "plain", sleeve=0.3))
    striped = garment.pixels.copy()
    striped[(garment.mask > 0) & (np.arange(len(striped))[:, None] % 12 < 6)] += 50
    chest = np.s_[220:280, 170:210, 0]
    with_, without = (pixels(warped(figure.pixels, striped, detail=detail))[chest].std() for detail in (1, 0))
    assert with_ > 15 and without < 5


def test_the_seed_and_the_settings_decide_the_picture(warped, photos):
    prepared = warped.prepare_person(photos[0]), warped.prepare_garment(photos[1])
    changes = [{}, {"seed": 1}, {"steps": 6}, {"guidance": 1}, {"scheduler": "ddim"}, {"strength": 1}]
    pictures = [warped(*prepared, **change).image.tobytes() for change in (*changes, {})]
    assert pictures[0] == pictures[-1] and len(set(pictures)) == len(changes)


def test_the_progress_bar(warped, photos, capsys):
    warped(*photos)
    assert "denoising" not in capsys.readouterr().err
    warped(*photos, progress=True, steps=10, strength=0.5)
    assert "0/5" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"stpes": 3}, "Did you mean 'steps'"),
        ({"steps": 0}, "whole number"),
        ({"guidance": float("nan")}, "from 0 to 30"),
        ({"scheduler": "DPM++"}, "Choose from: dpm"),
        ({"seed": -1}, "The seed"),
    ],
)
def test_a_bad_setting_is_refused(warped, photos, setting, cause):
    with pytest.raises(TryOnError, match=cause):
        warped(*photos, **setting)


def test_a_pipeline_that_does_not_sample_refuses_the_settings(pipeline, photos):
    with pytest.raises(TryOnError, match="takes no 'steps'"):
        pipeline(*photos, steps=3)


def test_catvton_repaints_the_category_that_is_asked_for(diffusion, photos, figure):
    pipeline, shares = Pipeline.from_spec(diffusion("catvton")), {}
    for category in "upper", "lower", "dress":
        changed = (pixels(pipeline(*photos, category=category)) != figure.pixels).any(2)
        shares[category] = [bool(changed[figure.labels == label].mean() > 0.9) for label in (Label.UPPER, Label.LOWER)]
    assert shares == {"upper": [True, False], "lower": [False, True], "dress": [True, True]}


@pytest.mark.parametrize(("name", "model"), [("pbe", "Fantasy-Studio/Paint-by-Example"), ("catvton", "sd-vae-ft-mse")])
def test_a_model_that_cannot_be_had_is_named_with_the_remedy(name, model, monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(TryOnError, match=rf"{model}.*give its folder as the generator's"):
        Pipeline.from_spec(name)


@pytest.mark.parametrize("name", ["pbe-controlnet", "pbe-controlnet-small"])
def test_untrained_pieces_are_refused(name):
    with pytest.raises(TryOnError, match=r"controlnet ha\w+ no trained weights"):
        Pipeline.from_spec(name)


@pytest.mark.parametrize("published", [True, False])
def test_saving_and_loading(published, diffusion, photos, tmp_path):
    spec = diffusion("pbe") if published else diffusion("pbe-controlnet", {"lora": 2})
    pipeline = Pipeline.from_spec(spec, pretrained=published)
    for role in {*pipeline.parts} - {"generator"}:  # as they are stored
        pipeline.parts[role].module.half().float()
    pipeline = Pipeline(pipeline.spec, pipeline.parts)
    pipeline.save_pretrained(tmp_path / "saved")
    assert (tmp_path / "saved/generator").exists() != published
    if not published:
        with pytest.raises(TryOnError, match="trained"):
            Pipeline.from_pretrained(tmp_path / "saved")
    again = Pipeline.from_pretrained(tmp_path / "saved", allow_untrained=not published)
    assert again(*photos).image.tobytes() == pipeline(*photos).image.tobytes()


def test_a_models_folder_is_found_from_the_spec_file_and_from_anywhere(hub, tmp_path, monkeypatch):
    (tmp_path / "weights").symlink_to(hub.pbe)
    (tmp_path / "mine.yaml").write_text("base: pbe\ngenerator: {model: weights}")
    assert load_spec(tmp_path / "mine.yaml")["generator"]["model"] == str(hub.pbe)
    monkeypatch.chdir(tmp_path)
    assert load_spec("pbe", generator={"model": "weights"})["generator"]["model"] == str(tmp_path / "weights")


def test_the_command(diffusion, hub, photos, tmp_path):
    (tmp_path / "spec.yaml").write_text(json.dumps(diffusion("pbe", {"model": "elsewhere"})))
    settings = {"seed": 4, "steps": 3, "guidance": 2.0, "scheduler": "euler"}
    flags = [
        f"--{name}={value}" for name, value in (settings | {"model": hub.pbe, "spec": tmp_path / "spec.yaml"}).items()
    ]
    assert main(["run", *map(str, photos), "-o", str(tmp_path / "out.png"), *flags]) == 0
    expected = Pipeline.from_spec(diffusion("pbe"))(*photos, **settings)
    assert Image.open(tmp_path / "out.png").tobytes() == expected.image.tobytes()

"""Parsing through the public API: the shipped parsers, the adapters, and the command."""

import json

import numpy as np
import pytest
import torch
from PIL import Image

from parsers.keypoints import ANKLES, ELBOWS, SHOULDERS, WRISTS, Joint
from parsers.labels import Label
from parsers.schemes import SCHEMES
from tryon import Parser, Pipeline, TryOnError, evaluate_parser
from tryon.cli import main


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


def red_is_a_top(crop):
    red, green, _ = np.asarray(crop, int).transpose(2, 0, 1)
    return np.where(red > 2.5 * green, 4, 0)


def test_labels_and_keypoints_are_in_the_photos_own_pixels(quick, figure):
    (found,) = quick(np.pad(figure.pixels, ((100, 0), (500, 30), (0, 0)), "edge"))
    assert iou(found.labels[100:, 500:-30] == Label.UPPER, figure.labels == Label.UPPER) > 0.9
    joints = SHOULDERS + ELBOWS + WRISTS
    assert np.abs(found.keypoints[joints, :2] - (500, 100) - figure.keypoints[joints, :2]).max() < 14


def test_ankles_that_are_not_in_the_photo_are_missing(quick, figure):
    assert not quick.person(figure.pixels).keypoints[ANKLES].any()


def test_each_of_two_people_gets_her_own_pixels(quick, pair_of_figures):
    photo, labels = pair_of_figures
    for found, truth in zip(quick(photo), labels, strict=True):
        assert iou(found.labels == Label.UPPER, truth == Label.UPPER) > 0.85


def test_nobody_is_an_empty_list_or_an_error(quick, shirt):
    assert quick(shirt.pixels) == []
    with pytest.raises(TryOnError, match="Found no person"):
        quick.person(shirt.pixels)


@pytest.mark.parametrize("options", [{}, {"flip": True, "scales": [0.5, 1]}])
def test_a_function_labels_the_crop(figure, options):
    found = Parser.from_spec(red_is_a_top, scheme="atr", **options).person(figure.pixels)
    assert iou(found.labels == 4, red_is_a_top(figure.pixels) == 4) > 0.98
    assert set(np.unique(found.in_scheme("lip"))) == {0, 5}


def test_flip_testing_swaps_the_sides_back(figure):
    def sides(crop):
        return np.where(np.arange(crop.width) < crop.width / 2, 15, 14) * np.ones((crop.height, 1), int)

    found = Parser.from_spec(sides, flip=True).person(figure.pixels)
    assert found.score > 0.99 and found.labels[256, [100, 280]].tolist() == [15, 14]


def test_a_pipeline_dresses_what_its_labeller_and_poser_find(figure, shirt):
    def poser(crop):
        rows = np.tile([0.5, 0.1, 1], (17, 1))
        rows[5:7], rows[7:11], rows[11:13] = [[0.66, 0.3, 1], [0.34, 0.3, 1]], 0, [[0.6, 0.7, 1], [0.4, 0.7, 1]]
        return rows * (*crop.size, 1)

    def upper_half(crop):
        return red_is_a_top(crop) * (np.arange(crop.height)[:, None] < crop.height / 2)

    person = Pipeline.from_spec(labeller=upper_half, scheme="atr", poser=poser).prepare_person(figure.pixels)
    assert not person.keypoints[0, WRISTS, 2].any()
    assert (person.labels[..., :128, :] == Label.UPPER).sum() > 2000 > 100 > (person.labels[..., 140:, :] > 0).sum()


@pytest.fixture
def segformer(tmp_path):
    """In the real layout. Whatever it sees, it answers "Pants"."""
    import transformers

    names = dict(enumerate(["Background", "Hair", "Upper-clothes", "Pants", "Face"]))
    config = transformers.SegformerConfig(
        hidden_sizes=[8] * 4, depths=[1] * 4, num_attention_heads=[1] * 4, decoder_hidden_size=8, id2label=names
    )
    model = transformers.SegformerForSemanticSegmentation(config)
    model.decode_head.classifier.bias.data[3] = 20
    model.save_pretrained(tmp_path / "segformer")
    transformers.SegformerImageProcessor(size={"height": 64, "width": 64}).save_pretrained(tmp_path / "segformer")
    return tmp_path / "segformer"


def test_a_transformers_segmenter_by_folder_and_by_hub_id(segformer, figure, tmp_path, monkeypatch):
    import huggingface_hub.constants

    assert Parser.from_spec(segformer).person(figure.pixels).in_scheme("cihp")[256, 192] == 9
    repository = tmp_path / "hub/models--someone--clothes"
    for folder in "refs", "snapshots":
        (repository / folder).mkdir(parents=True)
    segformer.rename(repository / "snapshots" / ("a" * 40))
    (repository / "refs/main").write_text("a" * 40)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert Parser.from_spec("someone/clothes").person(figure.pixels).in_scheme("atr")[256, 192] == 6


def test_a_model_without_its_head_or_with_other_classes_is_refused(segformer):
    import transformers

    with pytest.raises(TryOnError, match="Cannot tell what the 5 classes"):
        Parser.from_spec(segformer, scheme="lip")
    transformers.SegformerModel(transformers.AutoConfig.from_pretrained(segformer)).save_pretrained(segformer)
    with pytest.raises(TryOnError, match="lacks weights"):
        Parser.from_spec(segformer)


@pytest.mark.parametrize("experts", [1, 2])
def test_vitpose_from_a_folder(tmp_path, figure, experts):
    import transformers

    backbone = transformers.VitPoseBackboneConfig(
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=1,
        num_experts=experts,
        part_features=4,
        out_indices=[1],
    )
    model = transformers.VitPoseForPoseEstimation(transformers.VitPoseConfig(backbone_config=backbone, num_labels=17))
    with torch.no_grad():  # only COCO's left shoulder is found, wherever the random weights put it
        model.head.conv.bias.fill_(-5)[5] = 0.5
    model.save_pretrained(tmp_path)
    transformers.VitPoseImageProcessor().save_pretrained(tmp_path)
    poser = Parser.from_spec("vii", poser=tmp_path).poser
    assert np.flatnonzero(poser(figure.pixels)[:, 2]).tolist() == [Joint.LEFT_SHOULDER]


def test_the_command_writes_maps_keypoints_and_views(quick, photos, tmp_path):
    def parse(name, *arguments):
        assert main(["parse", str(photos[0]), "--model", "vii", "-o", str(tmp_path / name), *arguments]) == 0
        return Image.open(tmp_path / name)

    found = quick.person(photos[0])
    saved = parse("lip.png", "--to", "lip", "--keypoints-out", str(tmp_path / "k.json"))
    assert saved.mode == "P"
    np.testing.assert_array_equal(np.asarray(saved) == 5, found.labels == Label.UPPER)
    points = json.loads((tmp_path / "k.json").read_text())["people"][0]["pose_keypoints_2d"]
    np.testing.assert_allclose(np.reshape(points, (25, 3))[:8], found.keypoints[:8], atol=1e-3)
    assert np.asarray(parse("mask.png", "--show", "mask", "--category", "lower"))[found.labels == Label.LOWER].all()
    assert (np.asarray(parse("p3.png", "--show", "P3"))[found.labels == Label.UPPER] == 128).all()
    assert parse("all.png", "--show", "all", "--garment", str(photos[1])).width > 1000


def test_p9_without_densepose_is_explained(quick, figure):
    with pytest.raises(TryOnError, match="needs DensePose"):
        quick.person(figure.pixels).representation("p9")


@pytest.mark.parametrize("name", ["pdrnet", "cdgnet"])
def test_the_shipped_segmenters_on_street_photos(ccp, tmp_path, name):
    (tmp_path / "ids.txt").write_text("\n".join((ccp / "val_id.txt").read_text().split()[:8]))
    parser = Parser.from_spec(name)
    assert evaluate_parser(parser, ccp, merge=ccp / "six_classes.tsv", ids=tmp_path / "ids.txt")["mean_iou"] > 0.78
    finer = parser.person(ccp / "val_images/0806.jpg").in_scheme("cihp")
    assert {"face", "left_arm", "right_arm", "left_leg", "hair"} <= {
        SCHEMES["cihp"].names[id_] for id_ in np.unique(finer)
    }

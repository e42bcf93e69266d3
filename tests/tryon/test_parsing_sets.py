"""Training and scoring parsers on each data set's layout."""

import json
import shutil

import numpy as np
import pytest
from parsing_sets import LAYOUTS, save, write_set
from safetensors.torch import load_file

from parsers.labels import SCHEME
from parsers.schemes import SCHEMES, convert
from tryon import Parser, Pipeline, TryOnError, evaluate_parser, train
from tryon.cli import main


def toy(name, scheme):
    segmenter = {
        "backbone": "test_resnet",
        "layers": None,
        "frozen": False,
        "scheme": scheme,
        "size": [48, 64],
        "width": 32,
    }
    stage = {"batch_size": 3, "pretrained": False, "views": None, "learning_rate": 0.01}
    return {"base": name, "weights": None, "segmenter": segmenter, "training": {"segmenter": stage}}


@pytest.mark.parametrize(("layout", "name"), list(zip(LAYOUTS, ["pdrnet", "cdgnet"] * 3, strict=True)))
def test_training_on_each_layout_improves_the_score(tmp_path, layout, name):
    data, scores = write_set(tmp_path / "data", layout), []
    for steps in 1, 80:
        train(toy(name, LAYOUTS[layout][0]), data, tmp_path / str(steps), steps=steps, scratch=True)
        scores.append(evaluate_parser(Parser.from_spec(tmp_path / str(steps)), data))
    assert scores[1]["photos"] == 2
    assert scores[1]["mean_iou"] > max(0.25, 1.5 * scores[0]["mean_iou"])


def test_options_after_the_network_need_no_new_weights(tmp_path, figure):
    train(toy("pdrnet", "lip"), write_set(tmp_path / "data", "lip"), tmp_path / "run", steps=30, scratch=True)
    changes = {}, {"alpha": 0, "sampling": "nms", "fusion": "direct"}
    assert len({Parser.from_spec(tmp_path / "run", segmenter=one).person(figure.pixels).score for one in changes}) == 2
    with pytest.raises(TryOnError, match="but the spec asks for"):
        Parser.from_spec(tmp_path / "run", segmenter={"grid": 8})
    with pytest.raises(TryOnError, match="dresses nobody"):
        Pipeline.from_spec(tmp_path / "run")


def test_instances_are_scored_where_people_are_told_apart(pair_of_figures, tmp_path, capsys):
    photo, (first, second) = pair_of_figures
    save(photo, tmp_path / "Validation/Images/a.png")
    save(convert(first + second, SCHEME, SCHEMES["cihp"]), tmp_path / "Validation/Category_ids/a.png")
    save(np.uint8((first > 0) + 2 * (second > 0)), tmp_path / "Validation/Human_ids/a.png")
    assert main(["evaluate-parser", "vii", "--data", str(tmp_path)]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert scores["ap_p_50"] == 1 and scores["ap_r_50"] > 0.7 and scores["iou"]["top"] > 0.85


def test_a_merge_scores_coarser_classes(quick, tmp_path):
    data = write_set(tmp_path / "data", "ccp")
    rows = enumerate(["background", "ignore", "person", "person", "person", "ignore", "person", "person"])
    (tmp_path / "merge.tsv").write_text(
        "id\tclass\r\n" + "".join(f"{id_}\t{name}\r\n" for id_, name in rows), "utf-8-sig"
    )
    scores = evaluate_parser(quick, data, merge=tmp_path / "merge.tsv")
    assert list(scores["iou"]) == ["background", "person"] and scores["mean_iou"] > 0.9


def test_faults_of_a_set_are_named(quick, tmp_path):
    data = write_set(tmp_path / "data", "lip")
    with pytest.raises(TryOnError, match="give only"):
        train(toy("pdrnet", "pascal"), data, tmp_path / "run", scratch=True)
    shutil.copy(data / "val_images/6.jpg", data / "val_segmentations/6.png")
    with pytest.raises(TryOnError, match=r"6\.png"):
        evaluate_parser(quick, data)
    (data / "val_images/7.jpg").unlink()
    with pytest.raises(TryOnError, match="val_images/7"):
        evaluate_parser(quick, data)
    with pytest.raises(TryOnError, match="no human parsing data set"):
        evaluate_parser(quick, tmp_path)


def test_a_frozen_backbone_is_fetched_by_name_and_its_output_cached(tmp_path):
    import timm

    data, folder = write_set(tmp_path / "data", "lip"), tmp_path / "backbone"
    spec = toy("cdgnet", "lip")
    spec["segmenter"] |= {"backbone": f"local-dir:{folder}", "frozen": True}
    spec["training"]["segmenter"]["views"] = 2
    timm.models.save_for_hf(timm.create_model("test_vit"), folder, safe_serialization=True)
    (tmp_path / "held.txt").write_text("0.jpg\n")
    for name in "first", "second":
        train(
            spec,
            data,
            tmp_path / name,
            steps=20,
            scratch=True,
            cache=tmp_path / "cache",
            hold_out=tmp_path / "held.txt",
        )
        assert len(list((tmp_path / "cache").iterdir())) == 5 * 2 + 1
    first, second = (load_file(tmp_path / name / "segmenter.safetensors") for name in ("first", "second"))
    assert all(value.equal(second[key]) and "trunk" not in key for key, value in first.items())
    shutil.rmtree(folder)
    with pytest.raises(TryOnError, match="backbone"):
        Parser.from_spec(tmp_path / "first")

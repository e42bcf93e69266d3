"""Every named spec, loss and training structure, at toy size."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from tryon import Pipeline, TryOnError, reproduce, train
from tryon.building import build_all
from tryon.data.pairs import PairSet
from tryon.dressing import Dressing
from tryon.kinds import dressing_roles
from tryon.registry import PARTS
from tryon.spec import load_spec, spec_names
from tryon.training.losses import LOSSES
from tryon.training.samples import Sampler
from tryon.training.structures import lesson
from tryon.training.teacher import teacher_spec
from tryon.wiring import inpaints

PUBLISHED = (
    "viton cp-vton cp-vton-plus uvton tryongan acgpn clothflow pf-afn flow-style sdafn viton-hd hr-viton gp-vton"
)
DRESSING = [name for name in spec_names() if load_spec(name)["type"] != "parsing"]
ONE_PASS = [name for name in DRESSING if not inpaints(load_spec(name))]


@pytest.mark.parametrize("name", PUBLISHED.split())
def test_a_published_method_says_that_it_has_no_weights(name, toy):
    with pytest.raises(TryOnError, match="none are shipped"):
        Pipeline.from_spec(toy(name) | {"weights": load_spec(name)["weights"]})


@pytest.mark.parametrize("name", [name for name in ONE_PASS if not name.endswith(("-small", "-teacher", "vii"))])
def test_a_named_spec_trains_every_stage_and_runs(name, toy, drawn, photos, figure, tmp_path):
    train(toy(name), drawn, tmp_path)
    pipeline = Pipeline.from_pretrained(tmp_path)
    assert {path.stem for path in (tmp_path / "checkpoints").iterdir()} == {*pipeline.spec["training"]}
    assert all(pipeline.parts[role].trained for role in dressing_roles(pipeline.spec))
    assert (np.asarray(pipeline(*photos).image) != figure.pixels).any()


@pytest.mark.parametrize("name", [name for name in ONE_PASS if name.endswith("-small")])
def test_a_small_setting_has_its_methods_stages_and_a_script(name):
    small, method = load_spec(name), name.removesuffix("-small")
    assert list(small["training"]) == list(load_spec(method)["training"])
    assert (
        sum(x.numel() for role, part in build_all(small).items() for x in part.parameters() if role != "parser") < 5e6
    )
    assert f'"{method}"' in (Path(__file__).parents[2] / "scripts" / f"{method.replace('-', '_')}.py").read_text()


def test_a_whole_run_writes_pictures_and_scores(toy, drawn, tmp_path):
    scores = reproduce(toy("cp-vton"), drawn, tmp_path)
    [saved, _] = json.loads((tmp_path / "scores.json").read_text())["cells"]
    assert 0.5 < saved["value"] == scores.cell("ssim", "paired").value < 1
    for setting in "paired", "unpaired":
        assert len(list((tmp_path / setting).iterdir())) == saved["count"] > 0


def stage(trains, losses, **more):
    return {"all": {"trains": trains, "steps": 1, "batch_size": 2, "learning_rate": 0.001, "losses": losses} | more}


def test_every_loss_that_no_named_spec_uses_trains(toy, drawn, tmp_path):
    specs = [load_spec(name) for name in DRESSING]
    used = {loss.rpartition(".")[2] for spec in specs for one in spec["training"].values() for loss in one["losses"]}
    losses = {"indicator.focal": 1, "indicator.mask_l2": 1, "refiner.l1": 1}
    losses |= {f"warper.{name}": 1 for name in ("grid_interval_consistency", "homography_regularisation", "landmark")}
    assert used | {name.rpartition(".")[2] for name in losses} >= {*LOSSES} - {"likeness"}  # see test_training
    spec = {
        "type": "v",
        "indicator": "two-step",
        "warper": "cit",
        "refiner": "coarse-unet",
        "generator": "mask-combine",
    }
    train(toy(spec, training=stage(["indicator", "warper", "refiner"], losses)), drawn, tmp_path)
    state = load_file(tmp_path / "checkpoints/all.safetensors")
    assert all(value.isfinite().all() for value in state.values())
    assert sum(bool(value.any()) for key, value in state.items() if key.endswith("exp_avg")) > 50


def test_a_loss_that_does_not_apply_is_refused_with_those_that_do(toy, drawn, tmp_path):
    with pytest.raises(TryOnError, match=r"'cross_entropy' does not apply to the warper 'gmm'.* mask_l1"):
        train(toy("cp-vton", training={"warper": {"losses": {"cross_entropy": 1}}}), drawn, tmp_path)
    with pytest.raises(TryOnError, match="needs a trained warper"):
        train(toy("cp-vton"), drawn, tmp_path / "later", stages=["try-on"])


@pytest.mark.parametrize("structure", ["teacher-student-1", "cycle"])
def test_the_other_structures_train_a_pipeline_with_no_parser(structure, toy, drawn, photos, tmp_path):
    spec = {
        "type": "i",
        "parser": None,
        "teacher": "vii",
        "representation": ["p1"],
        "generator": {"name": "unet", "compose": False},
    }
    training = stage(["generator"], {"l1": 1, "adversarial": 0.1}, structure=structure, critic={"reads": ["person"]})
    train(toy(spec, training=training), drawn, tmp_path)
    assert list(Pipeline.from_pretrained(tmp_path)(*photos).timings) == ["person", "garment", "synthesis", "composite"]


@torch.no_grad()
def test_what_each_structure_shows_the_student_and_wants_of_it(pipeline, drawn):
    pairs, parts = PairSet(drawn), {role: part.module for role, part in pipeline.parts.items()}
    batch = Sampler(pairs, (192, 256), False, False, True).batch(pairs.training_ids[:2], np.random.default_rng(0), [])

    def dress(scene, _):
        return Dressing(pipeline.spec, parts, scene)

    first, second, cycle = (
        lesson(name, batch, dress, dress) for name in ("teacher-student-1", "teacher-student-2", "cycle")
    )
    assert first.dressing.scene.image.equal(batch["image"]) and first.dressing.scene.garment.equal(batch["other"])
    assert (first.truth.image - batch["image"]).abs().mean() > 0.02
    for one in second, cycle:
        torch.testing.assert_close(one.dressing.scene.image.clamp(0, 1), first.truth.image)
        assert one.dressing.scene.garment.equal(batch["garment"]) and one.truth.image.equal(batch["image"])


def test_the_docs_name_every_part_loss_and_spec():
    docs = " ".join(path.read_text() for path in (Path(__file__).parents[2] / "docs").glob("*.md"))
    named = set(re.findall(r"`([\w-]+)`", docs))
    assert {*LOSSES, *DRESSING, *(name for parts in PARTS.values() for name in parts)} <= named


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"losses": {"focal": 1}}, "does not apply"),
        ({"losses": {"adversarial": 1}, "critic": {"kind": "lsgann"}}, "Did you mean 'lsgan'"),
        ({"pretrained": True}, "applies only to a parser"),
        ({"start": {"wraper": "vii/warper"}}, "wraper"),
    ],
)
def test_a_mistake_in_a_later_stage_shows_before_the_first_has_trained(mistake, cause, toy, drawn, tmp_path):
    spec = toy("cp-vton")
    spec["training"]["try-on"] |= mistake
    with pytest.raises(TryOnError, match=cause):
        train(spec, drawn, tmp_path)
    assert not list(tmp_path.glob("checkpoints/*"))


def test_a_spec_with_no_base_and_python_values_trains_resumes_and_loads(drawn, tmp_path):
    spec = {
        "type": "iv",
        "size": (48, 64),
        "warper": {"name": "flow", "widths": (8, 8)},
        "generator": "feature-decoder",
    }
    for steps in 1, 2:
        train(spec | {"training": stage(["warper", "generator"], {"l1": 1})}, drawn, tmp_path, steps=steps)
    assert Pipeline.from_pretrained(tmp_path).parts["warper"].history.steps == 2


def test_a_teacher_without_weights_learns_what_its_student_will():
    teacher = teacher_spec(load_spec("flow-style", categories=["dress"], perceptual={"backbone": "resnet18"}))
    assert (teacher["categories"], teacher["perceptual"]) == (["dress"], {"backbone": "resnet18"})
    assert teacher["warper"]["name"] == "style-flow"

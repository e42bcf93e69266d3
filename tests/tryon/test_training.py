import json
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tryon import Pipeline, TryOnError, train
from tryon.cli import main
from tryon.spec import load_spec
from tryon.training import stage
from tryon.training.learner import Learner
from tryon.training.starting import starting_part


def scalars(folder, tag):
    return [event.value for event in EventAccumulator(str(folder)).Reload().Scalars(tag)]


@pytest.mark.parametrize("role", ["parser", "masker", "warper", "generator"])
def test_an_interrupted_run_resumes_to_the_same_state(tiny, drawn, tmp_path, monkeypatch, role):
    def run(name):
        stages = ["warper", role] if role == "generator" else [role]  # it lights the warped garment
        train(tiny, drawn, tmp_path / name, stages=stages, scratch=True, drawn=drawn, device="cpu")
        return load_file(tmp_path / name / "checkpoints" / f"{role}.safetensors")

    unbroken, learn = run("unbroken"), Learner.learn

    def interrupted(self, step, batches):
        losses = learn(self, step, batches)
        if step == 2 and self.name == role:
            raise KeyboardInterrupt
        return losses

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(stage, "CHECKPOINT_SECONDS", 0)
        patch.setattr(Learner, "learn", interrupted)
        run("broken")
    torch.testing.assert_close(run("broken"), unbroken, atol=0, rtol=0)


@pytest.mark.parametrize("role", ["parser", "masker", "warper"])
def test_training_improves_the_validation_score(tiny, drawn, tmp_path, role):
    tiny["training"][role] = tiny["training"][role] | {"learning_rate": 0.005, "batch_size": 4}
    scores = []
    for steps in 1, 100:
        train(tiny, drawn, tmp_path / str(steps), steps=steps, stages=[role], scratch=True)
        scores += scalars(tmp_path / str(steps) / "logs" / role, "validation/mean_iou")
    assert scores[1] > 1.1 * scores[0]


def test_the_generator_learns_to_paint_layers(drawn, tmp_path):
    stage = {"steps": 40, "batch_size": 2, "learning_rate": 0.005, "augment": [], "losses": {"adversarial": 0}}
    spec, errors = {"base": "vii", "generator": {"widths": [16, 16]}, "training": {"generator": stage}}, []
    for steps in 1, 40:
        train(spec, drawn, tmp_path / str(steps), steps=steps, stages=["generator"], scratch=True)
        errors += scalars(tmp_path / str(steps) / "logs/generator", "validation/l1")
    assert errors[1] < errors[0]


def test_the_critic_of_folds_can_judge_frozen_features(toy, drawn, tmp_path):
    stage = {"critic": {"name": "folds", "widths": [8, 8], "features": [64]}, "losses": {"likeness": 1}}
    train(toy("vii", training={"generator": stage}), drawn, tmp_path, stages=["warper", "generator"], device="cpu")
    state = load_file(tmp_path / "checkpoints/generator.safetensors")
    moments = [value for key, value in state.items() if key.endswith("exp_avg") and value.shape == (128, 64, 4, 4)]
    assert len(moments) == 1 and moments[0].any()


def test_a_warper_learns_from_the_maskers_collars_once_there_is_a_masker(toy, drawn, tmp_path):
    for name, weights in ("with", {"parser": "vii", "masker": "vii"}), ("without", None):
        train(toy("vii") | {"weights": weights}, drawn, tmp_path / name, stages=["warper"], steps=4, device="cpu")
        state = load_file(tmp_path / name / "checkpoints/warper.safetensors")
        [collar] = (value for key, value in state.items() if key.endswith("model.warper.collar.weight"))
        assert bool(collar.any()) == bool(weights)


def states(folder):
    return {str(path.relative_to(folder)): load_file(path) for path in folder.rglob("*.safetensors")}


def test_a_run_killed_at_any_write_resumes_to_the_same_weights(toy, drawn, tmp_path, monkeypatch):
    """Files change only by atomic replacement, so these are all the states that a kill can leave."""
    stages = {"warper": {"accumulate": 2}, "together": {"losses": {"adversarial": 1}, "critic": {"scales": 1}}}
    spec, replace, left = (
        toy("pf-afn-teacher", parser=None, representation=["p1"], generator={"reads": ["warped"]}, training=stages),
        Path.replace,
        [],
    )
    monkeypatch.setattr(stage, "CHECKPOINT_SECONDS", 0)

    def remembering(self, target):
        if target.suffix == ".safetensors":
            left.append(shutil.copytree(tmp_path / "unbroken", tmp_path / f"killed{len(left)}"))
        return replace(self, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", remembering)
        train(spec, drawn, tmp_path / "unbroken", cache=tmp_path / "cache")
    assert len(left) == 11
    expected = states(tmp_path / "unbroken")
    for folder in [*left, tmp_path / "unbroken"]:
        train(spec, drawn, folder, cache=tmp_path / "cache")
        torch.testing.assert_close(states(folder), expected, atol=0, rtol=0)


def plain_indicator(toy, **settings):
    """With no normalisation and no chance, how the samples are grouped cannot matter."""
    losses = {"l1": 1, "mask_l1": 1, "perceptual": 0, "adversarial": 0}
    spec = toy("uvton", indicator={"norm": "none", "dropout": 0}, training={"indicator": {"losses": losses}})
    spec["training"]["indicator"] |= settings
    return spec


def first_moments(folder):
    state = load_file(folder / "checkpoints/indicator.safetensors")
    return {key: value for key, value in state.items() if key.endswith("exp_avg")}


def test_accumulation_and_two_processes_equal_one_large_batch(toy, drawn, tmp_path):
    for name, settings in ("large", {"batch_size": 4}), ("accumulated", {"accumulate": 2}):
        train(plain_indicator(toy, **settings), drawn, tmp_path / name, stages=["indicator"], precision="float32")
    (tmp_path / "spec.yaml").write_text(json.dumps(plain_indicator(toy)))
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-addr", "127.0.0.1"]
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        launch += ["--master-port", str(probe.getsockname()[1])]
    options = ["--data", drawn, "--out", tmp_path / "shared", "--device", "cpu", "--precision", "float32"]
    subprocess.run([*launch, "-m", "tryon", "train", tmp_path / "spec.yaml", *options], check=True, timeout=300)
    for name in "accumulated", "shared":
        torch.testing.assert_close(
            first_moments(tmp_path / name), first_moments(tmp_path / "large"), atol=1e-5, rtol=1e-2
        )
    assert Pipeline.from_pretrained(tmp_path / "shared").parts["generator"].history.steps == 2  # trained with a critic


def test_float16_trains_with_a_scaled_loss(toy, drawn, tmp_path):
    for precision in "float16", "float32":
        train(plain_indicator(toy, steps=1), drawn, tmp_path / precision, stages=["indicator"], precision=precision)
    half, full = (
        torch.cat([x.flatten() for x in first_moments(tmp_path / name).values()]) for name in ("float16", "float32")
    )
    assert (half - full).norm() < 0.05 * full.norm()


def test_a_part_with_more_inputs_starts_as_the_one_that_it_borrows_from(pipeline, tmp_path):
    spec = load_spec("v")
    guided, plain = starting_part("warper", "warper", spec, tmp_path, scratch=True), pipeline.parts["warper"]
    person, garment, skeleton = torch.rand(1, 14, 32, 24), torch.rand(1, 4, 64, 48), torch.rand(1, 8, 2)
    expected = plain.module(person[:, 1:], garment, skeleton).grids
    torch.testing.assert_close(guided.module.eval()(person, garment, skeleton).grids, expected, atol=1e-4, rtol=0)
    assert guided.history.licence == "CC-BY-NC-4.0" and not guided.trained


def test_the_command_goes_on_from_the_shipped_weights(pipeline, drawn, photos, tmp_path):
    out = tmp_path / "run"
    assert main(["train", "vii", "--data", str(drawn), "--out", str(out), "--steps", "2", "--stages", "warper"]) == 0
    assert (out / "validation/warper-000002.jpg").exists()
    assert len(scalars(out / "logs/warper", "loss/cross_entropy")) == 1
    before, after = pipeline.parts, Pipeline.from_pretrained(out).parts
    assert after["parser"].history == before["parser"].history
    assert after["warper"].history.steps == before["warper"].history.steps + 2
    assert after["warper"].history.licence == "CC-BY-NC-4.0"
    assert set(after["warper"].history.trained_on) == {"viton-hd-mini", "drawn"}
    assert not after["warper"].module.skeleton.weight.equal(before["warper"].module.skeleton.weight)
    assert main(["run", *map(str, photos), "-o", str(tmp_path / "out.png"), "--spec", f"{out}/"]) == 0


def test_training_overwrites_no_other_weights(pipeline, tiny, drawn, tmp_path):
    pipeline.save_pretrained(tmp_path / "saved")
    with pytest.raises(TryOnError, match="would overwrite"):
        train("vii", drawn, tmp_path / "saved", steps=1)
    train(tiny, drawn, tmp_path / "run", steps=1, stages=["masker"], scratch=True)
    with pytest.raises(TryOnError, match="but the spec asks for"):
        train("vii", drawn, tmp_path / "run", steps=1, scratch=True)
    with pytest.raises(TryOnError, match="parser's weights are missing"):
        Pipeline.from_pretrained(tmp_path / "run")

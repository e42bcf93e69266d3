import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tryon import Pipeline, TryOnError, train
from tryon.cli import main
from tryon.data.viton_hd import VitonHD
from tryon.registry import ROLES, build
from tryon.runtime import Runtime
from tryon.spec import load_spec
from tryon.training import stage
from tryon.training.generator import GeneratorTask
from tryon.training.task import Sources


def scalars(folder, tag):
    return [event.value for event in EventAccumulator(str(folder)).Reload().Scalars(tag)]


@pytest.mark.parametrize("role", ROLES["vii"])
def test_an_interrupted_run_resumes_to_the_same_state(tiny, drawn, tmp_path, monkeypatch, role):
    def run(name):
        train(tiny, drawn, tmp_path / name, stages=[role], scratch=True, drawn=drawn, device="cpu")
        return load_file(tmp_path / name / "checkpoints" / f"{role}.safetensors")

    unbroken, learn = run("unbroken"), stage.Stage._learn

    def interrupted(self, *networks):
        losses = learn(self, *networks)
        if self.step == 2:
            raise KeyboardInterrupt
        return losses

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(stage, "CHECKPOINT_SECONDS", 0)
        patch.setattr(stage.Stage, "_learn", interrupted)
        run("broken")
    torch.testing.assert_close(run("broken"), unbroken, atol=0, rtol=0)


@pytest.mark.parametrize("role", ["parser", "masker", "warper"])
def test_training_improves_the_validation_score(tiny, drawn, tmp_path, role):
    tiny["training"][role] = tiny["training"][role] | {"learning_rate": 0.01}
    scores = []
    for steps in 1, 100:
        train(tiny, drawn, tmp_path / str(steps), steps=steps, stages=[role], scratch=True)
        scores += scalars(tmp_path / str(steps) / "logs" / role, "validation/mean_iou")
    assert scores[1] > 1.1 * scores[0]


def test_the_generator_can_fit_a_batch(drawn, tmp_path):
    """Flat drawings leave too little for a few steps to show in a validation score."""
    spec = load_spec("vii", generator={"widths": [16, 16]}, training={"generator": {"losses": {"adversarial": 0}}})
    model = build("generator", spec)
    task = GeneratorTask(Sources(VitonHD(drawn), tmp_path, tmp_path, Runtime.choose()), spec, "generator", model)
    batch = task.batch(task.pairs.training_ids[:3], np.random.default_rng(0), augment=True)
    optimiser, errors = torch.optim.Adam(model.parameters(), 0.005), []
    for _ in range(80):
        optimiser.zero_grad()
        errors.append(task.losses(model, batch)["l1"])
        errors[-1].backward()
        optimiser.step()
    assert errors[-1] < 0.75 * errors[0]


def test_the_command_goes_on_from_the_shipped_weights(pipeline, drawn, photos, tmp_path):
    out = tmp_path / "run"
    assert main(["train", "vii", "--data", str(drawn), "--out", str(out), "--steps", "2", "--stages", "warper"]) == 0
    assert (out / "validation/warper-000002.jpg").exists()
    assert len(scalars(out / "logs/warper", "loss/layout")) == 1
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

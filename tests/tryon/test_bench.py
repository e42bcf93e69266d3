import json
import shutil
from itertools import count
from types import SimpleNamespace

import pytest
import torch

from tryon import Pipeline, TryOnError, bench
from tryon.benchmarking import timing
from tryon.cli import main
from tryon.result import Stopwatch

SMALL = [(192, 256)]


@pytest.fixture
def fake(monkeypatch):
    """Pipelines on a clock that only they move. Their work takes time only once it is waited for, as on a GPU."""
    state = SimpleNamespace(now=0.0, queued=0.0, seen=[], slowness=iter([900, 900, 1, 4, 2]), factor=1)

    def wait(device):
        state.now, state.queued = state.now + state.queued, 0.0

    def yardstick():
        state.now += 0.1 * state.factor

    class Fake:
        runtime = SimpleNamespace(device=torch.device("cuda"))

        def __init__(self, spec, **options):
            self.stages = {"warp": 0.02, "composite": 0.01} | ({"indication": 0.04} if spec == "iii" else {})

        def prepare_person(self, photo):
            state.queued += 5
            return [photo]

        prepare_garment = prepare_person

        def __call__(self, *pair):
            prepared, clock = isinstance(pair[0], list), Stopwatch(self.runtime.device)
            state.seen += [(one[0] if prepared else one).tobytes() for one in pair]
            state.factor = state.factor if prepared else next(state.slowness)
            for stage, seconds in (({} if prepared else {"person": 0.05}) | self.stages).items():
                state.queued += seconds * state.factor
                clock.lap(stage)
            return SimpleNamespace(timings=clock.seconds)

    monkeypatch.setattr("tryon.result.time", SimpleNamespace(perf_counter=lambda: state.now))
    monkeypatch.setattr(torch.accelerator, "synchronize", wait)
    runtime = SimpleNamespace(choose=lambda *options: Fake.runtime)
    monkeypatch.setattr(timing, "Runtime", runtime)
    monkeypatch.setattr(timing, "describe_setting", lambda *facts: {"device": "fake"})
    monkeypatch.setattr(timing, "_yardstick", lambda: yardstick)
    monkeypatch.setattr(Pipeline, "from_spec", Fake)
    monkeypatch.setattr("tryon.benchmarking.photos._DRAWN_HEIGHT", 256)
    return state


def test_the_figures_are_medians_of_finished_work_without_the_warm_up(fake):
    (row,) = bench("vii", sizes=SMALL, count=3).rows
    assert row.stages_ms == pytest.approx({"person": 100, "warp": 40, "composite": 20})
    assert (row.total_ms, row.prepared_ms, row.yardstick_ms) == pytest.approx((160, 60, 200))
    assert (row.total_yardsticks, row.prepared_yardsticks) == pytest.approx((0.8, 0.3))
    assert len(set(fake.seen)) == len(fake.seen) == 20


def test_the_command_times_every_type_at_both_sizes_and_any_other(fake, tmp_path, capsys):
    fake.slowness = count(1, 0)
    assert main(["bench", "--count", "1", "--size", "30x40", "--markdown", "--json", str(tmp_path / "b.json")]) == 0
    rows, lines = json.loads((tmp_path / "b.json").read_text())["rows"], capsys.readouterr().out.splitlines()
    types, sizes = ["i", "ii", "iii", "iv", "v", "vi", "vii"], [[192, 256], [768, 1024], [30, 40]]
    assert [(row["spec"], row["size"]) for row in rows] == [(spec, size) for spec in types for size in sizes]
    assert "| spec | size | person | indication | warp | composite | total | x | prepared | x | yardstick |" in lines
    assert "| vii | 768x1024 | 50.0 | - | 20.0 | 10.0 | 80.0 | 0.80 | 30.0 | 0.30 | 100.0 |" in lines


def test_a_real_pipeline_on_ones_own_photos(shoot, tmp_path, pipeline, photos):
    people, garments = (shutil.copytree(shoot / name, tmp_path / name) for name in ("image", "cloth"))
    for folder in people, garments:
        (folder / "0.png").touch()
    found = bench("vii", sizes=SMALL, people=people, garments=garments, count=1, precision="float32")
    assert list(found.rows[0].stages_ms) == list(pipeline(*photos).timings)
    assert len(found.skipped) == 1 and "0.png" in found.skipped[0]
    assert all(word in found.text() for word in ("Processor", "Threads", "float32", torch.__version__[:4], "192x256"))
    with pytest.raises(TryOnError, match="Too few of the photos"):
        bench("vii", sizes=SMALL, people=garments, garments=people, count=1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--count 0", "count of 1 or more"),
        ("--size 0x5", "0x5"),
        ("--spec vii viii", "viii"),
        ("--people image", "Give both"),
        ("--people image --garments cloth", "needs 24 people"),
        ("--json image", "Cannot write"),
        ("--json image/00000_00.png", "like a picture"),
    ],
)
def test_a_mistake_is_told_before_any_timing(shoot, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(shoot)
    monkeypatch.setattr(timing, "_yardstick", None)
    assert main(["bench", *arguments.split()]) == 1
    assert cause in capsys.readouterr().err

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tryon.cli import main


def python(*arguments, folder, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=os.environ | environment, capture_output=True, text=True)


def test_run_writes_what_the_api_returns(pipeline, photos, tmp_path):
    assert main(["run", *map(str, photos), "-o", str(tmp_path / "new/out.png")]) == 0
    np.testing.assert_array_equal(Image.open(tmp_path / "new/out.png"), pipeline(*photos).image)


def test_the_list_says_which_specs_and_parts_have_weights(capsys):
    assert main(["list"]) == 0
    lines = {line.split()[0]: line.split()[1:] for line in capsys.readouterr().out.splitlines() if line}
    states = [lines[name][1] for name in ("vii", "pdrnet", "pbe", "pbe-controlnet", "hr-viton")]
    assert states == ["shipped", "shipped", "downloaded", "to", "to"]
    assert {"layout-unet*", "two-step"} <= {*lines["indicator"]}


def test_the_demo_dresses_its_figure_in_blue(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["demo"]) == 0
    red, _, blue = np.asarray(Image.open("demo.png"), float)[:, -600:].transpose(2, 0, 1)
    assert (blue > 2 * red + 30).mean() > 0.1


def test_help_needs_no_torch(tmp_path):
    done = python("-X", "importtime", "-m", "tryon", "--help", folder=tmp_path)
    assert "train" in done.stdout
    assert "torch" not in done.stderr


@pytest.mark.parametrize(("file", "name"), [("parsers.py", "Pipeline"), ("eval.py", "train"), ("eval.py", "evaluate")])
def test_a_shadowed_package_is_explained(tmp_path, file, name):
    (tmp_path / file).write_text(f"from tryon import {name}")
    assert f"{file} hides tryon's own" in python(file, folder=tmp_path).stderr


def test_the_wheel_works_offline_from_a_script_named_eval(photos, tmp_path):
    checkout, source, site = Path(__file__).parents[2], tmp_path / "source", tmp_path / "site"
    for package in "tryon", "parsers", "warping", "generators", "eval":
        shutil.copytree(checkout / package, source / package)
    for name in "setup.cfg", "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(checkout / name, source)
    built = python(
        "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target", site, source, folder=tmp_path
    )
    assert built.returncode == 0, built.stderr
    shutil.rmtree(source)
    (tmp_path / "eval.py").write_text(
        "import sys, tryon\n"
        "tryon.Pipeline.from_spec('vii')('me.png', 'shirt.png').save('out.png')\n"
        "slow = {'timm', 'transformers', 'diffusers', 'accelerate', 'kornia', 'eval'}\n"
        "print(tryon.__file__, slow & set(sys.modules))"
    )
    done = python("eval.py", folder=tmp_path, PYTHONPATH=str(site), HF_HUB_OFFLINE="1")
    assert done.stdout.strip() == f"{site / 'tryon/__init__.py'} set()", done.stderr
    assert Image.open(tmp_path / "out.png").size == (384, 512)
    assert (site / "tryon/py.typed").exists()
    assert {*os.listdir(site / "eval/reports")} >= {"page.html", "report.html", "rating.html", "survey.csv"}

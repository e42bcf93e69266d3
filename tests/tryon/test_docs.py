"""Runs the docs' samples on drawn photos. Training takes one step, and the published models are tiny ones."""

import inspect
import re
import runpy
import shlex
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import yaml
from parsing_sets import write_set
from PIL import Image
from server import serving

import tryon
from tryon import cli, registry, spec

CHECKOUT = Path(__file__).parents[2]
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
# These set up, never end, or need a model that a test cannot have. A tryon command among them is only parsed.
NOT_RUN = re.compile(r"^python3\.14 -m venv|^tensorboard|^tryon serve|lip\.yaml|owner/segformer")
LAUNCHERS = re.compile(r"^(torchrun [\w -]+ -m|accelerate launch( -m)?|python) ")


def samples(page):
    return re.findall(r"^```(python|sh|yaml)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def named_specs(tmp_path_factory, toy, diffusion):
    folder = shutil.copytree(spec.NAMED, tmp_path_factory.mktemp("docs") / "specs")
    small = dict.fromkeys(["hr-viton", "hr-viton-small", "gp-vton"], toy)
    for name, shrink in (
        small | dict.fromkeys(["pbe-warped", "pbe-controlnet", "pbe-controlnet-small"], diffusion)
    ).items():
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(spec.load_spec(shrink(name)), sort_keys=False))
    return folder


@pytest.fixture
def desk(tmp_path, monkeypatch, named_specs, shoot, drawn, figure, shirt, pair_of_figures, quick, networks, hub):
    """A working directory with every file that the samples name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(spec, "NAMED", named_specs)
    monkeypatch.setitem(registry.PARTS, "warper", dict(registry.PARTS["warper"]))
    pictures = {"me.jpg friend.jpg": figure.pixels, "shirt.jpg blouse.jpg logo.png": shirt.pixels}
    pictures |= {"group.jpg": pair_of_figures[0], "shirt_mask.png": shirt.mask}
    for names, pixels in pictures.items():
        for name in names.split():
            Image.fromarray(pixels).save(name)
    (found := quick.person("me.jpg")).save("me.png", "lip")
    found.save_keypoints("me.json")
    Image.fromarray((figure.labels > 0).astype(np.uint8) * 2).save("me_dense.jpg", "PNG")
    for name in "people", "shoot/people", "garments", "shoot/garments":
        Path(name).mkdir(parents=True)
        for path in sorted((shoot / ("image" if "people" in name else "cloth")).iterdir())[:3]:
            shutil.copy(path, name)
    Path("pairs.csv").write_text("00000_00.png,00001_00.png")
    for name in "DATA", "VITON_HD", "DressCode":
        shutil.copytree(drawn, name)
    for kind in "image", "cloth":  # enough for a figure of a whole set
        for number, path in enumerate(sorted((drawn / "train" / kind).iterdir())[:2]):
            shutil.copy(path, f"VITON_HD/test/{kind}/held0000{number + 1}_00.jpg")
    Path("VITON_HD/test_pairs.txt").unlink()
    for name in "ours", "theirs":
        shutil.copytree("VITON_HD/test/image", name)
    write_set(Path("CCP"), "ccp")
    Path("six_classes.tsv").write_text("id\tclass\n" + "".join(f"{n}\tc{min(n, 5)}\n" for n in range(8)))
    Path("FOLDER").symlink_to(hub.pbe)
    files = networks("alexnet", "clip", "inception")
    monkeypatch.setattr("eval.checkpoints.Checkpoint.fetch", lambda one: next(files[x] for x in files if x in one.file))


def run_command(line):
    words = shlex.split(LAUNCHERS.sub("", line), comments=True)
    if NOT_RUN.search(line):
        return words[0] == "tryon" and cli._parser().parse_args(words[1:])
    if trains := words[0].startswith("scripts/") or words[1] in ("train", "reproduce"):
        words += ["--steps", "1"]
        shutil.rmtree("run", ignore_errors=True)
    if words[1] == "evaluate":
        shutil.rmtree("results", ignore_errors=True)
        shutil.copytree("ours", "results")
    elif words[1] == "batch":
        shutil.rmtree("results", ignore_errors=True)
    elif words[1] == "tally":
        Path("answers").mkdir()
        key = yaml.safe_load(Path("sheet.key.json").read_text())
        Path("answers/a.json").write_text(f'{{"version": 1, "sheet": "{key["sheet"]}", "grades": [1, 2, 3, 4]}}')
    if words[0] == "tryon":
        assert cli.main(words[1:]) == (3 if "survey" in words else 0), line  # too few pictures for an Inception Score
    else:
        with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit, match="0"):
            patch.setattr(sys, "argv", words)
            runpy.run_path(str(CHECKOUT / words[0]))
    assert not trains or Path("run/spec.yaml").exists()


@pytest.mark.parametrize("page", [page for page in PAGES if samples(page)], ids=lambda page: page.name)
def test_a_pages_samples_run(page, desk, pipeline, figure, hub, tmp_path):
    # What a sample may take for granted from the text around it.
    names = vars(tryon) | {"Parser": tryon.Parser, "Pipeline": tryon.Pipeline, "pipe": pipeline, "ids": figure.labels}
    names |= {"my_function": lambda image: Image.new("L", image.size), "my_other_function": lambda image: None}
    for language, text in samples(page):
        if language == "yaml":
            Path(text.split()[1].rstrip(":")).write_text(text)
            spec.load_spec(text.split()[1].rstrip(":"))
        elif language == "sh":
            for line in text.splitlines():
                run_command(line)
        else:
            code = "\n".join(line for line in text.splitlines() if not NOT_RUN.search(line))
            code = code.replace("Fantasy-Studio/Paint-by-Example", str(hub.pbe)).replace("[384, 512]", "[48, 64]")
            with ExitStack() as stack:
                if "gradio_client" in code:
                    code = code.replace("http://127.0.0.1:7860", stack.enter_context(serving(tmp_path))[1])
                exec(compile(code, page.name, "exec"), names)


def test_the_reference_has_every_public_name_and_parameter():
    reference = (CHECKOUT / "docs/api.md").read_text()
    things = {name: getattr(tryon, name) for name in tryon.__all__}
    assert all(f"`{name}" in reference for name in things)
    calls = {name: one for name, one in things.items() if inspect.isfunction(one)} | {"pipe": tryon.Pipeline.__call__}
    calls |= {name: getattr(tryon.Pipeline, name) for name in ("from_spec", "prepare_person", "prepare_garment")}
    for name, call in calls.items():
        documented = re.search(rf"`{name}\((.*?)\)`", reference)[1]
        assert re.findall(r"(?<![\w\"])\w+", documented) == [
            one for one in inspect.signature(call).parameters if one != "self"
        ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
        headings = re.findall(r"^#+ (.*)", (page.parent / path if path else page).read_text(), re.MULTILINE)
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]

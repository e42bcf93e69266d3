import csv
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from PIL import Image
from saved_photos import apart

from tryon import Pipeline, TryOnError, batch
from tryon.catalogue import shelf
from tryon.catalogue.jobs import list_jobs
from tryon.cli import main
from tryon.data.figures import Top, draw_garment


@pytest.fixture
def catalogue(shoot, tmp_path, monkeypatch):
    """Two people and three garments, in the working directory."""
    monkeypatch.chdir(tmp_path)
    for folder, source, names in ("people", "image", ["anna", "bo li"]), ("tops", "cloth", ["red", "blue", "green"]):
        Path(folder).mkdir()
        for number, name in enumerate(names):
            shutil.copy(shoot / source / f"{number:05}_00.png", f"{folder}/{name}.png")


def manifest(folder="out"):
    with open(f"{folder}/manifest.csv", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("spec", ["vii", "iv", "iii"])
def test_lists_give_what_single_calls_do(shoot, spec):
    pipeline, people = Pipeline.from_spec(spec, precision="float32"), sorted((shoot / "image").iterdir())[:5]
    garments = [
        *sorted((shoot / "cloth").iterdir())[:4],
        draw_garment(Top((9, 9, 9), (9, 9, 9), "plain", 0, 0.5)).pixels,
    ]
    garments = garments[::-1]
    for result, person, garment in zip(pipeline(people, garments), people, garments, strict=True):
        alone = pipeline(person, garment)
        assert apart(result.image, alone.image) < 0.15 and apart(result.stages["light"], alone.stages["light"]) < 0.5


def test_one_photo_goes_with_each_of_a_list(pipeline, photos):
    assert len(pipeline(photos[0], [photos[1]] * 3)) == 3 and len(pipeline([photos[0]], photos[1])) == 1
    assert pipeline([], photos[1]) == [] and len(pipeline([photos[0]], [photos[1]] * 2)) == 2
    with pytest.raises(TryOnError, match="2 people and 3 garments"):
        pipeline([photos[0]] * 2, [photos[1]] * 3)


@pytest.mark.parametrize("room", [0, 10**9])
def test_everyone_wears_everything_and_each_photo_is_analysed_once(catalogue, pipeline, monkeypatch, room):
    monkeypatch.setattr(shelf, "KEPT_BYTES", room)
    analysed = []
    for name in "analyse_person", "analyse_garment":
        real = getattr(sys.modules["tryon.pipeline"], name)
        monkeypatch.setattr(
            f"tryon.pipeline.{name}", lambda *arguments, real=real: analysed.append(1) or real(*arguments)
        )
    report = batch("people", "tops", "out", spec=pipeline, format="PNG", sleeves=0.3)
    assert (report.made, report.errors, len(analysed)) == (6, [], 5) and len(manifest()) == 6
    for row in manifest():
        assert (
            row["output"] == f"{Path(row['person']).stem}+{Path(row['garment']).stem}.png" and row["status"] == "done"
        )
        assert apart(f"out/{row['output']}", pipeline(row["person"], row["garment"], sleeves=0.3).image) < 0.3


@pytest.mark.parametrize(
    "text",
    [
        "anna.png red.png\nbo li.png blue.png\n",
        "\ufeffPerson,Garment\r\n\r\nanna.png,red.png\r\nbo li.png,blue.png\r\n",
        "person\tcloth\nanna\tred\nbo li\tBLUE\n",
        'id;model;top\n0;"anna.png";"red.png"\n1;"bo li.png";"blue.png"',
        "# Spring\npeople/anna.png, tops/red.png\npeople\\bo li.png, tops\\blue.png\nanna.png,red.png",
        "A17,anna,red\nB2,bo li,blue",
        "#1,anna,red\n#2,bo li,blue",
        "anna.png,red\nbo li,blue.png",
        "5 anna.png red.png\n9 bo li.png blue.png",
    ],
)
def test_pair_lists_as_people_save_them(catalogue, text):
    Path("pairs.txt").write_bytes(text.encode())
    jobs, malformed, _ = list_jobs("people", "tops", "pairs.txt", ".jpg")
    assert not malformed and [job.name for job in jobs] == ["anna+red.jpg", "bo li+blue.jpg"]
    assert all(job.person.is_file() and job.garment.is_file() for job in jobs)


def test_names_never_collide():
    people = ["a/x.jpg", "b/x.jpg", "a/x.png", "a/X.webp", "a+b.jpg", "a.jpg", "a_b.jpg", "é.jpg", "e\u0301.jpg"]
    people += ["写" * 80 + "1.jpg", "写" * 80 + "2.jpg", "what?.jpg"]
    names = [job.name for job in list_jobs(people, ["c.jpg", "b+c.jpg", "y" * 240 + ".jpg"], None, ".jpg")[0]]
    assert len({name.casefold().replace("e\u0301", "é") for name in names}) == len(people) * 3
    assert max(len(name.encode()) for name in names) < 255 and "a+c.jpg" in names and "?" not in "".join(names)


def test_a_bad_file_is_reported_and_skipped(catalogue, capsys):
    Path("people/cut.png").write_bytes(Path("people/anna.png").read_bytes()[:2000])
    Image.new("RGB", (192, 256), "white").save("tops/blank.png")
    os.rename("people", "=people")
    assert main(["batch", "=people", "tops", "-o", "out"]) == 3
    rows, said = manifest(), capsys.readouterr()
    assert (
        sorted(row["status"] for row in rows) == ["done"] * 6 + ["failed"] * 6
        and len(list(Path("out").glob("*.jpg"))) == 6
    )
    assert all(row["person"].startswith("'=") for row in rows)
    assert said.err.count("skipped: Cannot read the person photo =people/cut.png") == 1
    assert "no garment in the garment photo tops/blank.png" in said.err


def test_a_malformed_line_and_a_missing_photo_spoil_no_other_pair(catalogue, pipeline):
    Path("pairs.csv").write_text("people/anna.png,tops/red.png\nlonely.png\npeople/anna.png,tops/gone.png")
    report = batch(pairs="pairs.csv", out="out", spec=pipeline)
    assert (report.made, report.failed) == (1, 1) and "Line 2" in report.errors[0] and "gone.png" in report.errors[1]


def test_a_rerun_makes_only_what_is_missing_or_stale(catalogue, pipeline):
    def made(**options):
        return batch("people", "tops", "out", spec=pipeline, **options).made

    assert (made(), made()) == (6, 0)
    Path("out/anna+red.jpg").unlink()
    Path("out/anna+blue.jpg").write_bytes(b"spoilt")
    shutil.copy("tops/red.png", "tops/green.png")
    assert made() == 4 and apart("out/anna+green.jpg", "out/anna+red.jpg") < 0.3
    assert (made(colour="black"), made()) == (6, 6)


def test_a_killed_run_ends_with_every_picture_whole(shoot, pipeline, tmp_path):
    command = [sys.executable, "-m", "tryon", "batch", shoot / "image", shoot / "cloth", "-o", tmp_path]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and len(list(tmp_path.glob("*.jpg"))) < 14:
            time.sleep(0.005)
        process.kill()
    (tmp_path / ".0123456789abcdef.part").write_bytes(b"half")
    os.utime(tmp_path / ".0123456789abcdef.part", (0, 0))
    assert main(list(map(str, command[3:]))) == 0
    assert {path.name for path in tmp_path.iterdir()} == {
        ".journal",
        "manifest.csv",
        *(row["output"] for row in manifest(tmp_path)),
    }
    assert all(Image.open(path).convert("RGB").size == (192, 256) for path in tmp_path.glob("*.jpg"))
    assert 36 == len(manifest(tmp_path)) == (tmp_path / ".journal/1-0.jsonl").read_text().count('"done"')


def test_shards_share_the_work_out(catalogue, pipeline, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "4")
    done = []
    for rank in "2031":
        monkeypatch.setenv("RANK", rank)
        assert batch("people", "tops", "out", spec=pipeline).made in (1, 2)
        done.append(sum(row["status"] == "done" for row in manifest()))
    assert done == [1, 2, 4, 6]


@pytest.mark.parametrize("launcher", ["torchrun", "accelerate"])
def test_a_launchers_process_that_skips_a_file_does_not_end_the_others(catalogue, launcher):
    Path("tops/a.png").touch()
    Path("tops/b.png").touch()
    Path("tops/b2.png").touch()
    launch = ["torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"]
    if launcher == "accelerate":
        launch = ["accelerate.commands.launch", "--multi_gpu", "--num_processes=2", "--main_process_port=29617"]
    command = [sys.executable, "-m", *launch, "-m", "tryon", "batch", "people", "tops", "-o", "out"]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"OMP_NUM_THREADS": "1"})
    assert done.returncode and sorted(row["status"] for row in manifest()) == ["done"] * 6 + ["failed"] * 6, done.stderr
    assert len(list(Path("out/.journal").iterdir())) == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("people tops -o people", "holds some of the inputs"),
        ("people tops -o people/anna.png", "Cannot write"),
        ("people tops -o .", "manifest.csv is not of a run"),
        ("people absent -o out", "no absent"),
        ("people . -o out", "holds no pictures"),
        ("people -o out", "Give the people and the garments"),
        ("people tops -o out --category dress", "tops only"),
        ("people tops -o out --colour nvy", "Unknown colour"),
        ("people tops -o out --logo absent.png", "absent.png"),
        ("people tops -o out --format gif", "Unknown format"),
        ("people tops -o out --person-index -1", "person_index is -1"),
        ("tops people -o out", "swapped"),
    ],
)
def test_a_mistake_of_the_whole_run_stops_it_at_once(catalogue, capsys, arguments, cause):
    Path("manifest.csv").write_text("mine")
    assert main(["batch", *arguments.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and not Path("out").exists() and Path("manifest.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("model", "model,top\nanna.png,red.png"),
        ("#3", "#3,top\nanna,red"),
        ("# 3", "# 3.png,top.png\n# anna.png,blue.png\nanna.png,red.png"),
        ("2 anna", "2 anna.png top.png\nanna.png red.png"),
        ("1", "1,top,upper\nanna,red,upper"),
    ],
)
def test_a_line_that_names_real_files_is_a_pair(catalogue, name, text):
    shutil.copy("people/anna.png", f"people/{name}.png")
    shutil.copy("tops/red.png", "tops/top.png")
    Path("pairs.txt").write_text(text)
    jobs, malformed, _ = list_jobs("people", "tops", "pairs.txt", ".jpg")
    assert ([job.name for job in jobs], malformed) == ([f"{name}+top.jpg", "anna+red.jpg"], [])


def test_an_ambiguous_name_spoils_only_its_line(catalogue):
    shutil.copy("people/anna.png", "people/anna.jpg")
    Path("pairs.txt").write_text("bo li,red\nanna,red")
    jobs, (message,), _ = list_jobs("people", "tops", "pairs.txt", ".jpg")
    assert len(jobs) == 1 and message.startswith("Line 2 of pairs.txt: anna may be")


def test_whatever_is_a_picture_is_taken_and_the_rest_is_named(catalogue, capsys):
    for name, kind in {"a.gif": "GIF", "b.jpe": "JPEG", "c.HIF": "HEIF", "d": "PNG"}.items():
        Image.open("tops/red.png").save(f"tops/{name}", kind)
    Path("tops/autumn.jpg").mkdir()
    Path("tops/notes.txt").write_text("cotton")
    assert main(["batch", "people/anna.png", "tops", "-o", "out"]) == 0
    assert len(manifest()) == 7 and "tops/autumn.jpg, tops/notes.txt" in capsys.readouterr().err


def test_another_batch_into_the_folder_loses_nothing(catalogue, pipeline):
    Path("others").mkdir()
    shutil.copy("people/bo li.png", "others/anna.png")
    batch("people/anna.png", ["tops/red.png", "tops/gone.png"], "out", spec=pipeline)
    Path("out/anna+blue.jpg").write_text("mine")
    before = {path: path.read_bytes() for path in Path("out").glob("*.jpg")}
    assert [batch("others", "tops", "out", spec=pipeline).made for _ in range(2)] == [3, 0]
    assert all(path.read_bytes() == content for path, content in before.items())
    rows = manifest()
    assert [(row["person"], row["status"]) for row in rows] == [
        ("people/anna.png", "failed"),
        ("people/anna.png", "done"),
        *[("others/anna.png", "done")] * 3,
    ]
    assert {row["output"] for row in rows[1:]} == {path.name for path in Path("out").glob("*.jpg")} - {"anna+blue.jpg"}
    assert batch("people/anna.png", "tops/red.png", "out", spec=pipeline).kept == 1


def test_the_picture_of_a_photo_that_went_bad_is_set_aside(catalogue, pipeline):
    batch("people", "tops/red.png", "out", spec=pipeline)
    picture, photo = Path("out/anna+red.jpg").read_bytes(), Path("people/anna.png").read_bytes()
    Path("people/anna.png").write_bytes(b"")
    assert batch("people", "tops/red.png", "out", spec=pipeline).failed == 1
    assert not Path("out/anna+red.jpg").exists()
    assert [path.read_bytes() for path in Path("out/stale").iterdir()] == [picture]
    Path("people/anna.png").write_bytes(photo)
    batch("people", "tops/red.png", "out", spec=pipeline)
    assert [row["output"] for row in manifest()] == ["anna+red.jpg", "bo li+red.jpg"]


def test_one_swapped_pair_does_not_stop_the_others(catalogue, pipeline):
    pairs = [("tops/red.png", "people/anna.png"), ("people/anna.png", "tops/red.png")]
    assert [batch(pairs=pairs, out="out", spec=pipeline).failed for _ in range(2)] == [1, 1]


def test_the_command_dresses_the_chosen_person(catalogue, pipeline, pair_of_figures):
    Image.fromarray(pair_of_figures[0]).save("group.png")
    assert main(["batch", "group.png", "tops/blue.png", "-o", "out", "--format", "png", "--person-index", "1"]) == 0
    assert apart("out/group+blue.png", pipeline("group.png", "tops/blue.png", person_index=1).image) < 0.3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"people": [Image.new("RGB", (4, 4))]}, "reads files"),
        ({"people": Image.new("RGB", (4, 4))}, "reads files"),
        ({"pairs": [(Image.new("RGB", (4, 4)), "red")]}, "reads files"),
        ({"pairs": ("anna", "red")}, "Each of the pairs"),
        ({"catgory": "upper"}, "Did you mean 'category'"),
    ],
)
def test_a_mistaken_call_is_explained(catalogue, pipeline, arguments, cause):
    with pytest.raises(TryOnError, match=cause):
        batch(**{"people": "people", "garments": "tops", "spec": pipeline} | arguments)

"""Which pictures are scored, and what is said of the others."""

import hashlib
import json
import random
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from skimage.metrics import structural_similarity

from eval.checkpoints import CHECKPOINTS
from tryon import Pipeline, TryOnError, evaluate
from tryon.cli import main
from tryon.scoring import gathering, methods
from tryon.scoring.naming import NameReader
from tryon.weights import History

IDS = [f"{n:05}_00" for n in range(6)]


def ssim(result, truth):
    both = (np.array(Image.open(x) if isinstance(x, Path) else x) for x in (result, truth))
    return structural_similarity(*both, channel_axis=2, gaussian_weights=True, use_sample_covariance=False)


@pytest.fixture
def results(shoot, tmp_path):
    return Path(shutil.copytree(shoot / "noisy/paired", tmp_path / "results"))


@pytest.fixture
def data(shoot, tmp_path):
    """The same people as a test split of VITON-HD, whose list gives each the garment two further on."""
    for folder in "image", "cloth":
        shutil.copytree(shoot / folder, tmp_path / "data/test" / folder)
    lines = (f"{person}.jpg {IDS[(n + 2) % 6]}.jpg\n" for n, person in enumerate(IDS))
    (tmp_path / "data/test_pairs.txt").write_text("".join(lines))
    return tmp_path / "data"


@pytest.fixture
def offline(tmp_path, monkeypatch):
    """An empty folder of checkpoints, and no way to fill it."""

    def fail(*_, **__):
        raise OSError

    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    monkeypatch.setattr("torch.hub.download_url_to_file", fail)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", fail)
    return tmp_path / "torch/hub/checkpoints"


@pytest.mark.parametrize(
    ("stem", "expected"),
    [
        ("00006_00", ("00006_00", None)),
        ("00006_00.jpg", ("00006_00", None)),
        ("00006", ("00006_00", None)),
        ("result_00006_00", ("00006_00", None)),
        ("00006_00_TryOn", ("00006_00", None)),
        ("00006_00_00013_00", ("00006_00", "00013_00")),
        ("00006_00013_00", ("00006_00", "00013_00")),
        ("00006_00+00013_00", ("00006_00", "00013_00")),
        ("upper___00006_00.jpg___00013_00", ("00006_00", "00013_00")),
        ("00006_00_09999_00", ("00006_00", "09999_00")),
        ("048392_0_048400_1", ("048392_0", "048400_1")),
        ("Zoe\u0308 b-red shirt", ("zoë_b", "red shirt")),
        ("09999_00_00013_00", None),
        ("09999_00013_00", None),
        ("00006_00_mask", None),
        ("00006_00_1", None),
        ("00006_01", None),
        ("048392_1", None),
        ("6", None),
    ],
)
def test_names_as_peers_write_them(stem, expected):
    assert NameReader(["00006_00", "00013_00", "048392_0", "zoë_b"], ["red shirt"])(stem) == expected


@pytest.mark.parametrize("seed", range(5))
def test_a_name_never_gives_another_person(seed):
    rng = random.Random(seed)
    ids = list({f"{rng.randrange(30):05}_{rng.randrange(2):02}" for _ in range(40)})
    read = NameReader(known := ids[::2], [])
    for _ in range(300):
        person, garment = rng.choice(ids), rng.choice(ids)
        stem = rng.choice(["{}_{}", "{}+{}", "upper___{}.png___{}", "{}-{}_result"]).format(person, garment)
        assert read(stem) == ((person, garment) if person in known else None)


def test_the_command_scores_a_folder_at_its_own_size(shoot, results, tmp_path, capsys):
    out = tmp_path / "new/scores.json"
    assert (
        main(["evaluate", str(results), "--truth", str(shoot / "image"), "--metrics", "ssim", "--json", str(out)]) == 0
    )
    record, each = json.loads(out.read_text()), [ssim(results / f"{x}.png", shoot / f"image/{x}.png") for x in IDS]
    [cell] = record["cells"]
    assert cell["value"] == pytest.approx(np.mean(each), abs=5e-5) and cell["count"] == 6
    assert cell["pictures"] == pytest.approx(dict(zip(IDS, each, strict=True)), abs=5e-5)
    assert (record["version"], record["protocol"]["name"]) == (1, "default")
    assert record["versions"]["numpy"] == np.__version__
    assert f"results  {np.mean(each):.3f} ±" in capsys.readouterr().out


def test_bad_files_are_listed_and_not_averaged(shoot, results):
    (results / "00000_00.png").rename(results / "stranger.png")
    (results / "00001_00.png").write_bytes((results / "00001_00.png").read_bytes()[:900])
    Image.new("RGB", (576, 256)).save(results / "00002_00.png")
    (results / ".DS_Store").touch()
    (results / "._00003_00.png").touch()
    scores = evaluate(results, shoot / "image", metrics="ssim")
    assert {(one.kind, one.name) for one in scores.problems} == {
        ("missing", "00000_00"),
        ("extra", "stranger.png"),
        ("unreadable", "00001_00.png"),
        ("misshapen", "00002_00.png"),
    }
    expected = np.mean([ssim(results / f"{x}.png", shoot / f"image/{x}.png") for x in IDS[3:]])
    assert scores.cell("ssim").value == pytest.approx(expected, abs=5e-5) and not scores.complete
    assert all(one.name in str(scores) for one in scores.problems)


def test_files_as_users_save_them_score_as_clean_ones(shoot, results):
    expected = evaluate(results, shoot / "image", metrics="ssim").cell("ssim").value
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.open(results / "00000_00.png").rotate(90, expand=True).save(results / "00000_00.png", exif=turned)
    Image.open(results / "00001_00.png").convert("RGBA").save(results / "00001_00.png")
    (results / "00002_00.png").rename(results / "00002_00.JPG")
    assert evaluate(results, shoot / "image", metrics="ssim").cell("ssim").value == expected


def test_a_larger_photo_is_shrunk_to_its_result_and_unequal_sizes_are_pointed_out(shoot, results, tmp_path):
    (tmp_path / "small").mkdir()
    for path in results.iterdir():
        Image.open(path).resize((96, 128)).save(tmp_path / "small" / path.name)
    scores = evaluate([results, tmp_path / "small"], shoot / "image", metrics="ssim")
    truth = Image.open(shoot / "image/00000_00.png").resize((96, 128), Image.LANCZOS)
    expected = ssim(tmp_path / "small/00000_00.png", truth)
    assert scores.cell("ssim", method="small").pictures["00000_00"] == pytest.approx(expected, abs=5e-5)
    assert "different sizes" in str(scores)
    assert "were enlarged" in str(evaluate(tmp_path / "small", shoot / "image", metrics="ssim", size=(192, 256)))


def test_methods_side_by_side_are_scored_on_the_same_people(shoot, results):
    (results / "00000_00.png").unlink()
    (results / "00001_00.png").write_bytes(b"")
    scores = evaluate([shoot / "noisy", results], shoot / "image", metrics="l1")
    whole, gappy = scores.cells
    assert whole.pictures == gappy.pictures and list(whole.pictures) == IDS[2:] and scores.unshared == IDS[:2]


@pytest.mark.parametrize("told_by", ["names", "word", "folder", "suffix", "list", "option"])
def test_unpaired_results_are_never_scored_as_if_they_had_a_truth(shoot, results, tmp_path, told_by):
    if told_by == "names":
        results = shutil.copytree(shoot / "noisy/unpaired", tmp_path / "output")
        (results / "00000_00_00001_00.png").rename(results / "00000_00_00000_00.png")
    elif told_by == "word":
        for path in list(results.iterdir()):
            path.rename(path.with_stem(f"{path.stem}_unpaired"))
    elif told_by in ("folder", "suffix"):
        results = shutil.copytree(
            results, tmp_path / ("unpair/generator/output" if told_by == "folder" else "a-Unpaired")
        )
        assert evaluate(results, shoot / "image", metrics="l1", condition="paired").cell("l1", "paired").count == 6
    (tmp_path / "list.txt").write_text("".join(f"{a} {b}\n" for a, b in zip(IDS, IDS[1:] + IDS[:1], strict=True)))
    options = {"metrics": "ssim"} | {"option": {"condition": "unpaired"}, "list": {"pairs": tmp_path / "list.txt"}}.get(
        told_by, {}
    )
    with pytest.raises(TryOnError, match="results are unpaired"):
        evaluate(results, shoot / "image", **options)
    [cell] = evaluate(results, shoot / "image", regions="all,person", limit=2, **options).cells
    assert (cell.condition, cell.region) == ("unpaired", "person")


def test_dress_codes_folders_and_categories(shoot, tmp_path):
    for n, category in enumerate(["upper_body", "lower_body"]):
        for folder, source, name in (
            (f"set/{category}/images", "image", f"00000{n}_0"),
            (f"set/{category}/images", "cloth", f"00000{n}_1"),
            (f"out/paired/{category}", "image", f"00000{n}_0"),
        ):
            (tmp_path / folder).mkdir(parents=True, exist_ok=True)
            pixels = np.array(Image.open(shoot / source / "00000_00.png"))
            pixels[90:130:2, 85:105] //= 1 + folder.startswith("out")  # only her top is spoilt
            Image.fromarray(pixels).save(tmp_path / folder / f"{name}.png")
        (tmp_path / f"set/{category}/test_pairs_paired.txt").write_text(f"00000{n}_0.jpg\t00000{n}_1.jpg\n")
    scores = evaluate(tmp_path / "out", data=tmp_path / "set", metrics="l1", regions="clothing")
    top, trousers = scores.cell("l1").pictures.values()
    assert top > 3 * trousers and not scores.problems
    alone = evaluate(
        tmp_path / "out/paired/lower_body", tmp_path / "set/lower_body/images", metrics="l1", regions="clothing"
    )
    assert alone.cell("l1").value == trousers and not alone.problems


def test_a_missing_network_is_named_and_the_rest_reported(shoot, results, offline, networks, capsys):
    command = ["evaluate", str(results), "--truth", str(shoot / "image"), "--metrics", "ssim,lpips,semantic"]
    assert main(command) == 3
    table, *said = capsys.readouterr().out.split("\n\n")
    assert "SSIM" in table and "LPIPS" not in table and "Semantic" not in table
    assert f"as {offline / 'alexnet-owt-7be5be79.pth'}" in said[0] and "Semantic Score: unavailable" in said[0]
    shutil.copy(networks("alexnet")["alexnet"], offline / "alexnet-owt-7be5be79.pth")
    scores = evaluate(results, shoot / "image")
    assert scores.complete and scores.cell("lpips").other_weights and "Not the published file" in str(scores)


def test_the_published_file_is_known_by_its_hash(shoot, results, networks, monkeypatch):
    files = networks("alexnet")
    digest = hashlib.sha256(files["alexnet"].read_bytes()).hexdigest()
    monkeypatch.setitem(CHECKPOINTS, "alexnet", CHECKPOINTS["alexnet"]._replace(sha256=digest[:8]))
    scores = evaluate(results, shoot / "image", networks=files, limit=1)
    assert not scores.cell("lpips").other_weights and scores.networks["alexnet"].sha256 == digest


class Bomb:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize(("metric", "name"), [("lpips", "alexnet"), ("fid", "inception"), ("dinov2_kernel", "dinov2")])
def test_a_file_of_another_network_or_with_code_gives_no_figure(shoot, results, networks, tmp_path, metric, name):
    torch.save({"weight": Bomb(tmp_path / "ran")}, tmp_path / "code.pth")
    torch.save({"weight": Bomb(tmp_path / "ran")}, tmp_path / "old.pth", _use_new_zipfile_serialization=False)
    for path in networks("squeezenet")["squeezenet"], tmp_path / "code.pth", tmp_path / "old.pth":
        scores = evaluate(results, shoot / "image", metrics=metric, networks={name: path})
        assert not scores.cells and str(path) in scores.unavailable[metric]
    assert not (tmp_path / "ran").exists()


def test_each_photo_is_decoded_and_parsed_once_for_all_methods(shoot, results, monkeypatch):
    read, parsed, regions = [], [], gathering._regions
    for module in gathering, methods:
        monkeypatch.setattr(module, "read_photo", lambda path, _: read.append(path) or np.array(Image.open(path)))
    monkeypatch.setattr(gathering, "_regions", lambda *arguments: parsed.append(1) or regions(*arguments))
    evaluate([shoot / "noisy", results], shoot / "image", protocol="survey", metrics="ssim,l1,face")
    assert len(read) == len(set(read)) == len(parsed) == 4 * 6


def test_a_pipeline_is_scored_as_the_folder_of_its_pictures(pipeline, data, tmp_path):
    options = {"data": data, "metrics": "ssim,return_ssim", "regions": "all,person", "limit": 2}
    scores = evaluate(spec=pipeline, names=["out"], pictures=tmp_path / "out", **options)
    assert evaluate(tmp_path / "out", **options).cells == scores.cells and len(scores.cells) == 4
    person, own, other = (data / f"test/{name}_00.png" for name in ("image/00001", "cloth/00001", "cloth/00003"))
    swapped = pipeline(person, other).image
    np.testing.assert_array_equal(Image.open(tmp_path / "out/unpaired/00001_00+00003_00.png"), swapped)
    returned = scores.cell("return_ssim").pictures["00001_00+00003_00"]
    assert returned == pytest.approx(ssim(pipeline(swapped, own).image, person), abs=5e-5)
    assert scores.methods["out"]["weights"]["warper"]["steps"] == pipeline.parts["warper"].history.steps


def test_specs_and_folders_stand_side_by_side_and_a_refusal_is_listed(results, data, tmp_path):
    Image.new("RGB", (192, 256), "white").save(data / "test/cloth/00001_00.png")
    command = ["evaluate", str(results), "--spec", "vii", "iv", "--data", str(data), "--metrics", "l1", "--limit", "3"]
    assert main([*command, "--json", str(tmp_path / "s.json")]) == 3
    record = json.loads((tmp_path / "s.json").read_text())
    assert [(one["method"], one["count"]) for one in record["cells"]] == [("results", 2), ("vii", 2), ("iv", 2)]
    assert "Found no garment" in record["problems"][0]["cause"]
    assert len({record["methods"][name]["weights"]["generator"]["sha256"] for name in ("vii", "iv")}) == 2


def taught(pipeline, role, **trained_on):
    parts = pipeline.parts | {role: replace(pipeline.parts[role], history=History(1, trained_on))}
    return Pipeline(pipeline.spec, parts)


def test_ids_that_any_weights_saw_are_left_out_for_all_with_their_garments(pipeline, shoot, data):
    student, options = taught(pipeline, "masker", renamed=IDS[:3]), {"data": data, "metrics": "l1", "regions": "person"}
    scores = evaluate(shoot / "noisy", spec=student, names=["noisy", "student"], **options)
    assert scores.trained == IDS[:3] and "Left out 3 id(s) that the weights were trained on" in str(scores)
    assert [list(one.pictures) for one in scores.cells] == [
        IDS[3:],
        ["00003_00+00004_00"],
        IDS[3:],
        ["00003_00+00005_00"],
    ]
    assert "different garments" in str(scores)
    kept = evaluate(spec=student, data=data, metrics="l1", keep_trained=True)
    assert kept.cell("l1").count == 6 and "trained on 3 of the people" in str(kept)
    with pytest.raises(TryOnError, match="trained on all 6 people"):
        evaluate(spec=taught(pipeline, "warper", data=IDS), data=data, metrics="l1")


def test_the_shipped_weights_ids_are_left_out_but_not_numbers_that_a_street_photo_had(shoot, tmp_path):
    for folder in "image", "cloth":
        (tmp_path / folder).mkdir()
        for name in "00057_00", "00006_00", "0001":
            shutil.copy(shoot / folder / "00000_00.png", tmp_path / folder / f"{name}.png")
    (tmp_path / "ids.txt").write_bytes(b"\xef\xbb\xbfviton\t00057_00.jpg\r\n")
    for options in {"spec": "vii"}, {"leave_out": "vii"}, {"leave_out": tmp_path / "ids.txt"}:
        scores = evaluate(tmp_path / "image", tmp_path / "image", garments=tmp_path / "cloth", metrics="l1", **options)
        assert scores.trained == ["00057_00"] and set(scores.cells[0].pictures) == {"00006_00", "0001"}


def test_a_plain_folder_is_scored_whole(pipeline, shoot):
    scores = evaluate(spec=pipeline, data=shoot, metrics="l1", regions="person")
    assert list(scores.cell("l1", "unpaired").pictures) == [
        f"{a}+{b}" for a, b in zip(IDS, IDS[1:] + IDS[:1], strict=True)
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("results --truth image --metrics lpsis", "Did you mean 'lpips'"),
        ("results --truth image --protocol survy", "Did you mean 'survey'"),
        ("results --truth image --network alex=a.pth", "Did you mean 'alexnet'"),
        ("results --truth image --network a.pth", "NAME=FILE"),
        ("results --truth image --size 4x4", "from 32"),
        ("results --truth image --names a,b", "Give 1 different"),
        ("results --truth image --json results", "it is a folder"),
        ("results --truth image --pairs p.txt --csv p.txt", "one of the inputs"),
        ("results --truth image --json results/00000_00.png", "like a picture"),
        ("results --truth image --leave-out absent.txt", "no list"),
        ("results --truth .", "holds no pictures"),
        ("results", "--truth"),
        ("--truth image", "nothing to score"),
        ("absent --truth image", "no folder absent"),
        ("numbered --truth image", "such as 0.png, matches a photo"),
        ("twice --truth image", "both the paired result of 00000_00"),
        ("--spec vii --truth image", "--garments"),
        ("--spec vii --data . --pictures results", "not empty"),
    ],
)
def test_a_mistake_is_explained(shoot, results, tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(shoot / "image", "image")
    Path("p.txt").write_text("00000_00.jpg 00001_00.jpg")
    for name in "numbered/0.png", "twice/00000_00.png", "twice/00000_00.jpg":
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()
    assert main(["evaluate", *arguments.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line

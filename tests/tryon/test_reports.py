import base64
import csv
import io
import json
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from eval.reports.survey import survey_cells
from tryon import TryOnError, evaluate, tally_ratings, write_rating_sheet
from tryon.cli import main

HOSTILE = "=1+1|<script>a_b & 5%</script>\\x\x1b\n"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    @property
    def pictures(self):
        sources = (attributes["src"].partition(",")[2] for tag, attributes in self.tags if tag == "img")
        return [Image.open(io.BytesIO(base64.b64decode(source))) for source in sources]


@pytest.fixture(scope="module")
def scores(shoot):
    options = {"garments": shoot / "cloth", "protocol": "survey", "metrics": "ssim,face,swap_return"}
    return evaluate([shoot / "noisy", shoot / "image"], shoot / "image", names=[HOSTILE, "perfect"], **options)


def test_csv_has_every_cell_and_no_formula(scores, tmp_path):
    scores.save(tmp_path / "s.csv", reference=True)
    rows = list(csv.DictReader(io.StringIO((tmp_path / "s.csv").read_text("utf-8-sig"))))
    ours, theirs = rows[: len(scores.cells)], [row for row in rows[len(scores.cells) :] if row["value"]]
    said = " ".join(row["note"] for row in rows)
    assert [float(row["value"]) for row in ours] == [one.value for one in scores.cells]
    assert (
        ours[0]["method"].startswith("'=1+1") and "at 192x256" in said and "unavailable" in said and "torch 2." in said
    )
    assert len(theirs) == 44 and {row["note"] for row in theirs} == {"another test set"}


def test_markdown_keeps_its_columns(scores):
    header, _, hostile, perfect = scores.text("markdown").split("\n\n")[1].splitlines()
    assert header == "| Method | Paired Clothing | Paired Person | Paired All | Unpaired Person |"
    assert len(re.findall(r"(?<!\\)\|", hostile)) == 6 and "<script>" not in hostile
    assert perfect == "| perfect | 1.000 ±0.000 | 1.000 ±0.000 | 1.000 ±0.000 | - |"


def test_latex_and_the_terminal_get_only_text(scores):
    latex = scores.text("latex")
    assert r"a\_b \& 5\%" in latex and latex.isascii() and r"\x" not in latex
    assert "\x1b" not in str(scores) + latex


@pytest.mark.parametrize("form", ["terminal", "markdown", "latex", "html"])
def test_the_surveys_figures_come_marked(scores, form):
    assert "0.924" in scores.text(form, reference=True) and "another test set" in scores.text(form, reference=True)
    assert form == "html" or "Style-Flow" not in scores.text(form)


def test_the_reference_data_is_the_papers():
    if not (paper := Path(__file__).parents[3] / "shared/papers/try-on-survey.txt").exists():
        pytest.skip("needs the survey in ../shared/papers, which is not part of the project")
    appendix = paper.read_text().partition("TABLE III")[2]
    assert [one.value for one in survey_cells()] == list(map(float, re.findall(r"\t(\d+\.\d+)", appendix)))


def test_the_report_stands_alone_and_shows_the_worst_first(scores):
    page = Page(scores.text("html"))
    links = [attributes[name] for _, attributes in page.tags for name in ("src", "href") if name in attributes]
    assert all(link.startswith("data:") for link in links) and "script" not in dict(page.tags)
    assert HOSTILE in page.text and {one.size for one in page.pictures} == {(288, 384)}
    assert sum("transform" in attributes for _, attributes in page.tags) == len(scores.cells)  # the charts' marks
    each = scores.cell("ssim", "paired", "all", HOSTILE).pictures
    assert re.findall(r"(\d{5}_00): ", page.text.partition("paired, by SSIM")[2])[:6] == sorted(each, key=each.get)


def test_the_command_writes_every_form(shoot, tmp_path):
    outputs = [f"--{form}={tmp_path / form}" for form in ("json", "csv", "markdown", "latex", "html")]
    assert main(["evaluate", str(shoot / "noisy"), "--truth", str(shoot / "image"), "--metrics=l1", *outputs]) == 0
    value = json.loads((tmp_path / "json").read_text())["cells"][0]["value"]
    assert str(value) in (tmp_path / "csv").read_text()
    assert all(f"{value:.3f}" in (tmp_path / form).read_text() for form in ("markdown", "latex", "html"))


@pytest.fixture
def sheet(tmp_path):
    """Of a method whose pictures are dark, and one whose pictures are light and larger."""
    for method, level, scale in ("nightly", 20, 1), ("sunny", 230, 4):
        (tmp_path / method).mkdir()
        for n in range(5):
            Image.new("RGB", (96 * scale, 128 * scale), (level, level, 40 * n)).save(tmp_path / method / f"{n}.png")
    folders = [str(tmp_path / name) for name in ("nightly", "sunny")]
    assert main(["rating-sheet", *folders, "-o", str(tmp_path / "sheet.html"), "--samples", "3"]) == 0
    return Page((tmp_path / "sheet.html").read_text())


def answer(page, path, rater, dark, light):
    grades = [dark if np.array(one)[0, 0, 0] < 128 else light for one in page.pictures]
    record = {"version": 1, "sheet": dict(page.tags)["form"]["data-sheet"], "rater": rater, "grades": grades}
    path.write_text(json.dumps(record))


def test_a_rating_sheet_is_blind_and_shows_the_same_people(sheet, tmp_path):
    assert not re.search("nightly|sunny", (tmp_path / "sheet.html").read_text())
    assert [one.size for one in sheet.pictures] == [(384, 512)] * 6
    assert len({round(np.array(one)[0, 0, 2] / 40) for one in sheet.pictures}) == 3
    assert [attributes["value"] for tag, attributes in sheet.tags if tag == "input"] == list("54321") * 6
    with pytest.raises(TryOnError, match="exists"):
        write_rating_sheet(tmp_path / "sunny", tmp_path / "sheet.html")


def test_a_missing_picture_does_not_give_one_method_other_people(sheet, tmp_path):
    (tmp_path / "sunny/0.png").unlink()
    key = write_rating_sheet([tmp_path / "nightly", tmp_path / "sunny"], tmp_path / "other.html", samples=4)
    shown = sorted(Path(one["picture"]).stem for one in json.loads(key.read_text())["questions"])
    assert shown == list("11223344")
    assert main(["tally", str(key), str(tmp_path), "--json", str(tmp_path / "tally.json")]) == 1


def test_the_tally_counts_each_rater_once(sheet, tmp_path, capsys):
    for name, rater, dark, light in ("a", "1", 1, 5), ("a (1)", "1", 1, 5), ("b", "2", 2, 5):
        answer(sheet, tmp_path / f"{name}.json", rater, dark, light)
    tally = tally_ratings(tmp_path / "sheet.key.json", tmp_path)
    assert tally.raters == 2 and {name: one.mean for name, one in tally.methods.items()} == {"sunny": 5, "nightly": 1.5}
    assert tally.methods["nightly"].shares == {5: 0, 4: 0, 3: 0, 2: 0.5, 1: 0.5}
    assert main(["tally", str(tmp_path / "sheet.key.json"), str(tmp_path / "b.json")]) == 0
    assert re.search(r"nightly +2.00 +0% +0% +0% +100% +0%", capsys.readouterr().out)


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"sheet": "0"}, "another sheet"), ({"grades": [9] * 6}, "from 1 to 5"), ({"grades": 3}, "not a rater's")],
)
def test_answers_that_do_not_fit_are_refused(sheet, tmp_path, change, cause):
    answer(sheet, path := tmp_path / "a.json", "1", 1, 5)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(TryOnError, match=cause):
        tally_ratings(tmp_path / "sheet.key.json", path)

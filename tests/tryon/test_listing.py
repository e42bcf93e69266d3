import random

import pytest

from tryon import TryOnError
from tryon.data.listing import id_of, read_pair_list

NAMES = ("{:05}_00", "{:06}_0", "S{}-A11@12.1=person_half_front", "fashionWOMENTees_Tanksid{:08}_1front")


def saved(rows, rng):
    """The lines of a list as a person or a spreadsheet might save it."""
    separator, quote = rng.choice([" ", "\t", ",", ", ", ";", "   "]), rng.choice(["", '"'])
    folder, ending = rng.choice(["", "image/", "train\\image\\"]), rng.choice([".jpg", ".png", ".JPG", ""])
    numbered, extra = ending and rng.random() < 0.3, rng.choice([[], ["upper"], ["", ""]])
    lines = rng.choice([[], ["# made in 2024"]]) + rng.choice([[], ["Pairs"], [f"from{separator}to"]])
    for number, row in enumerate(rows):
        cells = [str(number)] * bool(numbered) + [f"{quote}{folder}{name}{ending}{quote}" for name in row] + extra
        lines += [separator.join(cells) + rng.choice(["", " "]), *rng.choice([[], [], [""], [separator]])]
    return lines


def random_rows(rng):
    name = rng.choice(NAMES)
    return [[name.format(rng.randrange(100, 20000)) for _ in range(2)] for _ in range(rng.randint(1, 8))]


def write(path, lines, rng):
    text = rng.choice(["\n", "\r\n", "\r"]).join(lines + rng.choice([[], [""]]))
    path.write_bytes(text.encode(rng.choice(["utf-8", "utf-8-sig"])))


def test_lists_as_people_save_them_read_as_clean_ones(tmp_path):
    for seed in range(300):
        rng = random.Random(seed)
        write(tmp_path / "pairs.txt", saved(expected := random_rows(rng), rng), rng)
        rows, malformed = read_pair_list(tmp_path / "pairs.txt")
        assert ([[id_of(name) for name in row[:2]] for row in rows], malformed) == (expected, []), seed


def test_a_malformed_line_is_named_and_spoils_no_other(tmp_path):
    for seed in range(300):
        rng = random.Random(seed)
        lines = saved(expected := random_rows(rng), rng)
        bad = rng.choice(["00001_00.jpg", "00001_00", "001.jpg 002.jpg 003.jpg 004.jpg", "001.jpg upper"])
        lines.insert(place := rng.choice([len(lines), len(lines) - 1]), bad)
        write(tmp_path / "pairs.txt", lines, rng)
        rows, (message,) = read_pair_list(tmp_path / "pairs.txt")
        assert [[id_of(name) for name in row[:2]] for row in rows] == expected, seed
        assert message.startswith(f"Line {place + 1} of") and bad in message, seed


def test_an_empty_list_is_a_fault(tmp_path):
    (tmp_path / "pairs.txt").write_text("\r\n")
    rows, (message,) = read_pair_list(tmp_path / "pairs.txt")
    assert not rows and "is empty" in message


def test_a_list_in_another_encoding_is_refused(tmp_path):
    (tmp_path / "pairs.txt").write_text("a.jpg b.jpg", encoding="utf-16")
    with pytest.raises(TryOnError, match=r"UTF-16.*Excel.*Save it as UTF-8"):
        read_pair_list(tmp_path / "pairs.txt")


def read(tmp_path, text):
    (tmp_path / "pairs.txt").write_text(text)
    rows, malformed = read_pair_list(tmp_path / "pairs.txt")
    return ["|".join(row[:2]) for row in rows], malformed


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("anna,red\nbo,blue\nx001,y001", ["anna|red", "bo|blue", "x001|y001"]),
        ("model_a,top_red\nmodel_b,top_blue", ["model_a|top_red", "model_b|top_blue"]),
        ("person,garment\nmodel,top", ["model|top"]),
        ("Kundin;Artikel\na.jpg;b.jpg", ["a.jpg|b.jpg"]),
        ("#3.jpg,a.jpg\n# b.jpg,c.jpg\n#note", ["#3.jpg|a.jpg"]),
        ("2 anna.jpg,shirt.jpg", ["2 anna.jpg|shirt.jpg"]),
        (",person,garment\n7,anna,red\n3,bo,blue", ["anna|red", "bo|blue"]),
        ("1,anna,red\n2,bo,blue", ["anna|red", "bo|blue"]),
        ("101,202,upper\n303,404,upper", ["101|202", "303|404"]),
        ("A17,a.jpg,b.jpg\nB2,c.jpg,d.jpg", ["a.jpg|b.jpg", "c.jpg|d.jpg"]),
        ('"li, bo.jpg",red.jpg', ["li, bo.jpg|red.jpg"]),
        ("li, bo.jpg;red.jpg", ["li, bo.jpg|red.jpg"]),
        ("a.jpg\tb.jpg\nc.jpg d.jpg", ["a.jpg|b.jpg", "c.jpg|d.jpg"]),
        ("sep=;\nperson;garment\nli, bo;red", ["li, bo|red"]),
        ("sep=|\nanna|red", ["anna|red"]),
    ],
)
def test_no_row_vanishes_or_shifts(tmp_path, text, expected):
    assert read(tmp_path, text) == (expected, [])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("a.jpg,b.jpg,c.jpg", "it names 3 pictures"),
        ('"a.jpg,b.jpg', "too few names"),
        ("a.jpg b.jpg", "parted by ','"),
        ("7,a.jpg,b.jpg", "'7' is not a picture's name"),
        ("a\0,b\0", "not plain text"),
    ],
)
def test_a_malformed_line_is_told_why(tmp_path, line, cause):
    rows, (message,) = read(tmp_path, f"x.jpg,y.jpg\n{line}\ny.jpg,z.jpg")
    assert rows == ["x.jpg|y.jpg", "y.jpg|z.jpg"] and message.startswith("Line 2") and cause in message

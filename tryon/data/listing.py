"""Which files and ids a data set has."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from tryon.errors import TryOnError
from tryon.files import PathLike

PICTURES = {".jpg", ".jpeg", ".png", ".webp", ".avif", ".bmp", ".tif", ".tiff", ".heic", ".heif", ".jfif"}
PICTURES |= {".jpe", ".hif", ".gif"}
_DATA = PICTURES | {".json", ".npy", ".npz"}
Exists = Callable[[str], bool]  # whether a name is that of a photo for its column
_SEPARATORS = "\t;, "  # the least likely to be part of a name comes first
_INDEX = re.compile(r"(?i)|#|id|index|no\.?|nr\.?|number|row|unnamed: 0")
_HEADING = re.compile(
    r"(?i)(?:(?:people|person|model|human|image|img|photo|picture|garment|cloth|clothes|clothing|top|product|pair|"
    r"from|to|source|target|file|name|path|id)s?[ _-]?)+"
)
_SAMPLE = 1000  # lines, from which a list's form is told
# In a folder of plain photos. The first two are needed; the others hold the user's own annotations.
PLAIN_FOLDERS = {
    "people": ("people", "person", "persons", "image", "images"),
    "garments": ("garments", "garment", "clothes", "cloth"),
    "parse": ("parse", "image-parse-v3", "image-parse"),
    "keypoints": ("keypoints", "openpose_json", "openpose-json", "pose"),
    "densepose": ("densepose", "image-densepose"),
    "mask": ("masks", "cloth-mask", "cloth_mask"),
}


def list_files(folder: Path, suffixes: Collection[str] = _DATA) -> list[Path]:
    return [path for path in sorted(folder.iterdir()) if path.suffix.lower() in suffixes and path.name[0] != "."]


def files_by_stem(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in list_files(folder)}


def plain_folder(root: Path, kind: str) -> Path | None:
    inside = {path.name.lower(): path for path in root.iterdir() if path.is_dir()} if root.is_dir() else {}
    return next((inside[name] for name in PLAIN_FOLDERS[kind] if name in inside), None)


def plain_files(root: Path, kind: str) -> dict[str, Path]:
    """Files by id, which is the name without the white space that would break a pair list."""
    folder, photos = plain_folder(root, kind), kind in ("people", "garments")
    if folder is None and photos:
        raise TryOnError(f"There is no folder {root / kind}. Put the photos in 'people' and 'garments' there.")
    files: dict[str, Path] = {}
    for path in list_files(folder, PICTURES if photos else _DATA) if folder else []:
        id_ = re.sub(r"\s+", "_", path.stem if photos else path.stem.removesuffix("_keypoints"))
        if files.setdefault(id_, path) != path:
            raise TryOnError(f"{files[id_]} and {path} would both be named {id_}. Rename one.")
    return files


def require_none_missing(root: PathLike, missing: list[str], samples: str) -> None:
    if missing:
        listed = ", ".join(missing[:10]) + (", ..." if missing[10:] else "")
        raise TryOnError(f"{root} lacks {len(missing)} file(s): {listed}. Add them or remove those {samples}.")


def _read_text(path: PathLike) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "it is in another encoding, such as UTF-16 (Excel's Unicode Text)"
        raise TryOnError(f"Cannot read the list {path}: {cause}. Save it as UTF-8, with one entry a line.") from error


def read_lines(path: PathLike) -> list[str]:
    return [line.strip() for line in _read_text(path).splitlines() if line.strip()]


def _is_picture(name: str) -> bool:
    return name[name.rfind(".") :].lower() in PICTURES


def id_of(name: str) -> str:
    """A picture's name or path, with either kind of slash, stands for its id."""
    last = name.replace("\\", "/").rpartition("/")[2]
    return last.rpartition(".")[0] if _is_picture(last) else last


def read_id_list(path: PathLike) -> list[str]:
    """One id or picture a line, whatever follows the picture."""
    return [id_of(re.sub(r"(?i)(\.(jpe?g|png))\s.*", r"\1", line)) for line in read_lines(path)]


def _cells(line: str, separator: str, exists: Sequence[Exists]) -> list[str]:
    """Each line is parsed alone, so that a stray quote cannot swallow the next ones."""
    line = line[: csv.field_size_limit()]
    text = line.expandtabs(1).strip() if separator == " " else line
    cells = [cell.strip() for cell in next(csv.reader([text], delimiter=separator, skipinitialspace=True))]
    ends = [place + 1 for place, cell in enumerate(cells) if _is_picture(cell)]
    if separator != " " or len(ends) < len(exists):
        return cells
    # Names with spaces end at their extensions. A number before the first is a cell, unless the file is so named.
    if cells[0].isdigit() and not exists[0](" ".join(cells[: ends[0]])):
        ends.insert(0, 1)
    return [" ".join(cells[start:end]) for start, end in zip([0, *ends], ends, strict=False)] + cells[ends[-1] :]


def _separator(lines: list[str], exists: Sequence[Exists]) -> str:
    """The one that gives the most lines their pictures; or else, that is the first to part the most lines."""
    whole, parted = Counter[str](), Counter[str]()
    for line in [line for line in lines if not line.lstrip().startswith("#")] or lines:
        cells = {one: list(filter(None, _cells(line, one, exists))) for one in _SEPARATORS}
        whole.update(one for one in cells if sum(map(_is_picture, cells[one])) == len(exists))
        parted.update([one for one in cells if len(cells[one]) >= len(exists)][:1])
    return max(_SEPARATORS, key=lambda one: (whole[one], parted[one]))


def _names_a_photo(cells: list[str], exists: Sequence[Exists]) -> bool:
    return any(_is_picture(cell) or one(cell) for cell in cells for one in exists)


def _is_comment(line: str, cells: list[str], exists: Sequence[Exists]) -> bool:
    """`#3.jpg` is a name, and `# 3.jpg` is one only if there is such a photo."""
    if not cells[0].startswith("#") or exists[0](cells[0]):
        return False
    return line.lstrip().startswith("# ") or not _names_a_photo(cells, exists)


def _is_header(cells: list[str], others: list[list[str]], exists: Sequence[Exists]) -> bool:
    """It names no photo, and either has the usual words or is unlike the other lines."""
    named = list(filter(None, cells))
    if _names_a_photo(named, exists) or any(re.search(r"\d{3}", cell) for cell in named):
        return False
    usual = sum(bool(_HEADING.fullmatch(cell[:80])) for cell in named) >= min(2, len(named))
    return usual or 2 * sum(any(map(_is_picture, row)) for row in others) > len(others)


def _has_index(header: list[str], rows: list[list[str]], exists: Sequence[Exists]) -> bool:
    """Where the photos are decides; failing that, the header or a first column that counts the rows."""

    def evidence(start: int) -> tuple[int, int]:
        real = sum(one(name) for row in rows for one, name in zip(exists, row[start:], strict=False))
        return real, sum(sum(map(_is_picture, row[start : start + len(exists)])) == len(exists) for row in rows)

    if evidence(0) != evidence(1):
        return evidence(1) > evidence(0)
    if header:
        return len(header) > len(exists) and bool(_INDEX.fullmatch(header[0]))
    counts = (len(row) > len(exists) and row[0] in (str(place), str(place + 1)) for place, row in enumerate(rows))
    return 2 * sum(counts) > len(rows)


def _fault(cells: list[str], start: int, exists: Sequence[Exists]) -> str:
    columns, names = len(exists), cells[start : start + len(exists)]
    if (pictures := sum(map(_is_picture, cells))) > columns:
        return f"it names {pictures} pictures"
    if len(names) < columns or not all(names):
        return "it has too few names"
    if any("\0" in name for name in names):
        return "it is not plain text"
    doubtful = [name for name, one in zip(names, exists, strict=True) if not _is_picture(name) and not one(name)]
    return f"{doubtful[0][:80]!r} is not a picture's name" if pictures and doubtful else ""


def read_numbered_pairs(path: PathLike, exists: Sequence[Exists]) -> tuple[dict[int, list[str]], list[str]]:
    """By line number, the rows that start with a name for each of `exists`; and a message for each other line.

    Comments, one header and an index column are dropped.
    """
    lines = {number: line for number, line in enumerate(_read_text(path).splitlines(), 1) if line.strip()}
    if declared := re.fullmatch(r'"?sep=([^"])[",;\s]*', lines.get(1, "")):  # Excel's way
        del lines[1]
    separator = declared[1] if declared else _separator(list(lines.values())[:_SAMPLE], exists)
    table = {number: _cells(line, separator, exists) for number, line in lines.items()}
    table = {n: cells for n, cells in table.items() if any(cells) and not _is_comment(lines[n], cells, exists)}
    sample, header = list(table.values())[:_SAMPLE], []
    if sample and _is_header(sample[0], sample[1:], exists):
        header, sample = table.pop(min(table)), sample[1:]
    start, rows, malformed = int(_has_index(header, sample, exists)), {}, []
    for number, cells in table.items():
        if fault := _fault(cells, start, exists):
            remedy = f"Name {len(exists)} photos on it, parted by {separator!r}."
            malformed.append(f"Line {number} of {path} is {lines[number].strip()[:80]!r}: {fault}. {remedy}")
        else:
            rows[number] = cells[start:]
    return rows, malformed if table else [f"The list {path} is empty. Fill it, or delete it."]


def read_pair_list(path: PathLike, columns: int = 2) -> tuple[list[list[str]], list[str]]:
    """As `read_numbered_pairs`, by the look of the names alone."""
    rows, malformed = read_numbered_pairs(path, [lambda name: False] * columns)
    return list(rows.values()), malformed

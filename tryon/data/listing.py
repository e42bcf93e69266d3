"""Which files and ids a data set has."""

import re
from collections.abc import Collection
from pathlib import Path

from tryon.errors import TryOnError
from tryon.files import PathLike

PICTURES = {".jpg", ".jpeg", ".png", ".webp", ".avif", ".bmp", ".tif", ".tiff", ".heic", ".heif", ".jfif"}
_DATA = PICTURES | {".json", ".npy", ".npz"}
_CELL = re.compile(r"""[^\s,;"]+""")
_PHOTO = re.compile(rf"""(?i)[^\s,;"][^\t"]*?(?:{"|".join(map(re.escape, PICTURES))})(?=[\s,;"]|$)""")
_HEADING = re.compile(r"(?i)(people|person|model|human|image|img|photo|garment|cloth|top|product)[a-z_ ]*")
_LONGEST_LINE = 2000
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
        cause = getattr(error, "strerror", None) or "it is not in UTF-8"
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


def _cells(line: str, columns: int) -> list[str]:
    """Spaces part the cells unless the names have some: then their extensions do, or else commas or tabs."""
    words, rest = _CELL.findall(line), re.sub(r"^\d+[,;\t]", "", line)
    pictures = list(map(_is_picture, words[bool(words) and words[0].isdigit() and len(words) > columns :]))
    if all(pictures[:columns]) or line.lstrip().startswith("#"):
        return words
    if any(pictures):
        return names if len(names := _PHOTO.findall(rest[:_LONGEST_LINE])) == columns else words
    cells = [cell.strip(' "') for cell in re.split(r"[,;\t]", line) if cell.strip(' "')]
    return cells if len(cells) >= columns else words


def read_pair_list(path: PathLike, columns: int = 2) -> tuple[list[list[str]], list[str]]:
    """The rows that start with that many photos' names, and a message for each line that does not.

    Headers, comments and a column of row numbers are dropped.
    """
    lines = [(number, _cells(line, columns)) for number, line in enumerate(_read_text(path).splitlines(), 1)]
    lines = [(number, cells) for number, cells in lines if cells and not cells[0].startswith("#")]
    lines = lines[bool(lines) and all(map(_HEADING.fullmatch, lines[0][1])) :]
    with_names = (any(_is_picture(cell) or re.search(r"\d{3}", cell) for cell in cells) for _, cells in lines)
    rows, malformed = [], []
    for number, cells in lines[next((index for index, named in enumerate(with_names) if named), 0) :]:
        pictures = list(map(_is_picture, cells))
        if cells[0].isdigit() and sum(pictures) >= columns:
            cells, pictures = cells[1:], pictures[1:]
        if len(cells) >= columns and sum(pictures) in (0, columns) and not any(pictures[columns:]):
            rows.append(cells)
        else:
            malformed.append(f"Line {number} of {path} is {' '.join(cells)[:80]!r}. Name {columns} photos on it.")
    return rows, malformed if lines else [f"The list {path} is empty. Fill it, or delete it."]

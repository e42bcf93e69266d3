"""Which files and ids a data set has."""

import re
from collections.abc import Collection
from pathlib import Path, PureWindowsPath

from tryon.errors import TryOnError
from tryon.files import PathLike

PICTURES = {".jpg", ".jpeg", ".png", ".webp", ".avif", ".bmp", ".tif", ".tiff"}
_DATA = PICTURES | {".json", ".npy", ".npz"}


def list_files(folder: Path, suffixes: Collection[str] = _DATA) -> list[Path]:
    return [path for path in sorted(folder.iterdir()) if path.suffix.lower() in suffixes and path.name[0] != "."]


def files_by_stem(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in list_files(folder)}


def require_none_missing(root: PathLike, missing: list[str], samples: str) -> None:
    if missing:
        listed = ", ".join(missing[:10]) + (", ..." if missing[10:] else "")
        raise TryOnError(f"{root} lacks {len(missing)} file(s): {listed}. Add them or remove those {samples}.")


def read_lines(path: PathLike) -> list[str]:
    try:
        lines = Path(path).read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "it is not in UTF-8"
        raise TryOnError(f"Cannot read the list {path}: {cause}. Save it as UTF-8, with one entry a line.") from error
    return [line.strip() for line in lines if line.strip()]


def read_id_list(path: PathLike) -> list[str]:
    """One id a line. A picture's name or path stands for its id, whatever follows it on the line."""
    firsts = (re.sub(r"(?i)(\.(jpe?g|png))\s.*", r"\1", line) for line in read_lines(path))
    names = map(PureWindowsPath, firsts)  # reads both kinds of slash
    return [name.stem if name.suffix.lower() in PICTURES else name.name for name in names]

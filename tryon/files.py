"""Writing files so that a failure or a kill never leaves half of one."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tryon.errors import TryOnError

PathLike = str | os.PathLike[str]


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` once the block has succeeded."""
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary.touch()
        usual = temporary.stat().st_mode
        yield temporary
        temporary.chmod(usual)  # safetensors makes its files private
        temporary.replace(target)
    except OSError as error:
        raise TryOnError(f"Cannot write {path}: {error.strerror or error}. Choose another path.") from error
    finally:
        with suppress(OSError):
            temporary.unlink()


@contextmanager
def atomic_files(folder: Path) -> Iterator[Path]:
    """Yield a temporary folder. Once the block has succeeded, each file in it replaces its like in `folder`."""
    temporary = folder / f".{secrets.token_hex(8)}.part"
    try:
        yield temporary
        for written in [path for path in temporary.rglob("*") if path.is_file()]:
            with atomic(folder / written.relative_to(temporary)) as place:
                written.replace(place)
    except OSError as error:
        raise TryOnError(f"Cannot write {folder}: {error.strerror or error}. Choose another path.") from error
    finally:
        shutil.rmtree(temporary, ignore_errors=True)


def write_text(path: PathLike, text: str, encoding: str = "utf-8") -> None:
    """A file's name that is no Unicode may be in the text."""
    with atomic(path) as temporary:
        temporary.write_text(text, encoding, "backslashreplace")


def require_writable(path: PathLike) -> None:
    """For a check before long work. Nothing is written."""
    target = Path(os.path.realpath(path))
    folder = next((one for one in target.parents if one.exists()), target)
    if target.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        cause = "it is a folder" if target.is_dir() else f"{folder} is not a folder that you can write in"
        raise TryOnError(f"Cannot write {path}: {cause}. Choose another path.")


def require_empty(folder: Path, purpose: str) -> None:
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise TryOnError(f"{folder} is not empty. Choose a new folder for {purpose}.")

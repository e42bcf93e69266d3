"""Writing files so that a failure or a kill never leaves half of one."""

import os
import secrets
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
        yield temporary
        temporary.replace(target)
    except OSError as error:
        raise TryOnError(f"Cannot write {path}: {error.strerror or error}. Choose another path.") from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def require_empty(folder: Path, purpose: str) -> None:
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise TryOnError(f"{folder} is not empty. Choose a new folder for {purpose}.")

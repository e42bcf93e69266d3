"""Our other packages have common names, which a user's own files can hide."""

from importlib.util import find_spec
from pathlib import Path

from tryon.errors import TryOnError


def require_packages(*names: str) -> None:
    for name in names:
        found = find_spec(name)
        ours = Path(__file__).resolve().parents[1] / name / "__init__.py"
        if found and not (found.origin and Path(found.origin).resolve() == ours):
            culprit = found.origin or next(iter(found.submodule_search_locations or [name]))
            raise TryOnError(f"{culprit} hides tryon's own '{name}' package. Rename it, or run from another folder.")

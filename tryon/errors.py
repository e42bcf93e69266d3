"""The one exception that users need to catch."""

from collections.abc import Iterable
from difflib import get_close_matches


class TryOnError(Exception):
    """Something is wrong with an input. The message names it, the cause and the remedy."""


def require_known(kind: str, name: object, choices: Iterable[str]) -> None:
    valid = list(choices)
    if name not in valid:
        nearest = get_close_matches(str(name), valid, 1)
        hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
        raise TryOnError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(valid)}.")

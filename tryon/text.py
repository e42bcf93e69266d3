"""Users' names and messages, kept as text wherever they are written."""

import re


def printable(text: str) -> str:
    """A file's name may hold line breaks, a terminal's codes, or bytes that are no text."""
    return "".join(sign if sign.isprintable() else ascii(sign)[1:-1] for sign in text)


def as_cell(text: str) -> str:
    """Or a spreadsheet would run it."""
    return re.sub(r"^(?=\s*[=+\-@])", "'", printable(text))

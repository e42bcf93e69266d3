"""Scores that can be printed and saved."""

from pathlib import Path

from eval.reports import pages, text
from eval.scores import Scores
from tryon.errors import TryOnError, require_known
from tryon.files import PathLike, write_text

_WRITERS = {"csv": text.spreadsheet, "markdown": text.markdown, "latex": text.latex, "html": pages.report}
_EXTENSIONS = {".json": "json", ".csv": "csv", ".md": "markdown", ".tex": "latex", ".html": "html"}


class Evaluation(Scores):
    def __str__(self) -> str:
        return text.terminal(self)

    __repr__ = __str__

    def text(self, form: str = "terminal", *, reference: bool = False) -> str:
        """As terminal, json, csv, markdown, latex or html. `reference` adds the survey's tables to all but JSON."""
        require_known("form", form, ["terminal", "json", *_WRITERS])
        return self.to_json() if form == "json" else _WRITERS.get(form, text.terminal)(self, reference)

    def save(self, path: PathLike, form: str | None = None, *, reference: bool = False) -> None:
        """By default in the form that the extension names."""
        if not (form := form or _EXTENSIONS.get(Path(path).suffix.lower())):
            raise TryOnError(f"Cannot write {path}: its extension names no form. Use {', '.join(_EXTENSIONS)}.")
        write_text(path, self.text(form, reference=reference), "utf-8-sig" if form == "csv" else "utf-8")  # for Excel

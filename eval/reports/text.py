"""Scores for a terminal, Markdown, LaTeX and a spreadsheet. Names stay text in each."""

import csv
import io
import re
from collections.abc import Callable

from eval.reports.notes import notes, provenance, summary
from eval.reports.survey import CAPTION, survey_cells
from eval.reports.tables import Table, reference_tables, tables
from eval.scores import Scores

_LATEX = str.maketrans(
    {sign: rf"\{sign}" for sign in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "[": "{[}", "*": "{*}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
    | {"↑": r"$\uparrow$", "↓": r"$\downarrow$", "†": r"$^\dagger$", "‡": r"$^\ddagger$"}
)


def printable(text: str) -> str:
    """A file's name may hold line breaks, a terminal's codes, or bytes that are no text."""
    return "".join(sign if sign.isprintable() else ascii(sign)[1:-1] for sign in text)


def _parts(scores: Scores, reference: bool, widest: int = 99) -> tuple[list[Table], list[str]]:
    others = reference_tables(scores.cells) if reference else []
    return tables(scores.cells, widest) + others, [summary(scores), *notes(scores), *[CAPTION] * bool(others)]


def _escaped(table: Table, escape: Callable[[str], str]) -> list[list[str]]:
    return [[escape(printable(text)) for text in row] for row in (table.header, *table.rows)]


def aligned(table: Table) -> str:
    rows = _escaped(table, str)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]
    return "\n".join(filter(None, [table.title, *lines]))


def terminal(scores: Scores, reference: bool = False) -> str:
    made, said = _parts(scores, reference, widest=5)
    return "\n\n".join([*map(aligned, made), "\n".join(map(printable, said))]) + "\n"


def markdown(scores: Scores, reference: bool = False) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$#@]", r"\\\g<0>", text)

    made, said = _parts(scores, reference)
    blocks, said = [], said + provenance(scores)
    for table in made:
        header, *rows = (f"| {' | '.join(row)} |" for row in _escaped(table, escape))
        blocks += [f"**{table.title}**"] * bool(table.title)
        blocks.append("\n".join([header, "|---" * len(table.header) + "|", *rows]))
    return "\n\n".join([*blocks, "\n".join(f"- {escape(printable(note))}" for note in said)]) + "\n"


def latex(scores: Scores, reference: bool = False) -> str:
    """It needs no package."""
    made, said = _parts(scores, reference, widest=4)
    lines = [f"% {printable(line)}" for line in provenance(scores)]
    for table in made:
        header, *rows = (" & ".join(row) + r" \\" for row in _escaped(table, lambda text: text.translate(_LATEX)))
        lines += [r"\begin{table}[ht]", r"\centering", rf"\caption{{{(table.title or 'Scores').translate(_LATEX)}}}"]
        lines += [rf"\begin{{tabular}}{{l{'c' * len(table.header[1:])}}}", r"\hline", header, r"\hline", *rows]
        lines += [r"\hline", r"\end{tabular}", r"\end{table}", ""]
    return "\n".join([*lines, *(rf"{{\footnotesize {printable(note).translate(_LATEX)}\par}}" for note in said)]) + "\n"


def spreadsheet(scores: Scores, reference: bool = False) -> str:
    """CSV, with a line for each cell and then one for each note."""

    def as_text(text: str) -> str:
        return re.sub(r"^(?=\s*[=+\-@])", "'", printable(text))  # or a spreadsheet would run it

    writer = csv.writer(file := io.StringIO(), lineterminator="\n")
    writer.writerow("method metric condition region value low high count protocol test_set note".split())  # noqa: SIM905
    protocol, truth = scores.protocol.name, as_text(scores.truth)
    for one in scores.cells:
        note = "; ".join(["too few pictures"] * one.too_few + ["not the published network file"] * one.other_weights)
        figures = one.value, *(one.interval or ("", "")), one.count
        writer.writerow([as_text(one.method), one.metric, one.condition, one.region, *figures, protocol, truth, note])
    for note in summary(scores), *notes(scores), *provenance(scores):
        writer.writerow([*[""] * 8, protocol, truth, as_text(note)])
    measured = {one.metric for one in scores.cells}
    for one in survey_cells() if reference else []:
        if one.metric in measured:
            place = one.method, one.metric, one.condition, one.region
            writer.writerow([*place, one.value, "", "", "", "", "the survey's", "another test set"])
    return file.getvalue()

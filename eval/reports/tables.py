"""Cells arranged as tables, with a row for each method."""

from collections.abc import Sequence
from typing import NamedTuple

from eval.metrics import METRICS
from eval.reports.notes import OTHER_WEIGHTS, TOO_FEW
from eval.reports.survey import survey_cells
from eval.scores import Cell

Column = tuple[str, str, str]  # a metric, a condition and a region


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def titled(metric: str) -> str:
    return f"{METRICS[metric].title} {'↑' if METRICS[metric].higher_is_better else '↓'}"


def place_name(condition: str, region: str) -> str:
    return f"{condition} {region}".title()


def figure(cell: Cell) -> str:
    digits = METRICS[cell.metric].digits
    spread = f" ±{(cell.interval[1] - cell.interval[0]) / 2:.{digits}f}" if cell.interval else ""
    return f"{cell.value:.{digits}f}{spread}{TOO_FEW * cell.too_few}{OTHER_WEIGHTS * cell.other_weights}"


def tables(cells: Sequence[Cell], widest: int = 99) -> list[Table]:
    """A metric that is split by region has a table of its own, as in the survey. The others share theirs."""
    metrics = dict.fromkeys(one.metric for one in cells)
    present = {(one.metric, one.condition, one.region) for one in cells}
    columns = [(name, *place) for name in metrics for place in METRICS[name].places if (name, *place) in present]
    split = {name for name, _, region in columns if region != "all"}
    made = [
        _table(titled(name), cells, {column: place_name(*column[1:]) for column in columns if column[0] == name})
        for name in metrics
        if name in split
    ]
    others = [column for column in columns if column[0] not in split]
    for first in range(0, len(others), widest):
        made.append(_table("", cells, {column: _heading(column) for column in others[first : first + widest]}))
    return made


def reference_tables(cells: Sequence[Cell]) -> list[Table]:
    """The survey's, for the metrics that were measured."""
    metrics = {one.metric for one in cells}
    found = tables([one for one in survey_cells() if one.metric in metrics])
    return [one._replace(title=f"{one.title}, in the survey, on another test set") for one in found]


def _heading(column: Column) -> str:
    metric, condition, _ = column
    return titled(metric) if len(METRICS[metric].places) == 1 else f"{condition.title()} {titled(metric)}"


def _table(title: str, cells: Sequence[Cell], headings: dict[Column, str]) -> Table:
    figures = {(one.method, one.metric, one.condition, one.region): figure(one) for one in cells}
    methods = dict.fromkeys(one.method for one in cells)
    rows = [[method, *(figures.get((method, *column), "-") for column in headings)] for method in methods]
    return Table(title, ["Method", *headings.values()], rows)

"""Where the marks go in a chart like the survey's Fig. 7: a line for each place, a mark for each method."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eval.metrics import METRICS
from eval.reports.tables import figure, place_name, titled
from eval.scores import Cell


class Mark(NamedTuple):
    method: int
    at: float  # all positions are shares of the axis
    span: tuple[float, float]
    label: str


class Chart(NamedTuple):
    title: str
    lines: dict[str, list[Mark]]
    ticks: dict[str, float]


def charts(cells: Sequence[Cell], methods: Sequence[str]) -> list[Chart]:
    metrics = dict.fromkeys(one.metric for one in cells)
    return [_chart(name, [one for one in cells if one.metric == name], methods) for name in metrics]


def _chart(metric: str, cells: list[Cell], methods: Sequence[str]) -> Chart:
    ends = [end for one in cells for end in one.interval or [one.value]]
    margin = 0.06 * (max(ends) - min(ends)) or 0.1 * abs(ends[0]) or 1
    low, high = min(ends) - margin, max(ends) + margin

    def share(value: float) -> float:
        return (value - low) / (high - low)

    def mark(cell: Cell) -> Mark:
        start, end = cell.interval or (cell.value, cell.value)
        label = f"{cell.method}: {figure(cell)}"
        return Mark(methods.index(cell.method), share(cell.value), (share(start), share(end)), label)

    lines = {
        place_name(*place): marks
        for place in METRICS[metric].places
        if (marks := [mark(one) for one in cells if (one.condition, one.region) == place])
    }
    power = 10 ** np.floor(np.log10((high - low) / 6))
    step = next(power * times for times in (1, 2, 5, 10) if (high - low) / (power * times) <= 6)
    ticks = np.arange(np.ceil(low / step), high / step) * step + 0.0
    return Chart(titled(metric), lines, {f"{tick:.6g}": share(tick) for tick in ticks})

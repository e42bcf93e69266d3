"""Self-contained HTML pages. The templates escape whatever they are given."""

from base64 import b64encode
from dataclasses import asdict
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from eval.metrics import METRICS
from eval.reports.charts import charts
from eval.reports.notes import notes, summary
from eval.reports.survey import CAPTION
from eval.reports.tables import reference_tables, tables
from eval.scores import Scores


def render(template: str, **values: Any) -> str:
    pages = Environment(loader=PackageLoader("eval.reports", "."), autoescape=True, undefined=StrictUndefined)
    pages.filters["embedded"] = lambda jpeg: f"data:image/jpeg;base64,{b64encode(jpeg).decode()}"
    return pages.get_template(template).render(values)


def report(scores: Scores, reference: bool = False) -> str:
    """The survey's tables are always there, folded away unless `reference` is set."""
    methods = list(scores.methods)
    return render(
        "report.html",
        scores=scores,
        methods=methods,
        metrics=METRICS,
        summary=summary(scores),
        notes=notes(scores),
        protocol=asdict(scores.protocol),
        tables=tables(scores.cells, widest=7),
        charts=charts(scores.cells, methods),
        survey=reference_tables(scores.cells),
        survey_caption=CAPTION,
        reference=reference,
    )

"""The survey's user study: a blind sheet of five grades, and its tally."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from eval.distributions import interval
from eval.gallery import jpeg
from eval.reports.pages import render
from eval.reports.tables import Table
from eval.reports.text import aligned

VERSION = 1
GRADES = {5: "Very realistic", 4: "With minor flaws", 3: "Lack of details", 2: "Obvious artifacts", 1: "Messy"}
_SHOWN = (384, 512)  # one size for all, so that it gives no method away


def rating_page(sheet: str, pictures: Iterable[np.ndarray]) -> str:
    """It holds only pixels, in this order, and the `sheet`'s name, which comes back with the answers."""
    shown = [jpeg(pixels, _SHOWN) for pixels in pictures]
    return render("rating.html", sheet=sheet, version=VERSION, pictures=shown, grades=GRADES)


@dataclass(frozen=True)
class Rating:
    mean: float
    interval: tuple[float, float] | None  # 95%, over the raters
    shares: dict[int, float]  # of each grade


@dataclass(frozen=True)
class Tally:
    raters: int
    methods: dict[str, Rating]

    @classmethod
    def of(cls, methods: Sequence[str], answers: Sequence[Sequence[int]]) -> Tally:
        """From each question's method, and each rater's grade for each question."""
        questions, ratings = defaultdict[str, list[int]](list), {}
        for question, method in enumerate(methods):
            questions[method].append(question)
        for method, asked in questions.items():
            grades = np.array(answers)[:, asked]
            means, shares = grades.mean(1).tolist(), {grade: float((grades == grade).mean()) for grade in GRADES}
            ratings[method] = Rating(fmean(means), interval(means) if means[1:] else None, shares)
        return cls(len(answers), dict(sorted(ratings.items(), key=lambda item: -item[1].mean)))

    def __str__(self) -> str:
        rows = [
            [
                method,
                f"{one.mean:.2f}" + (f" ±{(one.interval[1] - one.interval[0]) / 2:.2f}" if one.interval else ""),
                *(f"{share:.0%}" for share in one.shares.values()),
            ]
            for method, one in self.methods.items()
        ]
        header = ["Method", "Mean", *(f"{grade} {meaning}" for grade, meaning in GRADES.items())]
        return aligned(Table(f"{self.raters} rater(s)", header, rows))

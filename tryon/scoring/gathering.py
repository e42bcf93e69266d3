"""One pass over the people: each photo is decoded and parsed once, for all methods and metrics."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from eval.gallery import SHOWN
from eval.protocols import CONDITIONS, Size, resized, size_of
from eval.scorer import Scorer
from eval.scores import Problem, Scores
from eval.trials import Picture, Regions, Trial
from parsers.labels import SCHEME, Label
from tryon.ahead import ahead
from tryon.data.samples import Sample
from tryon.errors import TryOnError
from tryon.images import over_white, read_photo
from tryon.parser import Parser
from tryon.scoring.methods import Dresser, Entry, Method
from tryon.scoring.truths import Truths

_BATCH = 16  # trials that the networks see together
_BATCH_PIXELS = 6_000_000
_SMALLEST = 32  # pixels a side, below which AlexNet has nothing left
_STRETCH = 1.03  # that is taken for rounding
_CLOTHING = {"upper": [Label.UPPER], "lower": [Label.LOWER], "dress": [Label.UPPER, Label.LOWER]}


@dataclass
class _Outcome:
    """Of one person."""

    trials: list[tuple[Trial, Size]] = field(default_factory=list)  # with the size at which the result came
    problems: list[Problem] = field(default_factory=list)
    unshared: bool = False


class Gatherer:
    """Methods are compared on the same people: whom one of them lacks in a condition is left out of it for all."""

    def __init__(
        self, methods: list[Method], truths: Truths, conditions: Collection[str], scorer: Scorer, parser: Parser | None
    ) -> None:
        self.methods, self.truths, self.scorer, self.parser = methods, truths, scorer, parser
        self.conditions, self.protocol = [one for one in CONDITIONS if one in conditions], scorer.judges.protocol

    def run(self, people: list[str], scores: Scores) -> None:
        sizes = {method.name: Counter[str]() for method in self.methods}
        for method in self.methods:
            scores.problems += [*method.problems, *self._missing(method, people)]
        plans = [plan for one in self.methods for condition, plan in one.plan.items() if condition in self.conditions]
        swaps = [
            one.plan["unpaired"] for one in self.methods if "unpaired" in self.conditions and "unpaired" in one.plan
        ]
        for id_ in people:
            worn = {frozenset(one.name for one in plan.get(id_, []) if one.garment) for plan in swaps}
            scores.unlike += [id_] * (len(worn - {frozenset()}) > 1)
        present = list(enumerate(id_ for id_ in people if any(plan.get(id_) for plan in plans)))
        if any(isinstance(one, Dresser) for one in self.methods):  # a pipeline keeps the cores busy itself
            outcomes: Iterator[_Outcome] = map(self._outcome, present)
        else:
            outcomes = ahead(self._outcome, present, min(8, torch.get_num_threads()))
        batch: list[Trial] = []
        for (_, id_), outcome in zip(tqdm(present, "scoring", leave=False, disable=None), outcomes, strict=True):
            scores.problems += outcome.problems
            scores.unshared += [id_] * outcome.unshared
            for trial, came in outcome.trials:
                sizes[trial.method]["{}x{} at {}x{}".format(*came, *size_of(trial.result.pixels))] += 1
                batch.append(trial)
            if len(batch) >= _BATCH or sum(one.result.pixels.size for one in batch) >= 3 * _BATCH_PIXELS:
                self.scorer.add(batch)
                batch = []
        self.scorer.add(batch)
        scores.sizes = {name: dict(counts) for name, counts in sizes.items() if counts}

    def _missing(self, method: Method, people: list[str]) -> Iterator[Problem]:
        for condition in (one for one in self.conditions if one in method.plan):
            listed = self.truths.listed
            expected = [id_ for id_ in people if id_ in listed] if listed and condition != "paired" else people
            for id_ in (id_ for id_ in expected if id_ not in method.plan[condition]):
                yield Problem("missing", method.name, id_ if len(method.plan) == 1 else f"{condition}/{id_}")

    def _outcome(self, numbered: tuple[int, str]) -> _Outcome:
        (number, id_), outcome = numbered, _Outcome()
        who = self.truths.people[id_]
        try:
            photo = over_white(read_photo(who.person.photo, "photo"))
        except TryOnError as error:
            return _Outcome(problems=[Problem("unreadable", "", who.person.photo.name, str(error))])
        offers = {one: [bool(m.plan[one].get(id_)) for m in self.methods if one in m.plan] for one in self.conditions}
        lacking = {condition for condition, offered in offers.items() if not all(offered)}
        outcome.unshared = any(any(offers[condition]) for condition in lacking)
        maker = _TrialMaker(self, who, photo, shows_garment=number < 2 * SHOWN)
        for method in self.methods:
            conditions = [one for one in self.conditions if one in method.plan and one not in lacking]
            wanted = [(condition, entry) for condition in conditions for entry in method.plan[condition][id_]]
            for (condition, entry), made in zip(wanted, method.pictures(who, photo, wanted), strict=True):
                trial = made if isinstance(made, Problem) else maker.trial(method.name, condition, entry, made)
                if isinstance(trial, Problem):
                    outcome.problems += [trial] * (trial not in outcome.problems)
                    outcome.unshared |= len(offers[condition]) > 1 and bool(trial.method)
                    lacking.add(condition)
                elif not isinstance(made, Problem):
                    outcome.trials.append((trial, size_of(made)))
        outcome.trials = [one for one in outcome.trials if one[0].condition not in lacking]
        return outcome


class _TrialMaker:
    """Of one person, whose photo and garments all her trials share."""

    def __init__(self, gatherer: Gatherer, who: Sample, photo: np.ndarray, shows_garment: bool) -> None:
        self.gatherer, self.who, self.photo, self.shows_garment = gatherer, who, photo, shows_garment
        self.parse = partial(_regions, gatherer.parser, who.category) if gatherer.parser else None
        self.truths: dict[Size, Picture] = {}
        self.swapped: dict[tuple[str, str], Picture] = {}
        self.product: Callable[[Path], Picture | Problem] = cache(_product)

    def trial(self, method: str, condition: str, entry: Entry, pixels: np.ndarray) -> Trial | Problem:
        protocol, (own, true) = self.gatherer.protocol, map(size_of, (pixels, self.photo))
        if min(*own, *true) < _SMALLEST or not 1 / _STRETCH < own[0] * true[1] / (own[1] * true[0]) < _STRETCH:
            cause = "it is {}x{} and its photo is {}x{}".format(*own, *true)
            return Problem("misshapen", method, entry.file.name if entry.file else entry.name, cause)
        size = protocol.size_for(pixels, self.photo)
        if size not in self.truths:
            is_jpeg = self.who.person.photo.suffix.lower() in (".jpg", ".jpeg")
            self.truths[size] = Picture(self.who.id, protocol.truth_at(self.photo, size, is_jpeg), self.parse)
        result = Picture(entry.name, resized(pixels, size, protocol.filter), self.parse)
        trial, needed = (
            Trial(method, condition, result, self.truths[size]),
            self.gatherer.scorer.reads_garments(condition),
        )
        if condition == "unpaired":
            self.swapped[method, entry.name] = result
        elif condition == "returned":
            trial.swapped = self.swapped.get((method, entry.name))
        own_garment = self.who.garment.photo if needed and condition == "returned" else None
        for role, path in ("garment", entry.garment), ("own_garment", own_garment):
            if path and path.stem in self.gatherer.truths.garments and (needed or self.shows_garment):
                if isinstance(product := self.product(path), Picture):
                    setattr(trial, role, product)
                elif needed:
                    return product
        return trial


def _product(path: Path) -> Picture | Problem:
    try:
        return Picture(str(path), over_white(read_photo(path, "garment photo")))
    except TryOnError as error:
        return Problem("unreadable", "", path.name, str(error))


def _regions(parser: Parser, category: str, pixels: np.ndarray) -> Regions:
    """The whole picture is taken for one person, so that a result too poor to find her in still has regions."""
    labels = parser.cropped(pixels).in_scheme(SCHEME)
    return Regions(np.isin(labels, _CLOTHING[category]), labels == Label.FACE, labels == Label.BACKGROUND)

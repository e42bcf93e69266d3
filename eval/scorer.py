"""From trials, a few at a time, to the cells of a table. Only scores and features are kept."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from statistics import fmean
from typing import Any

from eval.distributions import interval
from eval.gallery import Gallery
from eval.judges import Judges
from eval.metrics import ENOUGH, METRICS, Place
from eval.protocols import Protocol
from eval.scores import Cell
from eval.trials import Trial

_RANKED_BY = ("lpips", "return_lpips", "garment_similarity")  # a report's worst cases, if one of them is measured


def places_of(metric: str, protocol: Protocol) -> list[Place]:
    one = METRICS[metric]
    return [place for place in one.places if place[1] in protocol.regions or not one.by_region]


class Scorer:
    """Loads the networks that the protocol's metrics need in these conditions."""

    def __init__(self, judges: Judges, conditions: Collection[str]) -> None:
        self.judges, self.gallery = judges, Gallery()
        self.unavailable: dict[str, str] = {}
        self.places: dict[str, list[Place]] = {}
        for name in judges.protocol.metrics:
            wanted = places_of(name, judges.protocol)
            if not (places := [place for place in wanted if place[0] in conditions]):
                self.unavailable[name] = f"It needs {wanted[0][0]} pictures, and there are none."
            elif failure := next(filter(None, map(judges.failure, METRICS[name].networks)), None):
                self.unavailable[name] = failure
            else:
                self.places[name] = places
        self._measured = defaultdict[tuple[str, str, str, str], dict[str, Any]](dict)  # by picture
        self._ranked = self._rankings()

    @property
    def conditions(self) -> set[str]:
        return {condition for places in self.places.values() for condition, _ in places}

    @property
    def parses(self) -> bool:
        regions = {region for places in self.places.values() for _, region in places}
        return bool(regions - {"all"}) or any(METRICS[name].parses for name in self.places)

    def reads_garments(self, condition: str) -> bool:
        return any(METRICS[name].reads_garments and (condition, "all") in self.places[name] for name in self.places)

    def _rankings(self) -> set[tuple[str, Place]]:
        """For each condition, the cell that its worst cases come from."""
        cells = [(name, place) for name in self.places if not METRICS[name].conclude for place in self.places[name]]
        cells.sort(key=lambda cell: (cell[1][1] != "all", cell[0] not in _RANKED_BY))
        return set({place[0]: (name, place) for name, place in reversed(cells)}.values())

    def add(self, trials: Sequence[Trial]) -> None:
        for trial in trials:
            self.gallery.show(trial)
            for picture in (trial.result, trial.truth) if self.parses and trial.condition != "returned" else ():
                picture.regions  # noqa: B018 - here, since metrics that run in threads would each parse it
        for name, places in self.places.items():
            metric = METRICS[name]
            for region in dict.fromkeys(region for _, region in places):
                chosen = [one for one in trials if (one.condition, region) in places]
                if region == "clothing":  # black would match black perfectly
                    chosen = [one for one in chosen if one.truth.regions.clothing.any()]
                for trial, found in zip(chosen, metric.measure(self.judges, chosen, region), strict=True):
                    if found is None:
                        continue
                    self._measured[trial.method, name, trial.condition, region][trial.result.name] = found
                    if (name, (trial.condition, region)) in self._ranked:
                        self.gallery.rank(trial, name, region, found, -found if metric.higher_is_better else found)

    def cells(self, methods: Sequence[str]) -> list[Cell]:
        """A metric that gave no figure joins the `unavailable`."""
        cells: list[Cell] = []
        for name, places in self.places.items():
            keys = [(method, name, *place) for method in methods for place in places]
            found = [self._cell(key, self._measured[key]) for key in keys if self._measured[key]]
            if not found:
                garments = METRICS[name].reads_garments
                self.unavailable[name] = (
                    "It needs unpaired results and their product photos: --data, or --garments and --pairs."
                    if garments
                    else "No picture has the region that it looks at."
                )
            cells += filter(None, found)
        return cells

    def _cell(self, key: tuple[str, str, str, str], measured: dict[str, Any]) -> Cell | None:
        name, count, protocol = key[1], len(measured), self.judges.protocol
        metric, rows = METRICS[name], list(measured.values())
        if metric.conclude and count < (fewest := 2 * protocol.is_splits if name == "is" else 2):
            self.unavailable[name] = f"It needs {fewest} {key[2]} pictures or more, and there are {count}."
            return None
        figure = metric.conclude(rows, protocol) if metric.conclude else rows
        if not math.isfinite(value := fmean(figure) if isinstance(figure, list) else figure):
            self.unavailable[name] = "It is not finite. Check the network's file, and that several people are scored."
            return None
        other = not all(self.judges.loaded[self.judges.named(role)].published for role in metric.networks)
        if isinstance(figure, list):
            pictures = dict(zip(measured, figure, strict=True))
            return Cell(*key, value, count, interval(figure) if count > 1 else None, False, other, pictures)
        return Cell(*key, value, count, None, count < ENOUGH, other)

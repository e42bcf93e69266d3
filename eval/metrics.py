"""Each metric: where it applies, what it keeps of a picture, and how that becomes a figure."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from eval import distributions
from eval.judges import Judges
from eval.networks import POOLED
from eval.pictures import mean_error, squared_error, ssim, ssim_inside
from eval.protocols import REGIONS, Protocol
from eval.trials import Picture, Trial

Place = tuple[str, str]  # a condition and a region
ENOUGH = 2000  # pictures for a figure of a whole set; the usual test sets have 2,032
_SWAPPED_BY = 0.1  # of the way from the old product photo's features to the new one's; compression moves them less

# An unpaired result has a truth only outside the garment.
_WITH_TRUTH = (*product(["paired"], REGIONS), ("unpaired", "person"))
_EVERYWHERE = tuple(product(["paired", "unpaired"], REGIONS))
_WHOLE = ("paired", "all"), ("unpaired", "all")
_SWAPPED, _RETURNED = (("unpaired", "all"),), (("returned", "all"),)


class Metric(NamedTuple):
    title: str
    higher_is_better: bool
    places: tuple[Place, ...]
    measure: Callable[[Judges, Sequence[Trial], str], Sequence[Any]]  # for each trial; None where it cannot
    networks: tuple[str, ...] = ()
    # From all that was measured to one figure, or to each picture's score. Without it, those are the scores.
    conclude: Callable[[list[Any], Protocol], float | list[float]] | None = None
    parses: bool = False  # whether it needs regions even of the whole picture
    reads_garments: bool = False
    digits: int = 3

    @property
    def by_region(self) -> bool:
        return any(region != "all" for _, region in self.places)


def _in_threads(work: Callable[[Trial], Any], trials: Sequence[Trial]) -> list[Any]:
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        return list(pool.map(work, trials))


def _by_pixel(score: Callable[..., float], judges: Judges, trials: Sequence[Trial], region: str) -> list[float]:
    return _in_threads(lambda one: score(one.result.view(region), one.truth.view(region)), trials)


def _ssim(judges: Judges, trials: Sequence[Trial], region: str) -> list[float]:
    def score(*both: np.ndarray) -> float:
        grey = judges.protocol.ssim_colour == "grey"
        result, truth = (np.asarray(Image.fromarray(x).convert("L")) if grey else x for x in both)
        return ssim(result, truth, judges.protocol.ssim_border)

    return _by_pixel(score, judges, trials, region)


def _lpips(judges: Judges, trials: Sequence[Trial], region: str, role: str = "lpips") -> list[float]:
    return judges.lpips(role, trials, region)


class _Seen(NamedTuple):
    result: Tensor
    other: Tensor  # the features of what it is compared with
    name: str  # that picture's


def _against(role: str, judges: Judges, results: list[Picture], others: list[Picture], *views: str) -> list[_Seen]:
    features = judges.features(role, results, views[0]), judges.features(role, others, views[-1])
    return list(map(_Seen, *features, (one.name for one in others), strict=True))


def _features(role: str, judges: Judges, trials: Sequence[Trial], region: str) -> list[_Seen]:
    return _against(role, judges, [one.result for one in trials], [one.truth for one in trials], region)


def _stacked(seen: list[_Seen]) -> tuple[Tensor, Tensor]:
    """Without an Inception's logits."""
    return torch.stack([one.result[:POOLED] for one in seen]), torch.stack([one.other[:POOLED] for one in seen])


def _sets(seen: list[_Seen]) -> tuple[Tensor, Tensor]:
    """A photo counts once, however many results are compared with it."""
    return _stacked(seen)[0], _stacked(list({one.name: one for one in seen}.values()))[1]


def _numbered(seen: list[_Seen]) -> Tensor:
    """Equal names get equal numbers, in the order in which they first come."""
    numbers: dict[str, int] = {}
    return torch.tensor([numbers.setdefault(one.name, len(numbers)) for one in seen])


def _semantic(judges: Judges, trials: Sequence[Trial], region: str) -> list[float]:
    return [torch.dist(one.result, one.other).item() for one in _features("clip", judges, trials, region)]


def _logits(judges: Judges, trials: Sequence[Trial], region: str) -> list[Tensor]:
    return [row[POOLED:] for row in judges.features("classifier", [one.result for one in trials], region)]


def _worn(judges: Judges, trials: Sequence[Trial], region: str) -> list[_Seen | None]:
    known = {one: one.garment for one in trials if one.garment}
    seen = _against("dinov2", judges, [one.result for one in known], list(known.values()), "worn", "all")
    return list(map(dict(zip(known, seen, strict=True)).get, trials))


def _garment_similarity(judges: Judges, trials: Sequence[Trial], region: str) -> list[float | None]:
    return [one and F.cosine_similarity(one.result, one.other, 0).item() for one in _worn(judges, trials, region)]


def _recognised(seen: list[_Seen], protocol: Protocol) -> list[float]:
    return distributions.recognised(*_sets(seen), _numbered(seen))


def _face(judges: Judges, trials: Sequence[Trial], region: str) -> list[float | None]:
    """Where the photo has her face, since a ruined one may no longer be found."""
    return _in_threads(lambda one: ssim_inside(one.result.pixels, one.truth.pixels, one.truth.regions.face), trials)


def _background(judges: Judges, trials: Sequence[Trial], region: str) -> list[float | None]:
    """The new garment may rightly cover some."""

    def score(one: Trial) -> float | None:
        uncovered = one.truth.regions.background & ~one.result.regions.clothing
        return ssim_inside(one.result.pixels, one.truth.pixels, uncovered)

    return _in_threads(score, trials)


def _swap_and_return(judges: Judges, trials: Sequence[Trial], region: str) -> list[float | None]:
    """1 - LPIPS on return, if the swap took place, and otherwise 0."""

    def score(one: Trial, distance: float) -> float | None:
        if not (one.swapped and one.garment and one.own_garment):
            return None
        worn = F.normalize(torch.stack(judges.features("dinov2", [one.swapped, one.truth], "worn")))
        products = F.normalize(torch.stack(judges.features("dinov2", [one.garment, one.own_garment], "all")))
        way = products[0] - products[1]
        after, before = (worn @ way / way.square().sum()).tolist()
        return max(0.0, 1 - distance) * (after > 0 and after - before > _SWAPPED_BY)

    return list(map(score, trials, _lpips(judges, trials, region), strict=True))


def _of_sets(title: str, network: str, distance: Callable[[list[_Seen]], float], digits: int) -> Metric:
    measure = partial(_features, network)
    return Metric(title, False, _EVERYWHERE, measure, (network,), lambda seen, _: distance(seen), digits=digits)


def _frechet(seen: list[_Seen]) -> float:
    return distributions.frechet(*_sets(seen))


_of_garments = partial(Metric, networks=("dinov2",), parses=True, reads_garments=True)
METRICS = {
    "ssim": Metric("SSIM", True, _WITH_TRUTH, _ssim),
    "lpips": Metric("LPIPS", False, _WITH_TRUTH, _lpips, ("lpips",)),
    "lpips_vgg": Metric("LPIPS-VGG", False, _WITH_TRUTH, partial(_lpips, role="vgg16"), ("vgg16",)),
    "l1": Metric("L1", False, _WITH_TRUTH, partial(_by_pixel, mean_error)),
    "mse": Metric("MSE", False, _WITH_TRUTH, partial(_by_pixel, squared_error), digits=4),
    "semantic": Metric("Semantic Score", False, _WITH_TRUTH, _semantic, ("clip",)),
    "fid": _of_sets("FID", "inception", _frechet, 2),
    "kid": _of_sets("KID", "inception", lambda seen: distributions.kid(*_sets(seen)), 5),
    "is": Metric(
        "IS",
        True,
        _EVERYWHERE,
        _logits,
        ("classifier",),
        lambda rows, protocol: distributions.inception_score(torch.stack(rows), protocol.is_splits),
    ),
    "dinov2_frechet": _of_sets("DINOv2 Frechet", "dinov2", _frechet, 1),
    "dinov2_kernel": _of_sets(
        "DINOv2 kernel", "dinov2", lambda seen: distributions.kernel_distance(*_stacked(seen), _numbered(seen)), 2
    ),
    "garment_similarity": _of_garments("Garment similarity", True, _SWAPPED, _garment_similarity),
    "recognised": _of_garments("Recognised", True, _SWAPPED, _worn, conclude=_recognised, digits=2),
    "face": Metric("Face SSIM", True, _WHOLE, _face, parses=True),
    "background": Metric("Background SSIM", True, _WHOLE, _background, parses=True),
    "return_ssim": Metric("Return SSIM", True, _RETURNED, _ssim),
    "return_lpips": Metric("Return LPIPS", False, _RETURNED, _lpips, ("lpips",)),
    "swap_return": _of_garments("Swap and return", True, _RETURNED, _swap_and_return, networks=("lpips", "dinov2")),
}

"""The loop that times pipelines and the yardstick in turn, so that a busy machine slows both alike."""

from collections.abc import Callable, Sequence
from functools import partial
from statistics import median
from typing import NamedTuple

import torch
from torchvision.models import resnet50
from tqdm import tqdm

from tryon.benchmarking.photos import Size, Supply
from tryon.benchmarking.report import Benchmark, Row, describe_setting
from tryon.catalogue.jobs import Photos
from tryon.errors import TryOnError
from tryon.files import PathLike
from tryon.images import MAX_PIXELS
from tryon.pipeline import Pipeline
from tryon.result import Stopwatch
from tryon.runtime import Runtime
from tryon.spec import load_spec

TYPES = ("i", "ii", "iii", "iv", "v", "vi", "vii")
SIZES = ((192, 256), (768, 1024))
WARM_UPS = 2


class _Round(NamedTuple):
    """In seconds."""

    stages: dict[str, float]
    total: float
    prepared: float
    yardstick: float


def bench(
    specs: PathLike | Sequence[PathLike] = TYPES,
    *,
    sizes: Sequence[Size] = SIZES,
    people: Photos | None = None,
    garments: Photos | None = None,
    count: int = 10,
    device: str = "auto",
    precision: str = "auto",
) -> Benchmark:
    """Time `count` try-ons for each spec and each (width, height), on your photos or else on drawn figures."""
    if count < 1:
        raise TryOnError(f"Cannot time {count} calls. Give a count of 1 or more.")
    for width, height in sizes:
        if min(width, height) < 1 or width * height > MAX_PIXELS:
            raise TryOnError(f"Cannot time photos of {width}x{height}. Give up to {MAX_PIXELS // 10**6} megapixels.")
    names = list(dict.fromkeys(map(str, specs if isinstance(specs, list | tuple) else [specs])))
    for name in names:
        load_spec(name)  # a misspelt last one must not waste the others' time
    runtime, supply = Runtime.choose(device, precision), Supply(people, garments, 2 * (WARM_UPS + count))
    yardstick, benchmark = _yardstick(), Benchmark(describe_setting(runtime, supply.name, count))
    for name in tqdm(names, "timing", leave=False, disable=None):
        pipeline = Pipeline.from_spec(name, device=device, precision=precision)
        for size in dict.fromkeys(sizes):
            rounds = _rounds(pipeline, supply, size, yardstick, WARM_UPS + count, benchmark.skipped)
            benchmark.rows.append(_medians(name, size, rounds[WARM_UPS:]))
    return benchmark


def _yardstick() -> Callable[[], object]:
    network = resnet50().eval().requires_grad_(False)
    return partial(network, torch.randn(1, 3, 512, 384))


def _timed[Answer](device: torch.device, call: Callable[..., Answer], *arguments: object) -> tuple[Answer, float]:
    clock = Stopwatch(device)
    clock.lap("earlier work")
    answer = call(*arguments)
    clock.lap("call")
    return answer, clock.seconds["call"]


def _rounds(
    pipeline: Pipeline, supply: Supply, size: Size, yardstick: Callable[[], object], count: int, skipped: list[str]
) -> list[_Round]:
    """A refused pair is added to `skipped`, and the next takes its place."""
    device, unseen = pipeline.runtime.device, iter(range(supply.count))

    def dress(prepared: bool) -> tuple[dict[str, float], float]:
        for number in unseen:
            try:
                person, garment = supply.pair(number, size)
                if prepared:
                    pair = pipeline.prepare_person(person), pipeline.prepare_garment(garment)
                    result, seconds = _timed(device, pipeline, *pair)
                else:
                    result, seconds = _timed(device, pipeline, person, garment)
                return result.timings, seconds
            except TryOnError as error:
                if str(error) not in skipped:
                    skipped.append(str(error))
        raise TryOnError(f"Too few of the photos can be dressed at {size[0]}x{size[1]}. {skipped[-1]}")

    return [_Round(*dress(False), dress(True)[1], _timed(device, yardstick)[1]) for _ in range(count)]


def _medians(spec: str, size: Size, rounds: list[_Round]) -> Row:
    """Each time is divided by its own round's yardstick."""
    return Row(
        spec,
        size,
        stages_ms={stage: 1000 * median(one.stages[stage] for one in rounds) for stage in rounds[0].stages},
        total_ms=1000 * median(one.total for one in rounds),
        total_yardsticks=median(one.total / one.yardstick for one in rounds),
        prepared_ms=1000 * median(one.prepared for one in rounds),
        prepared_yardsticks=median(one.prepared / one.yardstick for one in rounds),
        yardstick_ms=1000 * median(one.yardstick for one in rounds),
    )

"""A catalogue run: threads decode ahead and encode behind, while the networks dress a batch."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import distributed
from tqdm import tqdm

from tryon.ahead import ahead
from tryon.catalogue.jobs import Job, Pairs, Photos, launched_as, list_jobs
from tryon.catalogue.journal import MANIFEST, Journal
from tryon.catalogue.shelf import Shelf
from tryon.errors import TryOnError, require_known
from tryon.files import PathLike, require_writable
from tryon.images import read_photo, save_image
from tryon.person import read_person
from tryon.pipeline import STYLING, Pipeline
from tryon.spec import SpecSource
from tryon.tailoring.restyling import check_styling
from tryon.weights import digest

FORMATS = ("jpg", "png", "webp", "avif")
_BATCH_PIXELS = 16_000_000
_PROBED = 3  # photos of each kind, to tell swapped arguments from a bad file
Key = tuple[str, Path]  # "person" or "garment", and the photo


@dataclass
class BatchReport:
    """Of this process's share."""

    manifest: Path
    made: int = 0
    kept: int = 0  # from an earlier run
    failed: int = 0
    errors: list[str] = field(default_factory=list)  # each once
    passed_over: list[Path] = field(default_factory=list)  # subfolders, and files that are no pictures


def batch(
    people: Photos | None = None,
    garments: Photos | None = None,
    out: PathLike = "results",
    *,
    pairs: Pairs | None = None,
    spec: SpecSource | Pipeline = "vii",
    format: str = "jpg",
    device: str = "auto",
    precision: str = "auto",
    **options: Any,
) -> BatchReport:
    """Dress every person in every garment, or the `pairs` of a list, into the folder `out`. Run it again to resume.

    `options` are a pipeline call's, but for `mask`. A pair that cannot be made is reported and skipped.
    """
    require_known("format", format := format.lower().lstrip(".").replace("jpeg", "jpg"), FORMATS)
    folder, (rank, processes), began = Path(out), launched_as(), time.time()
    jobs, malformed, passed_over = list_jobs(people, garments, pairs, f".{format}")
    _protect(folder, jobs, pairs)
    if device == "auto" and "LOCAL_RANK" in os.environ and torch.cuda.is_available():
        device = f"cuda:{int(os.environ['LOCAL_RANK']) % torch.cuda.device_count()}"
    pipeline = spec if isinstance(spec, Pipeline) else Pipeline.from_spec(spec, device=device, precision=precision)
    run = _Run(pipeline, options)
    journal = Journal(folder, rank, run.settings)
    jobs = list(map(journal.named, jobs))
    own = jobs[rank * len(jobs) // processes : (rank + 1) * len(jobs) // processes]
    waiting = [job for job in own if not journal.is_done(job)]
    report = BatchReport(folder / MANIFEST, kept=len(own) - len(waiting), passed_over=passed_over)
    errors = dict.fromkeys(malformed)

    def write(made: tuple[Job, Image.Image | str]) -> tuple[Job, str]:
        job, outcome = made
        if isinstance(outcome, Image.Image):
            journal.claim(job)
            save_image(outcome, folder / job.name)
        return job, outcome if isinstance(outcome, str) else ""

    pictures = run.pictures(waiting)
    first = list(islice(pictures, 1))
    if first and _is_error(first[0][1]):
        run.require_unswapped(jobs)
    with _together(processes):
        written = ahead(write, chain(first, pictures), run.workers * 2)
        for job, error in tqdm(written, "dressing", len(own), initial=report.kept, disable=rank > 0, mininterval=1):
            journal.note(job, error)
            report.made, report.failed = report.made + (not error), report.failed + bool(error)
            errors |= {error: None} if error else {}
    journal.write_manifest(jobs)
    for leftover in folder.glob(f".{'[0-9a-f]' * 16}.part"):  # of a run that was killed
        with suppress(OSError):
            if leftover.stat().st_mtime < began:
                leftover.unlink()
    report.errors = list(errors)
    return report


def _protect(out: Path, jobs: list[Job], pairs: Pairs | None) -> None:
    require_writable(out / MANIFEST)
    folders = {path.parent for job in jobs for path in (job.person, job.garment)}
    is_manifest = isinstance(pairs, str | os.PathLike) and Path(pairs).resolve() == (out / MANIFEST).resolve()
    if is_manifest or out.resolve() in {one.resolve() for one in folders}:
        raise TryOnError(f"The output folder {out} holds some of the inputs. Choose another.")
    if (out / MANIFEST).exists() and not (out / ".journal").exists():
        raise TryOnError(f"{out / MANIFEST} is not of a run that can go on. Remove it, or choose another folder.")


@contextmanager
def _together(processes: int) -> Iterator[None]:
    """torchrun kills the others when one exits with an error, so one that skipped a file must wait for them."""
    joins = processes > 1 and distributed.is_torchelastic_launched() and not distributed.is_initialized()
    if joins:
        distributed.init_process_group("gloo", timeout=timedelta(days=30))
    yield
    if joins:
        distributed.barrier()
        distributed.destroy_process_group()


class _Run:
    def __init__(self, pipeline: Pipeline, options: dict[str, Any]) -> None:
        self.pipeline, self.options = pipeline, dict(options)
        self.workers = max(1, min(8, torch.get_num_threads() // 2))
        if "mask" in options:
            raise TryOnError("A mask belongs to one photo, so a batch takes none. Call the pipeline for that pair.")
        self.index = self.options.pop("person_index", None) or 0
        self.styling = check_styling({key: self.options.pop(key) for key in STYLING if key in options})
        pipeline([], [], **self.options)  # a mistake that all pairs share is no pair's
        read_person(np.zeros((1, 1), np.uint8), self.index, None, "cihp", None, None)
        told = (
            options | {"logo": digest({"logo": torch.tensor(logo)})}
            if (logo := self.styling.get("logo")) is not None
            else options
        )
        weights = [digest(part.module.state_dict()) for part in pipeline.parts.values()]
        self.settings = json.dumps([pipeline.spec, weights, told], sort_keys=True, default=str)

    def require_unswapped(self, jobs: list[Job]) -> None:
        """They are swapped if the first few photos of each kind are of no use as that, but are as the other."""
        people = list(dict.fromkeys(job.person for job in jobs))[:_PROBED]
        garments = list(dict.fromkeys(job.garment for job in jobs))[:_PROBED]

        def serve(kind: str, paths: list[Path]) -> bool:
            return any(not _is_error(self._analyse(kind, _decoded((kind, path)))) for path in paths)

        if serve("person", people) or serve("garment", garments):
            return
        if serve("person", garments) and serve("garment", people):
            raise TryOnError(
                f"The people and the garments are swapped: {people[0]} is given as a person and {garments[0]} as a "
                "garment. Give the people first."
            )

    def pictures(self, jobs: list[Job]) -> Iterator[tuple[Job, Image.Image | str]]:
        """Or why there is none."""
        pairs = self._analysed(jobs)
        while group := list(islice(pairs, 1)):
            while (
                len(group) < self.pipeline.batch_size and _pixels(group) < _BATCH_PIXELS and (more := next(pairs, None))
            ):
                group.append(more)
            good = [one for one in group if not any(map(_is_error, one[1:]))]
            yield from ((job, next(filter(_is_error, both))) for job, *both in group if any(map(_is_error, both)))
            yield from zip((job for job, *_ in good), self._dressed(good), strict=True)

    def _analysed(self, jobs: list[Job]) -> Iterator[tuple[Job, Any, Any]]:
        def keys(job: Job) -> tuple[Key, Key]:
            return ("person", job.person), ("garment", job.garment)

        decoded = ahead(_decoded, dict.fromkeys(key for job in jobs for key in keys(job)), self.workers)
        with TemporaryFile() as overflow:
            shelf = Shelf((key for job in jobs for key in keys(job)), overflow)
            for job in jobs:
                both = []
                for key in keys(job):
                    if key not in shelf:
                        shelf.put(key, self._analyse(key[0], next(decoded)))
                    both.append(shelf.take(key))
                yield job, both[0], both[1]

    def _analyse(self, kind: str, photo: Image.Image | str) -> Any:
        try:
            if isinstance(photo, str):
                return photo
            if kind == "person":
                return self.pipeline.prepare_person(photo, self.index)
            return self.pipeline.prepare_garment(photo, **self.styling)
        except TryOnError as error:
            return str(error)

    def _dressed(self, group: list[tuple[Job, Any, Any]]) -> list[Image.Image | str]:
        try:
            results = self.pipeline([one[1] for one in group], [one[2] for one in group], **self.options)
            return [result.image for result in results]
        except TryOnError as error:
            if len(group) == 1:
                return [f"Cannot dress {group[0][0].person} in {group[0][0].garment}: {error}"]
            return [made for one in group for made in self._dressed([one])]


def _is_error(analysed: Any) -> bool:
    return isinstance(analysed, str)


def _pixels(group: list[tuple[Job, Any, Any]]) -> int:
    return sum(one.pixels.size // 3 for _, *both in group for one in both if not _is_error(one))


def _decoded(key: Key) -> Image.Image | str:
    kind, path = key
    try:
        image: Any = Image.fromarray(read_photo(path, f"{kind} photo"))
    except TryOnError as error:
        return str(error)
    image.filename = str(path)  # for messages
    return image

"""What a run has made so far, so that it can go on; and its manifest."""

import csv
import hashlib
import io
import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from tryon.catalogue.jobs import Job, folded
from tryon.errors import TryOnError
from tryon.files import write_text
from tryon.text import as_cell

VERSION = 1
MANIFEST = "manifest.csv"
STALE = "stale"  # the folder for pictures whose pair can no longer be made
Key = tuple[str, str]  # a picture's name, and a digest of where its two photos are


class _Record(NamedTuple):
    time: int  # the latest holds, whichever process wrote it
    name: str
    sources: str
    fingerprint: str
    person: str
    garment: str
    status: str
    error: str


def _digest(facts: list[Any]) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:24]


def _stamp(path: Path) -> list[int]:
    with suppress(OSError):
        return [(status := path.stat()).st_size, status.st_mtime_ns]
    return []


@contextmanager
def _writing(path: Path) -> Iterator[Path]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield path
    except OSError as failure:
        raise TryOnError(f"Cannot write {path}: {failure.strerror}. Choose another path.") from failure


class Journal:
    """Each process appends to a file of its own, and reads everyone's.

    A picture is done only while it, its two photos and the `settings` are what they were when it was made.
    """

    def __init__(self, out: Path, rank: int, settings: str) -> None:
        self.out, self.settings, self.folder = out, settings, out / ".journal"
        self._own = self.folder / f"{VERSION}-{rank}.jsonl"
        self._resolved = cache(os.path.realpath)
        # Listed before the records are read, since another process records a name before it writes the picture.
        self._present = {folded(path.name) for path in out.glob("*")}
        self._records = self._read()
        self._owners = {folded(one.name): one.sources for one in self._records.values() if one.status != "failed"}

    def _read(self) -> dict[Key, _Record]:
        records: dict[Key, _Record] = {}
        for path in sorted(self.folder.glob(f"{VERSION}-*.jsonl")):
            with path.open(errors="replace") as lines:
                for line in lines:
                    with suppress(ValueError, TypeError):  # a kill may have cut it short
                        record = _Record(*json.loads(line))
                        if record.time >= records.get(key := (record.name, record.sources), record).time:
                            records[key] = record
        return records

    def _sources(self, job: Job) -> str:
        return _digest([self._resolved(job.person), self._resolved(job.garment)])

    def _fingerprint(self, job: Job) -> str:
        return _digest([self.settings, *map(_stamp, (job.person, job.garment, self.out / job.name))])

    def _marked(self, job: Job) -> str:
        stem, suffix = os.path.splitext(job.name)
        return f"{stem}~{self._sources(job)[:10]}{suffix}"

    def named(self, job: Job) -> Job:
        """With a digest in its name, if that is the name of other photos' picture or of a file that no run made."""
        name, marked = folded(job.name), self._marked(job)
        taken = self._owners[name] != self._sources(job) if name in self._owners else name in self._present
        return job._replace(name=marked) if taken or folded(marked) in self._owners else job

    def _record(self, job: Job, status: str, error: str = "") -> _Record:
        known = job.name, self._sources(job), self._fingerprint(job), str(job.person), str(job.garment)
        return _Record(time.time_ns(), *known, status, error)

    def _state(self, job: Job) -> _Record:
        now = self._record(job, "waiting")
        last = self._records.get((now.name, now.sources), now)
        return now._replace(status=last.status, error=last.error) if last.fingerprint == now.fingerprint else now

    def is_done(self, job: Job) -> bool:
        return self._state(job).status == "done"

    def claim(self, job: Job) -> None:
        """Before its picture is written, so that a kill leaves none that the next run takes for the user's."""
        self._append(self._record(job, "waiting"))

    def note(self, job: Job, error: str = "") -> None:
        """An earlier picture of a pair that failed is set aside: it is out of date, but cannot be made again."""
        if error and (picture := self.out / job.name).is_file():
            with _writing(self.out / STALE / self._marked(job)) as place:
                picture.replace(place)
        self._append(self._record(job, "failed" if error else "done", error))

    def _append(self, record: _Record) -> None:
        with _writing(self._own), self._own.open("a") as file:
            file.write("\n" + json.dumps(record))

    def _rows(self, jobs: Sequence[Job]) -> list[_Record]:
        """Earlier runs' pictures that are still there and their failures that were not tried again, then these jobs."""
        rows = list(map(self._state, jobs))
        own = {(one.name, one.sources) for one in rows}
        latest = {one.sources: one for one in [*sorted(self._records.values()), *rows]}
        earlier = (
            one
            for key, one in self._records.items()
            if key not in own
            and (latest[one.sources] is one if one.status == "failed" else (self.out / one.name).exists())
        )
        return sorted(earlier, key=lambda one: (one.person, one.garment, one.name)) + rows

    def write_manifest(self, jobs: Sequence[Job]) -> None:
        """Another process may finish meanwhile, and its manifest must not be replaced by an older one."""
        while True:
            self._records, writer = self._read(), csv.writer(text := io.StringIO(), lineterminator="\n")
            writer.writerow(["person", "garment", "output", "status", "error"])
            for row in self._rows(jobs):
                output = row.name if row.status == "done" else ""
                writer.writerow(map(as_cell, (row.person, row.garment, output, row.status, row.error)))
            write_text(self.out / MANIFEST, text.getvalue(), "utf-8-sig")
            if self._read() == self._records:
                return

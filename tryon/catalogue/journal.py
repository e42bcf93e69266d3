"""What a run has made so far, so that it can go on; and its manifest."""

import csv
import hashlib
import io
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from tryon.catalogue.jobs import Job
from tryon.errors import TryOnError
from tryon.files import write_text
from tryon.text import as_cell

VERSION = 1
MANIFEST = "manifest.csv"


def _stamp(path: Path) -> list[int]:
    with suppress(OSError):
        return [(status := path.stat()).st_size, status.st_mtime_ns]
    return []


class Journal:
    """Each process appends to a file of its own, and reads everyone's.

    A picture is done only while it, its two photos and the `settings` are what they were when it was made.
    """

    def __init__(self, out: Path, rank: int, settings: str) -> None:
        self.out, self.settings, self.folder = out, settings, out / ".journal"
        self._own = self.folder / f"{VERSION}-{rank}.jsonl"
        self._records = self._read()

    def _read(self) -> dict[str, str]:
        """By a job's fingerprint: nothing if it is done, or else its error."""
        records = {}
        for path in self.folder.glob(f"{VERSION}-*.jsonl"):
            with path.open(errors="replace") as lines:
                for line in lines:
                    with suppress(ValueError, TypeError):  # a kill may have cut it short
                        fingerprint, error = json.loads(line)
                        records[fingerprint] = error
        return records

    def _fingerprint(self, job: Job) -> str:
        facts: list[Any] = [self.settings, job.name, *map(_stamp, (job.person, job.garment, self.out / job.name))]
        facts += map(os.path.abspath, (job.person, job.garment))
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:24]

    def is_done(self, job: Job) -> bool:
        return self._records.get(self._fingerprint(job)) == ""

    def note(self, job: Job, error: str = "") -> None:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with self._own.open("a") as file:
                file.write("\n" + json.dumps([self._fingerprint(job), error]))
        except OSError as failure:
            raise TryOnError(f"Cannot write {self._own}: {failure.strerror}. Choose another path.") from failure

    def write_manifest(self, jobs: Sequence[Job]) -> None:
        """Another process may finish meanwhile, and its manifest must not be replaced by an older one."""
        while True:
            self._records, writer = self._read(), csv.writer(text := io.StringIO(), lineterminator="\n")
            writer.writerow(["person", "garment", "output", "status", "error"])
            for job in jobs:
                error = self._records.get(self._fingerprint(job))
                outcome = (
                    ("", "waiting", "") if error is None else ("", "failed", error) if error else (job.name, "done", "")
                )
                writer.writerow([as_cell(str(one)) for one in (job.person, job.garment, *outcome)])
            write_text(self.out / MANIFEST, text.getvalue(), "utf-8-sig")
            if self._read() == self._records:
                return

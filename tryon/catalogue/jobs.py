"""Which pairs a run makes, what each is called, and which process makes it."""

import hashlib
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

from tryon.data.listing import PICTURES, read_numbered_pairs
from tryon.errors import TryOnError
from tryon.files import PathLike
from tryon.images import is_picture

Photos = PathLike | Sequence[PathLike]
Pairs = PathLike | Sequence[tuple[PathLike, PathLike]]
MOST_PAIRS = 2_000_000
_LONGEST_STEM = 100  # bytes; two of them must fit in a file's name
# As torchrun and accelerate set them, and as the MPI launchers that accelerate uses on CPUs do.
_LAUNCHERS = ("RANK", "WORLD_SIZE"), ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"), ("PMI_RANK", "PMI_SIZE")


class Job(NamedTuple):
    person: Path
    garment: Path
    name: str  # of its picture


class Listing(NamedTuple):
    jobs: list[Job]
    malformed: list[str]  # a message for each line of a pair list that names no pair
    passed_over: list[Path]  # what the folders hold beside pictures


def list_jobs(people: Photos | None, garments: Photos | None, pairs: Pairs | None, suffix: str) -> Listing:
    """The jobs run through the photos of the more numerous kind one by one, so that only the others need be kept."""
    passed_over: list[Path] = []
    if pairs is not None:
        listed, malformed = _listed(pairs, people, garments)
    elif people is None or garments is None:
        raise TryOnError("Give the people and the garments, as folders or files; or a list of pairs.")
    else:
        (everyone, beside_people), (everything, beside_garments) = find_photos(people), find_photos(garments)
        if len(everyone) * len(everything) > MOST_PAIRS:
            raise TryOnError(f"That makes over {MOST_PAIRS:,} pairs. Split the people or the garments.")
        listed, malformed = list(product(everyone, everything)), []
        passed_over = list(dict.fromkeys(beside_people + beside_garments))
    listed = list(dict.fromkeys(listed))
    if not listed:
        raise TryOnError(malformed[0] if malformed else "There are no pairs. Give at least one person and one garment.")
    kinds = [list(dict.fromkeys(photos)) for photos in zip(*listed, strict=True)]
    (who, what), outer = map(_stems, kinds), int(len(kinds[1]) > len(kinds[0]))
    turn = {path: number for number, path in enumerate(kinds[outer])}
    listed.sort(key=lambda pair: turn[pair[outer]])
    jobs = [Job(person, garment, f"{who[person]}+{what[garment]}{suffix}") for person, garment in listed]
    return Listing(jobs, malformed, passed_over)


def find_photos(given: Photos) -> tuple[list[Path], list[Path]]:
    """These files and the pictures in these folders; and whatever else the folders hold."""
    photos, others = [], []
    several = isinstance(given, Iterable) and not isinstance(given, str)
    for place in map(_path, given if several else [given]):  # type: ignore[arg-type]
        if not several and not place.exists():
            raise TryOnError(f"There is no {place}. Check the path.")
        found, rest = _contents(place) if place.is_dir() else ([place], [])
        if not found:
            raise TryOnError(f"{place} holds no pictures. Give the folder that they lie in.")
        photos += found
        others += rest
    return photos, others


def _path(given: object) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise TryOnError(
            f"A batch reads files, and cannot use a {type(given).__name__}. Give paths, or call a Pipeline with lists."
        )
    return Path(given)


def _contents(folder: Path) -> tuple[list[Path], list[Path]]:
    """Its pictures, and the rest. A file that is named as a picture counts even if broken, so that it is reported."""
    pictures: list[Path] = []
    rest: list[Path] = []
    for path in sorted(path for path in folder.iterdir() if path.name[0] != "."):
        taken = not path.is_dir() if path.suffix.lower() in PICTURES else path.is_file() and is_picture(path)
        (pictures if taken else rest).append(path)
    return pictures, rest


def _listed(pairs: Pairs, people: Photos | None, garments: Photos | None) -> tuple[list[tuple[Path, Path]], list[str]]:
    if not all(
        one is None or (isinstance(one, str | os.PathLike) and os.path.isdir(one)) for one in (people, garments)
    ):
        raise TryOnError("With a list of pairs, the people and the garments are the folders that its names are in.")
    beside = Path(pairs).parent if isinstance(pairs, str | os.PathLike) else Path()
    person, garment = (_Finder(_path(folder or beside), beside) for folder in (people, garments))
    if isinstance(pairs, str | os.PathLike):
        (rows, malformed), place = read_numbered_pairs(pairs, [person.has, garment.has]), f"of {pairs}"
    else:
        rows, malformed, place = {n: _names(pair) for n, pair in enumerate(pairs, 1)}, [], "of the list"
    listed = []
    for number, row in rows.items():
        try:
            listed.append((person.only(row[0]), garment.only(row[1])))
        except TryOnError as error:
            malformed.append(f"Line {number} {place}: {error}")
    return listed, malformed


def _names(pair: object) -> list[str]:
    if not isinstance(pair, Iterable) or isinstance(pair, str) or len(names := [str(_path(one)) for one in pair]) < 2:
        raise TryOnError("Each of the pairs is a person's path and a garment's. Give a list of those, or a file.")
    return names


class _Finder:
    """A name is a path from the folder or from the list, or a picture's name in the folder, less its extension."""

    def __init__(self, folder: Path, beside: Path) -> None:
        self._folder, self._beside = folder, beside
        self._alike = defaultdict[str, list[Path]](list)
        self._found: dict[str, list[Path]] = {}
        for path in _contents(folder)[0]:
            for name in {folded(path.name), folded(path.stem)}:
                self._alike[name].append(path)

    def _matches(self, name: str) -> list[Path]:
        if name not in self._found:
            slashed = name.replace("\\", "/")
            exact = filter(os.path.isfile, (self._folder / name, self._folder / slashed, self._beside / slashed))
            self._found[name] = list(exact)[:1] or self._alike.get(folded(name), [])
        return self._found[name]

    def has(self, name: str) -> bool:
        return bool(self._matches(name))

    def only(self, name: str) -> Path:
        """Or where it would be, so that its absence is reported with its pair."""
        first, *others = self._matches(name) or [self._folder / name]
        if others:
            raise TryOnError(f"{name} may be {first} or {others[0]}. Give its whole name.")
        return first


def folded(name: str) -> str:
    """Some file systems tell neither case nor the forms of an accent apart."""
    return unicodedata.normalize("NFC", name).casefold()


def _stems(photos: list[Path]) -> dict[Path, str]:
    """Each photo's part of a name. One that is not its own stem, or not its alone, gains a digest of its path."""
    plain = {path: re.sub(r'^\.|[+~\\<>:"|?*\x00-\x1f]', "_", path.stem) for path in photos}
    plain = {path: os.fsencode(stem)[:_LONGEST_STEM].decode(errors="ignore") for path, stem in plain.items()}
    counts = Counter(map(folded, plain.values()))
    return {
        path: stem
        if stem == path.stem and counts[folded(stem)] == 1
        else f"{stem}~{hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:10]}"
        for path, stem in plain.items()
    }


def launched_as() -> tuple[int, int]:
    """This process's rank, and the number of processes."""
    found = ([os.environ.get(name, "") for name in names] for names in _LAUNCHERS)
    return next(((int(rank), int(size)) for rank, size in found if rank.isdigit() and size.isdigit()), (0, 1))

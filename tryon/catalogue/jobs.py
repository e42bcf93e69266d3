"""Which pairs a run makes, what each is called, and which process makes it."""

import hashlib
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

from tryon.data.listing import PICTURES, list_files, read_pair_list
from tryon.errors import TryOnError
from tryon.files import PathLike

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


def list_jobs(
    people: Photos | None, garments: Photos | None, pairs: Pairs | None, suffix: str
) -> tuple[list[Job], list[str]]:
    """And a message for each line of a pair list that names no pair.

    The jobs run through the photos of the more numerous kind one by one, so that only the others need be kept.
    """
    if pairs is not None:
        listed, malformed = _listed(pairs, people, garments)
    elif people is None or garments is None:
        raise TryOnError("Give the people and the garments, as folders or files; or a list of pairs.")
    else:
        everyone, everything, malformed = _photos(people), _photos(garments), []
        if len(everyone) * len(everything) > MOST_PAIRS:
            raise TryOnError(f"That makes over {MOST_PAIRS:,} pairs. Split the people or the garments.")
        listed = list(product(everyone, everything))
    listed = list(dict.fromkeys(listed))
    if not listed:
        raise TryOnError(malformed[0] if malformed else "There are no pairs. Give at least one person and one garment.")
    kinds = [list(dict.fromkeys(photos)) for photos in zip(*listed, strict=True)]
    (who, what), outer = map(_stems, kinds), int(len(kinds[1]) > len(kinds[0]))
    turn = {path: number for number, path in enumerate(kinds[outer])}
    listed.sort(key=lambda pair: turn[pair[outer]])
    return [Job(person, garment, f"{who[person]}+{what[garment]}{suffix}") for person, garment in listed], malformed


def _photos(given: Photos) -> list[Path]:
    photos = []
    for place in map(Path, [given] if isinstance(given, str | os.PathLike) else given):
        if place.is_dir() and not (found := list_files(place, PICTURES)):
            raise TryOnError(f"{place} holds no pictures. Give the folder that they lie in.")
        if not place.exists() and isinstance(given, str | os.PathLike):
            raise TryOnError(f"There is no {place}. Check the path.")
        photos += found if place.is_dir() else [place]
    return photos


def _listed(pairs: Pairs, people: Photos | None, garments: Photos | None) -> tuple[list[tuple[Path, Path]], list[str]]:
    is_file = isinstance(pairs, str | os.PathLike)
    rows, malformed = read_pair_list(Path(pairs)) if isinstance(pairs, str | os.PathLike) else (pairs, [])
    beside = Path(str(pairs)).parent if is_file else Path()
    if not all(
        one is None or (isinstance(one, str | os.PathLike) and os.path.isdir(one)) for one in (people, garments)
    ):
        raise TryOnError("With a list of pairs, the people and the garments are the folders that its names are in.")
    person, garment = (cache(_finder(Path(str(folder or beside)), beside)) for folder in (people, garments))
    return [(person(str(row[0])), garment(str(row[1]))) for row in rows], malformed


def _finder(folder: Path, beside: Path) -> Callable[[str], Path]:
    """A name is a path from the folder or from the list, or a picture's name in the folder, less its extension."""
    known = defaultdict[str, list[Path]](list)
    for path in list_files(folder, PICTURES):
        for name in {_folded(path.name), _folded(path.stem)}:
            known[name].append(path)

    def find(name: str) -> Path:
        places = folder / name, folder / name.replace("\\", "/"), beside / name.replace("\\", "/")
        if path := next(filter(os.path.isfile, places), None):
            return path
        if len(alike := known.get(_folded(name), [])) > 1:
            raise TryOnError(f"The list's {name} may be {alike[0]} or {alike[1]}. Give its whole name.")
        return alike[0] if alike else places[0]

    return find


def _folded(name: str) -> str:
    """Some file systems tell neither case nor the forms of an accent apart."""
    return unicodedata.normalize("NFC", name).casefold()


def _stems(photos: list[Path]) -> dict[Path, str]:
    """Each photo's part of a name. One that is not its own stem, or not its alone, gains a digest of its path."""
    plain = {path: re.sub(r'^\.|[+~\\<>:"|?*\x00-\x1f]', "_", path.stem) for path in photos}
    plain = {path: os.fsencode(stem)[:_LONGEST_STEM].decode(errors="ignore") for path, stem in plain.items()}
    counts = Counter(map(_folded, plain.values()))
    return {
        path: stem
        if stem == path.stem and counts[_folded(stem)] == 1
        else f"{stem}~{hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:10]}"
        for path, stem in plain.items()
    }


def launched_as() -> tuple[int, int]:
    """This process's rank, and the number of processes."""
    found = ([os.environ.get(name, "") for name in names] for names in _LAUNCHERS)
    return next(((int(rank), int(size)) for rank, size in found if rank.isdigit() and size.isdigit()), (0, 1))

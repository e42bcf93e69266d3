"""The files of a user study: the sheet, its key, and the raters' answers."""

import json
import re
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from eval.reports.rating import GRADES, VERSION, Tally, rating_page
from tryon.errors import TryOnError
from tryon.files import PathLike, require_writable, write_text
from tryon.images import over_white, read_photo
from tryon.scoring.choices import method_names, several
from tryon.scoring.folders import result_files

MOST_QUESTIONS = 500


def write_rating_sheet(
    results: PathLike | Sequence[PathLike],
    out: PathLike,
    *,
    names: Sequence[str] | None = None,
    samples: int = 2,
    seed: int = 0,
) -> Path:
    """A page of `samples` random pictures from each folder, unpaired if it has any. Gives the key, which is beside it.

    All show the same people, if their names have enough ids in common.
    """
    require_writable(out)
    folders, key = list(map(Path, several(results))), Path(out).with_suffix(".key.json")
    if not 1 <= samples * len(folders) <= MOST_QUESTIONS or seed < 0:
        raise TryOnError(f"A sheet holds 1 to {MOST_QUESTIONS} pictures, from a seed of 0 or more. Check the options.")
    if taken := next((path for path in (Path(out), key) if path.exists()), None):
        raise TryOnError(f"{taken} exists, and answers may depend on it. Choose another name for the sheet.")
    questions, pictures = [], _by_person(folders)
    shared = sorted(set.intersection(*map(set, pictures)))
    for method, paths in zip(method_names(names, folders), pictures, strict=True):
        if len(people := shared if len(shared) >= samples else sorted(paths)) < samples:
            raise TryOnError(f"{method} has {len(people)} picture(s) to rate. Ask for no more samples than that.")
        chosen = np.random.default_rng(seed).choice(people, samples, replace=False)
        questions += [{"method": method, "picture": str(paths[person])} for person in chosen]
    secrets.SystemRandom().shuffle(questions)  # a seeded order would give the methods away
    sheet = secrets.token_hex(8)
    page = rating_page(sheet, (over_white(read_photo(one["picture"], "result")) for one in questions))
    write_text(key, json.dumps({"version": VERSION, "sheet": sheet, "questions": questions}, indent=1))
    write_text(out, page)
    return key


def _by_person(folders: list[Path]) -> list[dict[str, Path]]:
    """One picture of each, from each folder."""
    files = list(map(result_files, folders))
    conditions = [{said for said, _ in found} for found in files]
    if any(len(said) > 1 for said in conditions) and not all("unpaired" in said for said in conditions):
        raise TryOnError("Only some folders have unpaired results among others. Give the subfolders to be compared.")
    chosen = ([path for said, path in found if said == "unpaired"] or [path for _, path in found] for found in files)
    return [{(re.findall(r"\d{3,}", path.stem) or [path.stem])[0]: path for path in paths} for paths in chosen]


def tally_ratings(key: PathLike, answers: PathLike | Sequence[PathLike]) -> Tally:
    """From a sheet's key and the files that its raters saved, or their folders. A rater counts once."""
    sheet, grades = _read(Path(key), "questions", "a rating sheet's key"), dict[str, list[int]]()
    places = map(Path, several(answers))
    for path in (one for place in places for one in (sorted(place.glob("[!.]*.json")) if place.is_dir() else [place])):
        if path.resolve() == Path(key).resolve():
            continue
        found = _read(path, "grades", "a rater's answers")
        if found["sheet"] != sheet["sheet"]:
            raise TryOnError(f"{path} answers another sheet than that of {key}. Leave it out.")
        if len(found["grades"]) != len(sheet["questions"]) or not all(one in [*GRADES] for one in found["grades"]):
            raise TryOnError(f"{path} does not grade each of the {len(sheet['questions'])} pictures from 1 to 5.")
        if grades.setdefault(str(found.get("rater", path)), found["grades"]) != found["grades"]:
            raise TryOnError(f"{path} has other grades than an earlier file of the same rater. Keep one of them.")
    if not grades:
        raise TryOnError("There are no answers. Give the files that the raters saved, or their folder.")
    return Tally.of([one["method"] for one in sheet["questions"]], list(grades.values()))


def _read(path: Path, listing: str, what: str) -> dict[str, Any]:
    try:
        found = json.loads(path.read_bytes())
        if found["version"] != VERSION:
            raise TryOnError(f"{path} has version {found['version']}, not {VERSION}. Upgrade tryon.")
        return found | {"sheet": found["sheet"], listing: list(found[listing])}
    except (OSError, ValueError, KeyError, TypeError) as error:
        cause = getattr(error, "strerror", None) or f"it is not {what}"
        raise TryOnError(f"Cannot read {path}: {cause}. Check the path.") from error

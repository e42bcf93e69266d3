"""A folder of results: which are paired, and whom and what each shows."""

import re
from collections.abc import Iterator
from pathlib import Path

from eval.scores import Problem
from tryon.data.layouts import DRESS_CODE
from tryon.data.listing import PICTURES, list_files
from tryon.errors import TryOnError
from tryon.scoring.methods import Entry, Method
from tryon.scoring.naming import NameReader
from tryon.scoring.truths import Truths

_CONDITIONS = {"pair": "paired", "paired": "paired", "unpair": "unpaired", "unpaired": "unpaired"}
_CONDITIONS |= {"returned": "returned"}
_SEARCHED = (*_CONDITIONS, *DRESS_CODE.categories.values())
_ABOVE = 2  # HR-VITON writes to unpaired/generator/output


def _said_by(name: str) -> str | None:
    return next((_CONDITIONS[word] for word in re.findall("[a-z]+", name.lower()) if word in _CONDITIONS), None)


def result_files(folder: Path, condition: str | None = None) -> list[tuple[str | None, Path]]:
    """Each picture with its condition, if its name or a folder's says it. `condition` replaces the `folder`'s own."""
    if not folder.is_dir():
        raise TryOnError(f"There is no folder {folder}. Give a folder of results, or a pipeline as --spec.")

    def inside(place: Path, said: str | None) -> Iterator[tuple[str | None, Path]]:
        yield from ((_said_by(path.stem) or said, path) for path in list_files(place, PICTURES) if not path.is_dir())
        for child in sorted(place.iterdir()):
            if child.name.lower() in _SEARCHED and child.is_dir():
                yield from inside(child, _said_by(child.name) or said)

    above = (_CONDITIONS.get(one.name.lower()) for one in folder.resolve().parents[:_ABOVE])
    if not (
        files := list(inside(folder, next(filter(None, [condition, _said_by(folder.resolve().name), *above]), None)))
    ):
        deeper = next((path.parent for path in folder.rglob("*") if path.suffix.lower() in PICTURES), None)
        raise TryOnError(f"{folder} holds no pictures. " + (f"Did you mean {deeper}?" if deeper else "Check the path."))
    return files


def of_folder(name: str, folder: Path, truths: Truths, given: str | None, by_list: bool) -> Method:
    """Unless something says otherwise, results are paired. `by_list` says that they follow the pair list."""
    read, method = NameReader(truths.people, truths.garments), Method(name, {}, {"source": str(folder)})
    matched = []
    for said, path in result_files(folder, given):
        qualified = f"{path.parent.name}_{path.stem}"  # the id of a name that two categories share
        if found := read(qualified if qualified in truths.people else path.stem):
            person, garment = found[0], _garment(truths, *found)
            swapped = garment and (found[1] or (by_list and not said)) and not truths.is_own(person, garment.stem)
            matched.append((said, bool(swapped), Entry(person, garment, path)))
        else:
            method.problems.append(Problem("extra", name, path.name))
    if not matched:
        raise TryOnError(
            f"No name in {folder}, such as {method.problems[0].name}, matches a photo of {truths.root}, such as "
            f"{next(iter(truths.people))}. Start each result's name with its person's."
        )
    # An unpaired list may give a few people their own garments.
    unsaid = [swapped for said, swapped, _ in matched if not said]
    usual = "unpaired" if sum(unsaid) > 0.75 * len(unsaid) else "paired"
    for said, swapped, entry in matched:
        condition = "unpaired" if swapped and said != "returned" else said or usual
        entry = entry._replace(garment=None) if condition == "paired" else entry
        entries = method.plan.setdefault(condition, {}).setdefault(entry.person, [])
        if twin := next((one.file for one in entries if one.name == entry.name), None):
            raise TryOnError(f"{twin} and {entry.file} are both the {condition} result of {entry.name}. Remove one.")
        entries.append(entry)
    return method


def _garment(truths: Truths, person: str, named: str | None) -> Path | None:
    listed = list(dict.fromkeys(truths.listed.get(person, [])))
    if named is None:
        return listed[0] if len(listed) == 1 else None
    return next((path for path in listed if path.stem == named), truths.garments.get(named, Path(f"{named}.jpg")))

"""People, each with the garment that she wears, from a data set in any known layout."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from tryon.data.annotating import Annotator
from tryon.data.checking import Passed, check
from tryon.data.decoding import read_garment, read_person, read_surface
from tryon.data.faults import LEFT_OUT, Fault, require_faultless
from tryon.data.keeping import Keeper
from tryon.data.listing import read_id_list, require_none_missing
from tryon.data.records import STORED_HEIGHT, LabelledGarment, LabelledPerson
from tryon.data.samples import CATEGORIES, Product, Sample, Shot, Wearer
from tryon.data.trees import Tree, open_tree
from tryon.errors import TryOnError, require_known
from tryon.files import PathLike

KEPT_BYTES = 3_500_000_000


class PairSet:
    """The training split. Opening it checks every file and computes absent annotations, into `cache` if given."""

    def __init__(
        self,
        root: PathLike,
        hold_out: PathLike | None = None,
        *,
        height: int = STORED_HEIGHT,
        cache: Path | None = None,
        categories: Sequence[str] = ("upper",),
    ) -> None:
        self.root, self.height = Path(root), height
        tree = open_tree(self.root)
        self.name, self.layout = self.root.resolve().name, tree.layout.name
        samples, held_out = training_split(tree, categories, cache)
        held_out |= set(read_id_list(hold_out) if hold_out else [])
        self._samples = {one.id: one for one in samples}
        self._files = dict(zip(self._samples, readable(tree, samples, cache, annotated=True), strict=True))
        self.validation_ids = [id_ for id_ in self._samples if id_ in held_out]
        self.training_ids = [id_ for id_ in self._samples if id_ not in held_out]
        if not self.training_ids or not self.validation_ids:
            raise TryOnError(f"{root} needs a pair to train on and one to validate on. Check validation_ids.txt.")
        self._keeper = Keeper(KEPT_BYTES)
        self._without_densepose = [f"DensePose of {one.id}" for one in samples if not one.person.densepose]
        some = len(self._without_densepose) < len(samples)
        self.densepose: Callable[[str], np.ndarray] | None = self._densepose if some else None

    def category(self, id_: str) -> str:
        return self._samples[id_].category

    def person(self, id_: str) -> LabelledPerson:
        two_piece = self.category(id_) != "upper" or isinstance(self._samples[id_].garment, Wearer)
        return self._keeper.get(("person", id_), lambda: read_person(self._files[id_][0], self.height, two_piece))

    def garment(self, id_: str) -> LabelledGarment:
        """Her own, whatever a pair list says."""
        product = self._files[id_][1]
        return self._keeper.get(product, lambda: read_garment(product, self.height))

    def _densepose(self, id_: str) -> np.ndarray:
        require_none_missing(self.root, self._without_densepose, "people")  # a fault only for a spec that reads it
        path, pixels = self._samples[id_].person.densepose, self.person(id_).pixels
        assert path
        return self._keeper.get(path, lambda: read_surface(path, pixels))


class TestPair(NamedTuple):
    name: str  # unique, and fit for a file: the person's id, and the garment's too if she is dressed more than once
    person: Path
    garment: Path
    category: str
    densepose: Path | None


def held_pairs(
    root: PathLike, paired: bool, categories: Sequence[str] = ("upper",), *, cache: Path | None = None
) -> list[TestPair]:
    """The test split, or without one the validation ids: each in her own garment, or else in another's."""
    tree = open_tree(Path(root))
    listed = [] if paired else tree.unpaired()
    if tested := listed or tree.paired("test"):
        samples = others = of_categories(tree, tested, categories, "test", cache)
    else:
        others, held_out = training_split(tree, categories, cache)
        samples = [one for one in others if one.id in held_out]
    if not paired and not listed:
        samples = [replace(one, garment=garment) for one, garment in next_garments(tree.root, samples, others)]
    counts = Counter(one.id for one in samples)
    pairs: dict[str, TestPair] = {}
    for one, (person, garment) in zip(samples, readable(tree, samples, cache, annotated=False), strict=True):
        name = one.id if counts[one.id] == 1 else f"{one.id}+{one.garment.photo.stem}"
        name = f"{one.category}_{name}" if name in pairs and pairs[name].category != one.category else name
        pairs[name] = TestPair(name, person.photo, garment.photo, one.category, one.person.densepose)
    return list(pairs.values())


def next_garments(root: Path, samples: list[Sample], others: list[Sample]) -> list[tuple[Sample, Shot]]:
    """The next outfit's of the same category; from among the `others` if she is the only one."""
    following: dict[str, Shot] = {}
    for pool in others, samples:
        for category in CATEGORIES:
            outfits = {one.outfit: one.garment for one in pool if one.category == category}
            if len(garments := list(outfits.values())) > 1:
                following |= zip(outfits, garments[1:] + garments[:1], strict=True)
    if alone := [one.id for one in samples if one.outfit not in following]:
        raise TryOnError(f"{root} has no other garment to dress {alone[0]} in. Add a pair, or ask for paired ones.")
    return [(one, following[one.outfit]) for one in samples]


def of_categories(
    tree: Tree, samples: list[Sample], categories: Sequence[str], split: str, cache: Path | None
) -> list[Sample]:
    for category in categories:
        require_known("category", category, CATEGORIES)
    left_out = set(read_id_list(tree.root / LEFT_OUT)) if (tree.root / LEFT_OUT).exists() else set()
    samples = [one for one in samples if one.id not in left_out]
    if chosen := [one for one in samples if one.category in categories]:
        return chosen
    require_faultless(tree.root, tree.faults, cache)
    present = " or ".join(sorted({repr(one.category) for one in samples}))
    raise TryOnError(
        f"{tree.root} ({tree.layout.name}) has no {split} pairs in the categories {list(categories)}. "
        + (f"Choose {present}." if present else "Check its folders and lists.")
    )


def training_split(tree: Tree, categories: Sequence[str], cache: Path | None) -> tuple[list[Sample], set[str]]:
    """Its samples, and the ids to validate on."""
    everyone = sorted(tree.paired("train"), key=lambda one: one.id)
    samples, listing = of_categories(tree, everyone, categories, "training", cache), tree.root / "validation_ids.txt"
    if not listing.exists():
        outfits = {one.outfit for one in samples[:: max(20, len(samples) // 100)]}
        return samples, {one.id for one in samples if one.outfit in outfits}
    held_out = set(read_id_list(listing))
    for id_ in held_out - {one.id for one in everyone}:
        message = f"{listing} names {id_[:80]!r}, who is not in the training split. List one id a line, in UTF-8."
        tree.faults.append(Fault("Unknown validation id", message))
    return samples, held_out


@cache
def _temporary_cache() -> TemporaryDirectory[str]:
    """Lasts as long as the process."""
    return TemporaryDirectory(prefix="tryon-")


def readable(tree: Tree, samples: list[Sample], cache: Path | None, annotated: bool) -> list[tuple[Wearer, Product]]:
    """Each sample's checked files, with every annotation or with none. Raises one error for all that is wrong."""
    annotator = Annotator(cache or Path(_temporary_cache().name))
    jobs: list[list[tuple[Callable[..., Any] | None, Shot]]] = []
    for one in samples:
        person = (annotator.person, one.person) if annotated else (None, Wearer(one.person.photo))
        garment = (annotator.product, one.garment) if annotated else (None, Product(one.garment.photo))
        jobs.append([person, (annotator.cut_out, one.garment) if isinstance(one.garment, Wearer) else garment])
    distinct = dict.fromkeys(job for both in jobs for job in both)
    verdicts, faults = check((shot for _, shot in distinct), cache), {}
    files: dict[object, Any] = {}
    for job in tqdm(distinct, "annotating", leave=False, disable=None, delay=1):
        complete, shot = job
        verdict = verdicts[shot]
        faults[job] = [] if isinstance(verdict, Passed) else verdict
        files[job] = complete(shot, verdict, faults[job]) if complete and not faults[job] else shot
    spoilt = (
        fault._replace(id=one.id)
        for one, both in zip(samples, jobs, strict=True)
        for job in both
        for fault in faults[job]
    )
    require_faultless(tree.root, [*tree.faults, *spoilt], cache)
    return [(files[person], files[garment]) for person, garment in jobs]

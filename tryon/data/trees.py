"""Finding the pairs of a data set's tree, without opening its photos."""

import csv
import json
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PureWindowsPath

from tryon.data import layouts
from tryon.data.faults import Fault
from tryon.data.listing import (
    PICTURES,
    PLAIN_FOLDERS,
    files_by_stem,
    id_of,
    plain_files,
    plain_folder,
    read_lines,
    read_pair_list,
)
from tryon.data.samples import Points, Product, Sample, Shot, Wearer
from tryon.errors import TryOnError

Row = tuple[str, str]  # the names of a person and of the garment beside her in a list, if any
_FROM_BEHIND = re.compile(r"(_|\d)back$")  # what she wears is not seen in a garment's front view


def open_tree(root: Path) -> Tree:
    if not root.is_dir():
        raise TryOnError(f"There is no folder {root}. Pass the root of a data set.")
    for layout, signs in layouts.SIGNS:
        if any(next(root.glob(sign), None) for sign in signs.split()):
            return {"MPV": _MPV, "DeepFashion": _DeepFashion}.get(layout.name, Tree)(root, layout)
    if plain_folder(root, "people"):
        return _Plain(root, layouts.PLAIN)
    raise TryOnError(
        f"{root} is in no known layout. Pass the folder that holds train/image (VITON-HD, CP-VTON), train_img (ACGPN), "
        "women_top (VITON), upper_body (Dress Code), all_poseA_poseB_clothes.txt (MPV), fasion-pairs-train.csv "
        "(DeepFashion), or people and garments."
    )


class Tree:
    """A photo that is missing gets the path where it should be. Faults of the lists gather in `faults`."""

    def __init__(self, root: Path, layout: layouts.Layout) -> None:
        self.root, self.layout = root, layout
        self.faults: list[Fault] = []
        self._files = cache(lambda folder: files_by_stem(root / folder) if (root / folder).is_dir() else {})

    def paired(self, split: str) -> list[Sample]:
        """Each person of the split once, in her own garment."""
        samples: dict[str, Sample] = {}
        for category, base in self.layout.categories.items():
            for person, listed in self._rows(base, split):
                id_, garment = id_of(person), self._own_garment(base, split, person, listed)
                id_ = f"{base}_{id_}" if id_ in samples and samples[id_].category != category else id_
                wearer = self._wearer(base, split, person)
                samples.setdefault(id_, Sample(id_, wearer, garment, self._outfit(garment), category))
        return list(samples.values())

    def unpaired(self) -> list[Sample]:
        """The test pairs of the set's own list, if it has one."""
        return [
            Sample(id_of(person), self._wearer(base, "test", person), self._product(base, "test", other), other, name)
            for name, base in self.layout.categories.items()
            for person, other, *_ in self._list(base, self.layout.unpaired_list) or []
        ]

    def _list(self, base: str, names: str, columns: int = 2) -> list[list[str]] | None:
        path = next((path for name in names.split() if (path := self.root / base / name).exists()), None)
        if path is None:
            return None
        rows, malformed = read_pair_list(path, columns)
        self.faults += [Fault("Malformed list line", message) for message in malformed]
        return rows

    def _rows(self, base: str, split: str) -> list[Row]:
        layout = self.layout
        if (rows := self._list(base, layout.train_list if split == "train" else layout.paired_list)) is not None:
            return [(person, garment) for person, garment, *_ in rows]
        if split == "test" and (rows := self._list(base, layout.unpaired_list)) is not None:
            return [(person, "") for person, *_ in rows]
        folders = (str(Path(base, one.format(split=split, id="_")).parent) for one in layout.people.split())
        photos = [path for folder in folders for path in self._files(folder).values()]
        names = [path.name for path in photos if path.suffix.lower() in PICTURES]
        if layout.people == layout.garments:  # one folder holds both, of both splits
            tested = {id_of(person) for person, _ in self._rows(base, "test")} if split == "train" else None
            names = [] if tested is None else [one for one in names if id_of(one) not in tested and "_0." in one]
        return [(name, "") for name in names]

    def _places(self, patterns: str, base: str, split: str, name: str) -> Iterator[tuple[str, str]]:
        """The folders and stems at which a photo or its annotation may be."""
        id_, folder = id_of(name), PureWindowsPath(name).parent.name
        for pattern in patterns.split():
            path = pattern.format(split=split, id=id_, number=id_.removesuffix("_0"), folder=folder)
            parent, _, stem = f"./{base}/{path}".rpartition("/")
            yield parent, stem

    def _find(self, patterns: str, base: str, split: str, name: str) -> Path | None:
        places = self._places(patterns, base, split, name)
        return next((path for folder, stem in places if (path := self._files(folder).get(stem))), None)

    def _photo(self, patterns: str, base: str, split: str, name: str) -> Path:
        if found := self._find(patterns, base, split, name):
            return found
        folder, stem = max(self._places(patterns, base, split, name), key=lambda place: bool(self._files(place[0])))
        return self.root / folder / f"{stem}.jpg"

    def _wearer(self, base: str, split: str, name: str) -> Wearer:
        layout, where = self.layout, (base, split, name)
        maps = ((path, scheme) for pattern, scheme in layout.parse.items() if (path := self._find(pattern, *where)))
        parse, scheme = next(maps, (None, Wearer.scheme))
        densepose = self._find(layout.densepose, *where)
        return Wearer(self._photo(layout.people, *where), parse, scheme, self._keypoints(*where), densepose)

    def _keypoints(self, base: str, split: str, name: str) -> Path | Points | None:
        return self._find(self.layout.keypoints, base, split, name)

    def _product(self, base: str, split: str, name: str) -> Product:
        where = base, split, name
        return Product(self._photo(self.layout.garments, *where), self._find(self.layout.masks, *where))

    def _own_garment(self, base: str, split: str, person: str, listed: str) -> Shot:
        if listed and self.layout.lists_own:
            return self._product(base, split, listed)
        names = [stem for _, stem in self._places(self.layout.own, base, split, person)]
        own = next((name for name in names if self._find(self.layout.garments, base, split, name)), names[-1])
        return self._product(base, split, own)

    def _outfit(self, garment: Shot) -> str:
        return str(garment.photo)


class _MPV(Tree):
    """One list gives two poses, their garment and the split."""

    def _rows(self, base: str, split: str) -> list[Row]:
        rows = []
        for first, second, garment, *rest in self._list(base, self.layout.train_list, 3) or []:
            if (named := "".join(rest).lower()) not in ("train", "test"):
                message = f"The line of {first} in MPV's list ends in {named!r}. End it in 'train' or 'test'."
                self.faults.append(Fault("Malformed list line", message))
            elif named == split:
                rows += [(person, garment) for person in (first, second) if not _FROM_BEHIND.search(id_of(person))]
        return rows


class _DeepFashion(Tree):
    """The lists give a source and a target photo of one outfit. The target is dressed in the source's top."""

    def __init__(self, root: Path, layout: layouts.Layout) -> None:
        super().__init__(root, layout)
        self._points = cache(self._read_points)

    def _rows(self, base: str, split: str) -> list[Row]:
        rows = self._list(base, self.layout.train_list if split == "train" else self.layout.paired_list) or []
        return [(row[1], row[0]) for row in rows if not any(_FROM_BEHIND.search(id_of(name)) for name in row[:2])]

    def _own_garment(self, base: str, split: str, person: str, listed: str) -> Shot:
        return self._wearer(base, split, listed)

    def _outfit(self, garment: Shot) -> str:
        return garment.photo.stem.rsplit("_", 1)[0]  # the view's name follows

    def _keypoints(self, base: str, split: str, name: str) -> Points | None:
        return self._points(split).get(id_of(name))

    def _read_points(self, split: str) -> dict[str, Points]:
        path, points = self.root / f"fasion-annotation-{split}.csv", {}
        for row in csv.DictReader(read_lines(path) if path.exists() else [], delimiter=":"):
            try:
                across, down = (map(float, json.loads(row[f"keypoints_{axis}"])) for axis in "xy")
                points[id_of(row["name"])] = tuple(zip(across, down, strict=True))
            except KeyError, TypeError, ValueError:
                message = f"{path} has a bad line for {row.get('name')}. Write it as name:keypoints_y:keypoints_x."
                self.faults.append(Fault("Malformed list line", message))
        return points


class _Plain(Tree):
    """Equal names are a pair, and all are for training."""

    def paired(self, split: str) -> list[Sample]:
        files, samples = {kind: plain_files(self.root, kind) for kind in PLAIN_FOLDERS}, []
        for id_, photo in files["people"].items() if split == "train" else ():
            own = {kind: paths.get(id_) for kind, paths in files.items()}
            person = Wearer(photo, own["parse"], keypoints=own["keypoints"], densepose=own["densepose"])
            garment = own["garments"] or (plain_folder(self.root, "garments") or self.root) / photo.name
            samples.append(Sample(id_, person, Product(garment, own["mask"]), id_))
        return samples

"""The photos that results are judged against, and the garments that each person is to wear."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tryon.data.faults import require_faultless
from tryon.data.layouts import DRESS_CODE
from tryon.data.listing import PICTURES, id_of, list_files, read_pair_list
from tryon.data.pairs import of_categories, readable, training_split
from tryon.data.samples import Product, Sample, Wearer
from tryon.data.trees import open_tree
from tryon.errors import TryOnError
from tryon.files import PathLike


@dataclass
class Truths:
    root: Path
    people: dict[str, Sample]  # each with her own garment
    garments: dict[str, Path]  # every product photo that is known, by its name
    listed: dict[str, list[Path]]  # the other garments that a pair list gives each person

    @classmethod
    def of_data_set(cls, root: PathLike, categories: Sequence[str], pairs: PathLike | None) -> Truths:
        """Its test split; without one its validation ids, or else all of it."""
        tree = open_tree(Path(root))
        if samples := tree.paired("test"):
            samples = of_categories(tree, samples, categories, "test", None)
        else:
            samples, held_out = training_split(tree, categories, None)
            if (tree.root / "validation_ids.txt").exists():
                samples = [one for one in samples if one.id in held_out]
        others = [] if pairs else tree.unpaired()
        require_faultless(tree.root, tree.faults, None)
        if any(isinstance(one.garment, Wearer) for one in samples):  # to be cut out of another photo
            files = zip(samples, readable(tree, samples, None, annotated=False), strict=True)
            samples = [replace(one, garment=product) for one, (_, product) in files]
        garments = {one.garment.photo.stem: one.garment.photo for one in (*samples, *others)}
        ids, listed = {one.person.photo: one.id for one in samples}, defaultdict[str, list[Path]](list)
        for one in others:
            listed[ids.get(one.person.photo, one.id)].append(one.garment.photo)
        people = {one.id: one for one in samples}
        if not pairs:
            return cls(tree.root, people, garments, dict(listed))
        for folder in {path.parent for path in garments.values() if path.parent.is_dir()}:
            garments = {path.stem: path for path in list_files(folder, PICTURES)} | garments
        return cls(tree.root, people, garments, _read_pairs(pairs, garments))

    @classmethod
    def of_folder(
        cls, root: PathLike, products: PathLike | None, category: str | None, pairs: PathLike | None
    ) -> Truths:
        """VITON and Dress Code keep each person, N_0, beside her garment, N_1; the latter in a category's folder."""
        photos, people, parts = _pictures_in(root), {}, Path(root).resolve().parts[-2:]
        beside = {name: path for name, path in photos.items() if name.endswith("_1") and f"{name[:-1]}0" in photos}
        garments = _pictures_in(products) if products else beside
        category = category or next((one for one, folder in DRESS_CODE.categories.items() if folder in parts), "upper")
        for id_, photo in ((id_, photo) for id_, photo in photos.items() if id_ not in beside):
            own = garments.get(id_) or garments.get(f"{id_.removesuffix('_0')}_1") or Path(products or "", photo.name)
            people[id_] = Sample(id_, Wearer(photo), Product(own), id_, category)
        return cls(Path(root), people, garments, _read_pairs(pairs, garments) if pairs else {})

    def is_own(self, id_: str, garment: str) -> bool:
        return garment in (id_, f"{id_.removesuffix('_0')}_1", self.people[id_].garment.photo.stem)


def _pictures_in(folder: PathLike) -> dict[str, Path]:
    if not Path(folder).is_dir():
        raise TryOnError(f"There is no folder {folder}. Check the path.")
    pictures: dict[str, Path] = {}
    for path in list_files(Path(folder), PICTURES):
        if pictures.setdefault(path.stem, path) != path:
            raise TryOnError(f"{pictures[path.stem]} and {path} have the same name. Remove one.")
    if not pictures:
        raise TryOnError(f"{folder} holds no pictures. Give the folder of the photos, or a data set's root as --data.")
    return pictures


def _read_pairs(path: PathLike, garments: dict[str, Path]) -> dict[str, list[Path]]:
    rows, malformed = read_pair_list(Path(path))
    if malformed:
        raise TryOnError(malformed[0])
    listed = defaultdict[str, list[Path]](list)
    for person, garment, *_ in rows:
        listed[id_of(person)].append(garments.get(id_of(garment), Path(f"{id_of(garment)}.jpg")))
    return dict(listed)

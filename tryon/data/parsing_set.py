"""Human parsing data sets: LIP, CIHP, ATR, Pascal-Person-Part and CCP."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from parsers.schemes import SCHEMES, UNKNOWN, Scheme
from tryon.annotations.parse_maps import read_parse_map, read_values
from tryon.data.listing import files_by_stem, read_id_list, read_lines, require_none_missing
from tryon.errors import TryOnError, require_known
from tryon.files import PathLike
from tryon.images import over_white, read_photo

SPLITS = ("train", "val")
_CACHED = 1000  # photos kept decoded


class Layout(NamedTuple):
    """Paths from the root. {split} is "train" or "val", and {Split} "Training" or "Validation"."""

    scheme: str
    images: str
    labels: str
    ids: str | None
    people: str | None = None


LAYOUTS = {
    "LIP or CCP": Layout("lip", "{split}_images", "{split}_segmentations", "{split}_id.txt"),
    "CIHP": Layout("cihp", "{Split}/Images", "{Split}/Category_ids", None, "{Split}/Human_ids"),
    "CIHP as in PGN": Layout("cihp", "images", "labels", "list/{split}.txt"),
    "ATR": Layout("atr", "JPEGImages", "SegmentationClassAug", "list/{split}_id.txt"),
    "Pascal-Person-Part": Layout("pascal", "JPEGImages", "SegmentationPart", "list/{split}_id.txt"),
}


@dataclass(frozen=True)
class LabelledPhoto:
    pixels: np.ndarray  # (H, W, 3) uint8
    labels: np.ndarray  # (H, W) ids of the set's scheme
    people: np.ndarray | None  # (H, W), from 1 for each person, if the set tells them apart


class ParsingSet:
    """The layout is recognised from the folders. A `labels.txt`, as in CCP, names the classes, one a line."""

    def __init__(self, root: PathLike, hold_out: PathLike | None = None) -> None:
        """With a list of training ids to `hold_out`, those are validated on in place of the val split."""
        self.root = Path(root)
        self.name = self.root.resolve().name
        layout = next(
            (one for one in LAYOUTS.values() if any(self._path(one.labels, s).is_dir() for s in SPLITS)), None
        )
        if layout is None:
            wanted = "; ".join(f"{self._path(one.labels, 'train', Path())} ({name})" for name, one in LAYOUTS.items())
            raise TryOnError(f"{root} is no human parsing data set. It needs one of these folders: {wanted}.")
        names = self.root / "labels.txt"
        self.scheme = Scheme.from_names(self.name, read_lines(names)) if names.exists() else SCHEMES[layout.scheme]
        self._files: dict[str, list[Path]] = {}
        self.splits = {split: self._index(layout, split) for split in SPLITS}
        held_out = set(read_id_list(hold_out) if hold_out else [])
        self.training_ids = [id_ for id_ in self.splits["train"] if id_ not in held_out]
        self.validation_ids = [id_ for id_ in self.splits["train"] if id_ in held_out] or self.splits["val"]
        self.photo = lru_cache(_CACHED)(self.read)

    def _path(self, pattern: str, split: str, root: Path | None = None) -> Path:
        return (root or self.root) / pattern.format(split=split, Split="Training" if split == "train" else "Validation")

    def _index(self, layout: Layout, split: str) -> list[str]:
        folders = [self._path(one, split) for one in (layout.images, layout.labels, layout.people) if one]
        listing = self._path(layout.ids, split) if layout.ids else None
        if not folders[1].is_dir() or (listing and not listing.exists() and "{" not in layout.labels):
            return []
        if not folders[0].is_dir():
            raise TryOnError(f"There is no folder {folders[0]}, for the photos that {folders[1]} labels. Restore it.")
        found = {folder: files_by_stem(folder) for folder in folders if folder.is_dir()}
        ids = read_id_list(listing) if listing and listing.exists() else sorted(found[folders[0]])
        missing = [str(folder / id_) for id_ in ids for folder, files in found.items() if id_ not in files]
        require_none_missing(self.root, missing, "ids")
        names = [f"{split}/{id_}" if "{" in layout.labels and id_ in self._files else id_ for id_ in ids]
        self._files |= {name: [files[id_] for files in found.values()] for name, id_ in zip(names, ids, strict=True)}
        return names

    def split(self, name: str) -> list[str]:
        require_known("split", name, SPLITS)
        if not self.splits[name]:
            raise TryOnError(f"{self.root} has no photos in a '{name}' split. Check its folders and lists.")
        return self.splits[name]

    def read(self, id_: str) -> LabelledPhoto:
        image, labels, *people = self._files[id_]
        pixels = over_white(read_photo(image))
        maps = [read_parse_map(labels, self.scheme), *(read_values(path, "map of people") for path in people)]
        for path, ids in zip((labels, *people), maps, strict=True):
            if ids.shape != pixels.shape[:2]:
                raise TryOnError(f"{path} is not one id for each pixel of {image}. Save it at that photo's size.")
        return LabelledPhoto(pixels, maps[0], np.where(maps[1] == UNKNOWN, np.uint8(0), maps[1]) if people else None)

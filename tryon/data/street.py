"""Full-length street photos in the layout of Clothing Co-Parsing (CCP), for the parser's sake."""

from functools import cache
from pathlib import Path

import numpy as np

from parsers.keypoints import HIPS, SHOULDERS, Joint
from parsers.labels import Label, Partial
from tryon.data.decoding import read_ids, read_scaled
from tryon.data.records import LabelledPerson
from tryon.errors import TryOnError
from tryon.files import PathLike

_HEIGHT = 576  # the upper body then has about the size of a studio photo's
_TAGS = {
    Label.BACKGROUND: "null",
    Label.HAIR: "hair hat",
    Label.FACE: "glasses sunglasses",
    Label.UPPER: "blazer blouse bodysuit bra cape cardigan coat hoodie jacket jumper scarf shirt sweater sweatshirt "
    "t-shirt tie top vest",
    Label.LOWER: "belt jeans leggings panties pants shorts skirt stockings tights",
    Label.ACCESSORY: "bag boots clogs flats heels loafers pumps purse sandals shoes sneakers socks wallet wedges",
    Partial.SKIN: "skin bracelet earrings gloves ring watch",
    Partial.CLOTHES: "dress romper suit",
}


class StreetPhotos:
    def __init__(self, root: PathLike) -> None:
        self.root = Path(root)
        self.name = self.root.resolve().name
        try:
            self.training_ids = (self.root / "train_id.txt").read_text(encoding="utf-8-sig").split()
            tags = (self.root / "labels.txt").read_text(encoding="utf-8-sig").split()
        except OSError as error:
            raise TryOnError(f"There is no {error.filename}. Pass the root of a data set in CCP's layout.") from error
        self._tag_count = len(tags)
        self._labels = np.full(256, Partial.UNKNOWN, np.uint8)
        for label, members in _TAGS.items():
            self._labels[[index for index, tag in enumerate(tags) if tag in members.split()]] = label
        self.person = cache(self._read_person)

    def _read_person(self, id_: str) -> LabelledPerson:
        pixels, _ = read_scaled(self.root / "train_images" / f"{id_}.jpg", _HEIGHT)
        labels = self._labels[read_ids(self.root / "train_segmentations" / f"{id_}.png", pixels, self._tag_count)]
        rows = np.flatnonzero(labels.any(1))
        top, height = rows[0], rows[-1] - rows[0]
        head = labels[: top + height // 9]
        head[head == Partial.SKIN] = Label.FACE
        return LabelledPerson(pixels, labels, _guess_keypoints(labels, top, height), slack=0.025 * height)


def _guess_keypoints(labels: np.ndarray, top: int, height: int) -> np.ndarray:
    """The head and torso from a standing person's proportions, for the set has no keypoints."""
    keypoints = np.zeros((len(Joint), 3), np.float32)
    if (labels == Label.FACE).sum() < (0.03 * height) ** 2:
        return keypoints
    keypoints[Joint.NOSE] = np.nonzero(labels == Label.FACE)[1].mean(), top + 0.09 * height, 1
    body = (labels != Label.BACKGROUND) & (labels != Label.ACCESSORY)
    for joints, depth, spread in (SHOULDERS, 0.205, 0.33), (HIPS, 0.48, 0.19):
        row = top + int(depth * height)
        if len(columns := np.flatnonzero(body[row])):
            for joint, side in zip(joints, (-1, 1), strict=True):
                keypoints[joint] = columns.mean() + side * spread * len(columns), row, 1
    keypoints[Joint.NECK] = keypoints[SHOULDERS].mean(0)
    return keypoints

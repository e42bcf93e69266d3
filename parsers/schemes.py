"""Label schemes by name. Each class is a set of the same fine parts, so any scheme converts to any other."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache

import cv2
import numpy as np

UNKNOWN = 255  # in every scheme: unlabelled, or not decidable

Part = IntEnum(
    "Part",
    "background hat hair glove glasses top dress coat socks trousers neck scarf skirt face left_arm right_arm "
    "left_leg right_leg left_shoe right_shoe jumpsuit belt bag",
    start=0,
)

# Other names for a part, and names for several. "|" means any of these; after "+" come rarer ones.
_MEANINGS = {
    "background": "null bg unlabelled unlabeled",
    "top": "upper_clothes upperclothes upper blouse bodysuit bra hoodie jumper shirt sweater sweatshirt t_shirt vest",
    "coat": "blazer cape cardigan jacket outer",
    "scarf": "tie neckwear",
    "trousers": "pants jeans leggings panties shorts stockings tights",
    "jumpsuit": "jumpsuits romper",
    "glasses": "sunglasses sunglass eyeglass",
    "glove": "gloves",
    "hat": "headwear",
    "socks": "sock",
    "neck": "torso_skin",
    "bag": "purse wallet",
    "left_shoe|right_shoe": "shoes shoe footwear boots clogs flats heels loafers pumps sandals sneakers wedges",
    "left_arm|right_arm": "arms hands bracelet ring watch",
    "left_leg|right_leg": "legs feet",
    "neck|face|left_arm|right_arm|left_leg|right_leg": "skin",
    "face": "earrings",
}


@dataclass(frozen=True)
class Class:
    name: str
    parts: tuple[Part, ...]  # none if its meaning is not known
    definite: bool  # whether the first part may stand for all

    @classmethod
    def parse(cls, text: str) -> Class:
        """From "part", "part+rarer", "name=part+rarer", "name=part|part" or "name="."""
        name, _, members = text.rpartition("=")
        parts = tuple(Part[part] for part in re.findall(r"\w+", members))
        return cls(name or parts[0].name, parts, "|" not in members)


@dataclass(frozen=True)
class Scheme:
    name: str
    classes: tuple[Class, ...]

    @classmethod
    def parse(cls, name: str, classes: str) -> Scheme:
        return cls(name, tuple(map(Class.parse, classes.split())))

    @classmethod
    def from_names(cls, name: str, names: Sequence[str]) -> Scheme:
        """From a data set's or a model's own class names, such as "Upper-clothes"."""
        meanings = {other: parts for parts, others in _MEANINGS.items() for other in others.split()}
        meanings |= {part: part for part in Part.__members__}
        members = [meanings.get(re.sub(r"\W+", "_", text.strip().lower()), "") for text in names]
        if not any("neck" in parts for parts in members):
            members = [parts.replace("face", "face+neck") for parts in members]  # as in ATR
        return cls(name, tuple(Class.parse(f"{text}={parts}") for text, parts in zip(names, members, strict=True)))

    def __len__(self) -> int:
        return len(self.classes)

    @property
    def names(self) -> list[str]:
        return [one.name for one in self.classes]

    def id_of(self, part: Part) -> int:
        return next((index for index, one in enumerate(self.classes) if part in one.parts), UNKNOWN)

    def ids_for(self, other: Class) -> set[int]:
        """All that another scheme's class may mean here."""
        return {self.id_of(part) for part in other.parts[: 1 if other.definite else None]}

    @property
    def mirrored(self) -> list[int]:
        """Each class's id in a mirror image."""
        sides = {"left": "right", "right": "left"}
        others = [re.sub("left|right", lambda side: sides[side[0]], name) for name in self.names]
        return [self.names.index(other) if other in self.names else index for index, other in enumerate(others)]

    def rename_sides(self, ids: np.ndarray) -> np.ndarray:
        """For a map whose pixels have been mirrored."""
        return _table(self.mirrored)[ids]

    def flip(self, ids: np.ndarray) -> np.ndarray:
        """The (..., H, W) map of the mirrored picture."""
        return self.rename_sides(ids[..., ::-1])

    @property
    def colours(self) -> np.ndarray:
        """(classes, 3): LIP's colour for each class's first part, so that hair is red in every scheme."""
        if self.name == "lip":
            return LIP_COLOURS[:20]
        if self.name == "pascal":
            return VOC_COLOURS[: len(self)]
        return np.array([LIP_COLOURS[one.parts[0]] if one.parts else (128, 128, 128) for one in self.classes], np.uint8)

    @property
    def palette(self) -> np.ndarray:
        """The colours, then grey up to 256."""
        return np.pad(self.colours, ((0, 256 - len(self)), (0, 0)), constant_values=128)


LIP_COLOURS = np.array([
    (0, 0, 0), (128, 0, 0), (255, 0, 0), (0, 85, 0), (170, 0, 51),
    (255, 85, 0), (0, 0, 85), (0, 119, 221), (85, 85, 0), (0, 85, 85),
    (85, 51, 0), (52, 86, 128), (0, 128, 0), (0, 0, 255), (51, 170, 221),
    (0, 255, 255), (85, 255, 170), (170, 255, 85), (255, 255, 0), (255, 170, 0),
    (170, 170, 50), (170, 85, 170), (170, 85, 255),  # for the parts that CIHP lacks
], np.uint8)  # fmt: skip
# Pascal VOC's palette deals the bits of an id out to red, green and blue, from the top bit down.
VOC_COLOURS = np.array(
    [
        [sum((id_ >> 3 * bit + channel & 1) << 7 - bit for bit in range(3)) for channel in range(3)]
        for id_ in range(256)
    ],
    np.uint8,
)

_LIMBS = "left_arm right_arm left_leg right_leg"
SCHEMES = {
    name: Scheme.parse(name, classes)
    for name, classes in {
        "parts": " ".join(Part.__members__),
        "tryon": "background hair+hat face+glasses torso_skin=neck upper=top+coat+dress+jumpsuit+scarf "
        "lower=trousers+skirt+belt left_arm right_arm legs=left_leg|right_leg "
        "accessory=bag|left_shoe|right_shoe|socks|glove",
        "street": "background hair+hat skin=neck|face|left_arm|right_arm|left_leg|right_leg|glasses|glove "
        "upper=top+coat+scarf lower=trousers+skirt+belt dress+jumpsuit shoes=left_shoe|right_shoe|socks bag",
        "lip": "background+neck+bag hat hair glove glasses top dress coat socks trousers+belt jumpsuit scarf skirt "
        f"face {_LIMBS} left_shoe right_shoe",
        "cihp": "background+bag hat hair glove glasses top dress+jumpsuit coat socks trousers+belt neck scarf skirt "
        f"face {_LIMBS} left_shoe right_shoe",
        "atr": "background+glove+socks hat hair glasses top+coat skirt trousers dress+jumpsuit belt left_shoe "
        "right_shoe face+neck left_leg right_leg left_arm right_arm bag scarf",
        "pascal": "background+bag head=face+hair+hat+glasses torso= upper_arms= lower_arms= upper_legs= lower_legs=",
        "acgpn": "background+neck+bag hair+hat unused_2= unused_3= top+coat+dress+jumpsuit left_shoe right_shoe "
        "noise=scarf+glove+socks trousers+skirt+belt left_leg right_leg left_arm face+glasses right_arm",
        "viton-hd": "background+neck+bag hair+hat face+glasses upper=top+dress+coat+jumpsuit "
        f"bottom=trousers+skirt+belt {_LIMBS} left_shoe right_shoe socks noise=scarf+glove",
    }.items()
}


def _table(ids: list[int]) -> np.ndarray:
    return np.array(ids + [UNKNOWN] * (256 - len(ids)), np.uint8)


@cache
def _conversion(source: Scheme, target: Scheme) -> np.ndarray:
    if source.classes == target.classes:
        return _table(list(range(len(source))))
    return _table([ids.pop() if len(ids) == 1 else UNKNOWN for ids in map(target.ids_for, source.classes)])


def convert(ids: np.ndarray, source: Scheme, target: Scheme) -> np.ndarray:
    """A class that the target splits (all skin into face and arms) or lacks becomes UNKNOWN."""
    return _conversion(source, target)[ids]


def refine(ids: np.ndarray, scheme: Scheme, hint: np.ndarray) -> np.ndarray:
    """An (H, W) map as parts. The `hint`, another map of parts, decides only what the scheme leaves open."""
    parts = hint.copy()
    for id_, one in enumerate(scheme.classes):
        if not one.parts or not (here := ids == id_).any():
            continue
        agrees = np.isin(hint, one.parts)
        if one.definite or not agrees.any():
            parts[here & ~agrees] = one.parts[0]
        else:
            parts[here] = nearest(hint, agrees)[here]
    return parts


def nearest(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Each pixel of an (H, W, ...) map takes the value of the nearest `known` one."""
    _, owners = cv2.distanceTransformWithLabels(
        (~known).astype(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return values[known][owners.astype(np.intp) - 1]

"""Reading whom a result shows, and in what, from the names that try-on repositories write.

00006_00.png, 00006_00_00013_00.png, 00006_00013_00.jpg, upper___00006_00.jpg___00013_00.png, 00006_00+00013_00.png
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable

from tryon.data.listing import PICTURES

Words = tuple[str, ...]
_EXTENSIONS = {suffix[1:] for suffix in PICTURES}
_FILLER = re.compile(
    "upper|lower|body|dress(es)?|results?|try|on|tryon|out(put)?|fake|pred(icted)?|gen(erated)?|(un)?paired|to"
)


def _words(name: str) -> Words:
    words = re.split(r"[\s_+.-]+", unicodedata.normalize("NFC", name).casefold())
    return tuple(word for word in words if word and word not in _EXTENSIONS)


def _index(spellings: Iterable[tuple[Words, str]]) -> dict[Words, str]:
    """A spelling that fits two names fits neither."""
    names = defaultdict[Words, set[str]](set)
    for words, name in spellings:
        names[words].add(name)
    return {words: found.pop() for words, found in names.items() if len(found) == 1}


def _shape(words: Words) -> Words:
    return tuple(re.sub(r"\d", "0", word) for word in words)


class NameReader:
    def __init__(self, people: Collection[str], garments: Collection[str]) -> None:
        self._exact = set(people)
        short = ((_words(re.sub(r"_0+$", "", id_)), id_) for id_ in people)  # VITON-HD drops the person's _00
        self._people = _index(short) | _index((_words(id_), id_) for id_ in people)
        self._garments = _index((_words(name), name) for name in (*people, *garments))

    def __call__(self, stem: str) -> tuple[str, str | None] | None:
        """The person, and the garment if the name gives one. Nothing is guessed: an unknown word means no match."""
        if stem in self._exact:
            return stem, None
        words = _words(stem)
        for start in range(len(words)):
            for end in range(len(words), start, -1):
                if person := self._people.get(words[start:end]):
                    rest = tuple(word for word in words[end:] if not _FILLER.fullmatch(word))
                    garment = self._garments.get(words[end:]) or self._garments.get(rest)
                    if garment or not rest:
                        return person, garment
                    if _shape(rest) == _shape(_words(person)) and re.search(r"\d{3}", person):
                        return person, "_".join(rest)  # an id of the same data set, whose photo is not here
            if not _FILLER.fullmatch(words[start]):
                break
        return None

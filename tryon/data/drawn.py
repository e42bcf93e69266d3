"""A data set of drawn figures in VITON-HD's layout, which needs no download."""

from pathlib import Path

import numpy as np
from PIL import Image

from parsers.labels import SCHEME
from parsers.schemes import SCHEMES, convert
from tryon.annotations.keypoints import write_keypoints
from tryon.annotations.parse_maps import write_parse_map
from tryon.data.figures import Top, draw_garment, draw_person
from tryon.data.layouts import FILES
from tryon.errors import TryOnError
from tryon.files import PathLike, require_empty
from tryon.images import save_image


def write_drawn(root: PathLike, pairs: int = 200, seed: int = 0, height: int = 512) -> None:
    """Draw `pairs` training pairs and a tenth as many test pairs into a new or empty folder."""
    folder = Path(root)
    if pairs < 2 or seed < 0:
        raise TryOnError(f"Cannot draw {pairs} pairs with seed {seed}. Ask for 2 or more, with a seed of 0 or more.")
    require_empty(folder, "the drawn data set")
    # A small set's test figures must not be a larger one's training figures, which the shipped parser has seen.
    for split, name, count, stream in ("train", "drawn", pairs, []), ("test", "held", max(1, pairs // 10), [1]):
        ids = [f"{name}{number:05}_00" for number in range(count)]
        for number, id_ in enumerate(ids):
            paths = {kind: folder / split / pattern.format(id_) for kind, pattern in FILES.items()}
            _write_pair(paths, np.random.default_rng([seed, number, *stream]), height)
        lines = (f"{person}.jpg {garment}.jpg\n" for person, garment in zip(ids, ids[1:] + ids[:1], strict=True))
        (folder / f"{split}_pairs.txt").write_text("".join(lines))


def _write_pair(paths: dict[str, Path], rng: np.random.Generator, height: int) -> None:
    top = Top.random(rng)
    person, garment = draw_person(top, rng, height), draw_garment(top, height)
    write_parse_map(convert(person.labels, SCHEME, SCHEMES["cihp"]), SCHEMES["cihp"], paths["parse"])
    for kind, pixels in ("image", person.pixels), ("cloth", garment.pixels), ("mask", garment.mask):
        save_image(Image.fromarray(pixels), paths[kind])
    write_keypoints(person.keypoints, paths["keypoints"])

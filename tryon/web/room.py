"""What the page and the API do with uploaded photos, apart from how they look."""

import html
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import gradio as gr
import numpy as np
from PIL import Image, ImageOps

from tryon.errors import TryOnError, require_known
from tryon.garment import Garment
from tryon.images import over_white, read_photo, save_image
from tryon.person import Person
from tryon.pipeline import STYLING, Pipeline
from tryon.result import Result

MOST_PICTURES = 24  # of one request
_PREVIEW = (900, 1200)


class Room:
    """Not for several threads at once. The first spec is loaded now and the others when they are first asked for."""

    def __init__(self, specs: Sequence[str], folder: Path, device: str, precision: str) -> None:
        self.folder, self.specs = folder, {Path(one).name: one for one in specs}
        if len(self.specs) < len(set(specs)):
            raise TryOnError(f"Two of the specs {list(specs)} have the same name. Rename one.")
        self._load = cache(lambda name: Pipeline.from_spec(self.specs[name], device=device, precision=precision))
        # An upload's path holds a hash of its contents, so a slider's next move need not analyse it again.
        self.person: Callable[[str, str, int], Person] = lru_cache(2)(self._person)
        self._garment: Callable[[str, str, bool], Garment] = lru_cache(4)(self._analysed_garment)
        self.pipeline(self.default)

    @property
    def default(self) -> str:
        return next(iter(self.specs))

    def pipeline(self, spec: str) -> Pipeline:
        """A visitor names only what is offered, never a path or a hub id."""
        require_known("spec", spec, self.specs)
        return self._load(spec)

    def _person(self, spec: str, path: str, index: int) -> Person:
        return self.pipeline(spec).prepare_person(path, index)

    def _analysed_garment(self, spec: str, path: str, worn: bool) -> Garment:
        return self.pipeline(spec).prepare_garment(path, worn=worn)

    def dress(self, spec: str, person: Person, garment: str, **options: Any) -> Result:
        styling = {key: value for key in STYLING if (value := options.pop(key, None))}
        flat = self._garment(spec, garment, bool(styling.pop("worn", False)))
        return self.pipeline(spec)(person, flat, **styling, **options)

    def keep(self, image: Image.Image, name: str) -> str:
        """As a file to be sent, in a folder of its own."""
        path = Path(tempfile.mkdtemp(dir=self.folder), re.sub(r"[^\w+.-]", "_", name).lstrip(".")[-60:])
        save_image(image, path)
        return str(path)

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """A visitor's mistake is shown to her as text, without our folders."""
        try:
            yield
        except TryOnError as error:
            raise gr.Error(self.message(error), print_exception=False) from None

    def message(self, error: TryOnError) -> str:
        return html.escape(re.sub(re.escape(str(self.folder)) + r"[\\/]\w+[\\/]", "", str(error)), quote=False)


def preview(photo: np.ndarray | Image.Image | str, role: str = "photo") -> Image.Image:
    """Browsers cannot show every format that we read, nor need they get 48 megapixels."""
    image = Image.fromarray(over_white(read_photo(photo, role)))
    return ImageOps.contain(image, _PREVIEW) if image.width > _PREVIEW[0] or image.height > _PREVIEW[1] else image

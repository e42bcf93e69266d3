"""Computing the annotations that a data set lacks with the shipped networks, into a cache."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
from PIL import Image

from parsers.keypoints import SHOULDERS
from parsers.labels import Label
from parsers.schemes import SCHEMES, Part, refine
from tryon.annotations.given import fitted
from tryon.annotations.keypoints import write_keypoints
from tryon.annotations.parse_maps import write_parse_map
from tryon.data.checking import Passed
from tryon.data.decoding import read_ids, read_person, read_points
from tryon.data.faults import Fault, noting
from tryon.data.samples import Product, Wearer
from tryon.framing import frame_garment
from tryon.images import read_photo, save_image

if TYPE_CHECKING:
    from tryon.pipeline import Pipeline

_PARTS = SCHEMES["parts"]


class Annotator:
    """Each method gives the files to read from now on, or adds to `faults` and gives None.

    Entries are named after the contents that they were computed from, so none is ever stale.
    """

    def __init__(self, cache: Path) -> None:
        self.cache = cache

    @cached_property
    def _pipeline(self) -> Pipeline:
        from tryon.pipeline import Pipeline

        return Pipeline.from_spec("vii")

    def _entry(self, passed: Passed, ending: str) -> Path:
        return self.cache / "annotations" / passed.digest[:2] / f"{passed.digest}{ending}"

    def person(self, wearer: Wearer, passed: Passed, faults: list[Fault]) -> Wearer | None:
        """A scheme that lumps her neck with her face or the background is refined."""
        if wearer.parse and passed.posed and any(one.parts[:1] == (Part.neck,) for one in wearer.scheme.classes):
            return wearer
        parse, keypoints = self._entry(passed, ".png"), self._entry(passed, ".json")
        if not parse.exists() or not (passed.posed or keypoints.exists()):
            parser, pixels = self._pipeline.parser, read_photo(wearer.photo)
            points = read_points(wearer.keypoints, pixels.shape[1::-1])
            with noting("Nobody in the photo", faults):
                if passed.posed and not points[SHOULDERS, 2].all():  # a side view, or only her legs
                    found = parser.cropped(wearer.photo)
                else:
                    found = parser.person(wearer.photo, keypoints=points if passed.posed else None)
            if faults:
                return None
            parts = found.in_scheme(_PARTS)
            if wearer.parse:
                parts = refine(fitted(read_ids(wearer.parse, wearer.scheme), pixels, ""), wearer.scheme, parts)
            elif not parts.any():
                faults.append(Fault("Nobody in the photo", f"Found no person at the keypoints of {wearer.photo}."))
                return None
            if not passed.posed:
                write_keypoints(found.keypoints, keypoints)
            write_parse_map(parts, _PARTS, parse)
        return replace(wearer, parse=parse, scheme=_PARTS, keypoints=wearer.keypoints if passed.posed else keypoints)

    def product(self, product: Product, passed: Passed, faults: list[Fault]) -> Product | None:
        mask = product.mask or self._entry(passed, "_mask.png")
        if not mask.exists():
            pipeline = self._pipeline
            with noting("No garment in the photo", faults):
                labels = pipeline.prepare_garment(product.photo).labels
            if faults:
                return None
            save_image(Image.fromarray(labels > 0), mask)
        return Product(product.photo, mask)

    def cut_out(self, wearer: Wearer, passed: Passed, faults: list[Fault]) -> Product | None:
        """Her top alone on transparent white, framed like a product photo."""
        photo, mask = self._entry(passed, "_top.png"), self._entry(passed, "_top_mask.png")
        if not photo.exists() or not mask.exists():
            if not (annotated := self.person(wearer, passed, faults)):
                return None
            person = read_person(annotated, len(read_photo(wearer.photo)), two_piece=True)
            top = (person.labels == Label.UPPER) * np.uint8(255)
            if top.mean() < 0.005 * 255:
                faults.append(Fault("No garment in the photo", f"Found no top to cut out of {wearer.photo}."))
                return None
            frame = frame_garment(*cv2.boundingRect(top))
            size = frame.width, frame.height
            top = frame.crop_ids(top, size) * frame.on_photo(top, size)
            pixels = np.where(top[..., None], frame.crop_ids(person.pixels, size), np.uint8(255))
            save_image(Image.fromarray(top), mask)
            save_image(Image.fromarray(np.dstack([pixels, top])), photo)
        return Product(photo, mask)

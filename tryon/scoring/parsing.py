"""Scoring a parser on a labelled data set, from whole photos."""

import csv
import math
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from eval.instances import InstanceScores
from eval.parsing import confusion, pixel_scores
from parsers.schemes import SCHEMES, UNKNOWN, Scheme, convert
from tryon.data.listing import read_id_list, read_lines
from tryon.data.parsing_set import ParsingSet
from tryon.errors import TryOnError
from tryon.files import PathLike
from tryon.parser import Parser


def evaluate_parser(
    parser: Parser,
    data: PathLike,
    *,
    split: str = "val",
    merge: PathLike | None = None,
    ids: PathLike | None = None,
    cropped: bool = False,
) -> dict[str, Any]:
    """Pixel accuracy, mean accuracy, mean IoU and each class's IoU; and AP^p and AP^r if the set tells people apart.

    `merge` is a table of coarser classes, `ids` a list of the photos to score, and `cropped` says that each photo is
    already one person's box, as in LIP.
    """
    photos = ParsingSet(data)
    chosen = photos.split(split)
    if ids:
        listed = set(read_id_list(ids))
        chosen = [id_ for id_ in chosen if id_.split("/")[-1] in listed]
        if not chosen:
            raise TryOnError(f"{ids} lists no photo of the {split} split of {data}. Check the list and the split.")
    if parser.scheme.classes != photos.scheme.classes and SCHEMES["pascal"] in (parser.scheme, photos.scheme):
        raise TryOnError("Pascal's body parts and classes of clothes do not convert. Train a parser in that scheme.")
    names, merged = _read_merge(merge, photos.scheme)
    parser = _without_unscored(parser, photos.scheme, merged)
    labels_everyone = photos.scheme in (SCHEMES["cihp"], SCHEMES["pascal"])
    counts, instances = torch.zeros(len(names), len(names) + 1, dtype=torch.long), InstanceScores(len(names))
    for id_ in tqdm(chosen, "scoring", disable=None):
        photo = photos.read(id_)
        people = (
            [] if cropped else parser(photo.pixels, most=None if labels_everyone or photo.people is not None else 1)
        )
        people = people or [parser.cropped(photo.pixels)]
        maps, truth = [torch.from_numpy(merged[one.in_scheme(photos.scheme)]) for one in people], merged[photo.labels]
        together = maps[0]
        for one in maps[1:]:
            together = torch.where(together == 0, one, together)
        counts += confusion(together, torch.from_numpy(truth), len(names))
        if photo.people is not None:
            numbers = np.unique(photo.people[photo.people > 0])
            truths = [torch.from_numpy(truth * ((photo.people == number) | (truth == UNKNOWN))) for number in numbers]
            instances.add(maps, [one.score for one in people], truths)
    scores = pixel_scores(counts)._asdict()
    scores["iou"] = {name: iou for name, iou in zip(names, scores["iou"], strict=True) if not math.isnan(iou)}
    return {"photos": len(chosen), **scores, **(instances.summary() if instances.people.truths else {})}


def _read_merge(path: PathLike | None, scheme: Scheme) -> tuple[list[str], np.ndarray]:
    """The scored classes' names, and a table from the data set's ids to theirs."""
    classes = dict(enumerate(scheme.names))
    if path:
        rows = csv.DictReader((line.lower() for line in read_lines(path)), delimiter="\t", restval="")
        listed = {row.get("id", "").strip(): row.get("class", "").strip() for row in rows}
        classes = {id_: listed.get(str(id_), "") for id_ in classes}
        if not all(classes.values()) or classes[0] == "ignore":
            raise TryOnError(
                f"Cannot use {path}: it needs the columns 'id' and 'class' between tabs, and a line for each id from 0 "
                f"to {len(scheme) - 1}. Any class but the background's may be 'ignore'."
            )
    names = [name for name in dict.fromkeys(classes.values()) if name != "ignore"]
    table = np.full(256, UNKNOWN, np.uint8)
    table[list(classes)] = [names.index(name) if name in names else UNKNOWN for name in classes.values()]
    return names, table


def _without_unscored(parser: Parser, scheme: Scheme, merged: np.ndarray) -> Parser:
    """A class that the merge ignores is no possible answer, so the labeller gives its next best."""
    if not (labeller := parser.labeller):
        return parser
    theirs = convert(np.arange(len(labeller.scheme)), labeller.scheme, scheme)
    scored = torch.from_numpy((theirs == UNKNOWN) | (merged[theirs] != UNKNOWN)).view(-1, 1, 1)

    def chances(crop: np.ndarray) -> torch.Tensor:
        found = labeller.chances(crop)
        return found * scored.to(found.device)

    return replace(parser, labeller=replace(labeller, chances=chances))

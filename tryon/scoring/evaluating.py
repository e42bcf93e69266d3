"""Scoring folders of results and pipelines, side by side."""

import os
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from eval.judges import Judges
from eval.protocols import CONDITIONS, Protocol, Size
from eval.scorer import Scorer, places_of
from tryon.adapters import LabellerSource
from tryon.data.samples import CATEGORIES
from tryon.errors import TryOnError, require_known
from tryon.files import PathLike, require_empty
from tryon.parser import Parser
from tryon.pipeline import Pipeline
from tryon.runtime import Runtime
from tryon.scoring import trained
from tryon.scoring.choices import chosen_protocol, described, method_names, network_files, several
from tryon.scoring.evaluation import Evaluation
from tryon.scoring.folders import of_folder
from tryon.scoring.gathering import Gatherer
from tryon.scoring.methods import Dresser, Method, dressing_plan
from tryon.scoring.truths import Truths
from tryon.spec import SpecSource
from tryon.weights import digest

_LIBRARIES = (
    "tryon torch torchvision numpy pillow opencv-python-headless lpips torch-fidelity open-clip-torch transformers"
)


def evaluate(
    results: PathLike | Sequence[PathLike] = (),
    truth: PathLike | None = None,
    *,
    spec: SpecSource | Pipeline | Sequence[SpecSource | Pipeline] = (),
    data: PathLike | None = None,
    names: Sequence[str] | None = None,
    protocol: str = "default",
    metrics: str | Sequence[str] | None = None,
    regions: str | Sequence[str] | None = None,
    size: Size | None = None,
    condition: str | None = None,
    garments: PathLike | None = None,
    pairs: PathLike | None = None,
    category: str | None = None,
    leave_out: PathLike | Sequence[PathLike] = (),
    keep_trained: bool = False,
    limit: int | None = None,
    pictures: PathLike | None = None,
    parser: LabellerSource | Parser = "vii",
    networks: Mapping[str, PathLike] | None = None,
    device: str = "auto",
    precision: str = "auto",
) -> Evaluation:
    """Score folders of `results`, and the pipelines of each `spec`, against a folder of photos or a `data` set.

    `metrics`, `regions` and `size` change the `protocol`'s. `condition` says "paired" or "unpaired" of the results.
    `garments` and `pairs` are the product photos' folder and the unpaired list. `leave_out` are lists of ids, or the
    specs that made the results; a pipeline's own training ids are left out unless `keep_trained`. `pictures` is a new
    folder for what the pipelines make, `parser` finds the regions, and `networks` are files by the networks' names.
    """
    folders, sources = [Path(one) for one in several(results)], several(spec)
    chosen, files = chosen_protocol(protocol, metrics, regions, size), network_files(networks or {})
    named = method_names(names, [*folders, *sources])
    if limit is not None and limit < 1:
        raise TryOnError(f"The limit is {limit}. Give 1 or more.")
    if pictures and not sources:
        raise TryOnError("Only a pipeline makes pictures. Give a --spec, or leave --pictures out.")
    if condition:
        require_known("condition", condition, CONDITIONS[:2])
    if pictures and len(set(map(_folder_name, named))) < len(named):
        raise TryOnError(f"The names {named} would share a folder of pictures. Choose others.")
    if pictures:
        require_empty(Path(pictures), "the pictures")
    options: dict[str, Any] = {"device": device, "precision": precision}
    pipelines = [one if isinstance(one, Pipeline) else Pipeline.from_spec(one, **options) for one in sources]
    truths = _truths(truth, data, garments, pairs, category, pipelines)
    methods = [of_folder(*one, truths, condition, bool(pairs)) for one in zip(named, folders, strict=False)]

    data_set = truths.root.resolve().name
    learnt = {id_ for source in several(leave_out) for id_ in trained.ids_of(source, data_set)}
    histories = ({role: part.history for role, part in one.parts.items()} for one in pipelines)
    own = {id_ for one in histories for id_ in trained.learnt_ids(one, data_set)}
    learnt |= set() if keep_trained else own
    people = _people(truths, learnt, methods, limit)

    offered = {one for method in methods for one in method.plan}
    offered |= set() if not pipelines else {condition} if condition else {*CONDITIONS}
    _require_applicable(chosen, offered)
    scorer = Scorer(Judges(chosen, Runtime.choose(device).device, files), offered)
    conditions = scorer.conditions | ({"unpaired"} if "returned" in scorer.conditions else set())
    conditions |= {"paired", "unpaired"} if pictures else set()
    for name, source, pipeline in zip(named[len(folders) :], sources, pipelines, strict=True):
        folder = Path(pictures, _folder_name(name) if pipelines[1:] else "") if pictures else None
        methods.append(Dresser(name, described(source), pipeline, dressing_plan(truths, people, conditions), folder))

    scores = Evaluation(chosen, str(truths.root), {one.name: one.record for one in methods}, versions=_versions())
    scores.limit, scores.trained_but_kept = limit, [id_ for id_ in people if id_ in own]
    scores.unused = sorted({one for method in methods for one in method.plan} - conditions) if scorer.places else []
    if learnt or leave_out:
        trained.leave_out(learnt, methods, truths, scores)
    finder = _parser(parser, device, scores) if scorer.parses else None
    Gatherer(methods, truths, conditions, scorer, finder).run(people, scores)
    if conditions and not scores.sizes:
        first = next((one for one in scores.problems if one.cause), None)
        cause = f"The first, {first.name}: {first.cause}" if first else "Check that the methods have people in common."
        raise TryOnError(f"No picture could be scored. {cause}")
    scores.cells, scores.unavailable = scorer.cells(named), scorer.unavailable
    scores.networks, scores.gallery = scorer.judges.loaded, scorer.gallery
    return scores


def _folder_name(method: str) -> str:
    return method.replace("/", "_").replace("\\", "_").lstrip(".") or "_"


def _truths(
    truth: PathLike | None,
    data: PathLike | None,
    garments: PathLike | None,
    pairs: PathLike | None,
    category: str | None,
    pipelines: list[Pipeline],
) -> Truths:
    if category:
        require_known("category", category, CATEGORIES)
    if data and not truth and not garments:
        shared = [one for one in CATEGORIES if all(one in pipeline.spec["categories"] for pipeline in pipelines)]
        return Truths.of_data_set(data, [category] if category else shared, pairs)
    if data or not truth:
        raise TryOnError("Give either the photos' folder as --truth, perhaps with --garments, or a data set as --data.")
    truths = Truths.of_folder(truth, garments, category, pairs)
    if pipelines and not truths.garments:
        raise TryOnError("A pipeline needs garments to put on. Give their folder as --garments, or use --data.")
    return truths


def _people(truths: Truths, learnt: set[str], folders: list[Method], limit: int | None) -> list[str]:
    if not (people := [id_ for id_ in truths.people if id_ not in learnt]):
        raise TryOnError(
            f"The weights were trained on all {len(truths.people)} people of {truths.root}. Score on other photos, or "
            "pass --keep-trained for figures that flatter them."
        )
    if limit:
        people = [id_ for id_ in people if all(any(id_ in plan for plan in one.plan.values()) for one in folders)]
    return people[:limit]


def _require_applicable(protocol: Protocol, offered: set[str]) -> None:
    if not any(condition in offered for name in protocol.metrics for condition, _ in places_of(name, protocol)):
        raise TryOnError(
            f"The results are {' and '.join(sorted(offered))}, to which none of {', '.join(protocol.metrics)} applies. "
            "Use --metrics fid,kid or --regions person; or --paired, if a folder's name has misled."
        )


def _parser(source: LabellerSource | Parser, device: str, scores: Evaluation) -> Parser:
    """In float32, so that the regions are the same on every machine."""
    parser = source if isinstance(source, Parser) else Parser.from_spec(source, device=device, precision="float32")
    scores.parser = {"model": str(source) if isinstance(source, str | os.PathLike) else "the caller's"}
    scores.parser |= {} if parser.labeller else {"sha256": digest(parser.finder.parser.state_dict())}
    return parser


def _versions() -> dict[str, str]:
    return {name: one.version for name in _LIBRARIES.split() for one in metadata.distributions(name=name)}

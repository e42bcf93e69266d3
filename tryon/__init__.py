"""Image-based virtual try-on: a photo of a person and one of a garment in, that person wearing it out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tryon.errors import TryOnError
from tryon.shadowing import require_packages

if TYPE_CHECKING:
    from tryon.benchmarking.timing import bench
    from tryon.catalogue.running import batch
    from tryon.data.drawn import write_drawn
    from tryon.data.preparing import prepare
    from tryon.garment import Garment
    from tryon.parse import Parse
    from tryon.parser import Parser
    from tryon.person import Person
    from tryon.pipeline import Pipeline
    from tryon.registry import register
    from tryon.reproducing import reproduce
    from tryon.result import Result
    from tryon.scoring.evaluating import evaluate
    from tryon.scoring.evaluation import Evaluation
    from tryon.scoring.parsing import evaluate_parser
    from tryon.scoring.rating import tally_ratings, write_rating_sheet
    from tryon.training.trainer import train

__all__ = [
    "Evaluation",
    "Garment",
    "Parse",
    "Parser",
    "Person",
    "Pipeline",
    "Result",
    "TryOnError",
    "batch",
    "bench",
    "evaluate",
    "evaluate_parser",
    "prepare",
    "register",
    "reproduce",
    "tally_ratings",
    "train",
    "write_drawn",
    "write_rating_sheet",
]

# Imported on first use, so that `tryon --help` need not wait for torch.
_HOMES = {
    "Evaluation": "scoring.evaluation",
    "Garment": "garment",
    "Parse": "parse",
    "Parser": "parser",
    "Person": "person",
    "Pipeline": "pipeline",
    "Result": "result",
    "batch": "catalogue.running",
    "bench": "benchmarking.timing",
    "evaluate": "scoring.evaluating",
    "evaluate_parser": "scoring.parsing",
    "prepare": "data.preparing",
    "register": "registry",
    "reproduce": "reproducing",
    "tally_ratings": "scoring.rating",
    "train": "training.trainer",
    "write_drawn": "data.drawn",
    "write_rating_sheet": "scoring.rating",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tryon' has no attribute {name!r}")
    scores = _HOMES[name].startswith(("scoring", "training", "reproducing"))
    require_packages("parsers", "warping", "generators", *["eval"] * scores)
    return getattr(import_module(f"tryon.{_HOMES[name]}"), name)

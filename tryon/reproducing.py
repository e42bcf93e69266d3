"""A method's whole run: every training stage, the test set dressed paired and unpaired, and scores."""

from pathlib import Path

from accelerate import PartialState

from tryon.data.pairs import held_pairs
from tryon.errors import TryOnError
from tryon.files import PathLike, atomic_files
from tryon.pipeline import Pipeline
from tryon.scoring.evaluating import evaluate
from tryon.scoring.evaluation import Evaluation
from tryon.spec import SpecSource, load_spec
from tryon.training.trainer import train


def reproduce(
    spec: SpecSource,
    data: PathLike,
    out: PathLike,
    *,
    steps: int | None = None,
    device: str = "auto",
    precision: str = "auto",
) -> Evaluation | None:
    """Writes `out`/paired, `out`/unpaired and `out`/scores.json. Of several processes, only the first gives scores."""
    folder, categories = Path(out), load_spec(spec).get("categories", [])
    if not categories:
        raise TryOnError(f"{spec} is a parser, which dresses nobody. Use tryon train and tryon evaluate-parser.")
    for paired in True, False:  # so that a broken test split shows before days of training
        held_pairs(data, paired, categories, cache=folder / "cache")
    train(spec, data, folder, steps=steps, device=device, precision=precision)
    if not PartialState().is_main_process:
        return None
    pipeline = Pipeline.from_pretrained(folder, device=device, precision=precision)
    with atomic_files(folder) as pictures:
        scores = evaluate(spec=pipeline, data=data, names=[folder.resolve().name], metrics="ssim,l1", pictures=pictures)
    scores.save(folder / "scores.json")
    return scores

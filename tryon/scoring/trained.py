"""The ids that weights have learnt from, which must not be scored."""

import re
from collections.abc import Mapping
from pathlib import Path

from eval.scores import Scores
from tryon.data.listing import id_of, read_id_list, read_lines
from tryon.errors import TryOnError
from tryon.files import PathLike
from tryon.kinds import ANALYSIS, roles_of
from tryon.scoring.methods import Method
from tryon.scoring.truths import Truths
from tryon.spec import load_spec
from tryon.weights import History, part_file, read_history, weights_folder, weights_of


def learnt_ids(histories: Mapping[str, History], data_set: str) -> set[str]:
    """An id counts whatever its set's folder was called, since everyone names VITON-HD's differently.

    The exception is a bare number that only a parser or masker saw, in a set of another name: those are street photos.
    """
    return {
        id_
        for role, history in histories.items()
        for name, ids in history.trained_on.items()
        for id_ in ids
        if role not in ANALYSIS or name == data_set or not id_.isdigit()
    }


def ids_of(source: PathLike, data_set: str) -> set[str]:
    """From a list of ids, or from the weights of a spec or a trained folder."""
    if Path(source).is_file() and Path(source).suffix.lower() not in (".yaml", ".yml"):
        # Whatever the columns are, as in trained_on.tsv or a pair list.
        cells = {id_of(cell) for line in read_lines(source) for cell in re.split(r"[\s,;]+", line)}
        return cells | set(read_id_list(source))
    if Path(source).suffix.lower() in (".txt", ".tsv", ".csv"):
        raise TryOnError(f"There is no list {source}. Check the path.")
    spec = load_spec(source)
    sources = {role: weights_of(role, spec) for role in roles_of(spec)}
    files = {role: part_file(weights_folder(found), role) for role, found in sources.items() if found}
    return learnt_ids({role: read_history(path) for role, path in files.items() if path.exists()}, data_set)


def leave_out(ids: set[str], methods: list[Method], truths: Truths, scores: Scores) -> None:
    """Takes from every plan those people, and the pictures of anyone in their garments."""
    scores.trained = [id_ for id_ in truths.people if id_ in ids]
    garments = ids | {f"{id_.removesuffix('_0')}_1" for id_ in ids if id_.endswith("_0")}
    garments |= {truths.people[id_].garment.photo.stem for id_ in scores.trained}
    dropped = set()
    for method in methods:
        for condition, people in method.plan.items():
            kept = {id_: entries for id_, entries in people.items() if id_ not in ids}
            seen = {
                one.name for entries in kept.values() for one in entries if one.garment and one.garment.stem in garments
            }
            method.plan[condition] = {id_: [one for one in kept[id_] if one.name not in seen] for id_ in kept}
            dropped |= seen
            if condition != "paired" and any(not one.garment for entries in kept.values() for one in entries):
                scores.garments_unchecked = True
    scores.trained_garments = sorted(dropped)

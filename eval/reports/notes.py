"""What a reader of the scores must know, in sentences."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from eval.metrics import ENOUGH, METRICS
from eval.scores import Scores

TOO_FEW, OTHER_WEIGHTS = "†", "‡"
_LISTED = 5
_PROBLEMS = {
    "missing": "missing",
    "extra": "matching no photo",
    "unreadable": "unreadable",
    "misshapen": "of the wrong shape",
    "refused": "refused",
}


def summary(scores: Scores) -> str:
    protocol, counts, sizes = scores.protocol, _counts(scores), _scored_sizes(scores)
    size = f" at {sizes.pop()}" if len(sizes) == 1 else " at their own sizes" if sizes else ""
    pictures = ", ".join(f"{count} {condition}" for condition, count in counts.items()) or "no"
    return f"Protocol {protocol.name}: {pictures} pictures{size}, against {scores.truth}."


def provenance(scores: Scores) -> list[str]:
    """The weights, by the start of their SHA-256, and the versions."""
    weights = {name: one.sha256 for name, one in scores.networks.items()}
    weights |= {"regions' parser": scores.parser.get("sha256", scores.parser["model"])} if scores.parser else {}
    for name, method in scores.methods.items():
        weights |= {f"{name} {role}": part["sha256"] for role, part in method.get("weights", {}).items()}
    return [
        f"Weights: {', '.join(f'{name} {digest[:12]}' for name, digest in weights.items()) or 'none'}.",
        f"Versions: {', '.join(map(' '.join, scores.versions.items()))}.",
    ]


def _counts(scores: Scores) -> dict[str, int]:
    counts = defaultdict[str, int](int)
    for cell in scores.cells:
        counts[cell.condition] = max(counts[cell.condition], cell.count)
    return counts


def notes(scores: Scores) -> list[str]:
    return [
        *_marks(scores),
        *_left_out(scores),
        *_partial(scores),
        *_sizes(scores),
        *_problems(scores),
        *_unavailable(scores),
    ]


def _unavailable(scores: Scores) -> list[str]:
    titles = defaultdict[str, list[str]](list)
    for name, why in scores.unavailable.items():
        titles[why].append(METRICS[name].title)
    return [f"{', '.join(found)}: unavailable. {why}" for why, found in titles.items()]


def _marks(scores: Scores) -> list[str]:
    said = []
    if any(cell.interval for cell in scores.cells):
        said.append("± is half the width of the mean's 95% bootstrap interval.")
    if any(cell.too_few for cell in scores.cells):
        said.append(f"{TOO_FEW} Too few pictures: under {ENOUGH:,}, it compares only between sets of the same count.")
    if other := [f"{name} ({one.file})" for name, one in scores.networks.items() if not one.published]:
        said.append(f"{OTHER_WEIGHTS} Not the published file, so the figure may not compare: {', '.join(other)}.")
    untrained = (name for name, method in scores.methods.items() if method.get("trained") is False)
    return said + [f"{name} has untrained weights." for name in untrained]


def _left_out(scores: Scores) -> list[str]:
    counted = {
        "Left out {} unpaired picture(s) whose garments they were trained on.": scores.trained_garments,
        "The weights were trained on {} of the people who were scored, which flatters them.": scores.trained_but_kept,
        "Left out {} id(s) for every method, since one has no picture of them.": scores.unshared,
        "The methods dressed {} of the people in different garments, so unpaired figures compare less.": scores.unlike,
    }
    said = [] if scores.trained is None else [f"Left out {len(scores.trained)} id(s) that the weights were trained on."]
    said += [sentence.format(len(ids)) for sentence, ids in counted.items() if ids]
    if scores.garments_unchecked:
        said.append("Nothing names the unpaired garments, so trained ones could not be left out. Give --pairs.")
    return said + [f"The {condition} results were not used: no chosen metric applies." for condition in scores.unused]


def _partial(scores: Scores) -> list[str]:
    """A picture may show no face, or have no known garment."""
    counts = _counts(scores)
    return list(
        dict.fromkeys(
            f"{one.method}: {METRICS[one.metric].title} is of only {one.count} {one.condition} picture(s)."
            for one in scores.cells
            if one.count < counts[one.condition]
        )
    )


def _scored_sizes(scores: Scores) -> set[str]:
    return {size.split()[-1] for sizes in scores.sizes.values() for size in sizes}


def _sizes(scores: Scores) -> list[str]:
    said = []
    if len(_scored_sizes(scores)) > 1 and len({frozenset(sizes.items()) for sizes in scores.sizes.values()}) > 1:
        said.append("The methods were scored at different sizes, so they do not compare. Choose one with --size.")
    for method, sizes in scores.sizes.items():
        changed = Counter[str]()
        for size, count in sizes.items():
            width, height, new_width, new_height = map(int, re.findall(r"\d+", size))
            changed["enlarged"] += count * (width < new_width)
            changed["squashed"] += count * (abs(width * new_height / (height * new_width) - 1) > 0.03)
        said += [
            f"{method}: {n} picture(s) were {how} to that size. --size sets another." for how, n in (+changed).items()
        ]
    return said


def _problems(scores: Scores) -> list[str]:
    names = defaultdict[tuple[str, str], list[str]](list)
    for one in scores.problems:
        names[one.method, one.kind].append(f"{one.name} ({one.cause.rstrip('.')})" if one.cause else one.name)
    return [
        f"{method or 'The truth'}: not scored, {len(found)} {_PROBLEMS[kind]}: {_some(found)}."
        for (method, kind), found in names.items()
    ]


def _some(names: Sequence[str]) -> str:
    rest = len(names[_LISTED:])
    return ", ".join(names[:_LISTED]) + (f" and {rest} more" if rest else "")

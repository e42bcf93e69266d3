"""What there is to choose from: the named specs and their weights, and the parts."""

import textwrap
from typing import Any

from tryon.building import build
from tryon.kinds import roles_of
from tryon.registry import PARTS
from tryon.spec import NAMED, load_spec, spec_names
from tryon.weights import has_weights, weights_of
from tryon.wiring import inpaints

_STATES = ("shipped", "downloaded", "to train")


def weights_state(name: str) -> str:
    spec = load_spec(name)
    if inpaints(spec):
        generator: Any = build("generator", spec)
        if not {*generator.networks.plan.pieces} <= {*generator.networks.plan.published}:
            return "to train"
    if not all(has_weights(role, spec) for role in roles_of(spec)):
        return "to train"
    return "downloaded" if inpaints(spec) else "shipped"


def inventory() -> str:
    specs = {name: load_spec(name) for name in spec_names()}
    states, lines = {name: weights_state(name) for name in specs}, [f"{'SPEC':23}{'TYPE':9}{'WEIGHTS':12}WHAT IT IS"]
    for name in sorted(specs, key=lambda name: (_STATES.index(states[name]), name != specs[name]["type"])):
        comment = (NAMED / f"{name}.yaml").read_text().partition("\n")[0].removeprefix("# ")
        lines.append(
            f"{name:23}{specs[name]['type']:9}{states[name]:12}{textwrap.shorten(comment, 76, placeholder='...')}"
        )
    shipped = {
        (role, spec[role]["name"]) for spec in specs.values() for role in roles_of(spec) if weights_of(role, spec)
    }
    lines += ["", f"{'ROLE':11}PARTS (* has shipped weights, in some spec)"]
    for role, parts in PARTS.items():
        names = " ".join(name + "*" * ((role, name) in shipped) for name in parts)
        lines.append(
            textwrap.fill(names, 120, initial_indent=f"{role:11}", subsequent_indent=" " * 11, break_on_hyphens=False)
        )
    return "\n".join(lines)

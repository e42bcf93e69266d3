"""A part's weights as one half-precision safetensors file that describes itself."""

import json
import os
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import nn

from tryon.errors import TryOnError
from tryon.files import PathLike, atomic
from tryon.registry import build, shaping_options
from tryon.spec import SHIPPED, SPEC_FILE, Spec

VERSION = 1


@dataclass
class History:
    """What a part has learnt from."""

    steps: int = 0
    trained_on: dict[str, list[str]] = field(default_factory=dict)  # ids by data set
    licence: str | None = None


@dataclass
class Part:
    module: nn.Module
    history: History = field(default_factory=History)


def is_hub_id(source: str) -> bool:
    looks_like_one = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", source) and not source.endswith((".yaml", ".yml"))
    return bool(looks_like_one) and not os.path.exists(source)


def weights_folder(source: PathLike | None) -> Path:
    """The folder behind a spec's `weights`: a shipped set's name, a path or a hub id."""
    if not isinstance(source, str | os.PathLike):
        raise TryOnError("The spec names no weights. Set its 'weights', or ask for untrained parts.")
    if source in os.listdir(SHIPPED):
        return SHIPPED / source
    if Path(source).is_dir():
        return Path(source)
    if not isinstance(source, str) or not is_hub_id(source):
        raise TryOnError(f"No weights at {source}: there is no such folder. Pass a folder or a hub id (owner/name).")
    import huggingface_hub

    try:
        return Path(
            huggingface_hub.snapshot_download(
                source, allow_patterns=[SPEC_FILE, "*.safetensors", "*config.json", "*.index.json"]
            )
        )
    except Exception as error:  # the hub's client raises those of its HTTP library too
        cause = type(error).__name__
        raise TryOnError(f"No weights at {source}: it is not a folder, and the hub gave {cause}. Check it.") from error


def part_file(folder: Path, role: str) -> Path:
    return folder / f"{role}.safetensors"


def save_part(part: Part, role: str, spec: Spec, folder: Path) -> None:
    state = part.module.state_dict()
    tensors = {key: (value.half() if value.is_floating_point() else value).contiguous() for key, value in state.items()}
    if not all(value.isfinite().all() for value in tensors.values()):
        raise TryOnError(f"The {role}'s weights are not finite in half precision. Train with a lower learning rate.")
    header = {"version": VERSION, "role": role, "part": shaping_options(role, spec), "history": asdict(part.history)}
    with atomic(part_file(folder, role)) as temporary:
        temporary.write_bytes(save(tensors, {"tryon": json.dumps(header)}))


def load_part(role: str, spec: Spec, folder: Path, allow_untrained: bool = False) -> Part:
    """The spec's part with the folder's weights, which must match it in every option and tensor."""
    module, path = build(role, spec), part_file(folder, role)
    if not path.is_file():
        raise TryOnError(f"The {role}'s weights are missing: there is no {path}. Restore it, or run tryon train.")
    try:
        with safe_open(path, "pt") as file:
            header: dict[str, Any] = json.loads((file.metadata() or {})["tryon"])
            if header["version"] != VERSION:
                raise TryOnError(f"{path} has version {header['version']}, not {VERSION}. Upgrade tryon.")
            if (header["role"], header["part"]) != (role, shaping_options(role, spec)):
                raise TryOnError(
                    f"{path} holds the {header['role']} {header['part']}, but the spec asks for the {role} "
                    f"{shaping_options(role, spec)}. Use matching weights, or run tryon train --scratch."
                )
            history = History(**header["history"])
            module.load_state_dict({key: file.get_tensor(key) for key in file.keys()})  # noqa: SIM118
    except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise TryOnError(f"{path} is damaged or is not a tryon weights file ({error}). Restore it.") from error
    except RuntimeError as error:
        raise TryOnError(f"The tensors in {path} do not fit the {role}: {' '.join(str(error).split())}") from error
    if not history.steps and not allow_untrained:
        raise TryOnError(f"{path} holds untrained weights. Train them, or pass allow_untrained=True.")
    return Part(module.eval(), history)

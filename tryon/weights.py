"""A part's weights as one half-precision safetensors file that describes itself."""

import hashlib
import json
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from generators.diffusion.inpainter import LatentInpainter
from tryon.building import build, naming_needs, shaping_options
from tryon.errors import TryOnError
from tryon.files import PathLike, atomic, atomic_files
from tryon.registry import trait
from tryon.spec import SHIPPED, SPEC_FILE, Spec
from tryon.wiring import inpaints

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

    @property
    def trained(self) -> bool:
        """A part with no parameters has nothing to learn."""
        if isinstance(self.module, LatentInpainter):
            return not self.module.networks.untrained
        return self.history.steps > 0 or next(self.module.parameters(), None) is None


def digest(state: Mapping[str, Tensor]) -> str:
    """The SHA-256 of the tensors."""
    total = hashlib.sha256()
    for _, tensor in sorted(state.items()):
        total.update(tensor.cpu().contiguous().flatten().view(torch.uint8).numpy().data)
    return total.hexdigest()


def is_hub_id(source: str) -> bool:
    looks_like_one = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", source) and not source.endswith((".yaml", ".yml"))
    return bool(looks_like_one) and not os.path.exists(source)


def weights_of(role: str, spec: Spec) -> PathLike | None:
    """A spec names one source for all its parts, or one for each."""
    source = spec.get("weights")
    return source.get(role) if isinstance(source, dict) else source


def has_weights(role: str, spec: Spec) -> bool:
    """Of ours, or a published model's."""
    return bool(weights_of(role, spec) or (role == "generator" and inpaints(spec) and spec[role].get("model")))


def weights_folder(source: PathLike) -> Path:
    """The folder behind a shipped set's name, a path or a hub id."""
    if not isinstance(source, str | os.PathLike):
        raise TryOnError(f"Weights are a name, a folder or a hub id, not {source!r}.")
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
                source,
                allow_patterns=[SPEC_FILE, "*.safetensors", "*config.json", "*.index.json"],
                ignore_patterns=["checkpoints/*", "cache/*", "teacher/*"],  # of a run that was uploaded whole
            )
        )
    except Exception as error:  # the hub's client raises those of its HTTP library too
        cause = type(error).__name__
        raise TryOnError(f"No weights at {source}: it is not a folder, and the hub gave {cause}. Check it.") from error


def part_file(folder: Path, role: str) -> Path:
    return folder / f"{role}.safetensors"


def save_part(part: Part, role: str, spec: Spec, folder: Path) -> None:
    header = {"version": VERSION, "role": role, "part": shaping_options(role, spec), "history": asdict(part.history)}
    if isinstance(part.module, LatentInpainter):
        networks, state = part.module.networks, {}
        with atomic_files(folder / role) as temporary:
            networks.save(temporary)
        header |= {"stored": sorted(networks.own), "untrained": sorted(networks.own & networks.untrained)}
    else:
        state = part.module.state_dict()
    tensors = {key: (value.half() if value.is_floating_point() else value).contiguous() for key, value in state.items()}
    if not all(value.isfinite().all() for value in tensors.values()):
        raise TryOnError(f"The {role}'s weights are not finite in half precision. Train with a lower learning rate.")
    with atomic(part_file(folder, role)) as temporary:
        temporary.write_bytes(save(tensors, {"tryon": json.dumps(header)}))


def read_history(path: Path) -> History:
    with _opened(path) as (_, header):
        return History(**header["history"])


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, dict[str, Any]]]:
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})["tryon"])
            if header["version"] != VERSION:
                raise TryOnError(f"{path} has version {header['version']}, not {VERSION}. Upgrade tryon.")
            yield file, header
    except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise TryOnError(f"{path} is damaged or is not a tryon weights file ({error}). Restore it.") from error


def load_part(
    role: str, spec: Spec, folder: Path | None = None, allow_untrained: bool = False, module: nn.Module | None = None
) -> Part:
    """The part with the folder's weights, or the spec's, which must match it in every option and tensor."""
    module = build(role, spec) if module is None else module
    if isinstance(module, LatentInpainter):
        return _load_inpainter(module, role, spec, folder, allow_untrained)
    if not module.state_dict():
        return Part(module.eval())
    if folder is None:
        if (source := weights_of(role, spec)) is None:
            raise TryOnError(
                f"The spec names no weights for its {role}, and none are shipped for it. Run tryon train, "
                "set its 'weights', or ask for random ones with pretrained=False."
            )
        folder = weights_folder(source)
    path, wanted = _existing(folder, role), shaping_options(role, spec)
    try:
        with _opened(path) as (file, header):
            cut = header["part"] == wanted | {"name": trait(module, "CUT_FROM", None)}
            _require_match(path, header, role, header["part"] if cut else wanted)
            history = History(**header["history"])
            module.load_state_dict({key: file.get_tensor(key) for key in (module.state_dict() if cut else file.keys())})
    except RuntimeError as error:
        raise TryOnError(f"The tensors in {path} do not fit the {role}: {' '.join(str(error).split())}") from error
    part = Part(module.eval(), history)
    if not part.trained and not allow_untrained:
        raise TryOnError(f"{path} holds untrained weights. Train them, or pass allow_untrained=True.")
    return part


def _existing(folder: Path, role: str) -> Path:
    if not (path := part_file(folder, role)).is_file():
        raise TryOnError(f"The {role}'s weights are missing: there is no {path}. Restore it, or run tryon train.")
    return path


def _require_match(path: Path, header: dict[str, Any], role: str, wanted: dict[str, Any]) -> None:
    if header["role"] != role or header["part"] != wanted:
        raise TryOnError(
            f"{path} holds the {header['role']} {header['part']}, but the spec asks for the {role} "
            f"{wanted}. Use matching weights, run tryon train --scratch, or pass pretrained=False."
        )


def _load_inpainter(module: LatentInpainter, role: str, spec: Spec, folder: Path | None, allow_untrained: bool) -> Part:
    """Its file holds no tensors, but lists the pieces in the folder beside it. The others are as published."""
    history, stored, untrained, plan = History(), [], [], module.networks.plan
    if folder is None and (source := weights_of(role, spec)):
        folder = weights_folder(source)
    if folder:
        with _opened(path := _existing(folder, role)) as (_, header):
            _require_match(path, header, role, shaping_options(role, spec))
            history, stored, untrained = History(**header["history"]), header["stored"], header["untrained"]
    lacking = [piece for piece in plan.pieces if piece in untrained or piece not in (*stored, *plan.published)]
    if lacking and not allow_untrained:
        raise TryOnError(
            f"The {role}'s {' and '.join(lacking)} {'have' if lacking[1:] else 'has'} no trained weights, and none are "
            "shipped. Run tryon train and load its folder, set the published 'model', or pass allow_untrained=True."
        )
    with naming_needs():
        module.assemble(folder and folder / role, stored)
    module.networks.untrained.update(untrained)
    return Part(module.eval(), history)


def untrained_part(module: nn.Module, afresh: Collection[str] | None = None) -> Part:
    """A part that was just built. If pieces are named `afresh`, a latent inpainter's others are as published."""
    if isinstance(module, LatentInpainter):
        with naming_needs():
            module.assemble(afresh=module.networks.plan.pieces if afresh is None else afresh)
    return Part(module.eval())

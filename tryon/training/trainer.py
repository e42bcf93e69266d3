"""Training a spec's parts, one stage after another, into a folder that loads as a pipeline."""

from collections.abc import Sequence
from pathlib import Path

import torch
from accelerate import Accelerator

from tryon.data.listing import read_id_list
from tryon.data.parsing_set import ParsingSet
from tryon.data.street import StreetPhotos
from tryon.data.viton_hd import VitonHD
from tryon.errors import TryOnError, require_known
from tryon.files import PathLike
from tryon.registry import PARTS, ROLES, build, naming_needs
from tryon.runtime import Runtime
from tryon.spec import Spec, SpecSource, load_spec, save_spec
from tryon.training.generator import GeneratorTask
from tryon.training.masker import MaskerTask
from tryon.training.parser import ParserTask
from tryon.training.segmenter import SegmenterTask
from tryon.training.stage import Stage, checkpoint_file
from tryon.training.task import Sources, Task
from tryon.training.warper import WarperTask
from tryon.weights import Part, load_part, part_file, save_part, weights_folder

TASKS: dict[str, type[Task]] = {
    "parser": ParserTask,
    "masker": MaskerTask,
    "warper": WarperTask,
    "generator": GeneratorTask,
    "segmenter": SegmenterTask,
}


def train(
    spec: SpecSource,
    data: PathLike,
    out: PathLike,
    *,
    steps: int | None = None,
    stages: Sequence[str] | None = None,
    scratch: bool = False,
    street: PathLike | None = None,
    drawn: PathLike | None = None,
    hold_out: PathLike | None = None,
    cache: PathLike | None = None,
    licence: str | None = None,
    seed: int = 0,
    device: str = "auto",
    precision: str = "auto",
) -> None:
    """Train the `stages` (by default all) for `steps` each, going on from `out`'s checkpoints if it has any.

    Parts start from the spec's weights, or with `scratch` from random ones. The other parts are copied as they are.
    `hold_out` lists further ids to keep out of training and to validate on. `cache` is for a frozen backbone's output.
    `licence` is recorded in the weights, which otherwise keep the licence of those they started from.
    """
    settings, folder = load_spec(spec), Path(out)
    if seed < 0:
        raise TryOnError(f"The seed is {seed}. Give 0 or more.")
    roles = list(stages or settings["training"])
    for role in roles:
        require_known("training stage", role, settings["training"])
        for loss in settings["training"][role]["losses"]:
            require_known(f"loss of the {role}", loss, TASKS[role].LOSSES)
    if steps is not None:
        settings = load_spec(settings, training={role: {"steps": steps} for role in roles})
    runtime = Runtime.choose(device, precision)
    sources = Sources(
        (ParsingSet if settings["type"] == "parsing" else VitonHD)(data, hold_out),
        folder,
        Path(cache or folder / "cache"),
        runtime,
        StreetPhotos(street, hold_out) if street else None,
        VitonHD(drawn) if drawn else None,
    )
    if hold_out and not {*read_id_list(hold_out)} & {
        *sources.data.validation_ids,
        *(sources.street.validation_ids if sources.street else []),
    }:
        raise TryOnError(f"{hold_out} names none of the training photos. List their ids, one a line.")
    if runtime.dtype == torch.float16:
        raise TryOnError("Training in float16 is not supported. Use bfloat16 or float32.")
    accelerator = Accelerator(cpu=runtime.device.type == "cpu")
    if runtime.device.index and accelerator.num_processes == 1:
        raise TryOnError(f"Training cannot be pointed at '{device}'. Choose the GPU with CUDA_VISIBLE_DEVICES.")
    with accelerator.main_process_first():
        _start_folder(settings, folder, roles if scratch else [])
    for role in roles:
        torch.manual_seed(seed)
        part = _starting_part(role, settings, folder, scratch)
        task = TASKS[role](sources, settings, role, part.module)
        stage = Stage(role, part, task, settings, folder, seed, accelerator, runtime)
        stage.history.licence = licence or stage.history.licence
        with naming_needs():
            stage.run()


def _start_folder(spec: Spec, folder: Path, fresh: list[str]) -> None:
    """Copy in the parts that the run starts from, so that the folder loads whenever it stops."""
    if any(part_file(folder, role).exists() for role in PARTS) and not (folder / "checkpoints").is_dir():
        raise TryOnError(f"{folder} holds weights that training would overwrite. Choose another output folder.")
    copies = {}
    for role in ROLES[spec["type"]]:
        if part_file(folder, role).exists():
            load_part(role, spec, folder, allow_untrained=True)  # refuses the run of another spec
        elif role not in fresh and (spec.get("weights") or not fresh):
            copies[role] = load_part(role, spec, weights_folder(spec.get("weights")), allow_untrained=True)
    save_spec(spec, folder)
    (folder / "checkpoints").mkdir(exist_ok=True)
    for role, part in copies.items():
        save_part(part, role, spec, folder)


def _starting_part(role: str, spec: Spec, folder: Path, scratch: bool) -> Part:
    if not scratch:
        return load_part(role, spec, folder, allow_untrained=True)
    module = build(role, spec)
    if spec["training"][role].get("pretrained") and not checkpoint_file(folder, role).exists():
        with naming_needs():
            module.get_submodule("trunk").load_pretrained()  # type: ignore[operator]
    return Part(module)

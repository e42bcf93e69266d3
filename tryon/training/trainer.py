"""Training a spec's parts, one stage after another, into a folder that loads as a pipeline."""

from collections.abc import Sequence
from pathlib import Path

import torch
from accelerate import Accelerator

from tryon.data.street import StreetPhotos
from tryon.data.viton_hd import VitonHD
from tryon.errors import TryOnError, require_known
from tryon.files import PathLike
from tryon.registry import PARTS, build
from tryon.runtime import Runtime
from tryon.spec import Spec, SpecSource, load_spec, save_spec
from tryon.training.analysis import MaskerTask, ParserTask
from tryon.training.generator import GeneratorTask
from tryon.training.stage import Stage, checkpoint_file
from tryon.training.task import Sources, Task
from tryon.training.warper import WarperTask
from tryon.weights import Part, load_part, part_file, save_part, weights_folder

TASKS: dict[str, type[Task]] = {
    "parser": ParserTask,
    "masker": MaskerTask,
    "warper": WarperTask,
    "generator": GeneratorTask,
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
    licence: str | None = None,
    seed: int = 0,
    device: str = "auto",
    precision: str = "auto",
) -> None:
    """Train the `stages` (by default all) for `steps` each, going on from `out`'s checkpoints if it has any.

    Parts start from the spec's weights, or with `scratch` from random ones. The other parts are copied as they are.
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
    sources = Sources(VitonHD(data), StreetPhotos(street) if street else None, VitonHD(drawn) if drawn else None)
    runtime = Runtime.choose(device, precision)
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
        losses = {name: weight for name, weight in settings["training"][role]["losses"].items() if weight}
        stage = Stage(role, part, TASKS[role](sources, losses), settings, folder, seed, accelerator, runtime)
        stage.history.licence = licence or stage.history.licence
        stage.run()


def _start_folder(spec: Spec, folder: Path, fresh: list[str]) -> None:
    """Copy in the parts that the run starts from, so that the folder loads whenever it stops."""
    if any(part_file(folder, role).exists() for role in PARTS) and not (folder / "checkpoints").is_dir():
        raise TryOnError(f"{folder} holds weights that training would overwrite. Choose another output folder.")
    copies = {}
    for role in PARTS:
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
    module, backbone = build(role, spec[role]), spec["training"][role].get("backbone")
    if backbone and not checkpoint_file(folder, role).exists():
        module.get_submodule("trunk").load_backbone(backbone)  # type: ignore[operator]
    return Part(module)

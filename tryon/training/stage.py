"""The loop that trains one part."""

import copy
import math
import time
from collections import defaultdict
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from tryon.errors import TryOnError, require_known
from tryon.images import save_image
from tryon.pictures import contact_sheet
from tryon.registry import shaping_options
from tryon.runtime import Runtime, channels_last
from tryon.spec import Spec
from tryon.training.checkpoint import read_checkpoint, restore, save_checkpoint
from tryon.training.task import Batch, Task
from tryon.weights import History, Part, save_part

CHECKPOINT_SECONDS = 120
VALIDATION_STEPS = 500
LOG_STEPS = 20
_VALIDATION_BATCH = 25
_MOST_VALIDATED = 500  # LIP's validation set has 10,000


def checkpoint_file(out: Path, role: str) -> Path:
    return out / "checkpoints" / f"{role}.safetensors"


class Stage:
    """Each batch and learning rate follows from the seed and the step, so a resumed run equals an unbroken one."""

    def __init__(
        self,
        role: str,
        part: Part,
        task: Task,
        spec: Spec,
        out: Path,
        seed: int,
        accelerator: Accelerator,
        runtime: Runtime,
    ) -> None:
        self.role, self.task, self.spec, self.out, self.seed = role, task, spec, out, seed
        self.accelerator, self.runtime, self.settings = accelerator, runtime, spec["training"][role]
        self.step, self.history, self.options = 0, part.history, shaping_options(role, spec)
        self.modules = nn.ModuleDict({"model": part.module.train(), "average": copy.deepcopy(part.module).eval()})
        self.optimisers: list[Optimizer] = []
        if task.critic:
            self.modules["critic"] = task.critic
        channels_last(self.modules.to(accelerator.device))
        for name in ["model", "critic"] if task.critic else ["model"]:
            betas = (0.5 if task.critic else 0.9, 0.99)
            self.optimisers.append(torch.optim.AdamW(self.modules[name].parameters(), betas=betas, fused=True))
        if checkpoint_file(out, role).exists():
            self._resume()

    def _resume(self) -> None:
        path = checkpoint_file(self.out, self.role)
        header, groups = read_checkpoint(path)
        if header["part"] != self.options or groups["modules"].keys() != self.modules.state_dict().keys():
            raise TryOnError(f"{path} belongs to another {self.role} or critic. Choose another output folder.")
        restore(groups, self.modules, self.optimisers)
        self.step, self.history = header["step"], History(**header["history"])

    def run(self) -> None:
        steps, main = self.settings["steps"], self.accelerator.is_main_process
        model = self.accelerator.prepare(self.modules["model"])
        critic = self.accelerator.prepare(self.task.critic) if self.task.critic else None
        log = SummaryWriter(self.out / "logs" / self.role, purge_step=self.step + 1) if main else None
        saved = time.monotonic()
        with tqdm(
            desc=self.role, total=max(steps, self.step), initial=self.step, disable=not main, mininterval=1
        ) as bar:
            while self.step < steps:
                losses = self._learn(model, critic)
                self.step += 1
                bar.set_postfix(losses, refresh=False)
                bar.update()
                if log and (self.step % LOG_STEPS == 0 or self.step == steps):
                    for name, value in losses.items():
                        log.add_scalar(f"loss/{name}", value, self.step)
                if log and (self.step % VALIDATION_STEPS == 0 or self.step == steps):
                    self._validate(log)
                if main and time.monotonic() - saved > CHECKPOINT_SECONDS:
                    self._save()
                    saved = time.monotonic()
        if log:
            self._save()
            log.close()
        self.accelerator.wait_for_everyone()

    def _learn(self, model: nn.Module, critic: nn.Module | None) -> dict[str, float]:
        torch.manual_seed(hash((self.seed, self.step, self.accelerator.process_index)))  # for dropout
        batch = self._next_batch()
        with self.runtime.autocast():
            losses = self.task.losses(model, batch)
        for name in self.task.weights:
            require_known(f"loss of this {self.role}", name, losses)
        total = torch.stack([weight * losses[name] for name, weight in self.task.weights.items()]).sum()
        self._descend(total, model, self.optimisers[0])
        if critic:
            with self.runtime.autocast():
                losses["critic"] = self.task.critic_loss(critic, batch)
            self._descend(losses["critic"], critic, self.optimisers[1])
        self._update_average()
        return {name: value.item() for name, value in losses.items()}

    def _next_batch(self) -> Batch:
        ids, size, process = self.task.data.training_ids, self.settings["batch_size"], self.accelerator.process_index
        first = (self.step * self.accelerator.num_processes + process) * size
        places = (divmod(place, len(ids)) for place in range(first, first + size))
        chosen = [ids[_shuffled(len(ids), self.seed, epoch)[index]] for epoch, index in places]
        return self._on_device(self.task.batch(chosen, np.random.default_rng([self.seed, first, 1]), augment=True))

    def _on_device(self, batch: Batch) -> Batch:
        return {name: value.to(self.accelerator.device) for name, value in batch.items()}

    def _descend(self, loss: Tensor, module: nn.Module, optimiser: Optimizer) -> None:
        if not loss.isfinite():
            raise TryOnError(f"The {self.role}'s loss is {loss.item()} at step {self.step}. Lower its learning_rate.")
        steps = self.settings["steps"]
        warm_up, cool_down = (self.step + 1) / min(100, math.ceil(steps / 10)), (1 - self.step / steps) / 0.6
        optimiser.param_groups[0]["lr"] = self.settings["learning_rate"] * min(1, warm_up, cool_down)
        optimiser.zero_grad()
        self.accelerator.backward(loss)
        self.accelerator.clip_grad_norm_(module.parameters(), 1.0)
        optimiser.step()

    def _update_average(self) -> None:
        """The weights that are kept are a moving average, which is steadier than the last step's."""
        share = max(0.005, 9 / (self.step + 9))
        states = (self.modules[name].state_dict().values() for name in ("average", "model"))
        for average, current in zip(*states, strict=True):
            average.lerp_(current, share) if average.is_floating_point() else average.copy_(current)

    @torch.no_grad()
    def _validate(self, log: SummaryWriter) -> None:
        ids, totals = self.task.data.validation_ids[:_MOST_VALIDATED], defaultdict[str, float](float)
        for first in range(0, len(ids), _VALIDATION_BATCH):
            chosen = ids[first : first + _VALIDATION_BATCH]
            batch = self._on_device(self.task.batch(chosen, np.random.default_rng(first), augment=False))
            with self.runtime.autocast():
                scores, columns = self.task.review(self.modules["average"], batch)
            for name, score in scores.items():
                totals[name] += score * len(chosen) / len(ids)
            if first == 0:
                sheet = contact_sheet(columns)
                save_image(sheet, self.out / "validation" / f"{self.role}-{self.step:06}.jpg")
                log.add_image("validation", np.asarray(sheet), self.step, dataformats="HWC")
        for name, score in totals.items():
            log.add_scalar(f"validation/{name}", score, self.step)
        tqdm.write(
            f"{self.role}, step {self.step}: " + ", ".join(f"{name} {score:.4f}" for name, score in totals.items())
        )

    def _save(self) -> None:
        for name, ids in self.task.trained_on().items():
            self.history.trained_on[name] = sorted({*self.history.trained_on.get(name, []), *ids})
        history = History(self.history.steps + self.step, self.history.trained_on, self.history.licence)
        save_part(Part(self.modules["average"], history), self.role, self.spec, self.out)
        header = {
            "step": self.step,
            "part": self.options,
            "history": asdict(self.history),
        }
        save_checkpoint(checkpoint_file(self.out, self.role), header, self.modules, self.optimisers)


@lru_cache(2)
def _shuffled(count: int, seed: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch]).permutation(count)

"""One stage's networks and optimisers, and the step that they take."""

import copy
import math
from collections import defaultdict
from collections.abc import Callable
from contextlib import nullcontext
from functools import cached_property
from typing import Any

import torch
from accelerate import Accelerator
from torch import Tensor, nn
from torch.optim import Optimizer

from tryon.errors import TryOnError, require_known
from tryon.recipe import positive, setting
from tryon.runtime import Runtime, channels_last
from tryon.training.task import Batch, Task


class Parts(nn.ModuleDict):
    """Distributed training must see one call of one module for each backward pass, however the parts are used."""

    def forward(self, use: Callable[[nn.ModuleDict], Any]) -> Any:
        return use(self)


class Learner:
    def __init__(self, name: str, parts: Parts, task: Task, accelerator: Accelerator, runtime: Runtime) -> None:
        self.name, self.task, self.accelerator, self.runtime = name, task, accelerator, runtime
        self._fixed = {id(value): value for value in task.fixed}
        self.modules = nn.ModuleDict({"model": parts.train(), "average": copy.deepcopy(parts, {**self._fixed}).eval()})
        if task.critic:
            self.modules["critic"] = task.critic
        channels_last(self.modules.to(accelerator.device))
        rates = task.settings["learning_rate"]
        rates = rates if isinstance(rates, dict) else dict.fromkeys(parts, rates)
        self.optimisers = [self._optimiser([(part, rates[role]) for role, part in parts.items()])]
        if task.critic:
            rate = (task.settings.get("critic") or {}).get("learning_rate", max(rates.values()))
            self.optimisers.append(self._optimiser([(task.critic, positive(rate, float, "critic.learning_rate"))]))
        self.scaler = torch.amp.GradScaler(accelerator.device.type, enabled=runtime.dtype == torch.float16)
        self._shared: list[nn.Module] = []

    def _optimiser(self, rated: list[tuple[nn.Module, float]]) -> Optimizer:
        first, second = self.task.settings.get("betas") or (0.5 if self.task.critic else 0.9, 0.99)
        groups = [
            {"params": [value for value in module.parameters() if id(value) not in self._fixed], "peak": rate}
            for module, rate in rated
        ]
        return torch.optim.AdamW(groups, betas=(float(first), float(second)), fused=True)

    def state(self, name: str = "") -> dict[str, Tensor]:
        """The tensors that may change: of all the modules, or of one."""
        state = self.modules.get_submodule(name).state_dict(keep_vars=True)
        return {key: value.detach() for key, value in state.items() if id(value) not in self._fixed}

    def share(self) -> None:
        """Between the processes, once any checkpoint is restored."""
        self._shared = [
            self.accelerator.prepare(self.modules[key]) for key in ("model", "critic") if key in self.modules
        ]

    def learn(self, step: int, batches: list[Batch]) -> dict[str, float]:
        """One update of the parts from all the batches, then one of any critic."""
        task, (model, *critics) = self.task, self._shared

        def own(batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
            losses = model(lambda parts: task.losses(task.model_of(parts), batch))
            for name in task.weights:
                require_known(f"loss of the stage {self.name}:", name, losses)
            return torch.stack([weight * losses[name] for name, weight in task.weights.items()]).sum(), losses

        def critics_own(batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
            loss = task.critic_loss(critics[0], batch)
            return loss, {"critic": loss}

        means = defaultdict[str, float](float)
        for module, optimiser, measure in zip(self._shared, self.optimisers, (own, critics_own), strict=False):
            optimiser.zero_grad()
            for batch in batches:
                with nullcontext() if batch is batches[-1] else self.accelerator.no_sync(module):
                    with self.runtime.autocast():
                        total, losses = measure(batch)
                    self._check(total, step)
                    self.scaler.scale(total / len(batches)).backward()
                for name, loss in zip(losses, torch.stack([*losses.values()]).tolist(), strict=True):
                    means[name] += loss / len(batches)
            self._descend(module, optimiser, step)
        self.scaler.update()
        self._update_average(step)
        return means

    def _check(self, loss: Tensor, step: int) -> None:
        if not loss.isfinite():
            raise TryOnError(
                f"The loss of the stage {self.name} is {loss.item()} at step {step}. Lower its learning_rate."
            )
        if not loss.requires_grad:
            raise TryOnError(f"No loss of the stage {self.name} depends on what it trains. Choose other losses.")

    def _descend(self, module: nn.Module, optimiser: Optimizer, step: int) -> None:
        steps, decay = self.task.settings["steps"], setting(self.task.settings, "decay")
        warm_up, cool_down = (step + 1) / min(100, math.ceil(steps / 10)), (1 - step / steps) / max(decay, 1e-9)
        for group in optimiser.param_groups:
            group["lr"] = group["peak"] * min(1, warm_up, cool_down)
        self.scaler.unscale_(optimiser)
        nn.utils.clip_grad_norm_(module.parameters(), 1.0)
        self.scaler.step(optimiser)
        optimiser.zero_grad()  # validation and saving can use the memory

    @cached_property
    def _averaged(self) -> list[list[Tensor]]:
        return [[one for one in self.state(name).values() if one.is_floating_point()] for name in ("average", "model")]

    def _update_average(self, step: int) -> None:
        """The weights that are kept are a moving average, which is steadier than the last step's."""
        share = max(1 - setting(self.task.settings, "ema"), 9 / (step + 9))
        average, current = self._averaged
        torch._foreach_lerp_(average, current, share)

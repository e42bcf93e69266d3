"""Running the networks that judge, in batches and once for each picture."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

import torch
from torch import Tensor

from eval.checkpoints import CHECKPOINTS, Loaded, read_checkpoint
from eval.networks import BUILDERS, LinearAsConvolution, Network
from eval.protocols import Protocol
from eval.trials import Picture, Trial

_BATCH_PIXELS = 900_000


class Judges:
    """`files` replace the published checkpoints, by the networks' names."""

    def __init__(self, protocol: Protocol, device: torch.device, files: Mapping[str, Path]) -> None:
        self.protocol, self.device, self.files = protocol, device, files
        self.loaded: dict[str, Loaded] = {}
        self._networks: dict[str, Network] = {}
        self._failures: dict[str, str] = {}

    def named(self, role: str) -> str:
        """The protocol chooses the networks of LPIPS and of the Inception Score."""
        return {"lpips": self.protocol.lpips_network, "classifier": self.protocol.is_network}.get(role, role)

    def failure(self, role: str) -> str | None:
        """Loads the network, or says why it cannot."""
        name = self.named(role)
        if name not in self._networks and name not in self._failures:
            checkpoint, path = CHECKPOINTS[name], self.files.get(name)
            try:
                state, loaded = read_checkpoint(name, path := path or checkpoint.fetch())
                with torch.random.fork_rng([]):
                    network = BUILDERS[name](state, self.protocol)
            except Exception as error:  # HTTP clients, unpicklers and models each have their own
                cause = f"{path} does not hold it" if path else "the download failed"
                self._failures[name] = (
                    f"Cannot load the network '{name}': {cause} ({type(error).__name__}). Save {checkpoint.url} as "
                    f"{checkpoint.place}, or give the file with --network {name}=FILE."
                )
            else:
                network.module.eval().requires_grad_(False).to(self.device).to(memory_format=torch.channels_last)
                self._networks[name], self.loaded[name] = network, loaded
        return self._failures.get(name)

    def features(self, role: str, pictures: Sequence[Picture], view: str) -> list[Tensor]:
        key = self.named(role), view
        new = [one for one in dict.fromkeys(pictures) if key not in one.features]
        for picture, row in zip(new, self._run(role, [[one] for one in new], view), strict=True):
            picture.features[key] = row
        return [one.features[key] for one in pictures]

    def lpips(self, role: str, trials: Sequence[Trial], view: str) -> list[float]:
        return [row.item() for row in self._run(role, [[one.result, one.truth] for one in trials], view)]

    def _run(self, role: str, calls: list[list[Picture]], view: str) -> list[Tensor]:
        module, prepare = self._networks[self.named(role)]
        rows: list[Tensor] = []
        prepared = ([prepare(one.view(view)) for one in call] for call in calls)
        for shape, alike in groupby(prepared, lambda inputs: inputs[0].shape):
            waiting, size = list(alike), max(1, _BATCH_PIXELS // (shape[1] * shape[2]))
            for first in range(0, len(waiting), size):
                batches = (torch.stack(inputs) for inputs in zip(*waiting[first : first + size], strict=True))
                with _exactly():
                    rows += module(*(x.to(self.device, memory_format=torch.channels_last) for x in batches)).cpu()
        return rows


@contextmanager
def _exactly() -> Iterator[None]:
    """CUDA's default rounds convolutions to ten bits, which shows in a score's third digit."""
    with torch.inference_mode(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False), LinearAsConvolution():
        yield

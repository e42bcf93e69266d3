"""The networks of a latent inpainter: where each comes from, which of them learn, and how they are stored."""

import copy
import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from generators.diffusion import attention
from generators.diffusion.architectures import Architecture, controlnet_for, untrained
from generators.diffusion.repositories import ATTENTION_FILE, SCHEDULER_FILE, Repository, self_attention, weight_files
from generators.layers import require

LORA_FILE = "lora/pytorch_lora_weights.safetensors"


@dataclass(frozen=True)
class Plan:
    """A *piece* is what can be trained and stored on its own: a network, the U-Net's self-attention, or a LoRA."""

    pieces: tuple[str, ...]
    published: dict[str, Repository]  # by piece
    architecture: Architecture  # of the pieces that are neither published nor stored
    hint_channels: int
    lora_rank: int


class Networks(nn.ModuleDict):
    """Empty until assembled, so that a spec is checked without making a billion parameters."""

    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self.plan, self.scheduler_config = plan, dict(plan.architecture["scheduler"])
        self.own: set[str] = set()  # the pieces that no published model holds
        self.untrained: set[str] = set()
        self.learning: set[str] = set()
        self.borrowed: torch.device | None = None  # if offloaded: where a network goes while it works

    def assemble(self, folder: Path | None = None, stored: Collection[str] = (), afresh: Collection[str] = ()) -> None:
        """Each piece from the folder if it is `stored` there; else as published, unless `afresh`; else untrained."""
        sources = {piece: source for piece, source in self.plan.published.items() if piece not in afresh}
        sources |= {piece: Repository(folder) for piece in stored if folder}
        self.own = {piece for piece in self.plan.pieces if piece in stored or piece not in sources}
        self.untrained = self.own - {*stored}
        for piece in self.plan.pieces:
            self._add(piece, sources.get(piece))
        if "unet" in sources:
            self.scheduler_config = sources["unet"].scheduler_config()
        _require_fit(self["unet"], self["vae"], getattr(self, "controlnet", None))
        self.eval()

    def _add(self, piece: str, source: Repository | None) -> None:
        plan, unet = self.plan, getattr(self, "unet", None)
        if piece == "attention":
            if source:
                source.load_attention(unet)
        elif piece == "lora":
            _add_lora(unet, plan.lora_rank, source)
        elif source:
            self[piece] = source.network(piece, on_its_own=source.option == piece)
        elif piece == "controlnet":
            self[piece] = controlnet_for(unet, self["vae"], plan.hint_channels, plan.architecture)
        else:
            self[piece] = untrained(piece, plan.architecture)

    def parameters_of(self, piece: str) -> list[Tensor]:
        if piece == "attention":
            return list(self_attention(self["unet"]).values())
        named = self["unet" if piece == "lora" else piece].named_parameters()
        return [value for name, value in named if ("lora_" in name) == (piece == "lora")]

    def learn(self, pieces: Collection[str], dtype: torch.dtype) -> list[nn.Parameter]:
        """Freeze all else, in the precision that it runs in. Gives the frozen parameters."""
        self.learning = {*pieces, *(["attention"] if "unet" in pieces and "attention" in self.plan.pieces else [])}
        self.own, self.untrained = (self.own - self.untrained) | self.learning, self.untrained - self.learning
        if "controlnet" in {*self} - self.learning and ("controlnet" in self.untrained or "unet" in self.learning):
            del self["controlnet"]  # a base must not come to lean on it
        learnt = {id(value) for piece in self.learning for value in self.parameters_of(piece)}
        for value in self.parameters():
            if not value.requires_grad_(id(value) in learnt).requires_grad:
                value.data = value.data.to(dtype)
        return [value for value in self.parameters() if not value.requires_grad]

    def save(self, folder: Path) -> None:
        """Its own pieces as diffusers stores them; in training, only those that learn."""
        for piece in self.learning or self.own:
            (folder / piece).mkdir(parents=True)
            if piece == "lora":
                from peft import get_peft_model_state_dict

                _save_tensors(get_peft_model_state_dict(self["unet"]), folder / LORA_FILE)
            elif piece == "attention":
                _save_tensors(self_attention(self["unet"]), folder / ATTENTION_FILE)
            else:
                _save_network(self[piece], folder / piece / weight_files(piece)[0])
            if piece == "unet":
                (folder / SCHEDULER_FILE).parent.mkdir()
                config = {"_class_name": "DDIMScheduler"} | self.scheduler_config
                (folder / SCHEDULER_FILE).write_text(json.dumps(config, indent=2))

    def ready(self, device: torch.device, dtype: torch.dtype, offload: bool) -> Networks:
        """A copy to sample with, made a tensor at a time, with any LoRA merged in."""
        home = torch.device("cpu") if offload else device

        def cast(name: str, value: Tensor) -> nn.Parameter:
            layout = torch.channels_last if value.ndim == 4 else torch.preserve_format
            kind = value.dtype if "lora_" in name or "base_layer" in name else dtype  # merged first, then rounded
            return nn.Parameter(value.detach().to(home, kind, copy=True, memory_format=layout))

        ready = copy.deepcopy(self, {id(value): cast(name, value) for name, value in self.named_parameters()})
        if "lora" in self.plan.pieces:
            ready["unet"].fuse_lora()  # type: ignore[operator]
            ready["unet"].unload_lora()  # type: ignore[operator]
        ready.to(home, dtype).eval().requires_grad_(False)
        for name, layer in ready.named_modules():
            if name.endswith("attn1") and attention.suits(device, dtype):
                layer.processor = attention.in_blocks
        ready.borrowed = device if offload else None
        return ready

    @contextmanager
    def using(self, name: str) -> Iterator[Any]:
        """That network, or None, on the device."""
        network = getattr(self, name, None)
        if network is None or self.borrowed is None:
            yield network
            return
        try:
            yield network.to(self.borrowed)
        finally:
            network.to("cpu")


def _require_fit(unet: Any, vae: Any, controlnet: Any) -> None:
    taken, given = unet.config.in_channels, 2 * vae.config.latent_channels + 1
    require(taken == given, f"The U-Net takes {taken} channels, not {given}. Use a model that was made for inpainting.")
    for key in ("block_out_channels", "layers_per_block", "cross_attention_dim") if controlnet else ():
        same = json.dumps(controlnet.config[key]) == json.dumps(unet.config[key])
        require(same, f"The ControlNet and the U-Net differ in {key}. Use the 'model' that it was trained on.")


def _add_lora(unet: Any, rank: int, source: Repository | None) -> None:
    if source:
        path = source.file(LORA_FILE)
        with source.reading("LoRA"):
            unet.load_lora_adapter(str(path.parent), prefix=None, weight_name=path.name, adapter_name="default")
        return
    from peft import LoraConfig

    # With one token to attend to, cross-attention's queries and keys have no effect.
    layers = ["attn1.to_q", "attn1.to_k", "to_v", "to_out.0"]
    unet.add_adapter(LoraConfig(r=rank, lora_alpha=rank, init_lora_weights="gaussian", target_modules=layers))


def _save_network(network: Any, path: Path) -> None:
    """Without any LoRA, which the libraries' own saving would write in."""
    (network if hasattr(network, "to_json_file") else network.config).to_json_file(path.with_name("config.json"))
    state = network.state_dict()
    _save_tensors({key.replace(".base_layer", ""): state[key] for key in state if "lora_" not in key}, path)


def _save_tensors(tensors: dict[str, Tensor], path: Path) -> None:
    save_file({key: value.detach().contiguous() for key, value in tensors.items()}, path, {"format": "pt"})

"""The files of the networks that judge: where they are published, and what was really loaded."""

import hashlib
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import NamedTuple
from zipfile import is_zipfile

import torch
from safetensors.torch import load_file
from torch import Tensor

from eval.old_format import read_old_format

_TORCHVISION = "https://download.pytorch.org/models/"


class Checkpoint(NamedTuple):
    file: str  # its name among torch's checkpoints
    sha256: str  # the first digits
    folder_url: str = ""
    on_hub: tuple[str, str] | None = None  # a repository and a file of it

    @property
    def url(self) -> str:
        if self.on_hub:
            return "https://huggingface.co/{}/resolve/main/{}".format(*self.on_hub)
        return self.folder_url + self.file

    @property
    def place(self) -> Path:
        return Path(torch.hub.get_dir(), "checkpoints", self.file)

    def fetch(self) -> Path:
        if self.place.exists():
            return self.place
        if self.on_hub:
            from huggingface_hub import hf_hub_download

            return Path(hf_hub_download(*self.on_hub))
        self.place.parent.mkdir(parents=True, exist_ok=True)
        with redirect_stdout(sys.stderr):
            torch.hub.download_url_to_file(self.url, str(self.place), progress=sys.stderr.isatty())
        return self.place


def _on_hub(repository: str, sha256: str, file: str = "model.safetensors") -> Checkpoint:
    return Checkpoint(f"{repository.partition('/')[2]}.safetensors", sha256, on_hub=(repository, file))


CHECKPOINTS = {
    "alexnet": Checkpoint("alexnet-owt-7be5be79.pth", "7be5be79", _TORCHVISION),
    "squeezenet": Checkpoint("squeezenet1_1-b8a52dc0.pth", "b8a52dc0", _TORCHVISION),
    "vgg16": _on_hub("timm/vgg16.tv_in1k", "57b026918159"),
    "inception": Checkpoint(
        "weights-inception-2015-12-05-6726825d.pth",
        "6726825d",
        "https://github.com/toshas/torch-fidelity/releases/download/v0.2.0/",
    ),
    "inception-imagenet": _on_hub("timm/inception_v3.tv_in1k", "9c452c63a67f"),
    "clip": _on_hub("timm/vit_base_patch32_clip_224.openai", "e6d1bd7789aa", "open_clip_model.safetensors"),
    "dinov2": _on_hub("facebook/dinov2-small", "ae1e99fcefd5"),
}


class Loaded(NamedTuple):
    file: str
    sha256: str
    published: bool  # whether it is the very file that its makers published


def read_checkpoint(name: str, path: Path) -> tuple[dict[str, Tensor], Loaded]:
    if path.suffix == ".safetensors":
        state = load_file(path)
    else:
        state = torch.load(path, "cpu", weights_only=True) if is_zipfile(path) else read_old_format(path)
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return state, Loaded(path.name, digest, digest.startswith(CHECKPOINTS[name].sha256))

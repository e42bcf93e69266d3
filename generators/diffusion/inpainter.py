"""The generator that repaints a masked photo by latent diffusion."""

import copy
from collections.abc import Collection, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from generators.diffusion import latents
from generators.diffusion.architectures import Architecture, completed
from generators.diffusion.denoiser import predict
from generators.diffusion.mending import with_print, without_seam
from generators.diffusion.methods import METHODS, example_token
from generators.diffusion.networks import Networks, Plan
from generators.diffusion.repositories import Repository
from generators.diffusion.sampling import Sampling, denoise
from generators.layers import require
from generators.records import Conditions, Synthesis

SETTINGS = tuple(one.name for one in fields(Sampling))
_ROOMY = 2.5  # a card with less than this many times the weights' size has them offloaded


class LatentInpainter(nn.Module):
    """If it reads any maps, it has a ControlNet, whose hint they are. `settings` are those of `Sampling`."""

    NEEDS, READS = ("garment", "repainting"), ()
    WANTS = ("layout", "cloth", "coarse", "warped", "align")  # its mask and draft are made from these
    SETTINGS = SETTINGS
    FREE_OPTIONS = ("model", "vae", "attention", "offload", "tile", *SETTINGS)

    def __init__(
        self,
        inputs: int,
        method: str = "pbe",
        model: str | None = None,
        vae: str | None = None,
        attention: str | None = None,
        architecture: Architecture | None = None,
        lora: int = 0,
        offload: bool | None = None,
        tile: int = 0,
        **settings: Any,
    ) -> None:
        super().__init__()
        require(method in list(METHODS), f"Unknown method {method!r}. Choose from: {', '.join(METHODS)}.")
        require(type(lora) is int and lora >= 0, f"'lora' must be a rank, or 0 for none, not {lora!r}.")
        require(type(tile) is int and tile >= 0 and tile % 64 == 0, "'tile' must be a multiple of 64, or 0 for none.")
        require(offload in (None, True, False), f"'offload' must be true or false, not {offload!r}.")
        require(method == "pbe" or not inputs, "Only the method pbe takes a ControlNet, so remove 'reads'.")
        require(method == "catvton" or not attention, "Only the method catvton takes 'attention'.")
        self.method, self.offload, self.tile = METHODS[method], offload, tile
        self.sampling = replace(Sampling(self.method.GUIDANCE), **settings)
        published = {
            piece: Repository(model, "model") for piece in self.method.PIECES if model and piece != "attention"
        }
        published |= {piece: Repository(one, piece) for piece, one in (("vae", vae), ("attention", attention)) if one}
        pieces = (*self.method.PIECES, *["controlnet"] * bool(inputs), *["lora"] * bool(lora))
        self.networks = Networks(Plan(pieces, published, completed(architecture or {}), inputs, lora))

    def assemble(self, folder: Path | None = None, stored: Collection[str] = (), afresh: Collection[str] = ()) -> None:
        """As `Networks.assemble`."""
        self.networks.assemble(folder, stored, afresh)
        for name, layer in self.networks.named_modules():
            if name.endswith("attn2"):
                layer.processor = self.method.cross_attention
        if self.tile:
            latents.tile(self.networks["vae"], self.tile)

    def for_inference(self, device: torch.device, dtype: torch.dtype) -> LatentInpainter:
        offload = self.offload
        if offload is None:
            size = sum(value.numel() for value in self.parameters()) * dtype.itemsize
            offload = device.type == "cuda" and torch.cuda.get_device_properties(device).total_memory < _ROOMY * size
        return copy.deepcopy(self, {id(self.networks): self.networks.ready(device, dtype, offload)}).eval()

    def settings(self, changes: Mapping[str, Any]) -> Sampling:
        return replace(self.sampling, **changes)

    @torch.no_grad()
    def forward(self, conditions: Conditions) -> Synthesis:
        """`rendered` is the whole decoded picture; what is outside the mask is for the caller to put back."""
        assert conditions.repainting
        image, mask, _, _, cloth, worn = conditions.repainting
        sampling, cell = self.settings(conditions.sampling), latents.reduction(self.networks["vae"])
        picture = without_seam(self.inpaint(conditions), image, mask, cell).clamp(0, 1)
        if cloth is None or worn is None or not sampling.detail:
            return Synthesis(picture)
        lit, shown = with_print(picture, cloth, worn * mask, sampling.detail * cell)
        return Synthesis(picture, shown, lit)

    @torch.no_grad()
    def inpaint(self, conditions: Conditions) -> Tensor:
        """What the VAE decodes, unmended."""
        device = conditions.garment.device
        # Outside training the weights are already cast, and autocast would only widen the normalisations.
        mixed = bool(self.networks.learning) and torch.is_autocast_enabled(device.type)
        with torch.autocast(device.type, enabled=mixed):
            denoised = self._sample(conditions, self.settings(conditions.sampling))
            with self.networks.using("vae") as vae:
                return latents.decoded(vae, denoised).clamp(0, 1)

    def _sample(self, conditions: Conditions, sampling: Sampling) -> Tensor:
        assert conditions.repainting
        image, mask, _, draft, _, _ = conditions.repainting
        method, networks, photo = self.method, self.networks, conditions.garment[:, :3]
        generators = [torch.Generator().manual_seed(seed) for seed in conditions.seeds or [0] * len(image)]
        with networks.using("vae") as vae:
            moments = latents.posterior(vae, latents.blanked(image, mask))
            start = latents.posterior(vae, draft) if draft is not None and sampling.strength < 1 else None
        with networks.using(method.GARMENT_ENCODER) as encoder:
            garment = self.encode_garment(encoder, photo)
        # The noise is drawn before the latents are, as in diffusers, so that a seed means the same there.
        mean = moments.chunk(2, 1)[0]
        noise = latents.noise(method.sheet(mean, mean).shape[1:], generators, image.device)
        masked, garment = latents.drawn(moments, generators), self.garment_code(garment, generators)
        start = None if start is None else method.sheet(start.chunk(2, 1)[0], garment)

        copies = 2 if sampling.guidance > 1 else 1
        codes = torch.cat([method.no_garment(networks, garment), garment][-copies:])
        masked, hint = masked.repeat(copies, 1, 1, 1), torch.cat([conditions.maps] * copies)
        context = method.context(masked, latents.latent_mask(mask, masked).repeat(copies, 1, 1, 1), codes)
        with networks.using("unet") as unet, networks.using("controlnet") as controlnet:

            def guided(noisy: Tensor, time: Tensor) -> Tensor:
                guess = predict(unet, controlnet, torch.cat([noisy] * copies), time, context, hint, sampling.control)
                return torch.lerp(*guess.chunk(2), sampling.guidance) if copies == 2 else guess  # type: ignore[call-overload]

            return denoise(guided, noise, start, networks.scheduler_config, sampling, generators)[:, :, : mean.shape[2]]

    def encode_garment(self, encoder: nn.Module, photo: Tensor) -> Tensor:
        """The part of a garment's code that has no chance in it, and so can be cached."""
        return (latents.posterior if self.method.GARMENT_ENCODER == "vae" else example_token)(encoder, photo)

    def garment_code(self, encoded: Tensor, generators: latents.Generators | None = None) -> Tensor:
        return latents.drawn(encoded, generators) if self.method.GARMENT_ENCODER == "vae" else encoded

"""PDRNet (Yang, Liu, Zhou and Song): find each part's centre, and let a kernel made there cut out its mask."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from parsers.pyramid import conv_norm
from parsers.segmenters.plain import Prediction, Segmenter, resized

SAMPLINGS = ("top1", "nms")
FUSIONS = ("quality", "score", "direct")
_CENTRE_SHARE = 0.2  # of a part's box: the cells under it count as its centre, as in SOLO
_QUALITY_WEIGHTS = (1.0, 0.5, 3.0)  # the exponents of a mask's category, IoU and pixel scores
_CONFIDENT = 0.2  # the pixels above this make up the pixel score, as in QANet
_CANDIDATES, _LEAST_SCORE, _LEAST_DECAYED = 8, 0.1, 0.05  # for each class, in NMS


def centre_cells(shares: Tensor, grid: int) -> Tensor:
    """(B, classes, grid * grid): true at and just around the centre of mass of each part that is there."""
    near = []
    for profile in shares.sum(3), shares.sum(2):
        places = (torch.arange(profile.shape[2], device=shares.device) + 0.5) / profile.shape[2] * grid
        centre = (profile * places).sum(2, keepdim=True) / profile.sum(2, keepdim=True).clamp(min=1e-6)
        extent = places.where(profile > 0, 0).amax(2, True) - places.where(profile > 0, grid).amin(2, True)
        reach = (_CENTRE_SHARE * extent / 2).clamp(0, 1)
        cells = torch.arange(grid, device=shares.device)
        near.append((cells >= (centre - reach).floor()) & (cells <= (centre + reach).floor()))
    return (near[0][..., None] & near[1][:, :, None]).flatten(2) & (shares.sum((2, 3)) > 0)[..., None]


def matrix_nms(masks: Tensor, scores: Tensor) -> Tensor:
    """SOLOv2's Gaussian decay of the scores of (..., N, pixels) masks, which are sorted from the best down."""
    hard = (masks > 0.5).float()
    both, areas = hard @ hard.mT, hard.sum(-1)
    overlaps = (both / (areas[..., None] + areas[..., None, :] - both).clamp(min=1)).triu(1)
    suppressed = overlaps.amax(-2)[..., None]
    return scores * (-2 * (overlaps**2 - suppressed**2)).exp().amin(-2)


@dataclass
class PartPrediction(Prediction):
    """`logits` are the global map."""

    centres: Tensor  # (B, classes, cells) logits
    kernels: Tensor  # (B, classes, cells, channels + 2): weights, a bias, and the logit of the mask's expected IoU
    features: Tensor  # (B, channels, pixels)
    sampling: str
    fusion: str
    alpha: float

    def masks(self, cells: Tensor) -> tuple[Tensor, Tensor]:
        """For (B, classes, N) cells, the (B, classes, N, pixels) logits of their masks, and their expected IoU."""
        kernels = self.kernels.take_along_dim(cells[..., None], 2)
        with torch.autocast(kernels.device.type, enabled=False):
            logits = (kernels[..., :-2].flatten(1, 2) @ self.features).unflatten(1, cells.shape[1:])
        return logits + kernels[..., -2:-1], kernels[..., -1].sigmoid()

    def chances(self) -> Tensor:
        count = 1 if self.sampling == "top1" else min(_CANDIDATES, self.centres.shape[2])
        scores, cells = self.centres.sigmoid().topk(count)
        logits, overlaps = self.masks(cells)
        masks, kept = logits.sigmoid(), torch.ones_like(scores)
        if self.sampling == "nms":
            decayed = matrix_nms(masks, scores)
            scores, kept = decayed, (scores > _LEAST_SCORE) & (decayed > _LEAST_DECAYED)
        weights = {"direct": torch.ones_like(scores), "score": scores, "quality": _quality(scores, overlaps, masks)}[
            self.fusion
        ] * kept
        parts = (masks * weights[..., None]).amax(2).view_as(self.logits)
        return super().chances().lerp(parts, self.alpha)

    def losses(self, shares: Tensor, labels: Tensor) -> dict[str, Tensor]:
        centres = centre_cells(shares, round(self.centres.shape[2] ** 0.5))
        present, scores = centres.any(2), self.centres.detach()
        # The best true cell of each part, and the best cell of all, which is the one that will be used.
        cells = torch.stack([(scores + 1e3 * centres).argmax(2), scores.argmax(2)], 2)
        logits, expected = self.masks(cells)
        truth, known = shares.flatten(2)[:, :, None], shares.sum(1).flatten(1)[:, None, None]
        masks = logits.sigmoid() * known
        both = (masks * truth).sum(3)
        dice = 1 - 2 * both / (masks.square().sum(3) + truth.square().sum(3) + 1e-3)
        surprise = (F.softplus(logits) * known - logits * truth).sum() / (2 * known.sum()).clamp(min=1)
        overlap = both / (masks.sum(3) + truth.sum(3) - both + 1e-3)
        return super().losses(shares, labels) | {
            "centres": _focal(self.centres, centres.float()) / centres.sum().clamp(min=1),
            "masks": (dice.mean(2) * present).sum() / present.sum().clamp(min=1) + surprise,
            "quality": F.mse_loss(expected, overlap.detach()),
        }


def _quality(scores: Tensor, overlaps: Tensor, masks: Tensor) -> Tensor:
    confident = masks > _CONFIDENT
    pixel_scores = (masks * confident).sum(3) / confident.sum(3).clamp(min=1)
    weights = scores.new_tensor(_QUALITY_WEIGHTS)
    return (torch.stack([scores, overlaps, pixel_scores], -1) ** (weights / weights.sum())).prod(-1)


def _focal(logits: Tensor, truth: Tensor) -> Tensor:
    surprise = F.binary_cross_entropy_with_logits(logits, truth, reduction="none")
    return ((0.75 - 0.5 * truth) * (logits.sigmoid() - truth) ** 2 * surprise).sum()


def _with_coordinates(x: Tensor) -> Tensor:
    axes = [torch.linspace(-1, 1, count, device=x.device, dtype=x.dtype) for count in x.shape[2:]]
    places = torch.stack(torch.meshgrid(axes, indexing="ij"), -1).expand(len(x), -1, -1, -1).permute(0, 3, 1, 2)
    return torch.cat([x, places], 1)


class PDRNet(Segmenter):
    """`grid` is the cells along each side, `convolutions` the depth of each branch, `alpha` the parts' share."""

    FREE_OPTIONS = ("sampling", "fusion", "alpha")  # these act after the network, so any weights serve

    def __init__(
        self,
        grid: int = 16,
        convolutions: int = 2,
        sampling: str = "top1",
        fusion: str = "quality",
        alpha: float = 0.75,
        **trunk: Any,
    ) -> None:
        super().__init__(**trunk)
        if sampling not in SAMPLINGS or fusion not in FUSIONS:
            raise ValueError(f"sampling must be one of {SAMPLINGS} and fusion one of {FUSIONS}")
        if not 0 <= alpha <= 1 or grid < 2 or convolutions < 1:
            raise ValueError("alpha must be from 0 to 1, grid 2 or more and convolutions 1 or more")
        self.grid, self.combination = grid, (sampling, fusion, alpha)
        half, classes, fine = self.width // 2, len(self.scheme), self.fine_width

        def branch(outputs: int, bias: float) -> nn.Sequential:
            last = nn.Conv2d(half, outputs, 1)
            nn.init.normal_(last.weight, std=0.01)
            last.bias = nn.Parameter(torch.full([outputs], bias))
            inputs = [self.width + 2] + [half] * (convolutions - 1)
            return nn.Sequential(*(conv_norm(count, half) for count in inputs), last)

        self.decomposition = branch(classes, -4.6)  # one cell in a hundred
        self.kernels = branch(classes * (fine + 2), 0.0)
        self.mask_features = nn.Conv2d(fine + 2, fine, 1)
        self.mask_context = nn.Conv2d(self.width, fine, 1)

    def forward(self, image: Tensor, maps: list[Tensor] | None = None) -> Prediction:
        context, skips = self.encode(image, maps)
        fine = self.decode(context, skips)
        cells = _with_coordinates(F.interpolate(context, self.grid, mode="bilinear"))
        kernels = self.kernels(cells).float().flatten(2).unflatten(1, (len(self.scheme), -1)).mT
        features = self.mask_features(_with_coordinates(fine)) + resized(self.mask_context(context), fine)
        centres = self.decomposition(cells).float().flatten(2)
        return PartPrediction(
            self.logits(fine, context), centres, kernels, features.float().flatten(2), *self.combination
        )

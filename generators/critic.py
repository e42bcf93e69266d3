"""Patch discriminators, for adversarial training."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.parametrizations import spectral_norm

from generators.layers import normalisation, require_positive

Verdict = list[list[Tensor]]  # for each scale, finest first: every layer's features, the logits last


class PatchCritic(nn.Module):
    """Gives maps of logits, high where a patch looks real: one from the pixels, and one from each map of `features`.

    Those are the channels of a frozen network's last maps, with which a critic needs far fewer photos.
    """

    def __init__(self, inputs: int, widths: Sequence[int] = (32, 64, 96, 128), features: Sequence[int] = ()) -> None:
        super().__init__()
        self.features = len(features)
        self.heads = nn.ModuleList([_patches([inputs, *widths]), *(_patches([one, 128, 128]) for one in features)])

    def forward(self, pixels: Tensor, *features: Tensor) -> list[Tensor]:
        scaled = (x * (x.square().mean(1, keepdim=True) + 1e-3).rsqrt() for x in features)
        return [head(x).float() for head, x in zip(self.heads, (pixels, *scaled), strict=True)]


def _patches(widths: Sequence[int]) -> nn.Sequential:
    layers: list[nn.Module] = []
    for a, b in pairwise(widths):
        layers += [spectral_norm(nn.Conv2d(a, b, 4, 2, 1)), nn.LeakyReLU(0.2, inplace=True)]
    return nn.Sequential(*layers, nn.Conv2d(widths[-1], 1, 3, padding=1))


class MultiScaleCritic(nn.Module):
    """One patch critic for each halving of the input.

    The defaults give HR-VITON's critic of pictures. pix2pixHD's has an `extra_layer` and is not `spectral`; HR-VITON's
    critic of layouts adds `dropout=0.5` and `halved` to that.
    """

    def __init__(
        self,
        inputs: int,
        scales: int = 2,
        width: int = 64,
        layers: int = 3,
        spectral: bool = True,
        norm: str = "instance",
        extra_layer: bool = False,
        dropout: float = 0.0,
        halved: bool = False,
    ) -> None:
        super().__init__()
        require_positive(inputs=inputs, scales=scales, width=width, layers=layers)
        widths = [width * 2 ** min(n, 3) for n in range(layers + extra_layer)]

        def inner(a: int, b: int, strided: bool) -> nn.Module:
            convolution = nn.Conv2d(a, b, 4, 1 + strided, 2, bias=norm == "none")
            return nn.Sequential(
                spectral_norm(convolution) if spectral else convolution,
                normalisation(norm, b),
                nn.LeakyReLU(0.2),
                nn.Dropout(dropout * strided),
            )

        self.halved = halved
        self.critics = nn.ModuleList(
            nn.Sequential(
                nn.Sequential(nn.Conv2d(inputs, width, 4, 2, 2), nn.LeakyReLU(0.2, inplace=True)),
                *(inner(a, b, n < layers) for n, (a, b) in enumerate(pairwise(widths), 1)),
                nn.Conv2d(widths[-1], 1, 4, 1, 2),
            )
            for _ in range(scales)
        )

    def forward(self, maps: Tensor) -> Verdict:
        verdict = []
        for scale, critic in enumerate(self.critics):
            if scale or self.halved:
                maps = F.avg_pool2d(maps, 3, 2, 1, count_include_pad=False)
            x = maps
            verdict.append([(x := layer(x)).float() for layer in critic.children()])
        return verdict

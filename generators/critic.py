"""A patch discriminator, for adversarial training."""

from itertools import pairwise

from torch import nn
from torch.nn.utils.parametrizations import spectral_norm


def patch_critic(inputs: int, widths: tuple[int, ...] = (32, 64, 96, 128)) -> nn.Sequential:
    """Gives a map of logits, high where a patch looks real."""
    layers: list[nn.Module] = []
    for a, b in pairwise([inputs, *widths]):
        layers += [spectral_norm(nn.Conv2d(a, b, 4, 2, 1)), nn.LeakyReLU(0.2, inplace=True)]
    return nn.Sequential(*layers, nn.Conv2d(widths[-1], 1, 3, padding=1))

"""Moving a parse's edges, which are a pixel or two off, onto the photo's own."""

import torch
from torch import Tensor
from torch.nn import functional as F

_NOISE = 0.08  # the least spread of a class's colour
_WEIGHT, _MOST = 0.5, 6  # of the colours' log odds


def snapped_to_colours(logits: Tensor, image: Tensor) -> Tensor:
    """Each class gains where a pixel has the colour of that class's sure pixels nearby."""
    image = image.contiguous()
    moments = F.avg_pool2d(torch.cat([torch.ones_like(image[:, :1]), image, image.square().sum(1, True)], 1), 2)
    sure = F.avg_pool2d(logits.softmax(1).square().square(), 2)
    sums = F.avg_pool2d(F.avg_pool2d((sure[:, :, None] * moments[:, None]).flatten(0, 1), 2), 3, 1, 1)
    mean, square = (sums[:, 1:] / (sums[:, :1] + 1e-6)).split(3, 1)
    variance = (square - mean.square().sum(1, True)).relu() / 3 + _NOISE**2
    # A class with no sure pixels nearby has no colour to speak for it.
    base = (sums[:, :1] / 0.03).clamp(1e-6, 1).log() - 1.5 * variance.log()
    local = F.interpolate(torch.cat([mean, variance, base], 1), image.shape[2:], mode="bilinear")
    mean, variance, base = local.unflatten(0, (len(image), -1)).split([3, 1, 1], 2)
    evidence = (base - (image[:, None] - mean).square().sum(2, True) / (2 * variance))[:, :, 0]
    return logits + _WEIGHT * (evidence - evidence.amax(1, True)).clamp(min=-_MOST)

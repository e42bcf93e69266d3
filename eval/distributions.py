"""Figures of whole sets, from (N, D) features or N scores."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

_KID_SUBSET = 1000
_BLOCK = 512  # rows of an N x N table that are held at a time
_RESAMPLES = 2000


def frechet(results: Tensor, truths: Tensor) -> float:
    """If the covariances are A'A and B'B, the trace of their product's root is the sum of the singular values of AB'.

    That is torch-fidelity's figure without its D x D eigenproblem, which takes seconds however few the pictures are.
    """
    sets = results.double(), truths.double()
    a, b = (torch.linalg.qr((x - x.mean(0)) / (len(x) - 1) ** 0.5, mode="r").R for x in sets)
    apart = (sets[0].mean(0) - sets[1].mean(0)).square().sum()
    return (apart + a.square().sum() + b.square().sum() - 2 * torch.linalg.svdvals(a @ b.T).sum()).clamp(min=0).item()


def kid(results: Tensor, truths: Tensor) -> float:
    """The mean over 100 seeded subsets of 1,000. A smaller set is its only subset."""
    from torch_fidelity.metric_kid import KEY_METRIC_KID_MEAN, kid_features_to_metric

    size = min(len(results), len(truths), _KID_SUBSET)
    subsets = 1 if len(results) == len(truths) == size else 100
    found = kid_features_to_metric(results, truths, kid_subset_size=size, kid_subsets=subsets, verbose=False)
    return found[KEY_METRIC_KID_MEAN]


def inception_score(logits: Tensor, splits: int) -> float:
    from torch_fidelity.metric_isc import KEY_METRIC_ISC_MEAN, isc_features_to_metric

    return isc_features_to_metric(logits, splits)[KEY_METRIC_ISC_MEAN]


def kernel_distance(results: Tensor, truths: Tensor, people: Tensor) -> float:
    """Squared MMD with KID's kernel. Two pictures of one person are not independent, so they are never compared."""

    def mean_kernel(x: Tensor, y: Tensor) -> Tensor:
        total, count = torch.zeros(2, dtype=torch.float64)
        for rows, whose in zip(x.split(_BLOCK), people.split(_BLOCK), strict=True):
            apart = whose[:, None] != people
            total, count = total + ((rows @ y.T / x.shape[1] + 1) ** 3 * apart).sum(), count + apart.sum()
        return total / count

    a, b = results.double(), truths.double()
    return (mean_kernel(a, a) + mean_kernel(b, b) - 2 * mean_kernel(a, b)).item()


def recognised(worn: Tensor, products: Tensor, right: Tensor) -> list[float]:
    """1 for each worn garment whose nearest product photo is its `right` one. Each kind of photo is centred first."""
    worn, products = (F.normalize(x - x.mean(0)) for x in (worn, products))
    return (torch.cat([(rows @ products.T).argmax(1) for rows in worn.split(_BLOCK)]) == right).float().tolist()


def interval(scores: list[float]) -> tuple[float, float]:
    """The mean's 95% interval, by a seeded percentile bootstrap."""
    rng, values = np.random.default_rng(0), np.array(scores)
    low, high = np.quantile([rng.choice(values, len(values)).mean() for _ in range(_RESAMPLES)], [0.025, 0.975])
    return float(low), float(high)

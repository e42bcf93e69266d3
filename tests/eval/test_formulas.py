import numpy as np
import pytest
import torch
from scipy import linalg, stats
from skimage.metrics import mean_squared_error, structural_similarity
from torch_fidelity import metric_fid, metric_kid

from eval import distributions
from eval.networks import LinearAsConvolution
from eval.pictures import mean_error, squared_error, ssim, ssim_inside

WANG = {"gaussian_weights": True, "use_sample_covariance": False}


def pictures(seed):
    """Noise, with flat patches of any lightness, where float32 variances are least exact."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(0, 256, (*rng.integers(24, 90, 2), 3), np.uint8)
    result = (truth + rng.normal(0, rng.uniform(1, 60), truth.shape)).clip(0, 255).astype(np.uint8)
    truth[:20], result[:20] = rng.integers(200, 256, 2)
    return result, truth


@pytest.mark.parametrize("seed", range(12))
def test_pixel_scores_are_scikit_images(seed):
    result, truth = pictures(seed)
    assert ssim(result, truth) == pytest.approx(structural_similarity(result, truth, channel_axis=2, **WANG), abs=1e-5)
    greys = result[..., 0], truth[..., 0]
    assert ssim(*greys) == pytest.approx(structural_similarity(*greys, **WANG), abs=1e-5)
    assert squared_error(result, truth) == pytest.approx(mean_squared_error(result / 255, truth / 255))
    assert mean_error(result, truth) == pytest.approx(np.abs(result / 255 - truth / 255).mean())


def test_ssim_inside_a_mask_sees_nothing_outside_it():
    result, truth = (np.tile(x, (3, 3, 1)) for x in pictures(0))
    mask = np.zeros(truth.shape[:2], bool)
    assert ssim_inside(result, truth, mask) is None
    mask[10:60, 20:55] = True
    expected = structural_similarity(result[10:60, 20:55], truth[10:60, 20:55], channel_axis=2, **WANG)
    assert ssim_inside(result, truth, mask) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("count", [5, 64, 300])
def test_frechet_is_torch_fidelitys_with_fewer_or_more_pictures_than_features(count):
    a, b = torch.randn(count, 64) @ torch.randn(64, 64), torch.rand(count, 64) * 9
    statistics = map(metric_fid.fid_features_to_statistics, (a, b))
    [expected] = metric_fid.fid_statistics_to_metric(*statistics, False).values()
    assert distributions.frechet(a, b) == pytest.approx(expected, rel=1e-5)
    assert distributions.frechet(a, a) == pytest.approx(0, abs=1e-6)


def test_frechet_is_the_textbooks():
    a, b = torch.randn(200, 8).double(), 2 * torch.randn(150, 8).double() + 1
    first, second = np.cov(a.T), np.cov(b.T)
    spread = np.trace(first + second - 2 * linalg.sqrtm(first @ second).real)
    assert distributions.frechet(a, b) == pytest.approx(spread + (a.mean(0) - b.mean(0)).square().sum().item())


@pytest.mark.parametrize("count", [40, 1010])
def test_kid_is_torch_fidelitys_with_its_hundred_subsets(count):
    a, b = torch.randn(count, 4), torch.randn(count, 4) + 0.3
    expected = metric_kid.kid_features_to_metric(a, b, kid_subset_size=min(count, 1000), verbose=False)
    assert distributions.kid(a, b) == pytest.approx(expected["kernel_inception_distance_mean"], abs=1e-5)


def test_the_kernel_distance_is_the_u_statistic():
    a = torch.randn(600, 16).double()
    b = a + 0.5 * torch.randn(600, 16)
    kernels = (metric_kid.kernel_poly(x.numpy(), y.numpy()) for x, y in ((a, a), (a, b), (b, b)))
    expected = metric_kid.mmd2(*kernels, mmd_est="u-statistic")
    assert distributions.kernel_distance(a, b, torch.arange(600)) == pytest.approx(expected)


def test_a_garment_is_recognised_despite_what_all_worn_ones_share():
    products = torch.randn(30, 64)
    worn = products + 20 * torch.randn(64)
    worn[[3, 4]] = worn[[4, 3]]
    assert distributions.recognised(worn, products, torch.arange(30)) == [float(n not in (3, 4)) for n in range(30)]


def test_the_interval_is_seeded_and_students_for_normal_scores():
    scores = np.random.default_rng(1).normal(5, 2, 400).tolist()
    expected = stats.t.interval(0.95, 399, np.mean(scores), stats.sem(scores))
    assert distributions.interval(scores) == distributions.interval(scores) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("bias", [True, False])
def test_a_linear_layer_gives_the_same_as_a_convolution(bias):
    layer, x = torch.nn.Linear(7, 5, bias), torch.randn(3, 2, 7).transpose(0, 1)
    with LinearAsConvolution():
        found = layer(x)
    torch.testing.assert_close(found, layer(x))

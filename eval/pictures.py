"""How alike two pictures are, pixel by pixel. Both are (H, W) or (H, W, 3) uint8."""

import cv2
import numpy as np

RADIUS = 5  # of Wang's window, a Gaussian with a deviation of 1.5
_WINDOW = cv2.getGaussianKernel(2 * RADIUS + 1, 1.5, cv2.CV_32F)
_C1, _C2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2


def ssim(result: np.ndarray, truth: np.ndarray, border: bool = False) -> float:
    """scikit-image's, with Gaussian weights. It drops the border, which torchmetrics mirrors and keeps."""
    similarity = ssim_map(result, truth)
    return float((similarity if border else similarity[RADIUS:-RADIUS, RADIUS:-RADIUS]).mean(dtype=np.float64))


def ssim_inside(result: np.ndarray, truth: np.ndarray, mask: np.ndarray) -> float | None:
    """Over the windows that lie wholly in the mask, if there are any."""
    inside = cv2.erode(mask.astype(np.uint8), np.ones((len(_WINDOW),) * 2, np.uint8))
    return cv2.mean(ssim_map(result, truth), inside)[0] if inside.any() else None


def ssim_map(result: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(H, W), averaged over the channels."""
    return np.mean(list(map(_ssim_map, cv2.split(result), cv2.split(truth), strict=True)), 0)


def _ssim_map(result: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Written in the pictures' sum and difference, it takes four filters for five, and float32 is exact enough."""
    (light, spread), (light_apart, spread_apart) = (
        _moments(combine(result, truth, dtype=cv2.CV_32F)) for combine in (cv2.add, cv2.subtract)
    )
    light += 2 * _C1
    spread += 2 * _C2
    return (light - light_apart) * (spread - spread_apart) / ((light + light_apart) * (spread + spread_apart))


def _moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The squared mean and the variance in each window."""
    squared_mean, mean_square = (cv2.sepFilter2D(x, -1, _WINDOW, _WINDOW) for x in (values, values * values))
    np.square(squared_mean, out=squared_mean)
    return squared_mean, np.subtract(mean_square, squared_mean, out=mean_square)


def mean_error(result: np.ndarray, truth: np.ndarray) -> float:
    """L1, from 0 to 1."""
    return cv2.norm(result, truth, cv2.NORM_L1) / result.size / 255


def squared_error(result: np.ndarray, truth: np.ndarray) -> float:
    return cv2.norm(result, truth, cv2.NORM_L2SQR) / result.size / 255**2

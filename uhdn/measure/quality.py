"""How close a predicted picture is to the true one. Both are H×W×3 float32, in 0–1."""

import math
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Picture = NDArray[np.float32]

MAX_PSNR_DB = 100.0
"""What a perfect prediction scores. Infinity would swamp any mean, and JSON cannot hold it."""

_C1, _C2 = 0.01**2, 0.03**2
_STRIP_ROWS = 96
_GAUSSIAN = np.asarray(cv2.getGaussianKernel(11, 1.5), np.float32).ravel()
# Blurring across three channels with replicate padding is a product with this 3×3 matrix.
_ACROSS_CHANNELS = np.stack(
    [np.bincount(np.clip(np.arange(-5, 6) + channel, 0, 2), _GAUSSIAN) for channel in range(3)]
)


def psnr(predicted: Picture, truth: Picture) -> float:
    """Peak signal-to-noise ratio in dB, from the mean squared error over all three channels."""
    error = cv2.norm(predicted, truth, cv2.NORM_L2SQR) / truth.size
    return min(-10 * math.log10(error), MAX_PSNR_DB) if error else MAX_PSNR_DB


def interpolation_error(predicted: Picture, truth: Picture) -> float:
    """IE as interpolation papers compute it: the mean absolute error, on a scale of 0–255."""
    return 255 * cv2.norm(predicted, truth, cv2.NORM_L1) / truth.size


def ssim_3d(predicted: Picture, truth: Picture) -> float:
    """The SSIM of most interpolation papers: an 11×11×11 Gaussian window that spans channels."""

    def local_mean(values: NDArray[Any]) -> NDArray[Any]:
        blurred = cv2.sepFilter2D(values, -1, _GAUSSIAN, _GAUSSIAN, borderType=cv2.BORDER_REPLICATE)
        return cv2.transform(blurred, _ACROSS_CHANNELS)

    return _ssim(predicted, truth, local_mean, radius=5, margin=0, correction=1)


def ssim_2d(predicted: Picture, truth: Picture) -> float:
    """scikit-image's default SSIM: 7×7 uniform windows in each channel, without the border."""
    return _ssim(
        predicted, truth, lambda v: cv2.blur(v, (7, 7)), radius=3, margin=3, correction=49 / 48
    )


def _ssim(
    predicted: Picture,
    truth: Picture,
    local_mean: Callable[[NDArray[Any]], NDArray[Any]],
    *,
    radius: int,
    margin: int,
    correction: float,
) -> float:
    """Mean SSIM (Wang et al., 2004) inside `margin`, a strip at a time so as to stay in cache.

    `radius` is the window's, and `correction` scales its variances.
    """
    height, width, channels = truth.shape
    total = 0.0
    for top in range(margin, height - margin, _STRIP_ROWS):
        bottom = min(top + _STRIP_ROWS, height - margin)
        start = max(top - radius, 0)
        x, y = predicted[start : bottom + radius], truth[start : bottom + radius]
        # In terms of x + y and x − y it takes four filters, and equal pictures score exactly 1.
        (sum_mean2, sum_variance), (gap_mean2, gap_variance) = (
            (mean2 := local_mean(each) ** 2, local_mean(each * each) - mean2)
            for each in (x + y, x - y)
        )
        luminance = 1 - gap_mean2 / ((sum_mean2 + gap_mean2) / 2 + _C1)
        structure = 1 - gap_variance / ((sum_variance + gap_variance) / 2 + _C2 / correction)
        inside = (luminance * structure)[top - start : bottom - start, margin : width - margin]
        total += inside.sum(dtype=np.float64)
    return float(total / ((height - 2 * margin) * (width - 2 * margin) * channels))

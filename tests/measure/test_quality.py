import cv2
import numpy as np
import pytest
import torch
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from uhdn.demo.render import scenery
from uhdn.measure.quality import interpolation_error, psnr, ssim_2d, ssim_3d

# Within one strip, one row past a strip, and over several.
SIZES = [(11, 13), (97, 40), (203, 31)]


def spoiled_pair(height, width):
    truth = scenery(0, 256, 256)[:height, :width].astype(np.float32) / 255
    noise = np.random.default_rng(0).normal((0.03, 0, -0.02), 0.04, truth.shape)
    return np.clip(cv2.blur(truth, (3, 3)) + noise, 0, 1).astype(np.float32), truth


def test_psnr_and_ie_of_a_known_error():
    truth = np.full((8, 8, 3), 0.5, np.float32)
    predicted = truth + np.float32([0.3, 0, -0.3])
    assert psnr(predicted, truth) == pytest.approx(-10 * np.log10(0.06), abs=1e-4)
    assert interpolation_error(predicted, truth) == pytest.approx(51, abs=1e-3)


@pytest.mark.parametrize("size", SIZES)
def test_psnr_and_2d_ssim_are_scikit_images(size):
    predicted, truth = spoiled_pair(*size)
    exact = predicted.astype(float), truth.astype(float)
    assert psnr(predicted, truth) == pytest.approx(peak_signal_noise_ratio(*exact), abs=1e-4)
    expected = structural_similarity(*exact, data_range=1, channel_axis=2)
    assert ssim_2d(predicted, truth) == pytest.approx(expected, abs=2e-5)


@pytest.mark.parametrize("size", SIZES)
def test_3d_ssim_is_that_of_a_direct_3d_convolution(size):
    predicted, truth = spoiled_pair(*size)
    line = torch.exp(-(torch.arange(-5.0, 6).double() ** 2) / (2 * 1.5**2))
    window = torch.einsum("i,j,k->ijk", line, line, line) / line.sum() ** 3

    def mean(volume):
        padded = torch.nn.functional.pad(volume[None, None], (5,) * 6, mode="replicate")
        return torch.nn.functional.conv3d(padded, window[None, None])

    x, y = torch.tensor(predicted).double(), torch.tensor(truth).double()
    mx, my = mean(x), mean(y)
    vx, vy, cov = mean(x * x) - mx**2, mean(y * y) - my**2, mean(x * y) - mx * my
    expected = (2 * mx * my + 1e-4) * (2 * cov + 9e-4) / (mx**2 + my**2 + 1e-4) / (vx + vy + 9e-4)
    assert ssim_3d(predicted, truth) == pytest.approx(expected.mean().item(), abs=2e-5)


def test_a_perfect_prediction_has_finite_scores():
    _, truth = spoiled_pair(40, 40)
    scores = [metric(truth, truth) for metric in (psnr, ssim_2d, ssim_3d, interpolation_error)]
    assert scores == [100, 1, 1, 0]

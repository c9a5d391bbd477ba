"""How sharp the sharpest part of a frame is, whatever its contrast and noise.

Defocus takes fine detail away and leaves coarse detail, so the score is the ratio of the two, which
contrast does not change. A sparse look at the frame picks the patches most likely to be in focus,
and only those are read in full. What noise would add to their fine detail is taken off.

Lengths are pixels of the frame as if reduced to 540 lines, and powers are squared 8-bit levels
there. The constants were fitted on the tuning half of `benchmarks/blur.py`.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from uhdn.box import Box

Floats = NDArray[np.floating]

LINES = 540
PATCH = 32
PATCHES = 48

# In cycles a patch. A disc of radius 4 passes half of the coarse power and 2% of the fine at most.
COARSE = (1.5, 3.5)
FINE = (4.5, 8.5)

LOUDEST_SENSOR = 15.0**2
"""Power, at the source's own size, above which grain is taken to be texture."""
LOUDEST_CODEC = 60.0
"""The most fine power that is put down to noise which an encoder has smeared."""
EDGE_RATIO = 0.06
"""The ratio that scores 1: about that of clean edges."""


def sharpness(luma: NDArray[Any], luma_range: tuple[int, int]) -> tuple[float, Box]:
    """The score of a luma plane, from 0 to about 4, and the region that is sharpest.

    `luma_range` holds the codes of black and white. A frame too small for one patch scores 0.
    """
    height, width = luma.shape
    if min(height, width) < PATCH:
        return 0.0, Box(0, 0, width, height)
    scale = max(1, min(height, width) / LINES)
    # Reducing by a whole number keeps white noise white. The bands make up the difference.
    step = int(scale + 0.25)
    size = 2 * round(PATCH / 2 * scale / step)
    boxes = _likeliest(luma, scale, size * step)
    stack = np.concatenate([luma[box.slices] for box in boxes], dtype=np.float32)
    patches = cv2.resize(stack, (size, size * len(boxes)), interpolation=cv2.INTER_AREA)
    gain = 255 / (luma_range[1] - luma_range[0]) * step / scale
    ratios = _detail_ratios(gain * patches.reshape(-1, size, size).astype(np.float32), scale, step)
    # Patches overlap, so anything sharp is in two of them, and a fluke seldom is.
    best = np.argsort(ratios)[-2:]
    return float(np.sqrt(ratios[best].mean() / EDGE_RATIO)), boxes[best[-1]]


def _likeliest(luma: NDArray[Any], scale: float, side: int) -> list[Box]:
    """Squares where a sparse sample has the most fine detail, outright or for its contrast."""
    stride, cell = round(2 * scale), PATCH // 4
    rows, columns = (length // stride // cell for length in luma.shape)
    sample = luma[::stride, ::stride][: rows * cell, : columns * cell].astype(np.float32, order="C")
    smooth = cv2.GaussianBlur(sample, (3, 3), 0)
    fine, coarse = (
        cv2.resize(np.square(band), (columns, rows), interpolation=cv2.INTER_AREA)
        for band in (sample - smooth, smooth - cv2.blur(smooth, (3, 3)))
    )
    noise = np.sort(fine, axis=None)[fine.size // 4]
    relative = (fine - 1.5 * noise) / (coarse + noise + 0.02 * coarse.max() + 1e-6)
    row, column = np.divmod(np.concatenate([_peaks(relative), _peaks(fine)]), columns)
    top, left = (
        np.clip((index * cell + cell // 2) * stride - side // 2, 0, length - side).tolist()
        for index, length in zip((row, column), luma.shape, strict=True)
    )
    return [Box(x, y, side, side) for x, y in zip(left, top, strict=True)]


def _peaks(cells: NDArray[Any]) -> NDArray[np.intp]:
    """Flat indices of the highest cells, thinned so that one edge does not take them all."""
    is_peak = cells >= cv2.dilate(cells, np.ones((2, 2), np.uint8))
    return np.argsort(np.where(is_peak, -cells, np.inf), axis=None, kind="stable")[: PATCHES // 2]


def _detail_ratios(patches: Floats, scale: float, step: int) -> Floats:
    """For each patch, its fine power beyond noise as a share of its fine and coarse power."""
    size = patches.shape[1]
    taper = np.hanning(size + 2)[1:-1].astype(np.float32)
    window = np.outer(taper, taper) / np.square(taper).sum()
    level = (patches * window).sum(axis=(1, 2), keepdims=True) / window.sum()
    power = np.square(np.abs(np.fft.rfft2((patches - level) * window)))
    frequency = np.hypot(np.fft.fftfreq(size)[:, None], np.fft.rfftfreq(size))
    cycles = frequency * PATCH * scale / step
    coarse, fine, finest = (
        power[:, (low <= cycles) & (cycles < high)].mean(axis=1)
        for low, high in (COARSE, FINE, (FINE[1], np.inf))
    )

    # A sensor's noise is as strong at the highest frequencies, where edges fill few bins, as in the
    # fine band. An encoder strips those, but what it leaves is much the same in every patch.
    sensor = np.median(power[:, frequency > 0.35], axis=1) / np.log(2)
    codec = min(1.2 * np.median(fine), LOUDEST_CODEC)
    noise = np.maximum(2 * sensor, codec) + 0.75
    detail = np.maximum(fine - noise, finest - LOUDEST_SENSOR / scale**2).clip(0)

    # Banding and blocks are sharp too, but faint beside the picture's own contrast.
    floor = 10 + 0.15 * coarse.max()
    return np.asarray(detail / (detail + coarse + floor))

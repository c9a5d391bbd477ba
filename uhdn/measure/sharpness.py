"""How sharp the sharpest part of a frame is, whatever its contrast and noise."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from uhdn.box import Box

CELL = 16


def sharpness(luma: NDArray[Any], luma_range: tuple[int, int]) -> tuple[float, Box]:
    """The score of a luma plane (higher is sharper), and the region that earned it."""
    height, width = luma.shape
    step = max(1, round(min(height, width) / 540))
    rows, columns = height // step // CELL, width // step // CELL
    if not rows or not columns:
        return 0.0, Box(0, 0, width, height)
    side = CELL * step
    small = cv2.resize(
        luma[: rows * side, : columns * side],
        (columns * CELL, rows * CELL),
        interpolation=cv2.INTER_AREA,
    ).astype(np.float32) * (255 / (luma_range[1] - luma_range[0]))
    levels = [cv2.GaussianBlur(small, (0, 0), sigma) for sigma in (0.8, 1.3, 2.0, 3.5)]
    fine, coarse = (
        cv2.resize((a - b) ** 2, (columns, rows), interpolation=cv2.INTER_AREA)
        for a, b in (levels[:2], levels[2:])
    )
    ratio = np.maximum(fine - 2 * np.quantile(fine, 0.1), 0) / (coarse + 1 + coarse.max() / 10)
    row, column = divmod(int(ratio.argmax()), columns)
    return float(np.sqrt(ratio.max())), Box(column * side, row * side, side, side)

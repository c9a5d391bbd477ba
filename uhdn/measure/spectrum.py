"""Table 1's high-frequency ratio."""

from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

CUTOFF = 0.2  # Cycles per pixel.


def hf_ratio(rgb: NDArray[Any]) -> float:
    """The share of the 8-bit grey picture's power, DC included, that lies beyond `CUTOFF`."""
    if rgb.dtype == np.uint16:
        rgb = cv2.convertScaleAbs(rgb, alpha=1 / 257)
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    spectrum = np.fft.rfft2(grey)
    high = ((spectrum.real**2 + spectrum.imag**2) * _beyond_cutoff(*grey.shape)).sum()
    total = grey.size * cv2.norm(grey, cv2.NORM_L2SQR)  # Parseval's theorem.
    return float(high / total) if total else 0.0


@lru_cache(maxsize=4)
def _beyond_cutoff(height: int, width: int) -> NDArray[np.uint8]:
    """How many bins beyond the cutoff each bin of the half spectrum stands for."""
    across, down = np.fft.rfftfreq(width), np.fft.fftfreq(height)[:, None]
    mirrored = (across > 0) & (np.arange(len(across)) * 2 != width)
    return np.asarray((np.hypot(across, down) > CUTOFF) * (1 + mirrored), np.uint8)

"""Look at a per-frame series through a sliding window."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Series = NDArray[Any]


def neighbours(series: Series, reach: int, *, beyond: float) -> Series:
    """For each value, the `reach` before it and then the `reach` after it, as a row."""
    padded = np.pad(series, reach, constant_values=beyond)
    offsets = [offset for offset in range(2 * reach + 1) if offset != reach]
    return np.stack([padded[offset : offset + len(series)] for offset in offsets], axis=1)


def drift(sketches: Series, steps: Series) -> Series:
    """How much farther the nine frames around each one get than their largest step takes them.

    Motion adds up, whereas noise, a keyframe and a cut do not.
    """
    frame = np.arange(len(sketches))
    change = sketches.take(frame + 4, axis=0, mode="clip")
    change -= sketches.take(frame - 4, axis=0, mode="clip")
    largest = np.maximum(steps, neighbours(steps, 4, beyond=0).max(axis=1))
    return np.asarray(np.abs(change, out=change).max(axis=1) - largest)

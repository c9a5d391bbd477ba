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


def runs(flags: Series) -> list[tuple[int, int]]:
    """The start and end (exclusive) of each run of true values."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))

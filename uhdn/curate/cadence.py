"""Find the groups whose middle frame is not halfway between their ends."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from uhdn.errors import Reason


def group_faults(
    frames: pd.DataFrame, firsts: NDArray[np.integer], span: int
) -> NDArray[np.object_]:
    """For each group of frames `first` to `first + span`, the `Reason` to drop it, or None."""
    firsts = np.asarray(firsts, np.int64)

    def within(flags: NDArray[np.bool_], skip: int = 1) -> NDArray[np.bool_]:
        total = np.concatenate([[0], np.cumsum(flags)])
        return np.asarray(total[firsts + span + 1] > total[firsts + skip])

    step = pd.Series(np.sort(frames["time_s"])).diff()
    peak = frames["peak_change"]
    around = np.minimum(peak.shift(1), peak.shift(-1))
    faults = np.full(len(firsts), None, object)
    gaps = step > 1.6 * step.rolling(9, 1, center=True).median()
    faults[within(gaps.to_numpy())] = Reason.IRREGULAR_TIMING
    faults[within(np.asarray((around > 8) & (peak < 0.2 * around)))] = Reason.REPEATED_FRAMES
    resized = frames[["width", "height"]].diff().fillna(0).any(axis=1)
    faults[within(resized.to_numpy())] = Reason.SIZE_CHANGE
    faults[within(frames["damaged"].to_numpy(), 0)] = Reason.DAMAGED_FRAMES
    return faults

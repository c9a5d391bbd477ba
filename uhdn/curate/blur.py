"""The sharpness of shots and groups, from that of their frames. NaN marks an unmeasured frame."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Scores = NDArray[np.floating]

STRETCH = 3
"""Measurements in a row that make a usable stretch: at every third frame, about one group."""


def shot_sharpness(scores: Scores) -> float:
    """The level that the shot's best stretch holds throughout; NaN if nothing was measured.

    A shot that finds focus only briefly survives, and `group_sharpness` then picks the stretch out.
    """
    measured = scores[~np.isnan(scores)]
    if not len(measured):
        return float("nan")
    return float(sliding_window_view(measured, min(STRETCH, len(measured))).min(axis=1).max())


def group_sharpness(scores: Scores, firsts: NDArray[np.integer], span: int) -> Scores:
    """The least sharpness within each group [first, first + span] of one shot's `scores`.

    Every frame of a group is an input or a target, so one blurred frame spoils it. A group too
    short to hold a measurement takes the value between its neighbours.
    """
    measured = np.flatnonzero(~np.isnan(scores))
    if not len(measured):
        return np.full(len(firsts), np.nan)
    frames = np.asarray(firsts, np.intp)[:, None] + np.arange(span + 1)
    least = np.fmin.reduce(scores[frames], axis=1)
    between = np.interp(frames[:, 0], measured, scores[measured])
    return np.asarray(np.where(np.isnan(least), between, least))

"""Find the groups whose middle frame is not halfway between their ends.

A step is the way from one frame to the next. Each rule below flags steps, under the number of the
frame that they lead to.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from uhdn.errors import Reason
from uhdn.measure.series import Series, neighbours

Flags = NDArray[np.bool_]
Columns = Mapping[str, Series]

_STEADY_STEPS = 8


def group_faults(
    frames: pd.DataFrame, firsts: NDArray[np.integer], span: int
) -> NDArray[np.object_]:
    """For each group of frames `first` to `first + span`, the `Reason` to drop it, or None."""
    firsts = np.asarray(firsts, np.int64)

    def holds(flags: Flags, skip: int = 1) -> Flags:
        """Whether each group has a flagged frame, not counting its first `skip`."""
        total = np.r_[0, np.cumsum(flags)]
        return np.asarray(total[firsts + span + 1] > total[firsts + min(skip, span + 1)])

    # On a short clip, pandas would spend ten times as long on itself as on the numbers.
    columns = {str(name): column.to_numpy() for name, column in frames.items()}
    steps, moving = frames["time_s"].diff(), _moving(columns)
    stalled = _stalls(columns, moving)
    resized = np.r_[False, np.diff([columns["width"], columns["height"]]).any(axis=0)]

    # The most telling reason is written last.
    faults = np.full(len(firsts), None, object)
    faults[holds(_skips(columns, moving))] = Reason.IRREGULAR_TIMING
    if steps.max() > 1.01 * steps.min():
        faults[holds(_gaps(steps)) | holds(_new_rates(steps), skip=2)] = Reason.IRREGULAR_TIMING
    faults[holds(stalled) & holds(~stalled)] = Reason.REPEATED_FRAMES
    faults[holds(resized)] = Reason.SIZE_CHANGE
    faults[holds(columns["damaged"], skip=0)] = Reason.DAMAGED_FRAMES
    return faults


def _gaps(steps: "pd.Series[float]") -> Flags:
    """Steps far longer or shorter than their neighbours; rounding and jitter stay within half."""
    around = steps.rolling(2 * _STEADY_STEPS + 1, min_periods=1, center=True)
    usual = around.median()
    long = (steps > 1.6 * usual) | (steps > 1.9 * around.quantile(0.3, interpolation="lower"))
    flags = (long | (steps < 0.4 * usual)) & (usual > 0)
    # Next to a change of rate, the odd step out is as long as all those on its own side.
    for side in (steps.shift(1), steps.shift(-_STEADY_STEPS)):
        window = side.rolling(_STEADY_STEPS)
        flags &= ~((window.max() < 1.3 * steps) & (window.min() > steps / 1.3))
    return flags.to_numpy()


def _new_rates(steps: "pd.Series[float]") -> Flags:
    """The first step at each new frame rate."""
    before = steps.shift().rolling(_STEADY_STEPS, min_periods=3)
    after = steps[::-1].rolling(_STEADY_STEPS, min_periods=3)
    old, new = before.mean(), after.mean()[::-1]
    scatter = before.std() + after.std()[::-1]
    clarity = (new - old).abs() / (1.2 * scatter + 0.04 * (new + old))
    clearest = clarity.rolling(_STEADY_STEPS + 1, min_periods=1, center=True).max()
    return ((clarity > 1) & (clarity == clearest)).to_numpy()


def _moving(frames: Columns) -> Flags:
    """Steps that hold motion. Noise changes a still picture too, but leads nowhere."""
    coarse = frames["coarse_change"]
    plainly = (frames["peak_change"] > 20) & (coarse > 4)
    adds_up = frames["drift"] > 0.15 + 0.7 * np.maximum(frames["mean_change"], coarse)
    edited = frames["flash"] | frames["transition"] | (frames["cut_score"] >= 1)
    return np.asarray((plainly | adds_up) & ~edited)


def _stalls(frames: Columns, moving: Flags) -> Flags:
    """Runs of steps in which a moving picture stops dead, and then goes on as suddenly."""
    peak, mean = (frames[name][1:] for name in ("peak_change", "mean_change"))

    def dead(step: slice, beside: slice) -> Flags:
        """A repeat that was encoded again differs by its noise, so compare it with the motion."""
        in_one_spot = peak[step] + 1 < 0.2 * peak[beside]
        all_over = (mean[step] + 0.03 < 0.3 * mean[beside]) & (peak[step] < 0.5 * peak[beside])
        return np.asarray(moving[1:][beside] & (in_one_spot | all_over))

    stops = 1 + np.flatnonzero(dead(np.s_[1:], np.s_[:-1]))
    goes = np.flatnonzero(dead(np.s_[:-1], np.s_[1:]))
    stalled = np.zeros_like(moving)
    for stop, index in zip(stops, np.searchsorted(goes, stops), strict=True):
        if index < len(goes) and peak[stop : goes[index] + 1].max() < 0.5 * peak[stop - 1]:
            stalled[stop + 1 : goes[index] + 2] = True
    # One side is proof enough, as at the end of a shot, if the change all but vanishes.
    for steps, way in ((stops, 1), (goes, -1)):
        stalled[1 + steps[peak[steps] < 0.08 * peak[steps - way]]] = True
    return stalled


def _skips(frames: Columns, moving: Flags) -> Flags:
    """Steps that move twice as far as the steady ones on both sides: a frame was taken out."""
    motion, change = frames["motion"], frames["mean_change"]

    def doubles(series: Series, reach: int, spread: float) -> Flags:
        around = neighbours(series, reach, beyond=np.nan)
        steady = np.fmax.reduce(around, axis=1) < spread * np.fmin.reduce(around, axis=1)
        known = np.isfinite(around).sum(axis=1)
        return np.asarray(steady & (series * known > 1.6 * np.nansum(around, axis=1)))

    def exceeds(series: Series, factor: float) -> Flags:
        return np.asarray(series > factor * np.fmax(*neighbours(series, 1, beyond=np.nan).T))

    # The flow is coarse when motion is slow, and the change in levels saturates when it is fast.
    by_motion = doubles(motion, 2, 1.08) | (doubles(motion, 4, 1.5) & exceeds(change, 1.2))
    by_change = (doubles(change, 2, 1.08) | doubles(change, 4, 1.5)) & exceeds(motion, 1.15)
    # A keyframe also changes more than its neighbours, but only in its fine detail.
    by_change &= exceeds(frames["coarse_change"], 1.4)
    by_motion &= exceeds(frames["coarse_change"], 1.1) | (motion > 0.02)
    after_motion = np.r_[False, moving[:-1]]
    return np.asarray((by_motion | by_change) & ~frames["flash"] & after_motion)

"""The scores that the filters judge, binned for drawing, with each threshold on a bin's edge."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from uhdn.errors import Reason
from uhdn.report.formats import significant
from uhdn.store.dataset import Dataset

BINS = 36
DECADES = 4  # a logarithmic axis gathers what lies further below its top into its first bin


class Bar(NamedTuple):
    """`left` and `width` are shares of the axis. `counts` has the same keys in every bar."""

    left: float
    width: float
    label: str
    counts: dict[str, int]


class Histogram(NamedTuple):
    title: str
    bars: list[Bar]
    tallest: int
    ticks: dict[str, float]
    thresholds: dict[str, float]


def histograms(dataset: Dataset) -> list[Histogram]:
    """One for each score that anything has."""
    recipe, shots, groups = dataset.recipe, dataset.shots, dataset.groups
    blur, similar, crops = recipe.blur, recipe.similar, recipe.crops
    train = dataset.samples[dataset.samples["split"] == "train"].assign(kept=True, reason=None)
    sharp = {"blur.min_sharpness": blur.min_sharpness} if blur.enabled else {}
    alike = {"similar.min_score": similar.min_score}
    moving = {"flow.min_px": recipe.flow.min_px}
    usable = {
        "crops.min_px": crops.min_px,
        "crops.max_motion × size": crops.max_motion * crops.size,
    }
    charts = [
        ("Sharpness of shots", shots, "sharpness", sharp, Reason.BLURRY),
        ("Sharpness of groups", groups, "sharpness", sharp, Reason.BLURRY),
        ("Background similarity of shots", shots, "similarity", alike, Reason.SIMILAR_BACKGROUND),
        ("Flow of measured groups, px", groups, "flow_px", moving, Reason.LOW_MOTION),
        ("Flow of training crops, px", train, "flow_px", usable, None),
        ("High-frequency ratio of training crops", train, "hf_ratio", {}, None),
    ]
    return [
        histogram(title, table[known], column, thresholds, reason)
        for title, table, column, thresholds, reason in charts
        if (known := np.isfinite(table[column].astype(float))).any()
    ]


def histogram(
    title: str,
    table: pd.DataFrame,
    column: str,
    thresholds: Mapping[str, float],
    reason: Reason | None,
) -> Histogram:
    """Stack what was kept, what was `dropped` for `reason`, and what went for any `other`."""
    values = table[column].to_numpy(float)
    thresholds = {key: value for key, value in thresholds.items() if value > 0}
    is_log = column in ("flow_px", "hf_ratio")
    edges = _edges(values, list(thresholds.values()), is_log=is_log)
    bins = np.clip(np.searchsorted(edges, values, side="right") - 1, 0, len(edges) - 2)
    kept, dropped = table["kept"].to_numpy(bool), table["reason"].isin([reason]).to_numpy()
    fates = {"kept": kept, "dropped": dropped & ~kept, "other": ~dropped & ~kept}
    counts = {fate: np.bincount(bins[of], minlength=len(edges) - 1) for fate, of in fates.items()}

    def place(value: float) -> float:
        low, at, high = np.log([edges[0], value, edges[-1]]) if is_log else (0, value, edges[-1])
        return float((at - low) / (high - low))

    bars = [
        Bar(
            place(edges[number]),
            1 / (len(edges) - 1),
            (f"{significant(edges[number], 3)} to " if number else "below ")
            + significant(edges[number + 1], 3),
            {fate: int(count[number]) for fate, count in counts.items()},
        )
        for number in np.unique(bins)
    ]
    return Histogram(
        title,
        bars,
        max(sum(bar.counts.values()) for bar in bars),
        {significant(tick, 3): place(tick) for tick in _ticks(edges, is_log=is_log)},
        {f"{key} = {value:g}": place(value) for key, value in thresholds.items()},
    )


def _edges(values: NDArray[np.float64], marks: list[float], *, is_log: bool) -> NDArray[np.float64]:
    """Even steps that cover all values and marks, one of them exactly at the first mark."""
    top = max([values.max(), *marks]) or 1.0
    anchor = marks[0] if marks else top
    if not is_log:
        below = max(1, round(BINS * anchor / top))
        steps = min(int(top / anchor * below), 2 * BINS) + 1
        return anchor * (np.arange(steps + 1) / below)
    bottom = min([max(values.min(), top / 10**DECADES), top / 10, *marks])
    step = np.log10(top / bottom) / BINS
    first, last = np.floor(np.log10(np.array([bottom, top]) / anchor) / step)
    return np.asarray(anchor * 10 ** (np.arange(first - 1, last + 2) * step))


def _ticks(edges: NDArray[np.float64], *, is_log: bool) -> list[float]:
    """Round numbers along the axis, seven at most."""
    decades = 10.0 ** np.arange(-12, 12)
    if is_log:
        choices = [np.outer(decades, [1, 3]).ravel(), decades]
    else:
        choices = [step * np.arange(8) for step in np.outer(decades, [1, 2, 5]).ravel()]
    inside = [ticks[(edges[0] <= ticks) & (ticks <= edges[-1])].tolist() for ticks in choices]
    return next((ticks for ticks in inside if len(ticks) <= 7), [])

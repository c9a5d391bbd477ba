"""Find the black bars around one frame's picture.

A bar is dark, flat, and ends in a straight edge. A night sky has stars or a ragged horizon, and a
fade has no edge, so neither is one.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from uhdn.box import Box

# Levels are shares of the range from nominal black to nominal white.
_BLACKEST_LOG = 0.14  # S-Log3 has black at 0.093, and V-Log at 0.125.
_NOISE = 0.025
_EDGE = 0.03
_SOFT_ROWS = 4  # Scaling and compression smear an edge over this many rows.
_SAMPLES = 96  # Pixels looked at in each row.


def find_picture(luma: NDArray[Any], luma_range: tuple[int, int]) -> Box:
    """The part of a full-size frame that lies inside its bars: all of it, if it has none."""
    height, width = luma.shape
    top, bottom = _opposite_bars(luma, luma_range)
    left, right = _opposite_bars(luma[top : height - bottom].T, luma_range)
    if (left or right) and not (top or bottom):  # A narrow window shows little of its top edge.
        top, bottom = _opposite_bars(luma[:, left : width - right], luma_range)
    box = Box(left, top, width - left - right, height - top - bottom)
    # Anything smaller is a lit object in the dark.
    return box if box.width * box.height >= 0.2 * width * height else Box(0, 0, width, height)


def _opposite_bars(luma: NDArray[Any], luma_range: tuple[int, int]) -> tuple[int, int]:
    """The depths of the bars at the top and the bottom."""
    rows = luma[:, :: max(1, luma.shape[1] // _SAMPLES)]
    top, top_edge = _margin(rows, luma_range)
    bottom, bottom_edge = _margin(rows[::-1], luma_range)
    # Dark parts of the picture hide some of an edge, so two that face each other need show less.
    facing = top and bottom and abs(top - bottom) <= 2 * _SOFT_ROWS
    if facing and max(top_edge, bottom_edge) >= 0.3:
        return top, bottom
    enough = 0.6 if top and bottom else 0.9
    return top * (top_edge >= enough), bottom * (bottom_edge >= enough)


def _margin(rows: NDArray[Any], luma_range: tuple[int, int]) -> tuple[int, float]:
    """How many rows at the top are flat black, and the share of their border that is an edge."""
    black, white = luma_range
    scale = white - black
    if len(rows) < 8 * _SOFT_ROWS or rows[0].max() > black + (_BLACKEST_LOG + _NOISE) * scale:
        return 0, 0.0
    level = float(rows[0].mean())
    lift = (rows[: len(rows) * 2 // 5].astype(np.float32) - level) / scale
    # Compression rings beside an edge, which cancels along a row.
    levels = lift.mean(axis=1)
    depth = int(np.argmax((np.abs(levels) > _NOISE / 2) | (lift.max(axis=1) > 6 * _NOISE)))
    if depth == 0 or depth + 2 * _SOFT_ROWS > len(lift):
        return 0, 0.0
    clear = slice(max(1, depth - 2 * _SOFT_ROWS))
    flat = np.abs(levels[clear]).max() < _NOISE / 3 and np.abs(lift[clear]).mean() < _NOISE / 2
    # An edge is done within a few rows, whereas a vignette or a glow keeps rising.
    inside = depth + _SOFT_ROWS - 1
    if not flat or levels[inside] < 0.7 * levels[inside + _SOFT_ROWS]:
        return 0, 0.0
    soft = int(np.argmax(levels[depth : inside + 1] >= 0.9 * levels[inside]))
    return depth + soft, float(np.mean(lift[inside] - lift[max(0, depth - 2)] > _EDGE))

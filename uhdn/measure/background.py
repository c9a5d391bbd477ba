"""What a shot's background looks like, in a few kilobytes.

A shot is described by its distinct views: one if it holds still, several if it pans. A view has
landmarks, which find other views like it and line them up, and a plan, which then shows where the
two agree. `uhdn.measure.likeness` does the comparing.
"""

import zlib
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from uhdn.measure.likeness import (
    CELLS,
    LANDMARKS,
    PLAN_STEP,
    VIEW,
    Picture,
    View,
    agreement,
    likeness,
)

BACKGROUND_VERSION = 3

SAME_VIEW = 0.7
"""A view adds nothing if it is this much as like an earlier one as it is like itself."""
LEAST_SHIFT = 6
"""Pixels of shift after which detail that still looks the same is said to repeat."""

# Where a landmark's 64 bits are read, around it. Any run of bits is spread over the whole square.
_PATTERN = 3 * (np.stack(np.divmod(np.arange(64) * 27 % 64, 8), axis=1, dtype=np.float32) - 3.5)


def describe_background(thumbnails: Sequence[NDArray[np.uint8]]) -> bytes:
    """A descriptor of a shot, from up to five RGB thumbnails spread over it.

    Plain, dark and purely repeating pictures give no view, and so match nothing.
    """
    views: list[View] = []
    for view in map(_view, thumbnails):
        enough = SAME_VIEW * likeness(view, view)
        if enough and all(likeness(view, other) < enough for other in views):
            views.append(view)
    return zlib.compress(b"".join(view.tobytes() for view in views))


def read_views(descriptor: bytes) -> NDArray[View]:
    """The `VIEW` records in a descriptor."""
    return np.frombuffer(zlib.decompress(descriptor), VIEW)


def _view(rgb: NDArray[np.uint8]) -> View:
    """Worked out at twice the plan's size, so that landmarks are placed finely."""
    height, width = rgb.shape[:2]
    rows = int(np.clip(np.sqrt(CELLS * height / width), 16, CELLS // 16))
    columns = CELLS // rows
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
    grey = _shrunk(grey, 2 * columns, 2 * rows)
    detail = _smooth(grey, 1.4) - _smooth(grey, 3.5)
    # Adding one level squared keeps the noise of plain parts from being raised to detail.
    detail /= np.sqrt(_smooth(detail**2, 4) + 1)
    repeats = _repeats(detail)
    points = _blobs(detail, repeats)

    view: View = np.zeros(1, VIEW)[0]
    view["shape"], view["count"] = (rows, columns), len(points)
    for field, values in {
        "codes": _codes(detail, points),
        "points": (points - 0.5) / 2,
        "plan": np.rint(_shrunk(detail, columns, rows) / PLAN_STEP).ravel(),
        "repeats": repeats[::2, ::2].ravel(),
        "colours": _shrunk(rgb, columns // 4, rows // 4).reshape(-1, 3) & 0xFC,
    }.items():
        view[field][: len(values)] = values
    return view


def _shrunk(picture: Picture, width: int, height: int) -> Picture:
    return cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)


def _smooth(picture: Picture, sigma: float) -> Picture:
    return cv2.GaussianBlur(picture, (0, 0), sigma)


def _repeats(detail: Picture) -> NDArray[np.bool_]:
    """Where the picture looks the same after a shift: along a straight edge, or by a period.

    Horizons, tiles and bricks are found in many places, so they are no evidence of one.
    """
    height, width = detail.shape
    padded = (3 * height // 2, 3 * width // 2)
    echo = np.fft.irfft2(np.abs(np.fft.rfft2(detail, padded)) ** 2, padded, axes=(0, 1))
    echo = np.roll(echo[: height // 2], width // 2, axis=1)[:, :width]
    y, x = np.nonzero(_is_peak(echo))
    periods = np.c_[x - width // 2, y][np.argsort(-echo[y, x], kind="stable")]
    periods = periods[np.hypot(*periods.T) >= LEAST_SHIFT][:4]
    angles = np.arange(12) * np.pi / 12
    repeats = np.zeros(detail.shape, bool)
    for dx, dy in [*LEAST_SHIFT * np.c_[np.cos(angles), np.sin(angles)], *periods, *-periods]:
        shifted = cv2.warpAffine(detail, np.array([[1.0, 0, dx], [0, 1, dy]]), (width, height))
        repeats |= agreement(detail, shifted, 15)[0] > 0.8
    return repeats


def _is_peak(picture: Picture) -> NDArray[np.bool_]:
    return np.asarray(picture == cv2.dilate(picture, np.ones((5, 5), np.uint8)))


def _blobs(detail: Picture, repeats: NDArray[np.bool_]) -> Picture:
    """The x and y of the strongest peaks of the Hessian's determinant, away from the border."""
    xx, yy, xy = (cv2.Sobel(detail, -1, dx, dy) for dx, dy in ((2, 0), (0, 2), (1, 1)))
    strength = _smooth(xx * yy - xy**2, 1)
    y, x = np.array(np.nonzero((_is_peak(strength) & (strength > 0.1) & ~repeats)[4:-4, 4:-4])) + 4
    best = np.argsort(-strength[y, x], kind="stable")[:LANDMARKS]
    y, x = y[best], x[best]
    # The top of the parabola through each peak and its neighbours.
    before, after = (np.c_[strength[y, x + way], strength[y + way, x]] for way in (-1, 1))
    bend = 2 * strength[y, x, None] - before - after
    return np.asarray(np.c_[x, y] + (after - before) / (2 * bend + 1e-6), np.float32)


def _codes(detail: Picture, points: Picture) -> NDArray[np.uint64]:
    """For each point, one bit for each place of the pattern: is it lighter than its surround?"""
    if not len(points):
        return np.empty(0, np.uint64)
    x, y = np.moveaxis(points[:, None] + _PATTERN, 2, 0)
    samples = cv2.remap(detail, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    return np.packbits(samples > 0).view(np.uint64)

"""How surely two views show one background.

Two pictures can share a lot and still be different places: an actor, a logo, a subtitle. So the
part that agrees must pass three tests at once, and the weakest of them is the score.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

CELLS = 64 * 36
LANDMARKS = 64
PLAN_STEP = 0.7

# Each field is filled from its start; the plan's shape follows the picture's.
VIEW = np.dtype(
    [
        ("shape", "u2", 2),
        ("count", "u1"),  # of landmarks
        ("codes", "u8", LANDMARKS),
        ("points", "f2", (LANDMARKS, 2)),  # x and y, in cells
        ("plan", "i1", CELLS),  # detail, in `PLAN_STEP`s of the local contrast
        ("repeats", "?", CELLS),
        ("colours", "u1", (CELLS // 16, 3)),  # one for every 4×4 cells
    ]
)
View = np.void
Picture = NDArray[Any]

WINDOW = 7
"""The side, in cells, of the square over which two plans are compared."""
MOST_BITS = 18
"""Codes that differ in more bits than this are different landmarks."""

# The value at which each test scores 0.5, as measured by `benchmarks/similarity.py`.
ENOUGH_COVER = 0.15
"""What agrees, as a share of the picture. A logo and a subtitle cover less."""
ENOUGH_SHARE = 0.34
"""What agrees, as a share of what either agrees or conflicts."""
ENOUGH_SPREAD = 0.6
"""How far the agreement reaches along the longer side. A subject is compact."""
LARGEST_SUBJECT = 0.35
"""The cover of a subject in the middle that fills about half of the picture."""


def likeness(first: View, second: View) -> float:
    """From 0 to 1, where 0.5 and up is the same background."""
    best = 0.0
    for matrix in _alignments(first, second):
        ours = _layers(first)
        theirs = cv2.warpAffine(_layers(second), matrix, ours.shape[1::-1])
        best = max(best, _score(ours, theirs))
        if best >= 0.5:
            break
    return best


def agreement(first: Picture, second: Picture, side: int) -> tuple[Picture, Picture]:
    """Around each pixel of two pictures of detail: 1 if equal, 0 if unrelated; and their power."""
    product, power = (cv2.blur(x, (side, side)) for x in (first * second, first**2 + second**2))
    return 2 * product / (power + 0.02), power


def _alignments(first: View, second: View) -> Iterator[Picture]:
    """Up to two ways to lay `second` on `first`, since the likeliest may follow the subject."""
    if min(first["count"], second["count"]) < 3:
        return
    ours, theirs = (view["codes"][: view["count"]] for view in (first, second))
    distances = np.bitwise_count(ours[:, None] ^ theirs)
    close = np.flatnonzero(distances.min(axis=1) <= MOST_BITS)
    source = second["points"][distances[close].argmin(axis=1)].astype(np.float32)
    target = first["points"][close].astype(np.float32)
    for _ in range(2):
        if len(source) < 3:
            return
        # OpenCV seeds this RANSAC afresh on every call.
        matrix, fits = cv2.estimateAffinePartial2D(
            source, target, ransacReprojThreshold=1, maxIters=200
        )
        if fits.sum() < 3:
            return
        zoom_and_turn = complex(*matrix[:, 0])
        if abs(zoom_and_turn - 1) < 0.3:
            yield matrix
        source, target = source[fits[:, 0] == 0], target[fits[:, 0] == 0]


def _layers(view: View) -> Picture:
    """Rows × columns × (plan, repeats, inside, weight, red, green, blue)."""
    rows, columns = shape = view["shape"].tolist()
    layers = np.ones((rows, columns, 7), np.float32)
    layers[..., 0] = view["plan"][: rows * columns].reshape(shape) * PLAN_STEP
    layers[..., 1] = view["repeats"][: rows * columns].reshape(shape)
    layers[..., 3] = _weights(rows, columns)
    colours = view["colours"][: (rows // 4) * (columns // 4)].reshape(rows // 4, columns // 4, 3)
    layers[..., 4:] = cv2.resize(colours, (columns, rows))
    return layers


@cache
def _weights(rows: int, columns: int) -> Picture:
    """The middle counts for little, because subjects are there. So does the place of subtitles."""
    y, x = ((2 * np.arange(length) + 1) / length - 1 for length in (rows, columns))
    outward = np.minimum(0.15 + 1.5 * (x**2 + y[:, None] ** 2), 1)
    return np.where((y[:, None] > 0.55) & (abs(x) < 0.75), 0.15, outward)


def _score(ours: Picture, theirs: Picture) -> float:
    inside = theirs[..., 2] > 0.99
    alike, power = agreement(ours[..., 0] * inside, theirs[..., 0] * inside, WINDOW)
    busy, plain = inside & (power > 0.25), inside & (power <= 0.25)
    agrees = busy & (alike > 0.65) & (ours[..., 1] + theirs[..., 1] < 0.5)
    # Detail spills some way into a plain surround, which would make a logo look large.
    agrees &= cv2.dilate(plain.view(np.uint8), np.ones((WINDOW, WINDOW), np.uint8)) == 0
    if not agrees.any():
        return 0.0
    # Unlike detail may be a subject that moved. A wall of another colour is harder to excuse.
    recoloured = plain & _recoloured(ours[..., 4:], theirs[..., 4:], agrees)
    conflict = (busy & (alike < 0.45)) + 3 * recoloured

    weight = np.minimum(ours[..., 3], theirs[..., 3])
    agreed = weight[agrees].sum()
    cover = agreed / max(weight[inside].sum(), 0.6 * ours[..., 3].sum())
    share = agreed / (agreed + (weight * conflict).sum())
    along = agrees.sum(axis=int(np.argmin(agrees.shape))).cumsum()
    start, end = np.searchsorted(along, (0.25 * along[-1], 0.75 * along[-1]))
    spread = (end - start) / (0.5 * len(along))  # 1 if even from end to end
    # Agreement larger than a subject, with nothing against it, may lie anywhere.
    spread = max(spread, ENOUGH_SPREAD * cover * share / LARGEST_SUBJECT)
    return min(
        float(np.interp(cover, (0, ENOUGH_COVER, 0.8), (0, 0.5, 1))),
        float(np.interp(share, (0, ENOUGH_SHARE, 1), (0, 0.5, 1))),
        float(np.interp(spread, (0.3, ENOUGH_SPREAD, 0.95), (0, 0.5, 1))),
    )


def _recoloured(ours: Picture, theirs: Picture, agrees: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Where colours differ by more than the change of exposure in the agreeing part explains."""
    gain = np.median((ours[agrees].sum(axis=1) + 1) / (theirs[agrees].sum(axis=1) + 1))
    darker, lighter, gain = (theirs, ours, gain) if gain > 1 else (ours, theirs, 1 / gain)
    # Cameras bend highlights, so the further the exposure moved, the less exactly it predicts.
    allowed = 12 + 60 * (1 - 1 / gain)
    return np.asarray((np.abs(np.minimum(gain * darker, 255) - lighter) > allowed).any(axis=2))

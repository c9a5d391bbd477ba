"""How a picture changes from one frame to the next, measured on small copies."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scenedetect import ContentDetector, FrameTimecode

Grey = NDArray[np.float32]

_SMALL = (128, 72)
_SAMPLES_PER_SIDE = 4
SKETCH = (24, 14)


def shrink(luma: NDArray[Any], luma_range: tuple[int, int]) -> Grey:
    """A small landscape copy, from 0 at black to 255 at white. A portrait frame is transposed."""
    if luma.shape[0] > luma.shape[1]:
        luma = luma.T
    # A few samples of each small pixel are enough, and most of a 4K frame is never touched.
    stride = max(1, luma.shape[0] // (_SMALL[1] * _SAMPLES_PER_SIDE))
    samples = luma[::stride, ::stride].astype(np.float32)
    black, white = luma_range
    small = np.asarray(cv2.resize(samples, _SMALL, interpolation=cv2.INTER_AREA), np.float32)
    return (small - black) * np.float32(255 / (white - black))


class Change(NamedTuple):
    """From one frame to the next. Levels run from 0 to 255."""

    content: float = 0.0
    """PySceneDetect's score."""
    mismatch: float = 0.0
    """What neither motion nor exposure explains, as a share of the picture's contrast."""
    motion: float = 0.0
    """The mean length of the flow, as a share of the longer side."""
    peak_change: float = 0.0
    """In levels, at the spot that changes most."""


class _Content(ContentDetector):
    """PySceneDetect's score for any two pictures, without its verdict."""

    def score(self, before: Grey, after: Grey) -> float:
        for picture in (before, after):
            bgr = cv2.cvtColor(cv2.convertScaleAbs(picture), cv2.COLOR_GRAY2BGR)
            score = self._calculate_frame_score(FrameTimecode(0, 1.0), bgr)
        return float(score)


class ChangeMeter:
    """Compares two results of `shrink`. No comparison depends on an earlier one."""

    def __init__(self) -> None:
        self._content = _Content(luma_only=True)
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(0)

    def __call__(self, before: Grey, after: Grey) -> Change:
        first, second = (
            cv2.convertScaleAbs(p, alpha=(a := 40 / (p.std() + 2)), beta=128 - a * p.mean())
            for p in (before, after)
        )
        flow = self._flow.calc(second, first, None)
        grid = np.dstack(np.meshgrid(*map(np.arange, _SMALL))).astype(np.float32)
        moved = cv2.remap(first, grid + flow, None, cv2.INTER_LINEAR, borderMode=1)
        return Change(
            self._content.score(before, after),
            float(cv2.absdiff(moved, second).mean() / 40),
            float(np.hypot(flow[..., 0], flow[..., 1]).mean() / _SMALL[0]),
            float(np.abs(after - before).max()),
        )

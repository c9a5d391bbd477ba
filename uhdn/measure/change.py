"""How a picture changes from one frame to the next, measured on small copies."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scenedetect import ContentDetector, FrameTimecode  # type: ignore[import-untyped]

Plane = NDArray[Any]

_WIDTH, _HEIGHT = _SMALL = (128, 72)
_GRID = np.dstack(np.meshgrid(np.arange(_WIDTH), np.arange(_HEIGHT))).astype(np.float32)
_TAPER = np.sqrt(cv2.createHanningWindow((_WIDTH // 2, _HEIGHT // 2), cv2.CV_32F))
_CONTRAST = 40  # The standard deviation of a picture whose exposure has been evened out.
_NOISE = 2  # Levels of contrast that may be noise alone, and are not amplified.
_POOR_MATCH = 0.1
_UNRELATED = 1.0
_EASY_SHIFT = 3
SKETCH_SIZE = (12, 8)


class Miniature:
    """A small landscape copy of a frame's luma, whichever way up the frame is."""

    def __init__(self, luma: Plane, luma_range: tuple[int, int], rgb: Plane) -> None:
        """`rgb` is the same picture in 8 bits, at any size."""
        self.colour = np.array(cv2.mean(rgb))
        black, white = luma_range
        self.levels: Plane = (_shrink(luma, white) - black) * np.float32(255 / (white - black))
        """From 0 at black to 255 at white."""
        brightness, self.contrast = (float(x.item()) for x in cv2.meanStdDev(self.levels))
        gain = _CONTRAST / (self.contrast + _NOISE)
        self.evened = cv2.addWeighted(
            self.levels, gain, self.levels, 0, 128 - gain * brightness, dtype=cv2.CV_8U
        )
        """In 8 bits, with the same brightness and contrast as any other frame."""
        coarse = cv2.pyrDown(cv2.pyrDown(self.levels))
        self.power: Plane = cv2.resize((coarse - cv2.blur(coarse, (5, 5))) ** 2, _SMALL)
        """Local contrast, squared, at a scale too coarse for focus to matter."""


def sketch(plane: Plane) -> Plane:
    """So few numbers that they can be kept for every frame, to compare frames far apart."""
    return cv2.resize(plane, SKETCH_SIZE, interpolation=cv2.INTER_AREA).astype(np.float16).ravel()


class Change(NamedTuple):
    """From one frame to the next."""

    content: float = 0.0
    """PySceneDetect's score with exposure evened out, as a share of the picture's contrast."""
    mismatch: float = 0.0
    """What neither motion nor exposure explains, as a share of the picture's contrast."""
    motion: float = 0.0
    """The mean length of the flow, as a share of the longer side."""
    peak_change: float = 0.0
    """In levels of 255, at the spot that changes most."""
    mean_change: float = 0.0
    """In levels of 255."""
    coarse_change: float = 0.0
    """In levels of 255, in the cell of the sketch that changes most. Noise barely shows in it."""
    colour_change: float = 0.0
    """In levels of 255, in the mean of red, green or blue, whichever changes most."""
    power_change: float = 0.0
    """The rise in `Miniature.power`, following the motion."""


class _Content(ContentDetector):  # type: ignore[misc]
    """PySceneDetect's score for any two grey pictures, without its verdict."""

    def score(self, before: Plane, after: Plane) -> float:
        for grey in (before, after):
            bgr = cv2.cvtColor(cv2.pyrDown(grey), cv2.COLOR_GRAY2BGR)
            score = self._calculate_frame_score(FrameTimecode(0, 1.0), bgr)
        return float(score)


class ChangeMeter:
    """Compares two frames. No comparison depends on an earlier one."""

    def __init__(self) -> None:
        self._content = _Content(luma_only=True)
        self._dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._dis.setFinestScale(1)

    def __call__(self, before: Miniature, after: Miniature) -> tuple[Change, Plane]:
        """The change, and a sketch of the part of it that motion does not explain."""
        mismatch, flow = self._match(before.evened, after.evened, (0.0, 0.0))
        if mismatch > _POOR_MATCH:  # Perhaps a pan too fast for the flow to find by itself.
            shift = _global_shift(before.evened, after.evened)
            if np.hypot(*shift) > _EASY_SHIFT:
                again = self._match(before.evened, after.evened, shift)
                mismatch, flow = min((mismatch, flow), again, key=lambda match: match[0])
        difference = cv2.absdiff(before.levels, after.levels)
        origins = _GRID + flow
        change = Change(
            content=self._content.score(before.evened, after.evened) / _CONTRAST,
            mismatch=mismatch,
            motion=cv2.mean(cv2.magnitude(*cv2.split(flow)))[0] / _WIDTH,
            peak_change=float(difference.max()),
            mean_change=cv2.mean(difference)[0],
            coarse_change=float(np.abs(sketch(after.levels - before.levels)).max()),
            colour_change=float(np.abs(after.colour - before.colour).max()),
            power_change=cv2.mean(after.power - _warp(before.power, origins), _seen(origins))[0],
        )
        return change, sketch(after.levels - _warp(before.levels, origins))

    def _match(self, before: Plane, after: Plane, shift: Any) -> tuple[float, Plane]:
        """The mismatch and the backward flow, searching around `shift`."""
        start = np.rint(shift).astype(np.float32)
        shifted = _warp(before, _GRID + start) if start.any() else before
        flow = self._dis.calc(after, shifted, None)  # type: ignore[call-overload]
        if start.any():
            flow += start
        origins = _GRID + flow
        seen = _seen(origins)
        if cv2.countNonZero(seen) < seen.size / 2:
            return _UNRELATED, flow
        return cv2.mean(cv2.absdiff(_warp(before, origins), after), seen)[0] / _CONTRAST, flow


def _global_shift(before: Plane, after: Plane) -> Plane:
    """How far to go from a point in `after` to find it in `before`."""
    old, new = ((cv2.pyrDown(p).astype(np.float32) - 128) * _TAPER for p in (before, after))
    return np.array([2 * px for px in cv2.phaseCorrelate(new, old)[0]])


def _seen(origins: Plane) -> Plane:
    """A mask of the pixels that come from inside the frame before."""
    return cv2.inRange(origins, np.array([-1, -1]), np.array(_SMALL))


def _warp(picture: Plane, origins: Plane) -> Plane:
    return cv2.remap(picture, origins, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _shrink(luma: Plane, white: int) -> Plane:
    """The mean of every small pixel's area, several times sooner than `cv2.resize` alone."""
    # Go through the pixels in the order in which they lie in memory.
    if abs(luma.strides[0]) < abs(luma.strides[1]):
        luma = luma.T
    luma = luma[:, :: -1 if luma.strides[1] < 0 else 1]
    height, width = luma.shape
    size = _SMALL if width >= height else _SMALL[::-1]
    band = max(1, height // size[1])
    bands = luma[: height - height % band].reshape(-1, band, width)
    # Codes run to a tenth above white.
    sums = bands.sum(axis=1, dtype=np.uint16 if 1.1 * white * band < 2**16 else np.uint32)
    small = cv2.resize(sums.astype(np.float32), size, interpolation=cv2.INTER_AREA) / band
    return np.asarray(small if size == _SMALL else cv2.transpose(small))

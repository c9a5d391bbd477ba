"""A frame's code values as stored, in either of two layouts, before any colour conversion."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import av
import cv2
import numpy as np
import xxhash
from numpy.typing import NDArray

from uhdn.box import Box

Plane = NDArray[Any]

_PLANAR = re.compile(r"(yuv[aj]?4\d\dp|gray)(\d+le)?")
_THUMBNAIL_SIDE = 384


@dataclass(frozen=True, eq=False)
class YuvPicture:
    luma: Plane
    cb: Plane
    cr: Plane
    bit_depth: int
    siting: tuple[float, float] = (0.0, 0.0)
    is_rgb: ClassVar[bool] = False

    @property
    def size(self) -> tuple[int, int]:
        return self.luma.shape[1], self.luma.shape[0]

    @cached_property
    def _subsampling(self) -> tuple[int, int]:
        (width, height), (rows, columns) = self.size, self.cb.shape
        return -(-width // columns), -(-height // rows)

    def digest(self) -> int:
        return _digest(self.luma, self.cb, self.cr)

    def codes(self, box: Box) -> Plane:
        """Y, Cb, Cr and a spare channel as floats, with chroma interpolated from where it lies."""
        luma = self.luma[box.slices].astype(np.float32)
        if self._subsampling == (1, 1):
            chroma = (plane[box.slices].astype(np.float32) for plane in (self.cb, self.cr))
            return cv2.merge([luma, *chroma, luma])
        across, down = self._subsampling
        columns, x = _chroma_window(box.x, box.width, across, self.siting[0])
        rows, y = _chroma_window(box.y, box.height, down, self.siting[1])
        # Every weight is a multiple of 1/8, so the sums are exact wherever the box begins.
        to_chroma = np.array([[1 / across, 0, x], [0, 1 / down, y]])
        cb, cr = (
            cv2.warpAffine(
                plane[rows, columns].astype(np.float32),
                to_chroma,
                (box.width, box.height),
                flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
                borderMode=cv2.BORDER_REPLICATE,
            )
            for plane in (self.cb, self.cr)
        )
        return cv2.merge([luma, cb, cr, luma])

    def resized(self, box: Box, size: tuple[int, int]) -> "YuvPicture":
        across, down = self._subsampling
        rows = slice(box.y // down, -(-(box.y + box.height) // down))
        columns = slice(box.x // across, -(-(box.x + box.width) // across))
        cb, cr = (_resize(plane[rows, columns], size, taps=1) for plane in (self.cb, self.cr))
        return YuvPicture(_resize(self.luma[box.slices], size, taps=2), cb, cr, self.bit_depth)


@dataclass(frozen=True, eq=False)
class RgbPicture:
    pixels: Plane
    is_rgb: ClassVar[bool] = True

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    @property
    def bit_depth(self) -> int:
        return 8 * self.pixels.itemsize

    @cached_property
    def luma(self) -> Plane:
        return cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY)

    def digest(self) -> int:
        return _digest(self.pixels)

    def codes(self, box: Box) -> Plane:
        """R, G, B and a spare channel as floats."""
        return cv2.cvtColor(self.pixels[box.slices], cv2.COLOR_RGB2RGBA).astype(np.float32)

    def resized(self, box: Box, size: tuple[int, int]) -> "RgbPicture":
        return RgbPicture(_resize(self.pixels[box.slices], size, taps=2))


Picture = YuvPicture | RgbPicture


def is_rgb(frame: av.VideoFrame) -> bool:
    return frame.format.is_rgb or frame.format.has_palette


def bit_depth_of(frame: av.VideoFrame) -> int:
    return frame.format.components[0].bits


def is_planar_yuv(frame: av.VideoFrame) -> bool:
    return _PLANAR.fullmatch(frame.format.name) is not None


def plane_array(frame: av.VideoFrame, index: int) -> Plane:
    """A view of one plane, without the padding of its rows."""
    plane = frame.planes[index]
    dtype = np.uint8 if bit_depth_of(frame) <= 8 else np.uint16
    samples: Plane = np.frombuffer(plane, dtype)  # type: ignore[call-overload]
    return samples.reshape(plane.height, -1)[:, : plane.width]


def picture_of(frame: av.VideoFrame, siting: tuple[float, float]) -> Picture:
    """A decoded frame's pixels. Planar YUV, which is what cameras give, is not copied."""
    deep = bit_depth_of(frame) > 8
    if is_rgb(frame):
        return RgbPicture(frame.to_ndarray(format="rgb48le" if deep else "rgb24"))
    if not is_planar_yuv(frame):
        frame = frame.reformat(format="yuv444p16le" if deep else "yuv444p")
    luma, depth = plane_array(frame, 0), bit_depth_of(frame)
    if len(frame.planes) == 1:
        neutral = np.full_like(luma, 1 << (depth - 1))
        return YuvPicture(luma, neutral, neutral, depth)
    return YuvPicture(luma, plane_array(frame, 1), plane_array(frame, 2), depth, siting)


def _chroma_window(start: int, length: int, factor: int, siting: float) -> tuple[slice, float]:
    """The chroma samples that some luma samples lie among, and where the first lies in them."""
    first = max(start // factor - 1, 0)
    window = slice(first, (start + length) // factor + 2)
    return window, (start - siting * (factor - 1)) / factor - first


def _resize(plane: Plane, size: tuple[int, int], *, taps: int) -> Plane:
    """Average over areas. A thumbnail averages only `taps` pairs of samples each way."""
    (width, height), (rows, columns) = size, plane.shape[:2]
    if max(size) <= _THUMBNAIL_SIDE and columns >= 2 * taps * width:
        plane = cv2.resize(plane, (taps * width, taps * height), interpolation=cv2.INTER_LINEAR)
        return plane if taps == 1 else cv2.resize(plane, size, interpolation=cv2.INTER_AREA)
    shrinks = columns >= width and rows >= height
    return cv2.resize(plane, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)


def _digest(*planes: Plane) -> int:
    """Of a large frame's every 15th row: enough to cross each block that a codec predicts."""
    step = min(max(len(planes[0]) // 128, 1), 15)
    digest = xxhash.xxh3_64()
    for index, plane in enumerate(planes):
        digest.update(np.ascontiguousarray(plane[:: step * (4 if index else 1)]).data)
    return int.from_bytes(digest.digest(), signed=True)

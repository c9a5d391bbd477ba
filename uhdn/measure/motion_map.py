"""A group's motion and texture on a coarse grid, from which any crop's can be read later."""

import math
import struct
from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

_HEAD = struct.Struct("<d3i")
_STEPS_PER_PX = 32  # Of the stored flow, which then reaches 2,048 px.
_STEPS_PER_LEVEL = 16


@dataclass(frozen=True, eq=False)
class MotionMap:
    flow_px: float
    """Mean length of the flow over the whole picture, in source pixels."""
    cell_px: int
    """Side of a cell, in source pixels."""
    flow_steps: NDArray[np.uint16]
    texture_steps: NDArray[np.uint8]

    @classmethod
    def of(cls, flow: NDArray[np.float32], rgb: NDArray[np.uint8], size: tuple[int, int]) -> Self:
        """From h×w×2 `flow` and the first frame at that size. `size` is the source's (W, H)."""
        (width, height), cell_px = size, 8 * math.ceil(min(size) / 1080)
        x, y = flow[..., 0] * (width / flow.shape[1]), flow[..., 1] * (height / flow.shape[0])
        length = np.sqrt(x * x + y * y)  # cv2.magnitude's last bit depends on memory alignment.
        down = _shares(height, cell_px, flow.shape[0])
        across = _shares(width, cell_px, flow.shape[1]).T
        return cls(
            float(length.mean(dtype=np.float64)),
            cell_px,
            np.rint(down @ length @ across * _STEPS_PER_PX).clip(0, 65535).astype(np.uint16),
            np.rint(down @ _contrast(rgb) @ across * _STEPS_PER_LEVEL)
            .clip(0, 255)
            .astype(np.uint8),
        )

    @property
    def flow(self) -> NDArray[np.float32]:
        """Each cell's mean length of flow, in source pixels."""
        return np.asarray(self.flow_steps / _STEPS_PER_PX, np.float32)

    def over_crops(self, size: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """Mean flow and mean texture of the crop of `size` px that starts at each cell."""
        cells = size / self.cell_px
        share = np.minimum(1, cells - np.arange(math.ceil(cells))) / cells
        flow, texture = (
            cv2.sepFilter2D(steps, cv2.CV_32F, share / per, share, anchor=(0, 0))
            for steps, per in (
                (self.flow_steps, _STEPS_PER_PX),
                (self.texture_steps, _STEPS_PER_LEVEL),
            )
        )
        return flow, texture

    def to_bytes(self) -> bytes:
        head = _HEAD.pack(self.flow_px, self.cell_px, *self.flow_steps.shape)
        return head + self.flow_steps.astype("<u2").tobytes() + self.texture_steps.tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        flow_px, cell_px, rows, columns = _HEAD.unpack_from(data)
        flow = np.frombuffer(data, "<u2", rows * columns, _HEAD.size)
        texture = np.frombuffer(data, np.uint8, rows * columns, _HEAD.size + flow.nbytes)
        return cls(flow_px, cell_px, flow.reshape(rows, columns), texture.reshape(rows, columns))


def _shares(source_px: int, cell_px: int, samples: int) -> NDArray[np.float32]:
    """Cells × samples: the share that each of `samples` along one side has in each cell's mean."""
    edges = np.minimum(np.arange(0, source_px + cell_px, cell_px), source_px) * samples / source_px
    starts = np.arange(samples)
    overlap = (np.minimum(edges[1:, None], starts + 1) - np.maximum(edges[:-1, None], starts)).clip(
        0
    )
    return np.asarray(overlap / overlap.sum(axis=1, keepdims=True), np.float32)


def _contrast(rgb: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Local contrast in 8-bit levels, in a band that leaves out both grain and smooth shading."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
    band = cv2.absdiff(cv2.GaussianBlur(grey, (9, 9), 1.5), cv2.blur(grey, (15, 15)))
    return np.asarray(band, np.float32)

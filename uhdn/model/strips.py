"""Convolving a large frame a strip at a time, which bounds the memory and changes no value."""

from typing import NamedTuple

from torch import Tensor

STRIP_PIXELS = 1_200_000
MARGIN = 40  # rows: beyond the reach of the refiner, and of the low-level features


class Strip(NamedTuple):
    """Rows `start` to `stop`, which are right if computed from the rows `with_margins`."""

    start: int
    stop: int

    @property
    def top(self) -> int:
        return max(self.start - MARGIN, 0)

    def with_margins(self, frames: Tensor) -> Tensor:
        return frames[:, :, self.top : self.stop + MARGIN]

    def without_margins(self, maps: Tensor, level: int = 0) -> Tensor:
        """Of a result that has been halved `level` times."""
        return maps[:, :, (self.start - self.top) >> level : (self.stop - self.top) >> level]


def strips(frames: Tensor) -> list[Strip]:
    """Even strips, each a multiple of 8 rows. A frame up to about 720p is one."""
    height, width = frames.shape[2:]
    count = -(-height * width // STRIP_PIXELS)
    rows = 8 * -(-height // (8 * count))
    return [Strip(start, min(start + rows, height)) for start in range(0, height, rows)]

"""The eight ways in which a stored picture is turned or mirrored for display."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
from numpy.typing import NDArray

from uhdn.box import Box


class Orientation(NamedTuple):
    """From stored to upright: first swap rows with columns, then mirror."""

    transpose: bool = False
    mirror_x: bool = False
    mirror_y: bool = False

    @classmethod
    def from_matrix(cls, matrix: Sequence[int]) -> "Orientation":
        """The nearest to a display matrix, which sends (x, y) to (ax + cy, bx + dy)."""
        a, b, _, c, d = matrix[:5]
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    @classmethod
    def from_exif(cls, tag: int | None) -> "Orientation":
        return cls(tag in (5, 6, 7, 8), tag in (2, 3, 6, 7), tag in (3, 4, 7, 8))

    @property
    def matrix(self) -> tuple[int, ...]:
        """The display matrix, in FFmpeg's fixed point."""
        x, y = (-(1 << 16) if mirror else 1 << 16 for mirror in (self.mirror_x, self.mirror_y))
        a, b, c, d = (0, y, x, 0) if self.transpose else (x, 0, 0, y)
        return a, b, 0, c, d, 0, 0, 0, 1 << 30

    def size(self, width: int, height: int) -> tuple[int, int]:
        """The upright size of a stored one, or the reverse."""
        return (height, width) if self.transpose else (width, height)

    def upright(self, stored: NDArray[Any]) -> NDArray[Any]:
        """A view of a stored picture, the right way up."""
        turned = stored.swapaxes(0, 1) if self.transpose else stored
        return turned[:: -1 if self.mirror_y else 1, :: -1 if self.mirror_x else 1]

    def upright_copy(self, stored: NDArray[Any]) -> NDArray[Any]:
        """The same as a contiguous array, several times sooner than NumPy would copy the view."""
        turned = cv2.transpose(stored) if self.transpose else stored
        if self.mirror_x or self.mirror_y:
            return cv2.flip(turned, -1 if self.mirror_x and self.mirror_y else int(self.mirror_x))
        return turned

    def stored_box(self, box: Box, width: int, height: int) -> Box:
        """Where a box of an upright `width` × `height` picture lies in the stored one."""
        x = width - box.x - box.width if self.mirror_x else box.x
        y = height - box.y - box.height if self.mirror_y else box.y
        return Box(*self.size(x, y), *self.size(box.width, box.height))

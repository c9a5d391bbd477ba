"""A rectangle of pixels."""

from typing import NamedTuple


class Box(NamedTuple):
    """In upright source pixels, from the top left corner."""

    x: int
    y: int
    width: int
    height: int

    @property
    def slices(self) -> tuple[slice, slice]:
        """Rows and columns, so that `picture[box.slices]` is the part inside."""
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)

"""One frame, and the records that say where frames are."""

from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, NamedTuple

import av
import numpy as np
from numpy.typing import NDArray

from uhdn.box import Box
from uhdn.footage.colour import Colour
from uhdn.footage.mapping import mapping_for
from uhdn.footage.orientation import Orientation
from uhdn.footage.picture import Picture

NO_PTS = -(1 << 63)
SPAN_FRAMES = 240
_BAND_PIXELS = 1 << 15
"""Colour is converted in bands this large, whose floats stay in the processor's cache."""


class Mark(NamedTuple):
    """Where to look for a frame, and how to know it."""

    pts: int
    digest: int


class Key(NamedTuple):
    """A frame that reading can start at: a keyframe, or a still by its number."""

    position: int
    pts: int


class Span(NamedTuple):
    """From `start` up to but without `stop`. None is the clip's own start or end."""

    start: Key | None
    stop: Key | None
    frame_estimate: int


@dataclass(frozen=True, eq=False)
class Frame:
    """Keeps the pixels as they were decoded, and converts only those that are asked for."""

    picture: Picture
    colour: Colour
    orientation: Orientation
    _: KW_ONLY
    pts: int
    time_s: float
    """Playback time; NaN if the file gives none."""
    damaged: bool = False
    beyond: bool = False
    av_frame: av.VideoFrame | None = None
    """As the decoder gave it, so not upright. None in a sequence."""

    @cached_property
    def mark(self) -> Mark:
        return Mark(self.pts, self.picture.digest())

    @property
    def width(self) -> int:
        return self.orientation.size(*self.picture.size)[0]

    @property
    def height(self) -> int:
        return self.orientation.size(*self.picture.size)[1]

    @property
    def luma_range(self) -> tuple[int, int]:
        """The codes of nominal black and white."""
        return self.colour.code_range(self.picture.bit_depth)

    def luma(self) -> NDArray[Any]:
        """An upright view of the source's own luma codes. Do not write to it."""
        return self.orientation.upright(self.picture.luma)

    def rgb(
        self, box: Box | None = None, *, size: tuple[int, int] | None = None, bit_depth: int = 8
    ) -> NDArray[Any]:
        """Upright, display-ready BT.709, as H×W×3 of 8 or 16 bits.

        A `box` gives exactly the whole frame's pixels there. `size`, a width and height, shrinks
        the planes before their colour is converted.
        """
        width, height = self.width, self.height
        box = Box(*map(int, box)) if box else Box(0, 0, width, height)
        if not (
            0 <= box.x < box.x + box.width <= width and 0 <= box.y < box.y + box.height <= height
        ):
            raise ValueError(f"{box} is not inside a frame of {width}×{height}")
        picture, box = self.picture, self.orientation.stored_box(box, width, height)
        if size and (stored := self.orientation.size(*size)) != (box.width, box.height):
            picture, box = picture.resized(box, stored), Box(0, 0, *stored)
        mapping = mapping_for(self.colour, picture.bit_depth, picture.is_rgb, bit_depth)
        result = np.empty((box.height, box.width, 3), mapping.dtype)
        rows = max(_BAND_PIXELS // box.width, 1)
        for top in range(0, box.height, rows):
            band = Box(box.x, box.y + top, box.width, min(rows, box.height - top))
            mapping.apply(picture.codes(band), result[top : top + rows])
        return self.orientation.upright_copy(result)

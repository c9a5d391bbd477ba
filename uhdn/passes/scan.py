"""Pass 1: decode a clip once, and write down a few numbers about each frame."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from uhdn.box import Box
from uhdn.footage import Clip, Frame, Span
from uhdn.measure.bars import find_picture
from uhdn.measure.change import Change, ChangeMeter, shrink
from uhdn.measure.sharpness import sharpness

if TYPE_CHECKING:
    import pandas as pd

SCAN_VERSION = 1

_LOOK_EVERY = 3
_THUMBNAIL_PX = 320
_DETAIL_PX = 160

_BOX_COLUMNS = [f"picture_{name}" for name in Box._fields]
_SCHEMA = pa.schema(
    {
        "pts": pa.int64(),
        "digest": pa.int64(),
        "time_s": pa.float64(),
        "damaged": pa.bool_(),
        **dict.fromkeys(["width", "height", *_BOX_COLUMNS], pa.int32()),
        # Each row looks ahead, so that a span's last row holds the step into the next span.
        **dict.fromkeys(Change._fields, pa.float32()),
        "sharpness": pa.float32(),
        "thumbnail": pa.binary(),
        "detail": pa.binary(),
    }
)

Row = dict[str, Any]


def scan_span(clip: Clip, span: Span, *, threads: int = 2) -> pa.Table:
    """One row for each frame of the span. Only `join_spans` reads more than the JPEG columns."""
    rows = []
    for frame, box, row in _follow(clip.frames(span, overlap=True, threads=threads)):
        if len(rows) % _LOOK_EVERY == 0:
            row |= _look(frame, box, detail=len(rows) % (2 * _LOOK_EVERY) == 0)
        rows.append(row)
    return pa.Table.from_pylist(rows, _SCHEMA)


def join_spans(tables: Sequence[pa.Table]) -> "pd.DataFrame":
    """A clip's `frames` table, from the scans of all its spans in order."""
    frames: pd.DataFrame = pa.concat_tables(tables).to_pandas()
    changes = list(Change._fields)
    frames[changes] = frames[changes].shift(fill_value=0)
    mismatch = frames["mismatch"]
    frames["cut_score"] = mismatch / (0.1 + 2 * mismatch.rolling(7, 1, center=True).median())
    frames["transition"] = False
    return frames


def find_cuts(clip: Clip) -> list[int]:
    """The first frame of each shot but the first, without the scan's other measurements."""
    rows = [row for _, _, row in _follow(clip.frames())]
    scores = join_spans([pa.Table.from_pylist(rows, _SCHEMA)])["cut_score"]
    return [int(frame) for frame in np.flatnonzero(scores >= 1)]


def _follow(frames: Iterable[Frame]) -> Iterator[tuple[Frame, Box, Row]]:
    """Each frame, its picture and its row. The row gains its `Change` when the next frame comes."""
    meter = ChangeMeter()
    last = None
    for frame in frames:
        luma = frame.luma()
        box = find_picture(luma, frame.luma_range)
        small = shrink(luma[box.slices], frame.luma_range)
        if last is not None:
            last[0].update(meter(last[1], small)._asdict())
        row: Row = {
            **frame.mark._asdict(),
            "time_s": frame.time_s,
            "damaged": frame.damaged,
            "width": frame.width,
            "height": frame.height,
            **dict(zip(_BOX_COLUMNS, box, strict=True)),
        }
        last = row, small
        if not frame.beyond:
            yield frame, box, row


def _look(frame: Frame, box: Box, *, detail: bool) -> Row:
    """The measurements and pictures that only some frames get."""
    luma = frame.luma()[box.slices]
    score, region = sharpness(luma, frame.luma_range)
    return {
        "sharpness": score,
        "thumbnail": _jpeg(cv2.cvtColor(_thumbnail(frame, box), cv2.COLOR_RGB2BGR), quality=80),
        "detail": _jpeg(_detail(luma, frame.luma_range, region), quality=85) if detail else None,
    }


def _thumbnail(frame: Frame, box: Box) -> NDArray[Any]:
    scale = _THUMBNAIL_PX / max(box.width, box.height)
    size = max(1, round(box.width * scale)), max(1, round(box.height * scale))
    return frame.rgb(box, size=size)


def _detail(luma: NDArray[Any], luma_range: tuple[int, int], region: Box) -> NDArray[Any]:
    """The unscaled patch at the centre of `region`, in 8 bits."""
    centre = np.array([region.y + region.height // 2, region.x + region.width // 2])
    y, x = np.maximum(0, np.minimum(centre - _DETAIL_PX // 2, np.array(luma.shape) - _DETAIL_PX))
    patch = luma[y : y + _DETAIL_PX, x : x + _DETAIL_PX].astype(np.float32)
    black, white = luma_range
    return np.rint(np.clip((patch - black) * 255 / (white - black), 0, 255)).astype(np.uint8)


def _jpeg(picture: NDArray[Any], *, quality: int) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()

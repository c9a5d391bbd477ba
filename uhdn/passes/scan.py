"""Pass 1: decode a clip once, and write down a few numbers about each frame."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple

import cv2
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from uhdn.box import Box
from uhdn.footage import Clip, Frame, Span
from uhdn.measure.bars import find_picture
from uhdn.measure.change import SKETCH_SIZE, Change, ChangeMeter, Miniature, sketch
from uhdn.measure.cuts import cut_scores, find_flashes
from uhdn.measure.series import drift
from uhdn.measure.sharpness import sharpness
from uhdn.measure.transitions import find_sags, find_transitions
from uhdn.progress import track

SCAN_VERSION = 2

_LOOK_EVERY = 3
_THUMBNAIL_PX = 320
_DETAIL_PX = 160
_BATCH_ROWS = 256

_BOX_COLUMNS = [f"picture_{name}" for name in Box._fields]
_SKETCH = pa.binary(2 * SKETCH_SIZE[0] * SKETCH_SIZE[1])
_NO_CHANGE = bytes(_SKETCH.byte_width)
_SCHEMA = pa.schema(
    {
        "pts": pa.int64(),
        "digest": pa.int64(),
        "time_s": pa.float64(),
        "damaged": pa.bool_(),
        **dict.fromkeys(["width", "height", *_BOX_COLUMNS], pa.int32()),
        "contrast": pa.float32(),
        "power": pa.float32(),
        "sketch": _SKETCH,
        # These look ahead to the next frame, so that a span holds the step out of it.
        **dict.fromkeys(Change._fields, pa.float32()),
        "unexplained": _SKETCH,
        "sharpness": pa.float32(),
        "thumbnail": pa.binary(),
        "detail": pa.binary(),
    }
)

Row = dict[str, Any]


def scan_span(clip: Clip, span: Span, *, threads: int = 2) -> pa.Table:
    """One row for each frame of the span. All columns but the two JPEGs are for `join_spans`."""
    return _scan(clip.frames(span, overlap=True, threads=threads), look=True)


def join_spans(tables: Sequence[pa.Table]) -> pa.Table:
    """A clip's `frames` table, from the scans of all its spans in order.

    All that takes more than two frames to judge is judged here, so that span borders leave no
    trace. The columns of `Change` now hold the change from the frame before.
    """
    table = pa.concat_tables(tables)
    numbers = [field.name for field in table.schema if pa.types.is_primitive(field.type)]
    frames = {name: table[name].to_numpy() for name in numbers}
    change = {name: np.insert(frames[name], 0, 0)[:-1] for name in Change._fields}

    sketches = _sketches(table["sketch"])
    unexplained = np.roll(_sketches(table["unexplained"]), 1, axis=0)
    flash = find_flashes(sketches, change["mismatch"], frames["time_s"])
    unexplained[flash] = 0
    scores = np.where(flash, 0, cut_scores(change, frames["contrast"]))
    transition = find_transitions(sketches, unexplained, cuts=scores >= 1)
    brightness = sketches.mean(axis=1, dtype=np.float32)
    transition |= find_sags(frames["power"], brightness, change, cuts=scores >= 1)
    judged = {"flash": flash, "cut_score": scores, "transition": transition}
    return pa.table(frames | change | judged | {"drift": drift(sketches, change["coarse_change"])})


def find_cuts(clip: Clip) -> list[int]:
    """The first frame after each hard cut, without the scan's other measurements."""
    decoded = track(clip.frames(), "Finding cuts", clip.header.frame_estimate)
    frames = join_spans([_scan(decoded, look=False)])
    cuts = (frames["cut_score"].to_numpy() >= 1) & ~frames["transition"].to_numpy()
    return list(map(int, np.flatnonzero(cuts)))


def _sketches(column: pa.ChunkedArray) -> NDArray[np.float16]:
    array = column.combine_chunks()
    sketches = np.frombuffer(array.buffers()[1] or b"", np.float16)
    return sketches.reshape(-1, _SKETCH.byte_width // 2)[array.offset :][: len(array)]


def _scan(frames: Iterable[Frame], *, look: bool) -> pa.Table:
    rows = _rows(frames, look=look)
    batches = iter(lambda: list(islice(rows, _BATCH_ROWS)), [])
    return pa.Table.from_batches((pa.RecordBatch.from_pylist(b, _SCHEMA) for b in batches), _SCHEMA)


class _Seen(NamedTuple):
    frame: Frame
    box: Box
    miniature: Miniature

    def inside(self, other: "_Seen") -> Miniature:
        """Without the other frame's bars too, or bars that only one shows would look like a cut."""
        a, b = self.box, other.box
        if a == b or (self.frame.width, self.frame.height) != (
            other.frame.width,
            other.frame.height,
        ):
            return self.miniature
        x, y = max(a.x, b.x), max(a.y, b.y)
        right, bottom = min(a.x + a.width, b.x + b.width), min(a.y + a.height, b.y + b.height)
        return _miniature(self.frame, Box(x, y, right - x, bottom - y))


def _see(frame: Frame) -> _Seen:
    box = find_picture(frame.luma(), frame.luma_range)
    return _Seen(frame, box, _miniature(frame, box))


def _miniature(frame: Frame, box: Box) -> Miniature:
    return Miniature(frame.luma()[box.slices], frame.luma_range, frame.rgb(box, size=(24, 24)))


def _rows(frames: Iterable[Frame], *, look: bool) -> Iterator[Row]:
    meter = ChangeMeter()
    for index, (seen, ahead) in enumerate(pairwise(chain(map(_see, frames), [None]))):
        if seen is None or seen.frame.beyond:
            continue
        frame, box, miniature = seen
        row: Row = {
            **frame.mark._asdict(),
            "time_s": frame.time_s,
            "damaged": frame.damaged,
            "width": frame.width,
            "height": frame.height,
            **dict(zip(_BOX_COLUMNS, box, strict=True)),
            "contrast": miniature.contrast,
            "power": miniature.power.mean(),
            "sketch": sketch(miniature.levels).tobytes(),
            "unexplained": _NO_CHANGE,
        }
        if ahead is not None:
            change, unexplained = meter(seen.inside(ahead), ahead.inside(seen))
            row |= {**change._asdict(), "unexplained": unexplained.tobytes()}
        if look and index % _LOOK_EVERY == 0:
            row |= _look(frame, box, detail=index % (2 * _LOOK_EVERY) == 0)
        yield row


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

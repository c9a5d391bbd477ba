"""The four manifests' columns. The column reference is generated from this file."""

import pyarrow as pa

FORMAT_VERSION = 1

_TEXT, _WHOLE, _REAL = pa.string(), pa.int64(), pa.float64()


def _schema(*columns: tuple[str, pa.DataType, str]) -> pa.Schema:
    return pa.schema(pa.field(name, kind, metadata={"doc": doc}) for name, kind, doc in columns)


_CLIP_ID = ("clip_id", _TEXT, "The clip, known by its content and not by its name.")
_VERDICT = (
    ("kept", pa.bool_(), "Whether it passed its own checks and filters."),
    ("reason", _TEXT, "Why it was dropped; null if kept."),
)
_BOX = (
    ("x", _WHOLE, "Left edge in the upright source frame."),
    ("y", _WHOLE, "Top edge in the upright source frame."),
    ("width", _WHOLE, "In source pixels. Black bars are left out."),
    ("height", _WHOLE, "In source pixels. Black bars are left out."),
)

SCHEMAS = {
    "clips": _schema(
        _CLIP_ID,
        ("source", _TEXT, "Its path, from its SOURCE's own name down."),
        ("width", _WHOLE, "Upright; null if the header could not be read."),
        ("height", _WHOLE, "Upright; null if the header could not be read."),
        ("frame_count", _WHOLE, "Frames that decoded; null if it was not scanned."),
        ("capture_fps", _REAL, "The rate at which it was captured; null if nothing says."),
        ("transfer", _TEXT, "How it was read: `sdr`, `hlg`, `pq`, `slog3`, `raw`, …"),
        *_VERDICT,
        ("detail", _TEXT, "The cause of a drop, in words."),
    ),
    "shots": _schema(
        ("shot_id", _TEXT, "The clip's id and the shot's first frame."),
        _CLIP_ID,
        ("scene_id", _TEXT, "Shared by the shots that show one background."),
        ("first_frame", _WHOLE, "Counted from 0, in decoded order."),
        ("last_frame", _WHOLE, "Inclusive."),
        ("sharpness", _REAL, "Compared with `blur.min_sharpness`."),
        ("motion", _REAL, "The scan's rough motion, which only ranks shots."),
        ("similarity", _REAL, "Its best background match with another shot; null if none is near."),
        ("similar_to", _TEXT, "For `similar_background`, the shot that was kept instead."),
        *_VERDICT,
    ),
    "groups": _schema(
        ("group_id", _TEXT, "The clip's id and the group's first frame."),
        ("shot_id", _TEXT, "The shot that holds it."),
        _CLIP_ID,
        ("first_frame", _WHOLE, "Counted from 0, in decoded order."),
        ("last_frame", _WHOLE, "Inclusive."),
        *_BOX,
        ("span_ms", _REAL, "First frame to last, as captured; null if the rate is unknown."),
        ("sharpness", _REAL, "Compared with `blur.min_sharpness`."),
        ("motion", _REAL, "The scan's rough motion, which only ranks groups."),
        ("flow_px", _REAL, "Mean flow, first frame to last, in source px; null if not measured."),
        ("split", _TEXT, "`train` or `test`; null if dropped."),
        *_VERDICT,
    ),
    "samples": _schema(
        ("sample_id", _TEXT, "Follows from all that determines its pixels."),
        ("group_id", _TEXT, "The group whose frames it shows."),
        _CLIP_ID,
        ("split", _TEXT, "`train` (a crop) or `test` (the whole picture)."),
        ("path", _TEXT, "The folder of `frame1.png`, `frame2.png`, …, from the dataset's own."),
        *_BOX,
        ("flow_px", _REAL, "Mean flow over the sample, first frame to last, in source pixels."),
        ("hf_ratio", _REAL, "The middle frame's share of power beyond 0.2 cycles per pixel."),
        ("sha256", _TEXT, "Of its PNG files' bytes, joined in frame order."),
    ),
}

import subprocess
import sys

import cv2
import numpy as np
import pandas as pd
import pytest

from benchmarks.scan import open_clip
from tests.passes.films import faults, filmed, graded, scanned, starts, take
from uhdn.curate.shots import picture_box, split_shots
from uhdn.demo.render import write_clip
from uhdn.footage import Span
from uhdn.passes.scan import find_cuts, join_spans, scan_span


def joined_frame(spans):
    return join_spans(spans).to_pandas()


def decoded(jpeg):
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_UNCHANGED)


def test_span_borders_leave_no_trace(tmp_path):
    pictures = take(1, 240, size=(96, 64)) + take(2, 300, size=(96, 64))
    pictures[479:481] = graded(pictures[479:481], 3, 150)
    options = {"x264-params": "keyint=240:min-keyint=240:scenecut=0"}
    clip = open_clip(write_clip(tmp_path / "a.mp4", pictures, options=options))
    parts = [scan_span(clip, span) for span in clip.spans()]
    assert len(parts[0]) == 240  # So the cut is on a border.
    joined, whole = joined_frame(parts), joined_frame([scan_span(clip, Span(None, None, 540))])
    pd.testing.assert_frame_equal(joined, whole)
    assert starts(joined) == [240]


def test_the_table_holds_numbers_and_the_marks_of_a_straight_read(tmp_path):
    frames = filmed(tmp_path, take(1))
    marks = [frame.mark for frame in open_clip(tmp_path / "film.mp4").frames()]
    assert list(zip(frames["pts"], frames["digest"], strict=True)) == marks
    assert frames.index.equals(pd.RangeIndex(16))
    assert {dtype.kind for dtype in frames.dtypes} <= set("bif")
    assert frames["sharpness"].notna().tolist() == [index % 3 == 0 for index in range(16)]


@pytest.mark.parametrize(("size", "px"), [((256, 144), 2), ((640, 360), 20), ((144, 256), 12)])
def test_motion_is_a_share_of_the_longer_side(tmp_path, size, px):
    motion = filmed(tmp_path, take(1, 8, px, size))["motion"]
    assert motion[0] == 0
    assert motion[1:].median() == pytest.approx(px / max(size), rel=0.1)


def test_bars_are_in_no_picture_and_no_measurement(tmp_path):
    plain = take(1, 7, 4, (480, 200))
    barred = [np.pad(picture, ((36, 36), (0, 0), (0, 0))) for picture in plain]
    clips = [
        open_clip(write_clip(tmp_path / name, pictures, options={"qp": "0"}))
        for name, pictures in {"plain.mp4": plain, "barred.mp4": barred}.items()
    ]
    without, within = (scan_span(clip, clip.spans()[0]) for clip in clips)
    for column in ("sharpness", "motion", "mismatch", "contrast", "detail"):
        assert within[column] == without[column]
    thumbnail = decoded(within["thumbnail"][0].as_py())
    expected = cv2.resize(plain[0][..., ::-1], (320, 133))
    assert cv2.absdiff(*(cv2.blur(picture, (5, 5)) for picture in (thumbnail, expected))).mean() < 4
    assert decoded(within["detail"][0].as_py()).shape == (160, 160)


@pytest.mark.parametrize(("count", "size"), [(1, (64, 64)), (2, (16, 16)), (5, (400, 8))])
def test_the_smallest_clips(tmp_path, count, size):
    pictures = [picture[: size[1], : size[0]].copy() for picture in take(1, count, 1, (400, 64))]
    frames = filmed(tmp_path, pictures)
    assert split_shots(frames, threshold=1) == [(0, count - 1, False)]
    assert picture_box(frames, 0, count - 1) == (0, 0, *size)


def test_a_span_without_frames_adds_nothing(tmp_path):
    clip = open_clip(write_clip(tmp_path / "a.mp4", take(1)))
    table = scan_span(clip, clip.spans()[0])
    pd.testing.assert_frame_equal(joined_frame([table, table[:0]]), joined_frame([table]))
    assert split_shots(joined_frame([table[:0]]), threshold=1) == []


def test_find_cuts_in_hlg(tmp_path):
    path = write_clip(tmp_path / "a.mp4", take(1, 7) + take(2, 5) + take(3, 6), hlg=True)
    assert find_cuts(open_clip(path)) == [7, 12]


def test_workers_import_neither_torch_nor_pandas():
    code = "import sys, uhdn.passes.scan; sys.exit(bool({'torch', 'pandas'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_real_edited_clips(data):
    assert starts(scanned(data / "footage/bikes.mp4")) == [30, 76, 137, 187, 242]
    _, dissolve, _, last = split_shots(scanned(data / "footage/nasa_13013.mp4"), threshold=1)
    assert dissolve[2] and 120 <= dissolve[0] <= 127 and 147 <= dissolve[1] <= 155
    assert last == (202, 324, False)


@pytest.mark.parametrize(
    "name", ["footage/sam2_02_cups.mp4", "footage/hdr10-av1.mp4", "awkward/box.mp4"]
)
def test_real_single_shots_lose_nothing(data, name):
    frames = scanned(data / name)
    assert (starts(frames), faults(frames)) == ([], {})
    assert picture_box(frames, 0, len(frames) - 1) == (0, 0, frames.width[0], frames.height[0])

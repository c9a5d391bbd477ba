"""Files that other people's cameras and programs wrote."""

import numpy as np
import pytest

from tests.footage.media import first_frame, open_clip
from uhdn.errors import FootageError, Reason
from uhdn.footage import seeking

CLIPS = {
    "footage/sam2_01_dog.mp4": (289, 1280, 720, "sdr"),
    "footage/sam2_02_cups.mp4": (300, 1280, 720, "sdr"),
    "footage/sam2_04_coffee.mp4": (287, 1280, 720, "sdr"),
    "footage/sam2_05_default_juggle.mp4": (247, 1280, 720, "sdr"),
    "footage/robot_unitree.mp4": (174, 1024, 576, "sdr"),
    "footage/cup.mp4": (217, 640, 480, "sdr"),
    "footage/portrait_4k60.mp4": (18, 2160, 3840, "sdr"),
    "footage/sample_edit_list.mp4": (77, 1080, 1920, "hlg"),
    "footage/hdr10-av1.mp4": (127, 720, 1280, "pq"),
    "footage/sample_with_colr_mdcv_and_clli.mp4": (60, 1920, 1080, "pq"),
    "footage/bikes.mp4": (250, 640, 272, "sdr"),
    "footage/nasa_13013.mp4": (325, 320, 180, "sdr"),
    "awkward/box.mp4": (455, 640, 480, "sdr"),
    "awkward/sample_sef_slow_motion.mp4": (63, 320, 240, "sdr"),
    "awkward/sample_android_slow_motion.mp4": (7, 1280, 720, "sdr"),
}


@pytest.mark.parametrize("name", CLIPS)
def test_count_size_transfer_and_a_seek(data, monkeypatch, name):
    monkeypatch.setattr(seeking, "SPAN_FRAMES", 30)
    clip = open_clip(data / name)
    frames = (frame for span in clip.spans() for frame in clip.frames(span))
    marks, times, damaged = zip(*((f.mark, f.time_s, f.damaged) for f in frames), strict=True)
    assert (len(marks), clip.header.width, clip.header.height, clip.colour.transfer) == CLIPS[name]
    assert not any(damaged) and np.diff(times).min() > 0
    number = min(len(marks) // 2, 40)
    (frame,) = clip._reader.pick({number: marks[number]}, threads=2)
    assert frame.luma().shape == (clip.header.height, clip.header.width)


def test_slow_motion_reports_its_capture_rate(data):
    header = open_clip(data / "awkward/sample_sef_slow_motion.mp4").header
    assert (header.playback_fps, header.capture_fps) == (30, 240)


def test_a_phones_full_range_bt601_is_followed(data):
    colour = open_clip(data / "footage/portrait_4k60.mp4").colour
    assert colour.describe() == "SDR, BT.709, BT.601 matrix, full range (from its tags)"


@pytest.mark.parametrize(
    ("name", "detail"),
    [
        ("video_dovi_3840x2160_30fps_dav1_10.mp4", "no decoder.*dav1"),
        ("sony-a7-xavc.MP4", "no frames"),
    ],
)
def test_unreadable_clips_say_why(data, name, detail):
    with pytest.raises(FootageError, match=detail) as error:
        open_clip(data / "awkward" / name)
    assert error.value.reason == Reason.UNREADABLE


@pytest.mark.parametrize("name", [name for name, facts in CLIPS.items() if facts[3] != "sdr"])
def test_real_hdr_spans_the_range_without_clipping(data, name):
    picture = first_frame(data / name).rgb()
    darkest, brightest = np.percentile(picture, [0.1, 99.9])
    assert darkest < 55 and brightest > 225 and picture.max() < 255


def test_the_colour_chart_develops_to_neutral_greys(data):
    picture = first_frame(data / "raw/colorchart.dng").rgb()
    columns = (703, 812, 921, 1030, 1138)
    greys = np.array([picture[912:942, x - 15 : x + 15].mean(axis=(0, 1)) for x in columns])
    assert np.ptp(greys, axis=1).max() <= 8
    assert (np.diff(greys, axis=0) < -10).all()

from fractions import Fraction

import av
import cv2
import numpy as np
import pandas as pd
import pytest

from tests.passes.films import across, faults, filmed, noisy, scanned, starts, take, walker
from uhdn.curate.cadence import group_faults
from uhdn.demo.render import write_clip


def timed(time_s):
    """The `frames` of a steady pan with these timestamps."""
    changes = {"peak_change": 50.0, "mean_change": 5.0, "coarse_change": 5.0, "drift": 40.0}
    flags = dict.fromkeys(["damaged", "flash", "transition"], False)
    rest = {"width": 640, "height": 360, "motion": 0.01, "cut_score": 0.1}
    return pd.DataFrame({"time_s": np.asarray(time_s, float), **changes, **flags, **rest})


@pytest.mark.parametrize("fps", [24000 / 1001, 120000 / 1001, 120, 240, 480])
def test_millisecond_ticks_drop_nothing(fps):
    assert faults(timed(np.round(np.arange(2000) / fps, 3))) == {}


@pytest.mark.parametrize("fps", [30, 120, 240])
def test_a_missing_frame_shows_through_the_ticks(fps):
    times = np.round(np.delete(np.arange(60), 25) / fps, 3)
    assert faults(timed(times)) == across(25, "irregular_timing")


def test_jitter_and_drift_drop_nothing():
    rng = np.random.default_rng(0)
    assert faults(timed((np.arange(5000) + rng.uniform(-0.15, 0.15, 5000)) / 30)) == {}
    assert faults(timed(np.cumsum(rng.normal(1, 0.05, 5000)) / 30)) == {}
    assert faults(timed(np.cumsum(np.linspace(1 / 30, 1 / 29, 500)))) == {}


@pytest.mark.parametrize("every", [3, 5])
def test_frames_dropped_in_a_pattern(every):
    times = [number / 30 for number in range(90) if number % every]
    assert len(faults(timed(times))) == len(times) - 8


@pytest.mark.parametrize(("old", "new"), [(30, 120), (120, 30), (24, 30), (60, 50), (100, 120)])
def test_only_groups_with_both_rates_are_dropped(old, new):
    times = np.cumsum([1 / old] * 31 + [1 / new] * 30)
    assert faults(timed(times)) == dict.fromkeys(range(23, 30), "irregular_timing")


def test_a_clock_that_restarts():
    assert faults(timed(np.r_[0:30, 0:30] / 30)) == across(30, "irregular_timing")


@pytest.mark.parametrize("time", [np.nan, 0])
def test_without_timestamps_nothing_is_dropped(time):
    assert faults(timed([time] * 30)) == {}


def test_damage_and_a_change_of_size():
    frames = timed(np.arange(60) / 30)
    frames.loc[15, "damaged"] = True
    frames.loc[40:, "width"] = 320
    damaged = dict.fromkeys(range(7, 16), "damaged_frames")
    assert faults(frames) == damaged | across(40, "size_change")


def test_groups_of_any_span_or_none():
    frames = timed(np.delete(np.arange(60), 25) / 30)
    reasons = group_faults(frames, np.array([8, 9, 24, 25]), 16)
    assert reasons.tolist() == [None, "irregular_timing", "irregular_timing", None]
    assert len(group_faults(frames[:1], np.array([], int), 8)) == 0


@pytest.mark.parametrize(
    "pictures",
    [
        lambda: take(1, 32, 1),
        lambda: take(1, 32, 30),
        lambda: list(noisy(walker(range(20, 116, 3)))),
    ],
    ids=["slow pan", "fast pan", "small subject"],
)
def test_24_fps_padded_to_30_and_encoded_again(tmp_path, pictures):
    source = pictures()
    options = {"fps": 30, "crf": "21", "preset": "medium"}
    assert faults(filmed(tmp_path, source, **options)) == {}
    frames = filmed(tmp_path, [source[index * 4 // 5] for index in range(40)], **options)
    assert frames["digest"].nunique() > 32
    assert faults(frames) == dict.fromkeys(range(32), "repeated_frames")
    assert starts(frames) == []


def test_24_fps_padded_to_120(tmp_path):
    frames = filmed(tmp_path, [picture for picture in take(1, 8, 6) for _ in range(5)])
    assert [faults(frames)[first] for first in range(5, 27)] == ["repeated_frames"] * 22


def test_one_repeat_costs_only_its_groups(tmp_path):
    pictures = take(1, 30)
    assert faults(filmed(tmp_path, pictures[:15] + pictures[14:])) == across(15, "repeated_frames")


def test_inside_a_freeze_the_picture_is_merely_still(tmp_path):
    pictures = take(1, 30)
    frames = filmed(tmp_path, pictures[:15] + [pictures[14]] * 12 + pictures[15:])
    assert faults(frames) == dict.fromkeys([*range(7, 14), *range(19, 26)], "repeated_frames")


def test_a_subject_that_turns_back_does_not_stall(tmp_path):
    places = np.rint(100 + 80 * np.sin(np.arange(50) / 4)).astype(int)
    assert faults(filmed(tmp_path, walker(places, side=32))) == {}


@pytest.mark.parametrize("px", [0.5, 3, 20])
def test_a_frame_removed_and_the_timestamps_made_regular(tmp_path, px):
    pictures = take(1, 30, px)
    del pictures[15]
    frames = filmed(tmp_path, pictures)
    assert (starts(frames), faults(frames)) == ([], across(15, "irregular_timing"))


def test_a_missing_number_in_a_sequence(tmp_path):
    for number, picture in enumerate(take(1, 30, 0)):
        if number != 15:
            cv2.imwrite(tmp_path / f"frame{number}.png", picture)
    assert faults(scanned(tmp_path)) == across(15, "irregular_timing")


def test_matroska_at_240_fps(tmp_path):
    assert faults(scanned(write_clip(tmp_path / "a.mkv", take(1, 60), fps=240))) == {}


def test_a_real_clip_that_repeats_every_other_frame_midway(data):
    found = faults(scanned(data / "footage/robot_unitree.mp4"))
    assert set(found.values()) == {"repeated_frames"}
    assert set(range(35, 115)) <= set(found) <= set(range(20, 125))


def test_a_stream_whose_size_changes(tmp_path):
    pictures = take(1, 30, size=(320, 180))
    smaller = [cv2.resize(picture, (256, 144)) for picture in pictures[15:]]
    parts = write_clip(tmp_path / "a.h264", pictures[:15]), write_clip(tmp_path / "b.h264", smaller)
    (tmp_path / "both.h264").write_bytes(b"".join(part.read_bytes() for part in parts))
    with av.open(tmp_path / "both.h264") as raw, av.open(tmp_path / "both.mkv", "w") as muxed:
        stream = muxed.add_stream_from_template(raw.streams.video[0])
        for number, packet in enumerate(packet for packet in raw.demux() if packet.size):
            packet.stream, packet.time_base = stream, Fraction(1, 30)
            packet.pts = packet.dts = number
            muxed.mux(packet)
    frames = scanned(tmp_path / "both.mkv")
    assert (starts(frames), faults(frames)) == ([], across(15, "size_change"))

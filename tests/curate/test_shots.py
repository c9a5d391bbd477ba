from fractions import Fraction
from itertools import chain

import av
import cv2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.footage.media import encode, x264
from tests.passes.films import faults, filmed, graded, noisy, scanned, starts, take, walker
from uhdn.curate.shots import group_boxes, picture_box, split_shots


@given(st.lists(st.tuples(st.floats(0, 2), st.booleans()), min_size=1))
def test_stretches_cover_the_clip_and_no_shot_holds_a_cut(rows):
    frames = pd.DataFrame(rows, columns=["cut_score", "transition"])
    stretches = split_shots(frames, threshold=0.8)
    assert [f for a, b, _ in stretches for f in range(a, b + 1)] == list(range(len(rows)))
    for first, last, fades in stretches:
        assert (frames["transition"][first : last + 1] == fades).all()
        assert fades or (frames["cut_score"][first + 1 : last + 1] < 0.8).all()


@pytest.mark.parametrize(("gain", "lift"), [(1, 0), (0.1, 0), (0.15, 110)])
@pytest.mark.parametrize("px", [0, 2, 25])
def test_cuts_at_any_exposure_and_speed(tmp_path, gain, lift, px):
    pictures = chain(*(take(seed, count, px) for seed, count in enumerate([12, 3, 10, 1, 12])))
    assert starts(filmed(tmp_path, graded(pictures, gain, lift))) == [12, 15, 25, 26]


def test_a_cut_to_the_same_palette(tmp_path):
    pictures = take(1, 20)
    assert starts(filmed(tmp_path, pictures[:10] + [p[::-1].copy() for p in pictures[10:]])) == [10]


def test_a_cut_in_colour_alone(tmp_path):
    red, green = (np.full((64, 96, 3), rgb, np.uint8) for rgb in ([200, 40, 40], [40, 88, 40]))
    assert starts(filmed(tmp_path, [red] * 9 + [green] * 9)) == [9]


def test_a_jump_within_one_set_up(tmp_path):
    assert starts(filmed(tmp_path, walker([*range(10, 22), *range(120, 132)], side=48))) == [12]


def test_no_frame_of_the_next_shot_leaks_in(tmp_path):
    frames = filmed(tmp_path, take(1, 47) + take(2, 30), fps=Fraction(24000, 1001))
    assert split_shots(frames, threshold=1) == [(0, 46, False), (47, 76, False)]


def test_a_change_of_rate_neither_shifts_nor_makes_a_cut(tmp_path):
    times = [*range(0, 80, 4), *range(80, 120)]
    first, second = take(1, 120, 1), take(2, 120, 1)
    pictures = [(first if index < 41 else second)[time] for index, time in enumerate(times)]
    video = [av.VideoFrame.from_ndarray(rgb).reformat(format="yuv420p") for rgb in pictures]
    frames = scanned(encode(tmp_path / "a.mp4", video, fps=120, pts=times, **x264()))
    assert starts(frames) == [41]
    spanning = {first: reason for first, reason in faults(frames).items() if first < 33}
    assert spanning == dict.fromkeys(range(13, 20), "irregular_timing")


@pytest.mark.parametrize("lifts", [[60], [255], [255, 255, 255], [255, 140, 70, 30]])
@pytest.mark.parametrize("px", [0, 4])
def test_a_flash_is_no_cut(tmp_path, lifts, px):
    pictures = take(1, 30, px)
    for index, lift in enumerate(lifts, 12):
        pictures[index] = graded([pictures[index]], 1, lift)[0]
    frames = filmed(tmp_path, pictures, fps=24)
    assert (starts(frames), faults(frames)) == ([], {})


def test_a_flash_over_half_the_frame_is_no_cut(tmp_path):
    pictures = take(1, 24)
    pictures[12][72:] = 255
    assert starts(filmed(tmp_path, pictures)) == []


def test_a_flash_does_not_hide_a_cut(tmp_path):
    pictures = take(1, 12) + graded(take(1, 2), 0, 255) + take(2, 12)
    assert starts(filmed(tmp_path, pictures)) == [12, 14]


def test_a_whip_pan_is_no_cut(tmp_path):
    (scene,) = take(1, 1, size=(1000, 144))
    speeds = np.pad(np.hanning(12) * 90, 10).astype(int) + 1
    pictures = [
        cv2.blur(scene, (speed // 2 + 1, 1))[:, x : x + 256].copy()
        for x, speed in zip(np.cumsum(speeds), speeds, strict=True)
    ]
    assert starts(filmed(tmp_path, pictures, fps=24)) == []


@pytest.mark.parametrize("size", [(160, 120), (320, 180), (640, 360)])
def test_a_pan_of_250_px_a_group_is_one_faultless_shot(tmp_path, size):
    frames = filmed(tmp_path, take(4, 24, 250 / 8, size))
    assert (starts(frames), faults(frames)) == ([], {})


@pytest.mark.parametrize("crf", ["14", "28"])
def test_keyframes_in_a_still_picture_are_neither_cuts_nor_faults(tmp_path, crf):
    frames = filmed(tmp_path, noisy(take(2, 40, 0)), crf=crf, g="12", preset="medium")
    assert (starts(frames), faults(frames)) == ([], {})


def blend(old, new, shares):
    return [cv2.addWeighted(a, 1 - s, b, s, 0) for a, b, s in zip(old, new, shares, strict=True)]


@pytest.mark.parametrize(("length", "px"), [(4, 1), (24, 1), (30, 4), (240, 0.2)])
@pytest.mark.parametrize("gains", [(1, 1), (1, 0), (0, 1)], ids=["dissolve", "out", "in"])
def test_dissolves_and_fades(tmp_path, length, px, gains):
    shares = np.r_[np.zeros(40), np.linspace(0, 1, length + 2)[1:-1], np.ones(40)]
    old, new = (graded(take(i, len(shares), px, (160, 90)), g) for i, g in enumerate(gains))
    _, (first, last, fades), _ = split_shots(filmed(tmp_path, blend(old, new, shares)), threshold=1)
    assert fades
    assert 39 - length // 4 <= first <= 40 + length // 10
    assert 39 + length - length // 10 <= last <= 40 + length + length // 4


def test_a_change_of_exposure_or_focus_is_no_transition(tmp_path):
    pictures = take(1, 40, 1)
    darker = blend(pictures, graded(pictures, 0.7), np.linspace(-1, 2, 40).clip(0, 1))
    softer = [cv2.GaussianBlur(p, (0, 0), 0.1 + i / 10) for i, p in enumerate(pictures)]
    dipping = blend(pictures, graded(pictures, 0.65), np.hanning(40))
    assert [starts(filmed(tmp_path, film)) for film in (darker, softer, dipping)] == [[], [], []]


def boxes(*rows):
    names = ["width", "height", "picture_x", "picture_y", "picture_width", "picture_height"]
    return pd.DataFrame(rows, columns=names)


def test_bars_hold_through_the_frames_that_hide_them():
    frames = boxes(*[(640, 360, 0, 0, 640, 360)] * 6, *[(640, 360, 0, 45, 640, 270)] * 4)
    assert picture_box(frames, 0, 9) == (0, 45, 640, 270)
    assert picture_box(frames, 0, 5) == (0, 0, 640, 360)


def test_an_edge_that_moves_is_no_bar():
    frames = boxes(*[(640, 360, x, 0, 640 - x, 360) for x in range(10, 100, 5)])
    assert picture_box(frames, 0, 17) == (0, 0, 640, 360)


def test_groups_after_a_change_of_size_have_their_own_box():
    frames = boxes(*[(640, 360, 0, 40, 640, 280)] * 10, *[(320, 180, 0, 20, 320, 140)] * 20)
    large, small = (0, 40, 640, 280), (0, 20, 320, 140)
    assert group_boxes(frames, 0, 29, np.array([0, 10, 20])) == [large, small, small]

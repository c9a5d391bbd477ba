import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from uhdn.curate.blur import group_sharpness, shot_sharpness


def every_third(*values):
    scores = np.full(3 * len(values), np.nan)
    scores[::3] = values
    return scores


def test_a_shot_is_as_sharp_as_its_best_stretch():
    assert shot_sharpness(every_third(*[0.1] * 50, 1.2, 0.9, 1.1, *[0.1] * 50)) == 0.9


def test_one_sharp_frame_does_not_save_a_shot():
    assert shot_sharpness(every_third(0.1, 0.1, 2.0, 0.1, 0.1)) == 0.1


def test_a_shot_shorter_than_a_stretch_is_judged_by_what_it_has():
    assert shot_sharpness(every_third(0.8, 0.7)) == 0.7


def test_nothing_measured_gives_nan():
    assert np.isnan(shot_sharpness(np.full(2, np.nan)))
    assert np.isnan(group_sharpness(np.full(9, np.nan), np.array([0]), 8)).all()


def test_a_focus_hunt_spoils_only_its_own_group():
    scores = every_third(1, 1, 1, 1, 0.2, 1, 1, 1, 0.9)
    assert group_sharpness(scores, np.array([0, 9, 18]), 8).tolist() == [1, 0.2, 0.9]


def test_a_group_between_measurements_takes_the_value_between_them():
    assert group_sharpness(every_third(0, 3), np.array([1]), 1).tolist() == [1]


def test_no_groups():
    assert len(group_sharpness(every_third(1), np.array([], int), 8)) == 0


@given(st.lists(st.floats(0, 4), min_size=6, max_size=40), st.integers(8, 16))
def test_groups_agree_with_a_loop_and_never_beat_their_shot(values, span):
    scores = every_third(*values)
    firsts = np.arange(len(scores) - span)
    groups = group_sharpness(scores, firsts, span)
    assert groups.tolist() == [np.nanmin(scores[first : first + span + 1]) for first in firsts]
    assert groups.max() <= shot_sharpness(scores)

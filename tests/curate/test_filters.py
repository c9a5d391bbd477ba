import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.curate.tables import NOBODY, choose, clip_id, made_up_tables, motion_map
from uhdn.curate import filters
from uhdn.curate.review import Verdicts, check_review, resolve_review
from uhdn.errors import UhdnError
from uhdn.recipe import Review, load_recipe

RECIPE = load_recipe()


def kept(table, column="group_id"):
    return list(table.loc[table["reason"].isna(), column])


def keeping(*ids):
    return Verdicts(keep=frozenset(ids))


@pytest.fixture
def takes():
    shots, groups = made_up_tables([1, 1, 1])
    return shots.assign(scene_id="one", motion=[1, 3, 2]), groups


def test_the_liveliest_group_of_each_quarter_is_sampled():
    groups = made_up_tables([1], groups_a_shot=12)[1]
    groups["motion"] = [9, 8, 7, 6, 6.5, 5, 1, 1, 2, 0, 0.5, 0]
    chosen = filters.sample_groups(groups, NOBODY, per_shot=4, seed=0)
    assert kept(chosen, "first_frame") == [0, 36, 72, 90]


@given(st.integers(1, 40), st.integers(1, 12), st.integers(0, 9))
def test_a_quota_is_met_from_usable_groups_and_a_larger_one_only_adds(count, quota, seed):
    groups = made_up_tables([1], groups_a_shot=count, seed=seed)[1]
    groups.loc[groups["sharpness"] < 0.9, "reason"] = "blurry"
    few, more = (
        filters.sample_groups(groups, NOBODY, per_shot=n, seed=0) for n in (quota, quota + 1)
    )
    assert len(kept(few)) == min(quota, len(kept(groups)))
    assert set(kept(few)) <= set(kept(more)) <= set(kept(groups))


def test_the_liveliest_take_is_kept_and_named_by_the_others(takes):
    shots = filters.drop_similar(*takes, RECIPE.similar, NOBODY, in_dataset=set())
    assert kept(shots, "clip_id") == [clip_id(1)]
    assert list(shots["similar_to"].dropna()) == [shots["shot_id"][1]] * 2


def test_a_take_in_the_dataset_beats_a_livelier_one(takes):
    shots = filters.drop_similar(
        *takes, RECIPE.similar, NOBODY, in_dataset={takes[0]["shot_id"][0]}
    )
    assert kept(shots, "clip_id") == [clip_id(0)]


def test_a_take_with_no_usable_group_does_not_win(takes):
    shots, groups = takes
    groups.loc[groups["clip_id"] == clip_id(1), "reason"] = "repeated_frames"
    shots = filters.drop_similar(shots, groups, RECIPE.similar, NOBODY, in_dataset=set())
    assert kept(shots, "clip_id") == [clip_id(2)]


def test_a_take_kept_by_the_user_never_pushes_out_its_rival(takes):
    present = {takes[0]["shot_id"][0]}
    for _ in range(2):
        shots = filters.drop_similar(
            *takes, RECIPE.similar, keeping(clip_id(1)), in_dataset=present
        )
        present = set(kept(shots, "shot_id"))
        assert kept(shots, "clip_id") == [clip_id(0), clip_id(1)]


def test_one_group_can_be_saved_from_a_blurry_still_shot():
    shots, groups = (t.assign(sharpness=0.0, flow_px=0.0) for t in made_up_tables([1]))
    wanted = groups["group_id"][2]
    shots, groups, samples = choose(shots, groups, RECIPE, lambda _: motion_map(0), keeping(wanted))
    assert kept(groups) == list(samples["group_id"].unique()) == [wanted]
    assert kept(shots, "clip_id") == [clip_id(0)]
    assert set(groups["reason"].dropna()) == {"blurry"}


def test_a_kept_clip_keeps_its_still_groups_only_if_it_has_no_others():
    groups = made_up_tables([1, 1], groups_a_shot=2)[1].assign(flow_px=[1, 9, 1, 1])
    groups = filters.drop_low_motion(groups, keeping(clip_id(0), clip_id(1)), min_px=3)
    assert list(groups["reason"].isna()) == [False, True, True, True]


SOURCES = ["A/CLIP/C0001.MP4", "A/CLIP/C0002.MP4", "B/CLIP/C0001.MP4", "cafe\u0301 [1].mov"]
CLIPS = pd.DataFrame({"clip_id": map(clip_id, range(4)), "source": SOURCES})
CLIPS = CLIPS.assign(path="/cards/" + CLIPS["source"], online=True)


@pytest.mark.parametrize(
    ("entry", "numbers"),
    [
        ("B/CLIP/C0001.MP4", [2]),
        ("B\\CLIP\\C0001.MP4 ", [2]),
        ("C0002.MP4", [1]),
        ("./A/", [0, 1]),
        ("/cards/B", [2]),
        ("caf\u00e9 [1].mov", [3]),
        (clip_id(1), [1]),
    ],
)
def test_what_a_review_entry_names(entry, numbers):
    assert resolve_review(Review(keep=(), drop=entry), CLIPS).drop == set(map(clip_id, numbers))


@pytest.mark.parametrize(
    ("keep", "drop", "message"),
    [
        ("C0001.MP4", (), "more than one thing: A/CLIP/C0001.MP4.*B/CLIP/C0001.MP4"),
        ("CLIP", (), "more than one thing"),
        ("0002.MP4", (), "matches no source"),
        ("", (), "matches no source"),
        ((), clip_id(9), "matches no source"),
        ((), f"{clip_id(0)}-g000009-x0016-y0032-0123abcd", f"its group, {clip_id(0)}-g000009,"),
        ((), f"{clip_id(0)}-g000001", "its clip does not have"),
        ("C0002.MP4", "A", "review.drop covers it"),
        (f"{clip_id(0)}-g000009", f"{clip_id(0)}-s000000", "review.drop covers it"),
    ],
)
def test_entries_that_are_refused(keep, drop, message):
    with pytest.raises(UhdnError, match=message):
        check_review(resolve_review(Review(keep=keep, drop=drop), CLIPS), *made_up_tables([1]))

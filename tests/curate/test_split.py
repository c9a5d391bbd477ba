import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.curate.tables import clip_id, made_up_tables
from uhdn.curate.split import find_leaks, split_groups


def split(shots, groups, test_groups=15, seed=0, **before):
    return split_groups(shots, groups, test_groups=test_groups, seed=seed, **before)


def on(groups, side, column="group_id"):
    return set(groups.loc[groups["split"] == side, column])


def of_clips(tables, count):
    return [table[table["clip_id"] < clip_id(count)] for table in tables]


@st.composite
def shoots(draw):
    """Clips of one or a few shots, and films, some of which share scenes."""
    counts = draw(st.lists(st.sampled_from([1, 1, 1, 2, 3, 12]), min_size=2, max_size=25))
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    shots, groups = made_up_tables(counts, groups_a_shot=3)
    retakes = rng.random(len(shots)) < 0.2
    shots.loc[retakes, "scene_id"] = rng.choice(shots["scene_id"].to_numpy(), retakes.sum())
    groups.loc[rng.random(len(groups)) < 0.3, "reason"] = "low_motion"
    return shots, groups


def test_the_papers_shoot_gives_one_group_from_each_bin_and_clip():
    groups, _ = split(*made_up_tables([1] * 150))
    bins = pd.qcut(groups["flow_px"], 15, labels=False)
    assert sorted(bins[groups["split"] == "test"]) == list(range(15))
    assert len(on(groups, "test", "clip_id")) == 15
    assert (groups["reason"] == "test_clip").sum() == 15 * 5


def test_the_seed_changes_the_draw():
    tables = made_up_tables([1] * 100)
    assert on(split(*tables, seed=1)[0], "test") != on(split(*tables, seed=2)[0], "test")


@pytest.mark.parametrize(("clips", "tests"), [(1, 0), (2, 1), (9, 1), (10, 2), (74, 14), (99, 15)])
def test_few_clips_give_a_fifth_and_at_least_one(clips, tests):
    groups, _ = split(*made_up_tables([1] * clips))
    assert len(on(groups, "test")) == tests
    assert len(on(groups, "train", "clip_id")) == clips - tests


@pytest.mark.parametrize(("shots", "tests"), [(10, 0), (11, 2), (40, 8)])
def test_an_edited_films_scenes_count_as_clips(shots, tests):
    assert len(on(split(*made_up_tables([shots]))[0], "test", "shot_id")) == tests


def test_takes_of_one_scene_all_train():
    shots, groups = made_up_tables([1] * 6)
    assert set(split(shots.assign(scene_id="one"), groups)[0]["split"]) == {"train"}


@given(shoots())
def test_nothing_leaks_and_something_trains(shoot):
    shots, groups = shoot[0], split(*shoot)[0]
    scene = shots.set_index("shot_id")["scene_id"]
    short = shots[shots.groupby("clip_id")["shot_id"].transform("size") <= 10]
    barred = set(short.loc[short["clip_id"].isin(on(groups, "test", "clip_id")), "scene_id"])
    barred |= set(scene[list(on(groups, "test", "shot_id"))])
    assert not barred & set(scene[list(on(groups, "train", "shot_id"))])
    assert on(groups, "train")
    assert find_leaks(shots, groups, groups) == []


@given(shoots())
def test_the_order_of_rows_changes_nothing(shoot):
    (groups, sides), (again, same) = split(*shoot), split(*(table[::-1] for table in shoot))
    assert groups.equals(again[::-1])
    assert sides == same


@given(shoots(), st.integers(1, 24), st.integers(0, 9))
def test_new_clips_and_a_new_seed_move_nothing_across(shoot, count, seed):
    before, sides = split(*of_clips(shoot, count))
    after, _ = split(*shoot, seed=seed, sides=sides, tested=on(before, "test"))
    assert not on(before, "train", "shot_id") & on(after, "test", "shot_id")
    assert not on(before, "test", "shot_id") & on(after, "train", "shot_id")
    assert on(before, "test") <= on(after, "test")
    assert find_leaks(shoot[0], after, after) == []


@given(shoots())
def test_splitting_again_changes_nothing(shoot):
    groups, sides = split(*shoot)
    again, same = split(*shoot, sides=sides, tested=on(groups, "test"))
    assert groups.equals(again)
    assert sides == same


def test_vacancies_fill_from_new_clips():
    tables = made_up_tables([1] * 30)
    before, sides = split(*of_clips(tables, 10))
    after, _ = split(*tables, sides=sides, tested=on(before, "test"))
    added = on(after, "test", "clip_id") - on(before, "test", "clip_id")
    assert len(added) == 4
    assert min(added) >= clip_id(10)


def test_a_test_clip_stays_one_when_its_group_goes_or_it_sits_out_a_build():
    shots, groups = made_up_tables([1] * 5)
    before, sides = split(shots, groups)
    [clip], tested = on(before, "test", "clip_id"), on(before, "test")
    _, sides = split(*(t[t["clip_id"] != clip] for t in (shots, groups)), sides=sides)
    groups.loc[groups["group_id"].isin(tested), "reason"] = "blurry"
    after, _ = split(shots, groups, sides=sides, tested=tested)
    assert on(after, "test", "clip_id") == {clip}


def test_a_film_that_is_one_clip_for_a_build_gets_its_sides_back():
    shots, groups = made_up_tables([12])
    before, sides = split(shots, groups)
    fewer = shots[2:], groups[groups["shot_id"].isin(shots["shot_id"][2:])]
    _, sides = split(*fewer, sides=sides, tested=on(before, "test"))
    after, _ = split(shots, groups, sides=sides)
    assert on(after, "train") == on(before, "train")


def test_a_leak_is_found_by_clip_and_by_scene():
    shots, groups = made_up_tables([1, 1, 1], groups_a_shot=2)
    samples = groups.assign(split=["test", "train", "train", "train", "train", "train"])
    assert find_leaks(shots, groups, samples) == [clip_id(0)]
    shots["scene_id"] = ["beach", "beach", "hill"]
    assert find_leaks(shots, groups, samples.drop(index=1)) == ["beach"]

from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.curate.tables import NOBODY, choose, made_up_tables, motion_map
from uhdn.curate.crops import choose_samples
from uhdn.curate.review import Verdicts
from uhdn.recipe import load_recipe

COLUMN = np.arange(80)


def crop(maps, picture=(640, 360), review=NOBODY, **settings):
    groups = made_up_tables([1] * len(maps), groups_a_shot=1, size=picture)[1]
    motion_of = dict(zip(groups["group_id"], maps, strict=True)).get
    crops = load_recipe().crops.model_copy(update=settings)
    return choose_samples(groups.assign(split="train", x=3, y=5), motion_of, crops, review, seed=0)


def places(samples):
    return set(zip(samples["group_id"], samples["x"], samples["y"], strict=True))


@given(st.integers(40, 500), st.integers(40, 300), st.integers(16, 200))
def test_crops_lie_inside_the_picture_and_overlap_by_half_at_most(width, height, size):
    samples = crop([motion_map(10, size=(width, height))], (width, height), size=size)[1]
    assert len(samples) == (width // size) * (height // size)
    assert samples["x"].between(3, 3 + width - size).all()
    assert samples["y"].between(5, 5 + height - size).all()
    for a, b in combinations(samples[["x", "y"]].to_numpy(), 2):
        assert (size - abs(a - b)).clip(0).prod() <= size * size / 2


def test_still_flat_and_too_fast_crops_are_drawn_again():
    maps = [
        motion_map(np.where(COLUMN < 48, 0, 3.5)),
        motion_map(20, texture=np.where(COLUMN < 48, 0, 0.6)),
        motion_map(np.where(COLUMN < 48, 900, 80)),
    ]
    samples = crop(maps, size=64, total=30, min_texture=0.5)[1]
    assert list(samples.groupby("group_id").size()) == [10, 10, 10]
    assert samples["x"].min() >= 3 + 47 * 8
    assert samples["flow_px"].between(3, 1.3 * 64).all()


def test_the_total_is_met_and_shared_evenly_when_some_groups_run_out():
    corner = motion_map(np.where((COLUMN < 8) & (np.arange(45)[:, None] < 8), 3, 0))
    groups, samples = crop([motion_map(0), *[corner] * 6, *[motion_map(9)] * 2], size=64, total=97)
    assert sorted(samples.groupby("group_id").size()) == [1] * 6 + [45, 46]
    assert groups["reason"][0] == "no_usable_crops"


def test_groups_beyond_the_total_say_so():
    groups, samples = crop([motion_map(9)] * 5, total=2)
    assert list(groups["reason"].dropna()) == ["not_sampled"] * 3
    assert set(groups.dropna(subset="split")["group_id"]) == set(samples["group_id"])


@given(st.integers(1, 60), st.integers(1, 60))
def test_a_larger_total_only_adds_and_more_groups_only_take_away(total, more):
    maps = [motion_map(np.where(reach > COLUMN, 9, 0)) for reach in (9, 30, 80, 80)]
    some = places(crop(maps, size=64, total=total)[1])
    assert some <= places(crop(maps, size=64, total=total + more)[1])
    shared = places(crop([*maps, motion_map(9)], size=64, total=total)[1])
    assert len({group for group, *_ in shared - some}) <= 1


def test_a_still_group_that_the_user_keeps_gives_crops():
    review = Verdicts(keep=frozenset({"c000000000001-g000000"}))
    assert set(crop([motion_map(0)] * 2, review=review)[1]["group_id"]) == review.keep


@given(st.lists(st.integers(1, 3), min_size=1, max_size=8), st.integers(0, 9))
def test_the_samples_are_the_same_in_any_order_of_input(counts, seed):
    tables = made_up_tables(counts, seed=seed)
    recipe = load_recipe(settings={"crops.total": 37, "blur.min_sharpness": 0.6})
    shuffled = [table.sample(frac=1, random_state=seed) for table in tables]
    results = [choose(*t, recipe, lambda _: motion_map(9))[2] for t in (tables, shuffled)]
    assert places(results[0]) == places(results[1])

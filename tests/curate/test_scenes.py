from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.real_scenes import real_scenes, resized
from benchmarks.takes import CHANGES, film, lookalikes, retake
from uhdn.curate import scenes
from uhdn.curate.scenes import label_scenes, match_backgrounds
from uhdn.demo.render import scenery
from uhdn.measure.background import describe_background
from uhdn.recipe import load_recipe

MIN_SCORE = load_recipe().similar.min_score


def labels(descriptors):
    matches = match_backgrounds(descriptors)
    return label_scenes(len(descriptors), matches, min_score=MIN_SCORE).tolist()


@pytest.fixture(scope="module")
def pairs():
    """Two takes of one rendered scene for each kind of change."""
    rng = np.random.default_rng(0)
    return [
        describe_background(shot)
        for seed, change in enumerate(CHANGES)
        for shot in retake([scenery(seed, 400, 226)] * 10, change, rng)
    ]


def test_another_take_is_found_and_nothing_else(pairs):
    assert labels(pairs) == np.repeat(range(len(CHANGES)), 2).tolist()


def test_the_order_of_shots_does_not_matter(pairs):
    order = np.random.default_rng(0).permutation(len(pairs))
    shuffled = match_backgrounds([pairs[position] for position in order])
    moved_back = {(*sorted(order[[a, b]]), score) for a, b, score in shuffled.itertuples(False)}
    assert moved_back == set(match_backgrounds(pairs).itertuples(False, None))


def test_copies_are_one_scene_unless_they_are_blank(pairs):
    blank = describe_background([np.zeros((180, 320, 3), np.uint8)])
    assert labels([blank, blank, *[pairs[0]] * 40]) == [0, 1, *[2] * 40]


def test_a_still_take_is_found_within_a_pan():
    rng, pictures = np.random.default_rng(0), [scenery(0, 800, 450)] * 5
    shots = [film(pictures, rng, zoom=2, pan=1.4), film(pictures, rng, zoom=2, shift=(0.55, 0))]
    assert labels(list(map(describe_background, shots))) == [0, 0]


def test_lookalikes_are_never_merged():
    kinds = defaultdict(list)
    for kind, shot in lookalikes(6, seed=2):
        kinds[kind].append(describe_background(shot))
    for kind, descriptors in kinds.items():
        assert labels(descriptors) == list(range(6)), kind


def test_the_same_two_subjects_do_not_join_walls_of_different_colours():
    rng = np.random.default_rng(0)
    descriptors = []
    for colour in [(200, 60, 60), (60, 60, 200), (200, 60, 60)]:
        wall = np.full((226, 400, 3), colour, np.uint8)
        wall[70:160, 40:110], wall[70:160, 290:360] = scenery(0, 70, 90), scenery(1, 70, 90)
        descriptors.append(describe_background(film([wall], rng)))
    assert labels(descriptors) == [0, 1, 0]


def test_many_takes_in_tight_clusters_are_joined_without_comparing_all_pairs(monkeypatch):
    rng, picture = np.random.default_rng(0), [scenery(0, 400, 226)]
    shots = [film(picture, rng, shift=(x, 0)) for x in (-0.1, 0, 0.1) for _ in range(30)]
    descriptors = list(map(describe_background, shots))
    compared, likeness = [], scenes.likeness
    monkeypatch.setattr(scenes, "likeness", lambda *views: compared.append(1) or likeness(*views))
    assert set(labels(descriptors)) == {0}
    assert len(compared) < 6 * len(shots)


@pytest.mark.parametrize("count", [0, 1])
def test_too_few_shots_to_match(pairs, count):
    matches = match_backgrounds(pairs[:count])
    assert matches.empty
    assert matches.dtypes.to_dict() == {"a": np.intp, "b": np.intp, "score": float}
    assert labels(pairs[:count]) == [0] * count


@given(st.lists(st.tuples(st.integers(0, 19), st.integers(0, 19), st.floats(0, 1)), max_size=40))
def test_scenes_are_what_the_strong_links_connect(links):
    expected = list(range(20))
    for a, b, score in links:
        if score >= 0.5:
            expected = [expected[a] if label == expected[b] else label for label in expected]
    found = label_scenes(20, pd.DataFrame(links, columns=["a", "b", "score"]), min_score=0.5)
    assert found.tolist() == pd.factorize(np.array(expected))[0].tolist()


def test_real_takes_are_found_and_real_scenes_stay_apart(data):
    rng = np.random.default_rng(0)
    clips = [scene for scene in real_scenes("held out") if scene.name.startswith(("sam2", "bikes"))]
    descriptors = [
        describe_background(shot)
        for scene in clips
        for shot in retake([resized(rgb, 0.5) for rgb in scene.pictures(10)], "zoom", rng)
    ]
    assert labels(descriptors) == np.repeat(range(len(clips)), 2).tolist()

import shutil

import numpy as np
import pytest

from tests.made_up import made_up
from uhdn.errors import UhdnError
from uhdn.store.dataset import INFO, MANIFESTS, Side
from uhdn.store.files import encode_png
from uhdn.training.samples import Sample, find_samples, hold_out


def names(samples):
    return [sample.name for sample in samples]


def clips(*sizes, scenes=None):
    scenes = scenes or range(len(sizes))
    return [
        Sample(f"{clip}-{n}", (), 32, str(clip), str(scene))
        for clip, (size, scene) in enumerate(zip(sizes, scenes, strict=True))
        for n in range(size)
    ]


def test_only_the_training_split_is_found_and_only_once(dataset):
    expected = dataset.samples.query("split == 'train'")["sample_id"].tolist()
    assert names(find_samples([dataset, dataset.root])) == expected
    assert len(expected) < len(dataset.samples)


@pytest.mark.parametrize(
    ("query", "rule"),
    [
        ("flow_px > 30", lambda row: row.flow_px > 30),
        (" 20 < flow_px < 40 and not x % 2 == 0", lambda row: 20 < row.flow_px < 40 and row.x % 2),
        ("flow_px > 30 | y < 500", lambda row: row.flow_px > 30 or row.y < 500),
        ("transfer in ['hlg', 'pq'] and x.between(0, 999)", lambda row: row.x <= 999),
        ("source.str.contains('c0003', case=False)", lambda row: "C0003" in row.source),
    ],
)
def test_where_selects_by_the_manifests(dataset, query, rule):
    rows = dataset.samples.query("split == 'train'").merge(dataset.clips[["clip_id", "source"]])
    expected = [row.sample_id for row in rows.itertuples() if rule(row)]
    assert 0 < len(expected) < len(rows)
    assert names(find_samples(dataset, where=query)) == expected


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("flow > 3", "no column 'flow', only .*flow_px"),
        ("flow_px >", "invalid syntax"),
        ("flow_px + 1", "not true or false"),
        ("1 < 2", "not true or false"),
        ("source > 3", "cannot use --where"),
        ("flow_px > 1e9", "no train sample has"),
        ("flow_px > 9 ** 9", "not allowed"),
        ("flow_px.values.size > 0", "not allowed"),
        ("@table.empty", "invalid syntax"),
        ("flow_px.to_csv('written') == 1", "only calls"),
        ("x.isin(open('written', 'w'))", "only calls"),
        ("x.isin(values=[n for n in x])", "not allowed"),
        ("source == '`'", "backtick"),
    ],
)
def test_a_bad_query_is_explained_and_runs_nothing(dataset, tmp_path, monkeypatch, query, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UhdnError, match=message):
        find_samples(dataset, where=query)
    assert not list(tmp_path.iterdir())


def test_vimeo_gives_its_training_list_by_video(tmp_path):
    listed = ["00001/0001", "00001/0002", "00002/0001"]
    for name in [*listed, "00003/0001"]:
        (tmp_path / "sequences" / name).mkdir(parents=True)
        for n in (1, 2, 3):
            picture = encode_png(np.zeros((20, 36, 3), np.uint8))
            (tmp_path / "sequences" / name / f"im{n}.png").write_bytes(picture)
    (tmp_path / "tri_trainlist.txt").write_text("\n".join(listed))
    (tmp_path / "tri_testlist.txt").write_text("00003/0001")
    found = [(s.name, s.clip, s.side) for s in find_samples(tmp_path)]
    assert found == [(name, name[:5], 20) for name in listed]
    with pytest.raises(UhdnError, match="needs the manifests"):
        find_samples(tmp_path, where="flow_px > 3")


def test_bare_folders_each_have_their_size_and_their_clip(tmp_path):
    sides = {"train/a": 40, "train/b": 24, "train/c/1": 32, "train/c/2": 32}
    for name, side in sides.items():
        (tmp_path / name).mkdir(parents=True)
        for n in (1, 2, 3):
            picture = encode_png(np.zeros((side, 50, 3), np.uint8))
            (tmp_path / name / f"{n}.png").write_bytes(picture)
    found = [(s.clip, s.side) for s in find_samples(tmp_path)]
    assert found == [("a", 40), ("b", 24), ("c", 32), ("c", 32)]


def test_footage_that_another_dataset_tests_on_is_left_out(dataset, tmp_path):
    other = made_up(tmp_path / "other", pictures=False, seed=1)
    clip = find_samples(dataset)[0].clip
    side = Side(clip_id=clip, first_frame=0, last_frame=10**6, split="test")
    info = other.info.model_copy(update={"sides": [side]})
    (other.root / MANIFESTS / INFO).write_text(info.model_dump_json())
    expected = [s for s in find_samples(dataset) if s.clip != clip] + find_samples(other)
    assert find_samples([dataset, other]) == expected


def test_a_moved_dataset_has_the_same_samples(dataset, tmp_path):
    moved = shutil.copytree(dataset.root / MANIFESTS, tmp_path / MANIFESTS).parent
    assert names(find_samples(moved)) == names(find_samples(dataset))


def test_validation_takes_whole_clips_up_to_its_share():
    train, held = hold_out(clips(*[10] * 100), 0.05)
    assert (len(train), len(held)) == (950, 50)
    assert not {s.clip for s in train} & {s.clip for s in held}


def test_with_few_clips_validation_takes_the_smallest_that_is_a_scene_of_its_own():
    assert {s.clip for s in hold_out(clips(50, 10, 20, 40), 0.02)[1]} == {"1"}
    assert {s.clip for s in hold_out(clips(50, 10, 20, 40, scenes="aabc"), 0.02)[1]} == {"2"}


@pytest.mark.parametrize(("sizes", "share"), [((9,), 0.02), ((9, 9), 0.5), ((9, 9, 9), 0)])
def test_with_none_to_spare_nothing_is_held_out(sizes, share):
    assert hold_out(clips(*sizes), share) == (clips(*sizes), [])

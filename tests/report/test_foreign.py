"""Datasets that we did not build, made of pans whose motion is known."""

import json

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from uhdn.cli import main
from uhdn.errors import UhdnError
from uhdn.passes.executor import LocalExecutor
from uhdn.recipe import load_recipe
from uhdn.report.foreign import list_splits
from uhdn.report.table1 import format_stats, stats

DIS = {"flow.estimator": "dis"}
NOISE = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(256, 512)), (0, 0), 3)
SCENERY = cv2.normalize(NOISE, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache" / name)


@pytest.fixture
def tasks(monkeypatch):
    """Run the workers' tasks in this process, and list them."""
    done = []

    def run_here(self, function, tasks, work="decode", most=None):
        for task in tasks:
            done.append(work)
            yield task, function(task)

    monkeypatch.setattr(LocalExecutor, "map", run_here)
    return done


def pan(folder, names, px, scale=1):
    """Frames of 320×256 that move `px` from each to the next."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, name in enumerate(names):
        frame = SCENERY[:, number * px : number * px + 320]
        cv2.imwrite(folder / name, frame if scale == 1 else frame.astype(np.uint16) * scale)


def vimeo(root, train, test):
    for split, speeds in (("train", train), ("test", test)):
        names = [f"{split}/{number:04d}" for number in range(len(speeds))]
        for name, px in zip(names, speeds, strict=True):
            pan(root / "sequences" / name, ["im1.png", "im2.png", "im3.png"], px)
        (root / f"tri_{split}list.txt").write_text("\n".join(names))
    return root


def empty_frames(folder, count):
    folder.mkdir(parents=True)
    for number in range(count):
        (folder / f"{number:04d}.png").touch()


def test_the_command_measures_in_source_pixels_and_writes_nothing_in_the_dataset(tmp_path):
    root = vimeo(tmp_path / "vimeo_triplet", train=[2, 4, 6], test=[8])
    stripes = np.broadcast_to(np.uint8([0, 200] * 160), (256, 320))  # half of its power is at DC
    cv2.imwrite(root / "sequences/test/0000/im2.png", stripes)
    before = sorted(root.rglob("*"))
    options = ["--set", "flow.estimator=dis", "--set", "flow.height=128", "--workers", "1"]
    result = CliRunner().invoke(main, ["stats", str(root), "--format", "json", *options])
    train, test = json.loads(result.stdout)
    assert (train["dataset"], train["count"], train["origin"]) == ("vimeo_triplet", 3, "measured")
    assert train["method"] == "dis, flow height 128, frame gap 2"
    expected = {"min": 4, "p25": 6, "p50": 8, "p75": 10, "max": 12}
    assert train["flow_px"] == pytest.approx(expected, rel=0.03)
    assert test["flow_px"]["p50"] == pytest.approx(16, rel=0.03)
    assert test["hf_ratio"]["p50"] == pytest.approx(0.5)
    assert sorted(root.rglob("*")) == before

    (root / "sequences/train/0001/im3.png").write_bytes(b"cut short")
    result = CliRunner().invoke(main, ["stats", str(root), *options])
    assert result.exit_code == 1
    assert "0001/im3.png is damaged" in result.stderr


def test_raft_measures_a_known_pan(tmp_path, tasks, raft_weights):
    pan(tmp_path / "frames/one", ["1.png", "2.png", "3.png"], 6)
    (row,) = stats(tmp_path / "frames", settings={"flow.height": 128}, flow_weights=raft_weights)
    assert row.flow_px.p50 == pytest.approx(12, rel=0.03)
    assert row.method.startswith("raft-large (weights ")


def test_only_what_was_never_measured_is_measured(tmp_path, tasks):
    root = vimeo(tmp_path / "vimeo", train=[1, 2, 3, 4, 5, 6], test=[1])

    def flows_computed(**options):
        tasks.clear()
        rows = stats(root, **{"settings": DIS} | options)
        return tasks.count("flow"), rows

    count, (train, test) = flows_computed(sample=2)
    assert (count, train.count, train.total, train.origin) == (3, 2, 6, "estimate")
    assert test.origin == "measured"
    assert "estimate, 2 of 6" in format_stats([train])
    assert flows_computed(sample=2) == (0, [train, test])
    assert flows_computed(sample=4)[0] == 2
    assert flows_computed()[0] == 2
    pan(root / "sequences/test/0000", ["im1.png", "im2.png", "im3.png"], 5)
    count, (_, test) = flows_computed()
    assert (count, test.flow_px.p50) == (1, pytest.approx(10, rel=0.03))
    assert flows_computed(settings=DIS | {"flow.height": 128})[0] == 7


def test_a_run_that_failed_keeps_what_it_measured(tmp_path, tasks):
    root = vimeo(tmp_path / "vimeo", train=[1, 2, 3], test=[4])
    cv2.imwrite(root / "sequences/test/0000/im3.png", SCENERY)
    with pytest.raises(UhdnError, match="differ in size"):
        stats(root, settings=DIS)
    pan(root / "sequences/test/0000", ["im1.png", "im2.png", "im3.png"], 4)
    tasks.clear()
    stats(root, settings=DIS)
    assert tasks.count("flow") == 1


def test_snu_film_has_a_row_for_each_list(tmp_path, tasks):
    root, names = tmp_path / "SNU-FILM", [f"{number}.png" for number in range(5)]
    pan(root / "test/GOPRO_test/a", names, 3)
    for level, frames in (("hard", names[:3]), ("extreme", names[::2])):
        line = " ".join(f"data/SNU-FILM/test/GOPRO_test/a/{name}" for name in frames)
        (root / f"test-{level}.txt").write_text(line)
    flows = {row.split: row.flow_px.p50 for row in stats(root, settings=DIS)}
    assert flows == pytest.approx({"hard": 6, "extreme": 12}, rel=0.03)


def test_bare_folders_of_16_bit_frames_and_of_several_lengths(tmp_path, tasks):
    pan(tmp_path / "frames/a", [f"frame{number}.png" for number in range(1, 12)], 1, scale=257)
    pan(tmp_path / "frames/b", ["1.png", "2.png", "3.png"], 2)
    (row,) = stats(tmp_path / "frames", settings=DIS)
    assert (row.flow_px.min, row.flow_px.max) == pytest.approx((4, 10), rel=0.03)
    assert row.method.endswith("frame gap 2 to 10")
    with pytest.raises(UhdnError, match="b has 3 frames"):
        stats(tmp_path / "frames", settings=DIS, gap=4)


@pytest.mark.parametrize(
    ("layout", "length", "gap", "expected"),
    [
        ("xtest", 33, None, [(0, 16, 32)]),
        ("xtrain", 65, None, [(0, 16, 32)]),
        ("folders", 9, None, [(0, 4, 8)]),
        ("folders", 40, None, [(0, 4, 8), (9, 13, 17), (18, 22, 26), (27, 31, 35)]),
        ("folders", 10, 4, [(0, 2, 4), (5, 7, 9)]),
    ],
)
def test_each_layouts_frames(tmp_path, layout, length, gap, expected):
    empty_frames(tmp_path / "Type1/clip", length)
    (split,) = list_splits(tmp_path, layout, load_recipe(), gap=gap, sample=None)
    assert sorted(tuple(int(path[-8:-4]) for path in t[:3]) for t in split.triplets) == expected

import hashlib
import json
import os
import re
import signal
import subprocess
import sys
import tomllib

import cv2
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import yaml
from click.testing import CliRunner

from tests.made_up import made_up, write_manifest
from uhdn.cli import main
from uhdn.datasets import detect_layout, list_frame_sets
from uhdn.errors import UhdnError
from uhdn.export import WRITERS, export
from uhdn.export.staging import staged
from uhdn.store.dataset import open_dataset
from uhdn.store.files import read_image


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """With what a real one also holds: a cache, a report, a stray sample and a LUT's path."""
    dataset = made_up(tmp_path_factory.mktemp("export") / "my shoot é")
    for name in (".uhdn/cache/thumbnail.jpg", "report.html", "train/stray/frame1.png"):
        (dataset.root / name).parent.mkdir(parents=True, exist_ok=True)
        (dataset.root / name).write_text("private")
    (dataset.root / "recipe.toml").write_text(f"colour.lut = '{dataset.root}/look.cube'")
    return dataset


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr("uhdn.export.samples.PART_BYTES", 16 * 16 * 27 * 10)
    monkeypatch.setattr("uhdn.export.shards.ROW_GROUP_BYTES", 20_000)


def files(folder):
    return {
        p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()
    }


def run_the_cards_example(folder, monkeypatch):
    monkeypatch.chdir(folder)
    card = (folder / "README.md").read_text(encoding="utf-8")
    names = {}
    exec(re.search(r"```python\n(.*?)```", card, re.DOTALL)[1], names)
    return names


@pytest.mark.parametrize("format", WRITERS)
def test_an_export_holds_nothing_private_and_is_the_same_each_time(dataset, tmp_path, format):
    written = files(export(dataset, tmp_path / "one", format=format))
    assert written == files(export(dataset.root, tmp_path / "two", format=format))
    for name, data in written.items():
        assert b"private" not in data
        assert os.fsencode(dataset.root.parent) not in data
        assert os.fsencode(tmp_path) not in data
        assert not name.startswith(".")
    assert tomllib.loads(written["recipe.toml"].decode())["crops"]["size"] == 16
    _, header, card = written["README.md"].decode().split("---\n", 2)
    assert "license" not in yaml.safe_load(header)
    assert "24 crops of 16×16" in card


def test_our_own_layout_opens_as_the_same_dataset(dataset, tmp_path, small_parts):
    copy = open_dataset(export(dataset, tmp_path / "out"))
    assert copy.info == dataset.info
    for name in ("clips", "shots", "groups", "samples"):
        pd.testing.assert_frame_equal(getattr(copy, name), getattr(dataset, name))
    written = files(copy.root)
    lines = written.pop("SHA256SUMS").decode().splitlines()
    del written["README.md"], written["recipe.toml"]
    assert len(written) == 26 * 9 + 5
    assert sorted(lines) == sorted(
        f"{hashlib.sha256(d).hexdigest()}  {n}" for n, d in written.items()
    )
    assert all(
        data == (dataset.root / n).read_bytes() for n, data in written.items() if ".png" in n
    )


@pytest.mark.parametrize(
    ("length", "bit_depth", "frames"), [(9, 8, [1, 5, 9]), (9, 16, [1, 5, 9]), (3, 8, [1, 2, 3])]
)
def test_vimeo_triplets_are_8_bit_and_evenly_spaced(tmp_path, length, bit_depth, frames):
    settings = {"groups.length": length, "colour.bit_depth": bit_depth}
    dataset = made_up(tmp_path / "in", settings=settings)
    out = export(dataset, tmp_path / "out", format="vimeo")
    sample_ids = pd.read_parquet(out / "sequences.parquet").set_index("sequence")["sample_id"]
    for split, count in (("train", 24), ("test", 2)):
        names = (out / f"tri_{split}list.txt").read_text().splitlines()
        assert len(set(names)) == len(names) == count
        for name in names:
            assert re.fullmatch(r"\d{5}/\d{4}", name)
            for number, frame in enumerate(frames, 1):
                got = read_image(out / "sequences" / name / f"im{number}.png")
                source = read_image(dataset.root / split / sample_ids[name] / f"frame{frame}.png")
                assert got.dtype == np.uint8
                assert got[0, 0].tolist() == [frame, 0, 255]
                assert np.array_equal(got, source // (257 if bit_depth == 16 else 1))
    assert detect_layout(out) == "vimeo90k"
    assert len(list_frame_sets(out)) == 26


def test_vimeo_has_both_lists_even_with_no_test_set(tmp_path):
    dataset = made_up(tmp_path / "in")
    write_manifest(dataset.root, "samples", dataset.samples.query("split == 'train'"))
    out = export(dataset.root, tmp_path / "out", format="vimeo")
    assert (out / "tri_testlist.txt").read_text() == ""


@pytest.mark.parametrize(("size", "warns"), [(16, True), (256, False)])
def test_vimeo_warns_of_small_crops(tmp_path, size, warns):
    made_up(tmp_path / "in", clips=2, groups=4, samples=1, size=size, settings={"groups.length": 3})
    command = ["export", str(tmp_path / "in"), "-o", str(tmp_path / "out"), "--format", "vimeo"]
    result = CliRunner().invoke(main, command)
    assert result.stdout == f"{tmp_path / 'out'}\n"
    assert ("crops.size=256" in result.stderr) == warns


def test_webdataset_reads_the_shards(dataset, tmp_path, small_parts, monkeypatch):
    import webdataset

    out = export(dataset, tmp_path / "out", format="webdataset")
    expected = dataset.samples.set_index("sample_id")
    shards = sorted(map(str, out.glob("data/train-*.tar")))
    samples = list(webdataset.WebDataset(shards, shardshuffle=False))
    keys = [sample["__key__"] for sample in samples]
    in_manifest = list(expected.query("split == 'train'").index)
    assert len(shards) == 3
    assert sorted(keys) == sorted(in_manifest)
    assert keys != in_manifest
    for key, sample in zip(keys, samples, strict=True):
        assert json.loads(sample["json"])["flow_px"] == expected["flow_px"][key]
        for number in range(1, 10):
            name = f"frame{number}.png"
            assert sample[name] == (dataset.root / "train" / key / name).read_bytes()
    assert run_the_cards_example(out, monkeypatch)["last"][0, 0].tolist() == [9, 0, 255]


def test_datasets_reads_the_parquet_files(dataset, tmp_path, small_parts, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    out = export(dataset, tmp_path / "out", format="parquet")
    assert pq.ParquetFile(out / "data/train-00000.parquet").num_row_groups > 1
    loaded = datasets.load_dataset(str(out))
    assert loaded.num_rows == {"train": 24, "test": 2}
    expected = dataset.samples.set_index("sample_id")
    for split, rows in loaded.items():
        assert set(rows["sample_id"]) == set(expected[expected["split"] == split].index)
        for row in rows:
            assert row["hf_ratio"] == expected["hf_ratio"][row["sample_id"]]
            for number in (1, 5, 9):
                source = cv2.imread(dataset.root / split / row["sample_id"] / f"frame{number}.png")
                assert np.array_equal(row[f"frame{number}"], source[..., ::-1])
    assert run_the_cards_example(out, monkeypatch)["last"].getpixel((0, 0)) == (9, 0, 255)


@pytest.mark.parametrize("format", WRITERS)
@pytest.mark.parametrize("spoil", [os.remove, lambda path: path.write_bytes(b"other")])
def test_a_spoilt_sample_stops_the_export_and_leaves_nothing(tmp_path, small_parts, format, spoil):
    dataset = made_up(tmp_path / "in")
    path = dataset.samples["path"][20]
    spoil(dataset.root / path / "frame2.png")
    with pytest.raises(UhdnError, match=path):
        export(dataset, tmp_path / "out", format=format)
    assert not (tmp_path / "out").exists()


def test_a_manifest_cannot_name_a_place_outside_the_export(tmp_path):
    dataset = made_up(tmp_path / "in")
    dataset.samples.loc[0, "path"] = f"../in/{dataset.samples['path'][0]}"
    with pytest.raises(UhdnError, match="manifest is damaged"):
        export(dataset, tmp_path / "out")


def test_only_a_new_or_empty_folder_outside_the_dataset_is_taken(dataset, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "link").symlink_to(dataset.root)
    (tmp_path / "empty").mkdir()
    for output in (tmp_path, tmp_path / "notes.txt"):
        with pytest.raises(UhdnError, match="not an empty folder"):
            export(dataset, output)
    for output in (dataset.root, dataset.root / "out", tmp_path / "link" / "out"):
        with pytest.raises(UhdnError, match="inside the dataset"):
            export(dataset, output)
    with pytest.raises(UhdnError, match="Choose one of"):
        export(dataset, tmp_path / "empty", format="lmdb")
    with staged(tmp_path / "empty"), pytest.raises(UhdnError, match="another export"):
        export(dataset, tmp_path / "empty")
    assert len(open_dataset(export(dataset, tmp_path / "empty")).samples) == 26
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_killed_export_shows_nothing_and_the_same_call_finishes_it(dataset, tmp_path):
    program = """if True:
        import os, signal, sys, uhdn.export.samples as samples
        read = samples._read_checked
        samples._read_checked = lambda dataset, row: (
            os.kill(os.getpid(), signal.SIGKILL) if row["sample_id"] == sys.argv[3]
            else read(dataset, row)
        )
        sys.modules["uhdn.export"].export(sys.argv[1], sys.argv[2])
    """
    out, victim = tmp_path / "out", dataset.samples["sample_id"][12]
    killed = subprocess.run([sys.executable, "-c", program, dataset.root, out, victim])
    assert killed.returncode == -signal.SIGKILL
    assert list(out.rglob("*.png"))
    assert [entry.name for entry in out.iterdir()] == [".uhdn-unfinished"]
    assert files(export(dataset, out)) == files(export(dataset, tmp_path / "unbroken"))


@pytest.mark.parametrize("format", ["uhdn", "vimeo"])
def test_an_export_trains(tmp_path, format):
    from uhdn.training import train

    dataset = made_up(tmp_path / "in", clips=3, groups=6, samples=4, size=64)
    out = export(dataset, tmp_path / "out", format=format)
    train([out], tmp_path / "run", model="tiny", steps=1, batch_size=1, device="cpu", workers=0)
    assert (tmp_path / "run/model.safetensors").is_file()

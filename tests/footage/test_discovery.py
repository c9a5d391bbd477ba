import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from uhdn.errors import UhdnError
from uhdn.footage import Source, find_sources


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(b"\0\5\x16\7" + os.fsencode(name))
    return root


def numbered(pattern, numbers=range(1, 5)):
    return [pattern.format(number) for number in numbers]


def names(root, **keywords):
    return [source.name for source in find_sources(root, **keywords)]


def test_only_the_clips_of_cards_are_footage(tmp_path):
    for card in ("A/PRIVATE/M4ROOT", "B/M4ROOT"):
        clutter = ["CLIP/C0001M01.XML", "CLIP/._C0001.MP4", "SUB/C0001S03.MP4", "MEDIAPRO.XML"]
        touch(
            tmp_path / "shoot" / card, "CLIP/C0001.MP4", *clutter, *numbered("THMBNL/C{:04}T01.JPG")
        )
    root = touch(
        tmp_path / "shoot",
        *(".Trashes/a.mp4", "__MACOSX/a.mp4", "Proxy/a.mov", "GoPro/GL01.LRV", "notes.txt"),
        *("flat/C0007.MP4", "flat/C0007S03.MP4", "sub/dive.mp4", "Été 夏/take 2S01.MoV"),
    )
    assert names(root) == [
        "shoot/A/PRIVATE/M4ROOT/CLIP/C0001.MP4",
        "shoot/B/M4ROOT/CLIP/C0001.MP4",
        "shoot/flat/C0007.MP4",
        "shoot/sub/dive.mp4",
        "shoot/Été 夏/take 2S01.MoV",
    ]


def test_what_is_named_directly_is_always_tried(tmp_path, monkeypatch):
    touch(tmp_path, ".hidden.bin", "M4ROOT/SUB/C0001S03.MP4", "Proxy/a.mov")
    assert names(tmp_path / ".hidden.bin") == [".hidden.bin"]
    assert names(tmp_path / "M4ROOT/SUB/C0001S03.MP4") == ["C0001S03.MP4"]
    monkeypatch.chdir(tmp_path / "Proxy")
    assert names(Path()) == ["Proxy/a.mov"]
    with pytest.raises(UhdnError, match="no file or folder"):
        find_sources(tmp_path / "unmounted")


def test_datasets_are_not_footage(tmp_path):
    for dataset in ("new", "built", "exported"):
        touch(tmp_path / "shoot" / dataset, *numbered("train/a/frame{}.png"))
    root = touch(tmp_path / "shoot", "a.mp4", "built/.uhdn/lock", "exported/manifests/dataset.json")
    assert names(root, skip=root / "new") == ["shoot/a.mp4"]


def test_links_are_followed_once_and_never_upwards(tmp_path):
    touch(tmp_path, "shoot/real/a.mp4", "card/b.mp4", "private/c.mp4")
    root = tmp_path / "shoot"
    links = {
        "alias": "real",
        "real/loop": "..",
        "up": "..",
        "card": "../card",
        "self.mp4": "self.mp4",
    }
    for link, target in links.items():
        (root / link).symlink_to(target)
    os.mkfifo(root / "pipe.mp4")
    assert names(root) == ["shoot/card/b.mp4", "shoot/real/a.mp4"]


def test_sequences_are_told_apart_and_run_in_natural_order(tmp_path):
    root = touch(
        tmp_path / "s",
        *numbered("one/{}.png", [10, 2, 1, 3, 9]),
        *numbered("two/cam1_{:03}_v2.tif"),
        *numbered("two/cam2_{:03}_v2.tif"),
        *numbered("two/cam3_{:03}_v2.tif"),
        *numbered("burst/DSC{:05}.ARW"),
        *numbered("burst/DSC{:05}.JPG"),
        *numbered("tens/f{}.JPEG", [10, 20, 30, 40]),
        *numbered("picks/IMG_{}.jpg", [12, 57, 58, 140, 377]),
        *("pair/1.png", "pair/2.png", "logo.png"),
    )
    found = {source.name: list(source.stills()) for source in find_sources(root)}
    assert found == {
        "s/burst": [1, 2, 3, 4],
        "s/one": [1, 2, 3, 9, 10],
        "s/tens": [10, 20, 30, 40],
        **{f"s/two/cam{camera}_#_v2.tif": [1, 2, 3, 4] for camera in (1, 2, 3)},
    }


def test_a_source_survives_json_whatever_its_name(tmp_path):
    odd = os.fsdecode(b"caf\xe9 100%41")
    sources = find_sources(touch(tmp_path, f"{odd}.mp4", *numbered(f"{odd}/{odd}_{{}}.png")))
    assert len(sources) == 2 and len(sources[0].stills()) == 4
    for source in sources:
        assert Source.model_validate_json(source.model_dump_json()) == source


def test_a_fingerprint_follows_content_and_not_names(tmp_path):
    def fingerprint(path):
        return find_sources(path)[0].fingerprint()

    video = tmp_path / "a.mp4"
    for size, places in [(3_000_000, [0, 1_234_567]), (20_000_000, [999_999, 19_999_999])]:
        data = bytearray(np.random.default_rng(0).bytes(size))
        video.write_bytes(data)
        seen = {fingerprint(video), fingerprint(shutil.copy(video, tmp_path / "b.mov"))}
        for place in places:
            data[place] ^= 1
            video.write_bytes(data)
            seen.add(fingerprint(video))
        assert len(seen) == 3

    first = touch(tmp_path / "first", *numbered("f{}.png", range(1, 9)))
    second = tmp_path / "second"
    second.mkdir()
    for number in range(1, 9):
        shutil.copy(first / f"f{number}.png", second / f"take_{number + 100}.png")
    assert fingerprint(first) == fingerprint(second)
    shutil.copy(first / "f3.png", first / "f2.png")
    assert fingerprint(first) != fingerprint(second)


def test_an_offline_source_is_an_os_error(tmp_path):
    sources = find_sources(touch(tmp_path, "a.mp4", *numbered("{}.png")))
    for path in tmp_path.iterdir():
        path.unlink()
    for source in sources:
        with pytest.raises(FileNotFoundError):
            source.fingerprint()

from pathlib import Path

import pytest

from tests.made_up import made_up
from uhdn.datasets import detect_layout, list_frame_sets
from uhdn.errors import UhdnError


def lay(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def vimeo90k(root):
    lay(root, *(f"sequences/00001/000{clip}/im{n}.png" for clip in "123" for n in "123"))
    (root / "tri_trainlist.txt").write_bytes(b"\xef\xbb\xbf00001/0001\r\n00001/0003\r\n\r\n")
    (root / "tri_testlist.txt").write_bytes(b"\n00001/0002 \n")
    return 3, ("00001/0002", "test", [f"sequences/00001/0002/im{n}.png" for n in "123"])


def ucf101(root):
    names = ["frame_00.png", "frame_01_gt.png", "frame_02.png"]
    lay(root, *(f"{clip}/{n}" for clip in (1, 11, 2) for n in [*names, "frame_01_ours.png"]))
    return 3, ("11", "test", [f"11/{name}" for name in names])


def middlebury(root):
    frames = ["other-data/V/frame10.png", "other-gt-interp/V/frame10i11.png"]
    frames.append("other-data/V/frame11.png")
    lay(root, *frames, "other-data/V/frame09.png", "other-data/NoTruth/frame10.png")
    return 1, ("V", "test", frames)


def snu_film(root):
    lay(root, *(f"test/GOPRO_test/G1/{n:06}.png" for n in range(1, 6)))
    for level, numbers in ("easy", (1, 2, 3)), ("medium", (1, 3, 5)):
        line = " ".join(f"data/SNU-FILM/test/GOPRO_test/G1/{n:06}.png" for n in numbers)
        (root / f"test-{level}.txt").write_bytes(line.encode() + b"\r\n")
    frames = [f"test/GOPRO_test/G1/{n:06}.png" for n in (1, 3, 5)]
    return 2, ("medium/GOPRO_test/G1/000003", "test", frames)


def xtest(root):
    lay(root, *(f"Type{kind}/TEST0{kind}/{n:04}.png" for kind in "12" for n in range(33)))
    return 2, ("Type2/TEST02", "test", [f"Type2/TEST02/{n:04}.png" for n in range(33)])


def xtrain(root):
    frames = [f"002/occ008.320_f2881/{n:04}.png" for n in range(65)]
    lay(root, *frames)
    return 1, ("002/occ008.320_f2881", "train", frames)


def xiph(root):
    lay(root, *(f"{clip}-{n:03}.png" for clip in ("Food", "Food2") for n in range(1, 101)))
    return 98, ("Food2/098", "test", [f"Food2-{n:03}.png" for n in (97, 98, 99)])


def folders(root):
    frames = [f"b é/frame{n}.PNG" for n in range(1, 12)]
    lay(root, *frames, "a/1.jpg", "a/2.jpg", "a/3.jpg", "cover.png", "b é/notes.txt")
    (root / "a/loop").symlink_to(root)
    return 2, ("b é", "test", frames)


@pytest.mark.parametrize(
    "make", [vimeo90k, ucf101, middlebury, snu_film, xtest, xtrain, xiph, folders]
)
@pytest.mark.parametrize("inside", ["", "unpacked", "download/unpacked"])
def test_a_layout_is_known_and_listed(tmp_path, make, inside):
    root = tmp_path / inside
    count, (name, split, frames) = make(root)
    for picture in list(root.rglob("*.png")):
        picture.with_name(f"._{picture.name}").touch()
    lay(tmp_path, *(f"{junk}/x/{n}.png" for junk in ("__MACOSX", ".cache") for n in "123"))

    assert detect_layout(tmp_path) == make.__name__.replace("_", "-")
    listed = list_frame_sets(tmp_path)
    assert len({each.name for each in listed}) == len(listed) == count
    name = Path(inside, name).as_posix() if make is folders else name
    assert listed[-1] == (name, split, tuple(str(root / frame) for frame in frames))


def test_our_own_dataset_is_listed_from_its_manifest(tmp_path):
    dataset = made_up(tmp_path / "set", clips=5, groups=10, samples=12)
    lay(dataset.root, *(f"test/stale/frame{n}.png" for n in range(1, 10)))
    tests = dataset.samples.query("split == 'test'")
    assert detect_layout(tmp_path) == "uhdn"
    assert list_frame_sets(tmp_path, split="test") == [
        (row.sample_id, "test", tuple(map(str, dataset.frame_paths(row.path))))
        for row in tests.itertuples()
    ]


def test_an_unfinished_build_is_not_taken_for_bare_folders(tmp_path):
    lay(tmp_path, ".uhdn/lock", *(f"test/a/frame{n}.png" for n in "123"))
    with pytest.raises(UhdnError, match="once that build has finished"):
        list_frame_sets(tmp_path)


def test_bare_folders_keep_to_their_side(tmp_path):
    lay(tmp_path, *(f"{name}/{n}.png" for name in ("train/a", "test/b", "c") for n in "123"))
    assert [each.name for each in list_frame_sets(tmp_path, split="train")] == ["c", "train/a"]
    assert [each.name for each in list_frame_sets(tmp_path, split="test")] == ["c", "test/b"]
    with pytest.raises(UhdnError, match="no train split"):
        list_frame_sets(tmp_path / "test", split="train")


def test_a_missing_frame_is_named_unless_it_is_in_the_other_split(tmp_path):
    vimeo90k(tmp_path)
    (tmp_path / "sequences/00001/0003/im2.png").unlink()
    assert len(list_frame_sets(tmp_path, split="test")) == 1
    with pytest.raises(UhdnError, match=r"0003/im2\.png"):
        list_frame_sets(tmp_path)


def test_two_datasets_in_one_folder_need_a_choice(tmp_path):
    xtest(tmp_path / "test")
    xtrain(tmp_path / "train")
    with pytest.raises(UhdnError, match=r"test \(xtest\), train \(xtrain\)"):
        list_frame_sets(tmp_path)
    assert len(list_frame_sets(tmp_path, layout="xtest")) == 2


@pytest.mark.parametrize(
    ("inside", "layout", "message"),
    [
        ("absent", None, "not a folder"),
        ("", None, "no frames"),
        ("", "vimeo", "Choose from"),
        ("", "vimeo90k", "tri_testlist.txt"),
        ("", "middlebury", "other-gt-interp"),
    ],
)
def test_what_is_no_dataset_is_refused(tmp_path, inside, layout, message):
    with pytest.raises(UhdnError, match=message):
        list_frame_sets(tmp_path / inside, layout=layout)

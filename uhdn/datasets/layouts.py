"""How each kind of dataset lies on disk: what gives it away, and how to list it."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from uhdn.datasets.frames import FrameSet, contents, picture_folders, read_list
from uhdn.errors import UhdnError
from uhdn.store.dataset import is_dataset, open_dataset
from uhdn.store.names import frame_names

SNU_FILM_LISTS = ("easy", "medium", "hard", "extreme")
UCF101_FRAMES = ("frame_00.png", "frame_01_gt.png", "frame_02.png")
XIPH_FRAME = re.compile(r"(?P<clip>.+)-(?P<number>\d{3})\.png")
XIPH_LAST_TARGET = 98


class Layout(NamedTuple):
    looks_like: str
    is_at: Callable[[Path], bool]
    read: Callable[[Path, str | None], Iterable[FrameSet]]
    """Takes the split that is wanted, which spares work; it may still list others."""


def _uhdn(root: Path, split: str | None) -> Iterator[FrameSet]:
    dataset = open_dataset(root)
    names = frame_names(dataset.recipe.groups.length)
    for name, side, path in dataset.samples[["sample_id", "split", "path"]].to_numpy():
        if split in (None, side):
            yield FrameSet(name, side, tuple(f"{root}/{path}/{frame}" for frame in names))


def _vimeo90k(root: Path, split: str | None) -> Iterator[FrameSet]:
    # The download of the test set alone keeps its triplets in `target`.
    folder = root / ("target" if (root / "target").is_dir() else "sequences")
    for side in [split] if split else ["train", "test"]:
        if (listing := root / f"tri_{side}list.txt").is_file():
            for name in read_list(listing):
                yield _whole(name, side, (f"{folder}/{name}/im{n}.png" for n in (1, 2, 3)))


def _ucf101(root: Path, split: str | None) -> Iterator[FrameSet]:
    for folder, pictures in picture_folders(root):
        if not set(pictures).isdisjoint(UCF101_FRAMES):
            yield _whole(_name(folder, root), "test", (folder / name for name in UCF101_FRAMES))


def _middlebury(root: Path, split: str | None) -> Iterator[FrameSet]:
    for truth in sorted(root.glob("other-gt-interp/[!.]*/")):
        inputs = root / "other-data" / truth.name
        frames = inputs / "frame10.png", truth / "frame10i11.png", inputs / "frame11.png"
        yield _whole(truth.name, "test", frames)


def _snu_film_lists(root: Path) -> dict[str, Path]:
    return {
        level: listing
        for level in SNU_FILM_LISTS
        for folder in (root / "eval_modes", root)
        if (listing := folder / f"test-{level}.txt").is_file()
    }


def _snu_film(root: Path, split: str | None) -> Iterator[FrameSet]:
    for level, listing in _snu_film_lists(root).items():
        for line in read_list(listing):
            paths = [_without_prefix(path, root) for path in line.split()]
            if len(paths) != 3:
                raise UhdnError(f"{listing} should have three paths a line, but has {line!r}.")
            name = f"{level}/{paths[1].with_suffix('').as_posix().removeprefix('test/')}"
            yield _whole(name, "test", (root / path for path in paths))


def _without_prefix(listed: str, root: Path) -> Path:
    """Find a listed file under `root`: SNU-FILM's paths start with its authors' own folders."""
    parts = [part for part in listed.split("/") if part]
    tails = (Path(*parts[start:]) for start in range(len(parts)))
    return next((tail for tail in tails if (root / tail).is_file()), Path(listed))


def _x4k(length: int, side: str, looks_like: str) -> Layout:
    """X4K1000FPS, whose test and training clips differ in their length."""
    names = [f"{number:04}.png" for number in range(length)]

    def read(root: Path, split: str | None) -> Iterator[FrameSet]:
        for folder, _ in picture_folders(root):
            if folder != root:
                yield _whole(_name(folder, root), side, (folder / name for name in names))

    return Layout(looks_like, lambda root: _first_pictures(root, depth=2) == names, read)


def _is_xiph(root: Path) -> bool:
    # Any export of a video is named in this way, but Xiph has several clips in one folder.
    found = [XIPH_FRAME.fullmatch(name) for name in contents(root)[1]]
    return len({match["clip"] for match in found if match and match["number"] == "001"}) > 1


def _xiph(root: Path, split: str | None) -> Iterator[FrameSet]:
    for match in filter(None, map(XIPH_FRAME.fullmatch, sorted(contents(root)[1]))):
        clip, number = match["clip"], int(match["number"])
        if number in range(2, XIPH_LAST_TARGET + 1, 2):
            frames = (root / f"{clip}-{number + step:03}.png" for step in (-1, 0, 1))
            yield _whole(f"{clip}/{number:03}", "test", frames)


def _folders(root: Path, split: str | None) -> Iterator[FrameSet]:
    """Under a folder named `train` or `test`, that is the split. Others serve as either."""
    for folder, pictures in picture_folders(root):
        if len(pictures) >= 3:
            parts = [part.lower() for part in folder.relative_to(root.parent).parts]
            side = next((p for p in reversed(parts) if p in ("train", "test")), split or "test")
            yield FrameSet(_name(folder, root), side, tuple(f"{folder}/{p}" for p in pictures))


def _name(folder: Path, root: Path) -> str:
    return folder.name if folder == root else folder.relative_to(root).as_posix()


def _whole(name: str, split: str, frames: Iterable[str | Path]) -> FrameSet:
    """Refuse a missing frame now, and not hours into a run or, worse, by scoring without it."""
    paths = tuple(map(str, frames))
    for path in paths:
        if not Path(path).is_file():
            raise UhdnError(f"{name} lacks its frame {path}.\nUnpack or copy the dataset again.")
    return FrameSet(name, split, paths)


def _first_pictures(root: Path, *, depth: int) -> list[str]:
    """The pictures of the first folder that is `depth` levels down."""
    subfolders, pictures = contents(root)
    if depth == 0:
        return pictures
    found = (_first_pictures(folder, depth=depth - 1) for folder in islice(subfolders, 3))
    return next(filter(None, found), [])


# In the order in which they are tried.
LAYOUTS = {
    "uhdn": Layout("manifests/dataset.json", is_dataset, _uhdn),
    "vimeo90k": Layout(
        "tri_testlist.txt and sequences/00001/0001/im1.png",
        lambda root: any((root / f"tri_{side}list.txt").is_file() for side in ("train", "test")),
        _vimeo90k,
    ),
    "middlebury": Layout(
        "other-data/ and other-gt-interp/",
        lambda root: (root / "other-gt-interp").is_dir(),
        _middlebury,
    ),
    "snu-film": Layout(
        "test-easy.txt and the frames that it lists",
        lambda root: bool(_snu_film_lists(root)),
        _snu_film,
    ),
    "ucf101": Layout(
        "<id>/frame_00.png, frame_01_gt.png and frame_02.png",
        lambda root: UCF101_FRAMES[1] in _first_pictures(root, depth=1),
        _ucf101,
    ),
    "xtest": _x4k(33, "test", "Type1/<clip>/0000.png to 0032.png"),
    "xtrain": _x4k(65, "train", "<video>/<clip>/0000.png to 0064.png"),
    "xiph": Layout("<Name>-001.png to <Name>-099.png", _is_xiph, _xiph),
    "folders": Layout("folders of three or more numbered frames", lambda root: False, _folders),
}

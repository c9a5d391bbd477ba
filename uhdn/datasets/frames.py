"""A run of frames on disk, and the listing of folders that every layout shares."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from uhdn.errors import UhdnError

PICTURES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".ppm")


class FrameSet(NamedTuple):
    """Evenly spaced frames of one shot."""

    name: str
    """Unique in its dataset. In SNU-FILM it starts with the list: `easy/…` to `extreme/…`."""
    split: str
    """`train` or `test`."""
    frames: tuple[str, ...]
    """Absolute paths, in time order."""


def natural(name: str) -> list[str | int]:
    """A sort key that puts `2` before `10`."""
    parts = re.split(r"(\d+)", name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def contents(folder: Path) -> tuple[list[Path], list[str]]:
    """The subfolders and the pictures' names, in natural order, without hidden ones."""
    with os.scandir(folder) as entries:
        visible = [e for e in entries if not e.name.startswith(".") and e.name != "__MACOSX"]
    visible.sort(key=lambda entry: natural(entry.name))
    return (
        [Path(e.path) for e in visible if e.is_dir()],
        [e.name for e in visible if e.name.lower().endswith(PICTURES) and not e.is_dir()],
    )


def picture_folders(
    folder: Path, above: frozenset[Path] = frozenset()
) -> Iterator[tuple[Path, list[str]]]:
    """Each folder from `folder` down that holds pictures, with their names. Links are followed."""
    real = folder.resolve()
    if real in above:
        return
    subfolders, pictures = contents(folder)
    if pictures:
        yield folder, pictures
    for subfolder in subfolders:
        yield from picture_folders(subfolder, above | {real})


def read_list(path: Path) -> list[str]:
    """The lines of a list file that are not blank, with forward slashes."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise UhdnError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    return [line.strip().replace("\\", "/") for line in lines if line.strip()]

"""Telling what kind of dataset a folder holds, and listing it."""

from collections.abc import Iterator
from pathlib import Path

from uhdn.datasets.frames import FrameSet, contents
from uhdn.datasets.layouts import LAYOUTS
from uhdn.errors import UhdnError
from uhdn.store.dataset import PRIVATE

__all__ = ["LAYOUTS", "detect_layout", "list_frame_sets", "locate"]

# Unpacking leaves a dataset a folder or two down. A folder with many more in it is no wrapper.
WRAPPER_DEPTH = 2
WRAPPER_WIDTH = 8


def detect_layout(root: str | Path) -> str:
    """The key in `LAYOUTS` of the dataset in `root`; `folders` if it is no known one."""
    return locate(root)[0]


def list_frame_sets(
    root: str | Path, *, layout: str | None = None, split: str | None = None
) -> list[FrameSet]:
    """List the dataset in `root`, or one `split` of it, in its own order. It is never empty."""
    layout, folder = locate(root, layout)
    listed = LAYOUTS[layout].read(folder, split)
    if wanted := [each for each in listed if split in (None, each.split)]:
        return wanted
    if split and (other := next(iter(LAYOUTS[layout].read(folder, None)), None)):
        raise UhdnError(
            f"{root} has no {split} split: all of it is `{other.split}`.\n"
            "Name a dataset that has one."
        )
    raise UhdnError(f"{root} holds no frames to read.\nExpected {LAYOUTS[layout].looks_like}.")


def locate(root: str | Path, layout: str | None = None) -> tuple[str, Path]:
    """The layout of the dataset in `root`, and the absolute folder in which it starts."""
    if layout is not None and layout not in LAYOUTS:
        raise UhdnError(f"there is no layout {layout!r}. Choose from: {', '.join(LAYOUTS)}.")
    folder = Path(root).resolve()
    if not folder.is_dir():
        raise UhdnError(f"{root} is not a folder. Name the folder that holds the dataset.")
    found = list(_datasets(folder, [layout] if layout else list(LAYOUTS), WRAPPER_DEPTH))
    if len(found) > 1:
        names = ", ".join(f"{path.relative_to(folder)} ({kind})" for kind, path in found)
        raise UhdnError(f"{root} holds several datasets: {names}.\nName the folder of one.")
    if found:
        return found[0]
    if (folder / PRIVATE).is_dir():
        # Its folders of frames are there before the manifests that say which of them count.
        return layout or "uhdn", folder
    return layout or "folders", folder


def _datasets(folder: Path, layouts: list[str], depth: int) -> Iterator[tuple[str, Path]]:
    if layout := next((name for name in layouts if LAYOUTS[name].is_at(folder)), None):
        yield layout, folder
    elif depth and len(subfolders := contents(folder)[0]) <= WRAPPER_WIDTH:
        for subfolder in subfolders:
            yield from _datasets(subfolder, layouts, depth - 1)

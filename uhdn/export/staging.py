"""An export appears in its folder only once it is whole."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from uhdn.errors import UhdnError
from uhdn.store.dataset import MANIFESTS
from uhdn.store.folder import MADE_BY_THE_SYSTEM

# Inside the output and not beside it, since the output may be a disk of its own.
UNFINISHED = ".uhdn-unfinished"
IGNORED = {UNFINISHED, *MADE_BY_THE_SYSTEM}


@contextmanager
def staged(output: Path) -> Iterator[Path]:
    """Give a hidden folder to fill. Its contents move up into `output` if nothing goes wrong."""
    is_new = not output.exists()
    if not is_new and (output.is_file() or {p.name for p in output.iterdir()} - IGNORED):
        raise UhdnError(f"{output} is not an empty folder. Export to a new or empty one.")
    hidden = output / UNFINISHED
    hidden.mkdir(parents=True, exist_ok=True)
    lock = FileLock(hidden / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise UhdnError(f"another export is writing to {output}. Name another folder.") from None
    try:
        folder = hidden / "files"
        shutil.rmtree(folder, ignore_errors=True)  # what a killed export left
        folder.mkdir()
        yield folder
        # Pictures go first, and last the lists by which a reader finds them.
        for entry in sorted(folder.iterdir(), key=lambda p: (p.name == MANIFESTS, p.is_file())):
            entry.rename(output / entry.name)
    finally:
        lock.release()
        shutil.rmtree(hidden, ignore_errors=True)
        if is_new and not any(output.iterdir()):
            output.rmdir()

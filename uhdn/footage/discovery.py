"""Walk a pile of cards, and tell the footage from everything else on them."""

import os
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from uhdn.errors import UhdnError
from uhdn.footage.source import IMAGE_SUFFIXES, NUMBER, RAW_SUFFIXES, STILL_SUFFIXES, Source
from uhdn.progress import log

VIDEO_SUFFIXES = frozenset({
    ".264", ".265", ".3g2", ".3gp", ".asf", ".avi", ".flv", ".h264", ".h265", ".hevc", ".ivf",
    ".m2t", ".m2ts", ".m2v", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf",
    ".nut", ".ogv", ".qt", ".ts", ".vob", ".webm", ".wmv", ".y4m",
    # No decoder reads these, but they are footage: list them as unreadable, not pass them over.
    ".braw", ".crm", ".nev", ".r3d",
})  # fmt: skip
NOT_FOOTAGE = frozenset(
    {"thmbnl", "avf_info", "proxy", "proxies", "thumbnails", "thumbs"}
    | {"$recycle.bin", "system volume information", "lost+found", "__macosx", "@eadir"}
)
MIN_STILLS = 3


def find_sources(root: Path, *, skip: Path | None = None) -> list[Source]:
    """The clips in a folder and below it, by name. A file is taken to be a clip, whatever it is.

    The folder `skip` is left out, and so is any uhdn dataset.
    """
    root = Path(os.path.abspath(root))  # noqa: PTH100 (resolve() would lose a link's own name)
    if root.is_file():
        return [Source(path=root, name=_name(root, root))]
    if not root.is_dir():
        raise UhdnError(f"{root} is no file or folder. Is the card mounted?")
    sources: list[Source] = []
    for folder, names in _walk(root, skip):
        sources += [
            Source(path=folder / name, name=_name(folder / name, root))
            for name in names
            if _suffix(name) in VIDEO_SUFFIXES and not _is_proxy(folder / name)
        ]
        sequences = _sequences(names)
        for before, after in sequences:
            shown = folder / f"{before}#{after}" if len(sequences) > 1 else folder
            pattern = f"{_literal(before)}({NUMBER})(?i:{_literal(after)})"
            sources.append(Source(path=folder, name=_name(shown, root), pattern=pattern))
    return sorted(sources, key=lambda source: source.name)


def _walk(root: Path, skip: Path | None) -> Iterator[tuple[Path, list[str]]]:
    """Each folder once, with the names of its visible regular files."""
    # Counting the root's parents as seen keeps a link that points upwards from widening the search.
    seen = {*root.resolve().parents, *([skip.resolve()] if skip else [])}
    queue = deque([root])
    while queue:
        folder = queue.popleft()
        if (real := folder.resolve()) in seen:
            continue
        seen.add(real)
        try:
            if (folder / ".uhdn").is_dir() or (folder / "manifests/dataset.json").is_file():
                continue
            paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
        except PermissionError:
            log.warning("Passing over %s: no permission to read it.", _name(folder, root))
            continue
        # Unlike Path's, these two tests take a link that cannot be followed for neither kind.
        yield folder, [path.name for path in paths if os.path.isfile(path)]  # noqa: PTH113
        for path in filter(os.path.isdir, paths):
            if path.name.lower() not in NOT_FOOTAGE:
                # Links wait until last, so that a folder goes by its real name.
                queue.append(path) if path.is_symlink() else queue.appendleft(path)


def _is_proxy(path: Path) -> bool:
    """Sony's C0001S03.MP4 is a small copy of C0001.MP4, in SUB or moved beside it."""
    match = re.fullmatch(r"(.*\d)S\d\d", path.stem, re.IGNORECASE)
    in_sub = path.parent.name.lower() == "sub"
    if in_sub and path.parent.parent.name.lower() in ("m4root", "xdroot"):
        return True
    return match is not None and (in_sub or path.with_stem(match[1]).exists())


def _sequences(names: list[str]) -> list[tuple[str, str]]:
    """The text before and after the frame number, for each run of numbered stills."""
    raw_stems = {Path(name).stem for name in names if _suffix(name) in RAW_SUFFIXES}
    left = {
        name
        for name in names
        if _suffix(name) in STILL_SUFFIXES
        # A camera's JPEG of a RAW frame is the same picture again.
        and not (_suffix(name) in IMAGE_SUFFIXES and Path(name).stem in raw_stems)
    }
    runs: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for name in left:
        stem = Path(name).stem
        for digits in re.finditer(f"(?<![0-9]){NUMBER}(?![0-9])", stem):
            after = (stem[digits.end() :] + _suffix(name)).lower()
            runs[stem[: digits.start()], after][name] = int(digits[0])
    # Of several numbers in a name, the frame's is the last that counts up: cam2_0041_v3.png.
    found = []
    for key in sorted(runs, key=lambda key: (len(re.findall("[0-9]+", key[1])), key)):
        members = runs[key].keys() & left
        if _counts_up(sorted(runs[key][name] for name in members)):
            found.append(key)
            left -= members
    return found


def _counts_up(numbers: list[int]) -> bool:
    """Frames mostly go up in one step. Dates, or a few photographs picked from many, do not."""
    if len(numbers) < MIN_STILLS:
        return False
    steps = Counter(after - before for before, after in pairwise(numbers))
    return 2 * steps[1] >= steps.total() or 2 * max(steps.values()) > steps.total()


def _suffix(name: str) -> str:
    return Path(name).suffix.lower()


def _literal(text: str) -> str:
    """A regular expression for just this text, itself valid UTF-8."""
    return re.escape(text).encode(errors="backslashreplace").decode()


def _name(path: Path, root: Path) -> str:
    return os.fsencode(path.relative_to(root.parent).as_posix()).decode(errors="backslashreplace")

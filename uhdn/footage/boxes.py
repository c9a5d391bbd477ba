"""The little of an MP4's structure that FFmpeg does not report."""

import os
import struct
from typing import BinaryIO, NamedTuple


class Extent(NamedTuple):
    start: int
    stop: int


# What these boxes hold begins after a version and flags, and in `stsd` a count.
_PREAMBLE = {b"meta": 4, b"xml ": 4, b"stsd": 8}


def find_box(file: BinaryIO, *path: bytes) -> Extent | None:
    """The contents of the first box at a path of types, such as `b"meta", b"xml "`."""
    return _find(file, Extent(0, file.seek(0, os.SEEK_END)), path)


def _find(file: BinaryIO, within: Extent, path: tuple[bytes, ...]) -> Extent | None:
    if not path:
        return within
    at = within.start
    for _ in range(10_000):
        file.seek(at)
        head = file.read(16).ljust(16, b"\0")
        size, kind, large_size = struct.unpack(">I4sQ", head)
        start, size = (at + 16, large_size) if size == 1 else (at + 8, size)
        if not start <= at + size <= within.stop:
            break
        inside = Extent(start + _PREAMBLE.get(kind, 0), at + size)
        if kind == path[0] and (found := _find(file, inside, path[1:])):
            return found
        at += size
    return None

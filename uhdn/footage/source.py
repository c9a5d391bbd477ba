"""One clip on disk: a video file, or numbered stills in a folder."""

import errno
import hashlib
import os
import re
from pathlib import Path
from urllib.parse import quote, unquote

from pydantic import ValidationInfo, field_serializer, field_validator

from uhdn.footage.header import Record

IMAGE_SUFFIXES = frozenset({".png", ".tif", ".tiff", ".jpg", ".jpeg"})
RAW_SUFFIXES = frozenset({
    ".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".fff", ".iiq", ".kdc", ".mef",
    ".mos", ".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srf",
    ".srw", ".x3f",
})  # fmt: skip
STILL_SUFFIXES = IMAGE_SUFFIXES | RAW_SUFFIXES
NUMBER = "[0-9]{1,18}"
"""A frame number. Longer ones would not fit a timestamp."""


class Source(Record):
    path: Path
    """Absolute: the file, or a sequence's folder."""
    name: str
    """The POSIX path from its SOURCE's own name down."""
    pattern: str | None = None
    """A sequence's file names, as a regular expression whose one group is the frame number."""

    # JSON cannot hold a file name that is not UTF-8, so such bytes are percent-encoded there.
    @field_serializer("path", when_used="json")
    def _quote(self, path: Path) -> str:
        return re.sub("[%\udc80-\udcff]", lambda odd: quote(os.fsencode(odd[0])), str(path))

    @field_validator("path")
    @classmethod
    def _unquote(cls, path: Path, info: ValidationInfo) -> Path:
        return Path(unquote(str(path), errors="surrogateescape")) if info.mode == "json" else path

    @property
    def is_sequence(self) -> bool:
        return self.pattern is not None or self.path.suffix.lower() in STILL_SUFFIXES

    def stills(self) -> dict[int, Path]:
        """A sequence's files by their numbers, ascending."""
        if self.pattern is None:
            return {0: self.path}
        with os.scandir(self.path) as entries:
            names = [entry.name for entry in entries if entry.is_file()]
        matches = filter(None, map(re.compile(self.pattern).fullmatch, names))
        numbered = sorted((int(match[1]), match[0]) for match in matches)
        if not numbered:
            raise FileNotFoundError(errno.ENOENT, "its frames are gone", str(self.path))
        return {number: self.path / name for number, name in numbered}

    def fingerprint(self) -> str:
        """Identify the content, whatever it is called, from sizes and a few megabytes of it."""
        digest = hashlib.blake2b(digest_size=16)
        if not self.is_sequence:
            # A video's index lies at one end and lists every frame's size.
            digest.update(_sample(self.path, ends=1 << 20, blocks=128))
            return digest.hexdigest()
        stills = self.stills()
        first = min(stills)
        for position, (number, path) in enumerate(stills.items()):
            closely = position in (0, len(stills) // 2, len(stills) - 1)
            digest.update(b"%d:" % (number - first))
            digest.update(_sample(path, ends=0, blocks=128 if closely else 2))
        return digest.hexdigest()


def _sample(path: Path, *, ends: int, blocks: int, block_size: int = 1 << 15) -> bytes:
    """A file's size, `ends` bytes at each end, and evenly spread blocks: all of a small file."""
    with path.open("rb", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        inner = size - 2 * ends
        parts = [(0, size)]
        if inner > blocks * block_size:
            centres = (ends + inner * (2 * index + 1) // (2 * blocks) for index in range(blocks))
            parts = [(centre - block_size // 2, block_size) for centre in centres]
            parts += [(0, ends), (size - ends, ends)]
        return b"%d:" % size + b"".join(os.pread(file.fileno(), count, at) for at, count in parts)

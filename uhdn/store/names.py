"""What makes up one sample on disk."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path


def is_sample_path(path: str) -> bool:
    """Whether `path` has the form that we give to samples, and so stays inside the dataset."""
    return re.fullmatch(r"(train|test)/[\w-]+", path) is not None


def hash_files(paths: Iterable[Path]) -> str:
    """The `sha256` column of a sample with these frames."""
    digest = hashlib.sha256()
    for path in paths:
        digest.update(path.read_bytes())
    return digest.hexdigest()


def frame_names(length: int) -> list[str]:
    return [f"frame{number}.png" for number in range(1, length + 1)]

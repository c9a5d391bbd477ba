"""Reading and writing single files, such that a failure is loud and leaves nothing half-written."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from uhdn.errors import UhdnError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a path to write to, which takes the place of `path` once it is whole and on disk."""
    partial = path.with_name(f".partial-{path.name}")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


def encode_png(rgb: NDArray[Any]) -> bytes:
    """Encode H×W×3 uint8 or uint16. Python writes the bytes: `cv2.imwrite` fails in silence."""
    return cv2.imencode(".png", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1].tobytes()


def read_image(path: str | Path) -> NDArray[Any]:
    """Read a picture as H×W×3 RGB, in uint8 or uint16 as it was stored."""
    data = np.fromfile(path, np.uint8)
    rgb = cv2.imdecode(data, cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH) if data.size else None
    if rgb is None:
        raise UhdnError(f"{path} is damaged, or is not a picture.")
    return rgb

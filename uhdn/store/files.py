"""Reading and writing single files, such that a failure is loud and leaves nothing half-written."""

import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from isal import isal_zlib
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
    """Encode H×W×3 uint8 or uint16.

    Compressing is most of the cost of writing a dataset, and ISA-L does it three times as fast as
    OpenCV, to the same size. So we put its stream in a PNG's three chunks ourselves.
    """
    (height, width, _), pixel = rgb.shape, 3 * rgb.itemsize
    rows = np.ascontiguousarray(rgb, rgb.dtype.newbyteorder(">")).view(np.uint8).reshape(height, -1)
    # A row is its filter's number, 1, and then each byte less that of the pixel to its left.
    filtered = np.ones((height, 1 + rows.shape[1]), np.uint8)
    filtered[:, 1:] = rows
    filtered[:, 1 + pixel :] -= rows[:, :-pixel]
    chunks = (
        b"IHDR" + struct.pack(">2I5B", width, height, 8 * rgb.itemsize, 2, 0, 0, 0),
        b"IDAT" + isal_zlib.compress(filtered.data, 2),
        b"IEND",
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", isal_zlib.crc32(chunk))
        for chunk in chunks
    )


def read_image(path: str | Path) -> NDArray[Any]:
    """Read a picture as H×W×3 RGB, in uint8 or uint16 as it was stored."""
    data = np.fromfile(path, np.uint8)
    rgb = cv2.imdecode(data, cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH) if data.size else None
    if rgb is None:
        raise UhdnError(f"{path} is damaged, or is not a picture.")
    return rgb

"""One still: its tags by Pillow, and a PNG's, TIFF's or JPEG's pixels by OpenCV."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import (
    ExifTags,
    Image,
    ImageCms,
    ImageFile,
    JpegImagePlugin,
    PngImagePlugin,
    TiffImagePlugin,
)

from uhdn.errors import FootageError, Reason
from uhdn.footage.header import MAX_SIDE, RGB_MATRIX, UNTAGGED, Tags, check_size
from uhdn.footage.transfers import SRGB_TAG
from uhdn.footage.watchdog import watched

_MAX_BYTES = 8 * MAX_SIDE**2
_FRAME_RATE_TAG = 51044
_PROFILE_CURVES = (("PQ", 16), ("HLG", 18), ("P3", SRGB_TAG))
# Image.open would refuse large frames that are within our limit, so the readers are used directly.
_READERS: dict[bytes, type[ImageFile.ImageFile]] = {
    b"\x89P": PngImagePlugin.PngImageFile,
    b"\xff\xd8": JpegImagePlugin.JpegImageFile,
    b"II": TiffImagePlugin.TiffImageFile,
    b"MM": TiffImagePlugin.TiffImageFile,
}


def load(path: Path) -> bytes:
    """Read a still whole, so that any later error is the data's and not the disk's."""
    if path.stat().st_size > _MAX_BYTES:
        raise FootageError(Reason.UNSUPPORTED, f"{path.name!r} is too large to be one frame")
    return path.read_bytes()


@contextmanager
def decoding(*errors: type[Exception]) -> Iterator[None]:
    """Surround work on a still's bytes, and report its failure as the clip's."""
    errors += (cv2.error, OSError, SyntaxError, ValueError, TypeError, LookupError, struct.error)
    try:
        with watched(), warnings.catch_warnings(action="ignore"):
            yield
    except errors:
        raise FootageError(Reason.UNREADABLE, "its frames cannot be decoded") from None


def _open_image(data: bytes) -> ImageFile.ImageFile:
    image = _READERS[data[:2]](io.BytesIO(data))
    check_size(*image.size)
    return image


def decode_image(data: bytes) -> NDArray[Any]:
    """Upright RGB of 8 or 16 bits."""
    with decoding():
        _open_image(data)
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
        if pixels is None or pixels.dtype not in (np.uint8, np.uint16):
            raise ValueError
        return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, dst=pixels)


def image_tags(data: bytes) -> Tags:
    """From a PNG's cICP chunk, else from the name of the ICC profile."""
    transfer, primaries, name = UNTAGGED, UNTAGGED, ""
    with decoding():
        icc = _open_image(data).info.get("icc_profile")
        _, found, chunk = data.partition(b"IDAT")[0].partition(b"\0\0\0\4cICP")
        if found and data.startswith(b"\x89PNG"):
            primaries, transfer = chunk[:2]
        elif icc:
            with suppress(OSError):
                name = ImageCms.ImageCmsProfile(io.BytesIO(icc)).profile.profile_description or ""
            transfer = next((tag for word, tag in _PROFILE_CURVES if word in name), UNTAGGED)
    return Tags(
        transfer=transfer,
        primaries=primaries,
        matrix=RGB_MATRIX,
        full_range=True,
        profile=name[:80],
    )


def read_head(path: Path) -> bytes:
    """Enough of a still for its tags."""
    with path.open("rb") as file:
        return file.read(1 << 18)


def _exif(data: bytes) -> dict[int, Any]:
    """The main and Exif tags of a JPEG, or of a TIFF, which most RAW formats are."""
    with suppress(FootageError), decoding():
        exif = Image.Exif()
        exif.load(_open_image(data).info["exif"] if data.startswith(b"\xff\xd8") else data)
        return {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
    return {}


def frame_rate(data: bytes) -> float | None:
    """CinemaDNG's."""
    with suppress(TypeError, ValueError):
        fps = float(_exif(data).get(_FRAME_RATE_TAG, 0))
        return fps if 0 < fps < 100_000 else None
    return None


def taken_at(data: bytes) -> datetime | None:
    with suppress(TypeError, ValueError):
        text = _exif(data).get(ExifTags.Base.DateTimeOriginal, "")
        return datetime.strptime(text, "%Y:%m:%d %H:%M:%S")
    return None


def has_blank_settings(data: bytes) -> bool:
    """Whether the exposure time and the ISO speed are both stated, as zero."""
    exif = _exif(data)
    return bool(
        exif.get(ExifTags.Base.ExposureTime) == exif.get(ExifTags.Base.ISOSpeedRatings) == 0
    )

"""Decode one still: PNG, TIFF or JPEG with OpenCV, RAW with LibRaw."""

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
import rawpy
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
from uhdn.footage.header import MAX_SIDE, RGB_MATRIX, UNTAGGED, Development, Tags, check_size
from uhdn.footage.transfers import SRGB_TAG
from uhdn.footage.watchdog import watched

_MAX_BYTES = 8 * MAX_SIDE**2
_FRAME_RATE_TAG = 51044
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
def _decoding() -> Iterator[None]:
    try:
        with watched(), warnings.catch_warnings(action="ignore"):
            yield
    except (rawpy.LibRawError, cv2.error, OSError, SyntaxError, ValueError, KeyError, struct.error):
        raise FootageError(Reason.UNREADABLE, "its frames cannot be decoded") from None


def _open_image(data: bytes) -> ImageFile.ImageFile:
    image = _READERS[data[:2]](io.BytesIO(data))
    check_size(*image.size)
    return image


def decode_image(data: bytes) -> NDArray[Any]:
    """Upright RGB of 8 or 16 bits."""
    with _decoding():
        _open_image(data)
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
        if pixels is None or pixels.dtype not in (np.uint8, np.uint16):
            raise ValueError
        return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, dst=pixels)


def image_tags(data: bytes) -> Tags:
    """From a PNG's cICP chunk, else from the name of the ICC profile."""
    transfer, primaries, name = UNTAGGED, UNTAGGED, ""
    with _decoding():
        icc = _open_image(data).info.get("icc_profile")
        _, found, chunk = data.partition(b"IDAT")[0].partition(b"\0\0\0\4cICP")
        if found and data.startswith(b"\x89PNG"):
            primaries, transfer = chunk[:2]
        elif icc:
            with suppress(OSError):
                name = ImageCms.ImageCmsProfile(io.BytesIO(icc)).profile.profile_description or ""
            transfer = SRGB_TAG if "P3" in name else UNTAGGED
    return Tags(
        transfer=transfer,
        primaries=primaries,
        matrix=RGB_MATRIX,
        full_range=True,
        profile=name[:80],
    )


@contextmanager
def _open_raw(data: bytes) -> Iterator[Any]:
    with _decoding(), rawpy.RawPy() as raw:
        raw.open_buffer(io.BytesIO(data))
        check_size(raw.sizes.raw_width, raw.sizes.raw_height)
        raw.unpack()
        yield raw


def development_of(data: bytes) -> Development:
    """The white balance as shot, else daylight's."""
    with _open_raw(data) as raw:
        balances = (raw.camera_whitebalance, raw.daylight_whitebalance, [1.0] * 4)
        red, green, blue, green2 = next(gains for gains in balances if min(gains[:3]) > 0)
        return Development(
            white_balance=(red, green, blue, green2 or green),
            white_level=raw.white_level,
            flip=raw.sizes.flip,
        )


def develop(data: bytes, development: Development) -> NDArray[Any]:
    """Upright 16-bit RGB with BT.709's primaries and curve, and the sensor's clip at white."""
    with _open_raw(data) as raw:
        pixels: NDArray[Any] = raw.postprocess(
            demosaic_algorithm=rawpy.DemosaicAlgorithm.PPG,
            user_wb=list(development.white_balance),
            user_sat=development.white_level,
            user_flip=development.flip,
            # Either of these would follow the brightest pixels, and so flicker.
            no_auto_bright=True,
            adjust_maximum_thr=0.0,
            gamma=(1 / 0.45, 4.5),
            output_bps=16,
        )
        return pixels


def _exif(path: Path) -> dict[int, Any]:
    """The main and Exif tags of a JPEG, or of a TIFF, which most RAW formats are."""
    with path.open("rb") as file:
        head = file.read(1 << 18)
    with suppress(FootageError), _decoding():
        exif = Image.Exif()
        exif.load(_open_image(head).info["exif"] if head.startswith(b"\xff\xd8") else head)
        return {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
    return {}


def frame_rate(path: Path) -> float | None:
    """CinemaDNG's."""
    with suppress(TypeError, ValueError):
        fps = float(_exif(path).get(_FRAME_RATE_TAG, 0))
        return fps if 0 < fps < 100_000 else None
    return None


def taken_at(path: Path) -> datetime | None:
    with suppress(TypeError, ValueError):
        text = _exif(path).get(ExifTags.Base.DateTimeOriginal, "")
        return datetime.strptime(text, "%Y:%m:%d %H:%M:%S")
    return None

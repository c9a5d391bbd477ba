"""Reading and writing a picture whole: with its depth, its alpha and its colour profile.

No one library does it. Pillow has no 16-bit colour, and OpenCV darkens an 8-bit TIFF's transparent
parts, ignores a CMYK profile and writes no profile to a TIFF.
"""

import io
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms, ImageOps

from uhdn.errors import UhdnError
from uhdn.footage.orientation import Orientation

_TIFF = ".tif", ".tiff"
_ICC, _CICP = cv2.IMAGE_METADATA_ICCP, cv2.IMAGE_METADATA_CICP
_BEST_JPEG = (
    *(cv2.IMWRITE_JPEG_QUALITY, 100),
    *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
)
_PREMULTIPLIED = 1, (1,)  # A TIFF's ExtraSamples.


@dataclass(frozen=True)
class Still:
    pixels: NDArray[Any]
    """Upright H×W×C: grey, RGB, or RGB with straight alpha."""
    tags: dict[int, bytes]
    """The ICC profile and the cICP chunk, by OpenCV's numbers for them."""

    def __str__(self) -> str:
        height, width, channels = self.pixels.shape
        kind = {1: "grey", 3: "RGB", 4: "RGBA"}[channels]
        return f"{width}×{height} {8 * self.pixels.itemsize}-bit {kind}"

    def check_fits(self, suffix: str) -> None:
        plain = self.pixels.dtype == np.uint8 and self.pixels.shape[2] < 4
        if not plain and suffix not in (".png", *_TIFF):
            raise self._misfit(suffix)

    def encoded(self, suffix: str) -> bytes:
        if suffix in _TIFF:
            return self._as_tiff()
        blocks = [np.frombuffer(tag, np.uint8) for tag in self.tags.values()]
        options = _BEST_JPEG if suffix in (".jpg", ".jpeg") else ()
        pixels = _swap_red_and_blue(self.pixels)
        done, data = cv2.imencodeWithMetadata(suffix, pixels, [*self.tags], blocks, options)
        if not done:
            raise self._misfit(suffix)
        return data.tobytes()

    def _as_tiff(self) -> bytes:
        file, channels = io.BytesIO(), self.pixels.shape[2]
        tifffile.imwrite(
            file,
            self.pixels[..., 0] if channels == 1 else self.pixels,
            photometric="minisblack" if channels == 1 else "rgb",
            extrasamples=["unassalpha"] if channels == 4 else None,
            iccprofile=self.tags.get(_ICC),
            compression="zlib",
            metadata=None,
        )
        return file.getvalue()

    def _misfit(self, suffix: str) -> UhdnError:
        return UhdnError(f"{suffix} cannot hold a picture that is {self}. Write .png.")


def read_still(path: Path) -> Still:
    data = path.read_bytes()
    try:
        return _decoded(data)
    except (OSError, ValueError, SyntaxError, cv2.error, Image.DecompressionBombError):
        message = f"{path} is not an 8-bit or 16-bit picture. Give two, or one video."
        raise UhdnError(message) from None


def _decoded(data: bytes) -> Still:
    image = Image.open(io.BytesIO(data))
    pixels, kinds, blocks = cv2.imdecodeWithMetadata(
        np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED
    )
    if pixels is None or pixels.dtype.kind != "u":
        raise ValueError
    deep = pixels.itemsize > 1 and image.mode != "CMYK"
    pixels = np.atleast_3d(_deep_pixels(pixels, image) if deep else _shallow_pixels(image))
    found = zip(np.ravel(kinds).tolist(), blocks, strict=True)
    tags = {kind: block.tobytes() for kind, block in found if kind == _CICP}
    profile = image.info.get("icc_profile") or b""
    if profile[16:20] == (b"GRAY" if pixels.shape[2] == 1 else b"RGB "):
        tags[_ICC] = profile
    return Still(pixels, tags)


def _shallow_pixels(image: Image.Image) -> NDArray[Any]:
    image = ImageOps.exif_transpose(image)
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        inks, srgb = io.BytesIO(profile), ImageCms.createProfile("sRGB")
        with suppress(ImageCms.PyCMSError):  # Viewers pass over a broken profile too.
            image = ImageCms.profileToProfile(image, inks, srgb, outputMode="RGB") or image
    opaque = "L" if image.mode in ("1", "L") else "RGB"
    return np.array(image.convert("RGBA" if image.has_transparency_data else opaque))


def _deep_pixels(stored: NDArray[Any], image: Image.Image) -> NDArray[Any]:
    pixels, exif = _swap_red_and_blue(np.atleast_3d(stored)), image.getexif()
    if exif.get(ExifTags.Base.ExtraSamples) in _PREMULTIPLIED:
        straight = pixels[..., :3] * (65535 / pixels[..., 3:].clip(1))
        pixels[..., :3] = np.rint(straight.clip(max=65535))
    if image.format == "TIFF":  # OpenCV has turned it already.
        return pixels
    return Orientation.from_exif(exif.get(ExifTags.Base.Orientation)).upright_copy(pixels)


def _swap_red_and_blue(pixels: NDArray[Any]) -> NDArray[Any]:
    channels = pixels.shape[2]
    return pixels.take([2, 1, 0, 3][:channels], axis=2) if channels > 1 else pixels

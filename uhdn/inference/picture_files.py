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
from PIL import ExifTags, Image, ImageCms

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
        raise UhdnError(
            f"{path} is not an 8-bit or 16-bit picture of a kind that can be read.\n"
            "Give one video, or two pictures. Any that is saved as PNG will do."
        ) from None


def _decoded(data: bytes) -> Still:
    image = Image.open(io.BytesIO(data))
    stored, kinds, blocks = cv2.imdecodeWithMetadata(
        np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED
    )
    if stored is None or stored.dtype not in (np.uint8, np.uint16):
        raise ValueError
    deep = stored.dtype == np.uint16
    pixels = _deep_pixels(np.atleast_3d(stored), image, data) if deep else _shallow_pixels(image)
    if image.format != "TIFF":  # Both libraries turn a TIFF themselves.
        turn = Orientation.from_exif(image.getexif().get(ExifTags.Base.Orientation))
        pixels = turn.upright_copy(pixels)
    pixels = np.atleast_3d(pixels)
    found = zip(np.ravel(kinds).tolist(), blocks, strict=True)
    tags = {kind: block.tobytes() for kind, block in found if kind == _CICP}
    profile = image.info.get("icc_profile") or b""
    if profile[16:20] == (b"GRAY" if pixels.shape[2] == 1 else b"RGB "):
        tags[_ICC] = profile
    return Still(pixels, tags)


def _shallow_pixels(image: Image.Image) -> NDArray[Any]:
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        inks, srgb = io.BytesIO(profile), ImageCms.createProfile("sRGB")
        with suppress(ImageCms.PyCMSError):  # Viewers pass over a broken profile too.
            image = ImageCms.profileToProfile(image, inks, srgb, outputMode="RGB") or image
    opaque = "L" if image.mode in ("1", "L") else "RGB"
    return np.array(image.convert("RGBA" if image.has_transparency_data else opaque))


def _deep_pixels(stored: NDArray[Any], image: Image.Image, data: bytes) -> NDArray[Any]:
    pixels, tags = _swap_red_and_blue(stored), image.getexif()
    planar = tags.get(ExifTags.Base.PlanarConfiguration) == 2 and pixels.shape[2] > 1
    unusual = planar or tags.get(ExifTags.Base.PhotometricInterpretation) not in (1, 2)
    unscaled = image.format == "PPM" and b"65535" not in data[:99]
    if unscaled or (image.format == "TIFF" and unusual):
        raise ValueError  # OpenCV misreads these without a word.
    if tags.get(ExifTags.Base.ExtraSamples) in _PREMULTIPLIED:
        straight = pixels[..., :3] * (65535 / pixels[..., 3:].clip(1))
        pixels[..., :3] = np.rint(straight.clip(max=65535))
    return pixels


def _swap_red_and_blue(pixels: NDArray[Any]) -> NDArray[Any]:
    channels = pixels.shape[2]
    return pixels.take([2, 1, 0, 3][:channels], axis=2) if channels > 1 else pixels

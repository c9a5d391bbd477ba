"""The pictures between two picture files."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from uhdn.errors import UhdnError
from uhdn.inference.predictor import Predictor, to_array, to_unit

_DEEP_FORMATS = ".png", ".tif", ".tiff"
_COLOUR_TAGS = cv2.IMAGE_METADATA_ICCP, cv2.IMAGE_METADATA_CICP
_BEST_JPEG = (
    *(cv2.IMWRITE_JPEG_QUALITY, 100),
    *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
)


def files_between(
    network: Predictor, inputs: Sequence[Path], times: Sequence[float], suffix: str
) -> Iterator[bytes]:
    """Encoded pictures with the first input's depth, alpha and colour profile."""
    (first, tags), (last, _) = map(_read, inputs)
    if (first.shape, first.dtype) != (last.shape, last.dtype):
        raise UhdnError(
            f"{inputs[0]} is {_describe(first)}, but {inputs[1]} is {_describe(last)}.\n"
            "Give two pictures of one size and kind."
        )
    if suffix not in _DEEP_FORMATS and (first.dtype != np.uint8 or first.shape[2] == 4):
        raise UhdnError(f"{suffix} cannot hold a picture that is {_describe(first)}. Write .png.")
    # OpenCV's order is BGR or BGRA. The same swap leads to RGB and back.
    swap = [2, 1, 0, 3][: first.shape[2]] if first.shape[2] > 1 else [0]
    tensors = (network.tensor(to_unit(picture[..., swap])) for picture in (first, last))
    for predicted in network.between(next(tensors), next(tensors), times):
        codes = np.rint(to_array(predicted[swap]) * np.iinfo(first.dtype).max).astype(first.dtype)
        options = _BEST_JPEG if suffix in (".jpg", ".jpeg") else ()
        done, data = cv2.imencodeWithMetadata(suffix, codes, [*tags], [*tags.values()], options)
        if not done:
            raise UhdnError(
                f"{suffix} cannot hold a picture that is {_describe(first)}. Write .png."
            )
        yield data.tobytes()


def _read(path: Path) -> tuple[NDArray[Any], dict[int, NDArray[Any]]]:
    """An upright H×W×C picture, and its colour tags."""
    data = np.fromfile(path, np.uint8)
    picture, kinds, blocks = (
        cv2.imdecodeWithMetadata(data, cv2.IMREAD_UNCHANGED) if data.size else (None, (), ())
    )
    if picture is None or picture.dtype.kind != "u":
        raise UhdnError(f"{path} is not an 8-bit or 16-bit picture. Give two, or one video.")
    metadata = dict(zip(np.ravel(kinds).tolist(), blocks, strict=True))
    if cv2.IMAGE_METADATA_EXIF in metadata and picture.shape[2:] != (4,):
        # Only this way of reading turns a photograph upright, and it would drop alpha.
        picture = np.asarray(cv2.imdecode(data, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH))
    return np.atleast_3d(picture), {k: v for k, v in metadata.items() if k in _COLOUR_TAGS}


def _describe(picture: NDArray[Any]) -> str:
    height, width, channels = picture.shape
    kind = {1: "grey", 3: "RGB", 4: "RGBA"}[channels]
    return f"{width}×{height} {8 * picture.itemsize}-bit {kind}"

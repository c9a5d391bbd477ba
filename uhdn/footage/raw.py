"""Develop RAW frames with LibRaw, all of a sequence alike."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cv2
import numpy as np
import rawpy
from numpy.typing import NDArray

from uhdn.footage.header import Development, check_size
from uhdn.footage.stills import decoding, has_blank_settings

# Left to itself, LibRaw would follow the brightest pixels in two ways, and so flicker.
_FIXED_EXPOSURE: dict[str, Any] = {"no_auto_bright": True, "adjust_maximum_thr": 0.0}


@contextmanager
def _unpacked(data: bytes) -> Iterator[Any]:
    with decoding(rawpy.LibRawError), rawpy.RawPy() as raw:
        raw.open_buffer(io.BytesIO(data))
        check_size(raw.sizes.raw_width, raw.sizes.raw_height)
        raw.unpack()
        yield raw


def development_of(data: bytes) -> Development:
    """The white balance as shot, else as the picture suggests, else daylight's."""
    # A converter that did not know the camera's exposure has made up its white balance too.
    made_up = has_blank_settings(data)
    with _unpacked(data) as raw:
        gains, origin = raw.camera_whitebalance, "as shot"
        flip, daylight = raw.sizes.flip, raw.daylight_whitebalance
        if made_up or min(gains[:3]) <= 0:
            estimate = _estimate_gains(raw)
            gains, origin = (estimate, "estimated") if estimate else (daylight, "for daylight")
        red, green, blue = gains[:3]
        return Development(white_balance=(red, green, blue), origin=origin, flip=flip)


def develop(data: bytes, development: Development) -> NDArray[Any]:
    """Upright 16-bit RGB with BT.709's primaries and curve, and the sensor's clip at white."""
    red, green, blue = development.white_balance
    with _unpacked(data) as raw:
        pixels: NDArray[Any] = raw.postprocess(
            demosaic_algorithm=rawpy.DemosaicAlgorithm.PPG,
            user_wb=[red, green, blue, green],
            user_flip=development.flip,
            gamma=(1 / 0.45, 4.5),
            output_bps=16,
            **_FIXED_EXPOSURE,
        )
        return pixels if pixels.shape[2] == 3 else np.repeat(pixels, 3, axis=2)


def _estimate_gains(raw: Any) -> list[float] | None:
    """Balance on the edges between greys, if there are any.

    Across such an edge all three channels change by one factor, whatever the light's colour.
    """
    sensor = raw.postprocess(
        half_size=True,
        user_wb=[1.0] * 4,
        output_color=rawpy.ColorSpace.raw,
        gamma=(1, 1),
        output_bps=16,
        **_FIXED_EXPOSURE,
    )
    if sensor.shape[2] != 3:
        return None
    light = cv2.GaussianBlur(sensor.astype(np.float32) / 65535, (0, 0), 2) + 1e-4
    clipped = cv2.dilate((sensor.max(axis=2) > 60000).astype(np.uint8), np.ones((15, 15)))
    usable = (clipped == 0) & (light.min(axis=2) > 0.005)
    stops = np.log2(light)
    change = np.hypot(cv2.Sobel(stops, -1, 1, 0), cv2.Sobel(stops, -1, 0, 1))[usable]
    strength = change.mean(axis=1)
    if not strength.size or strength.max() < 0.1:
        return None
    edges = strength >= max(float(np.percentile(strength, 90)), 0.1)
    imbalance = change[edges].std(axis=1) / strength[edges]
    greys = light[usable][edges][imbalance <= np.percentile(imbalance, 10)]
    return [float(gain) for gain in np.median(greys[:, 1:2] / greys, axis=0)]

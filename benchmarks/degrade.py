"""What a lens, a sensor and an encoder do to a grey picture whose values run from 0 to 1."""

import io

import av
import cv2
import numpy as np
from colour import models

from uhdn.footage.container import last_packets

GAMMA = 2.2

# Display light, with diffuse white at 1, to each 10-bit signal (ITU-R BT.2408 levels).
TRANSFERS = {
    "hlg": lambda light: models.oetf_BT2100_HLG(0.265 * light),
    "pq": lambda light: models.eotf_inverse_ST2084(203 * light),
    "slog3": lambda light: models.log_encoding_SLog3(0.9 * light),
}


def least_radius(picture: np.ndarray) -> float:
    """The smallest defocus that the blur filter must catch, in pixels."""
    return max(4, min(picture.shape[:2]) / 135)


def defocus(picture: np.ndarray, radius: float) -> np.ndarray:
    """Spread each pixel over a disc."""
    reach = np.arange(-np.ceil(radius), np.ceil(radius) + 1)
    disc = np.clip(radius + 0.5 - np.hypot(reach, reach[:, None]), 0, 1)
    return cv2.filter2D(picture, -1, disc / disc.sum())


def sharp_subject(picture: np.ndarray, background: np.ndarray, size: float) -> np.ndarray:
    """`background`, with a round patch of `picture` faded in where that is in focus.

    The patch is `size` of the shorter side across. Its rim is soft, and so gives nothing away.
    """
    height, width = picture.shape
    radius = size * min(height, width) / 2
    edge = round(radius)
    detail = cv2.blur(np.abs(picture - defocus(picture, least_radius(picture))), (edge, edge))
    inner = detail[edge:-edge, edge:-edge]
    y, x = np.array(np.unravel_index(inner.argmax(), inner.shape)) + edge
    distance = np.hypot(np.arange(width) - x, np.arange(height)[:, None] - y)
    share = np.clip(2 * (1.25 - distance / radius), 0, 1).astype(np.float32)
    return background + share * (picture - background)


def record(
    picture: np.ndarray, rng: np.random.Generator, *, noise: float, transfer: str, crf: int | None
) -> tuple[np.ndarray, tuple[int, int]]:
    """A luma plane and its nominal range, with `noise` in 8-bit levels and H.264 at `crf`."""
    black, white = {"sdr": (16, 235), "slog3": (0, 1023)}.get(transfer, (64, 940))
    levels = np.linspace(0, 1, 4096)
    with np.errstate(invalid="ignore"):  # colour-science works out both branches of HLG
        signal = levels if transfer == "sdr" else TRANSFERS[transfer](levels**GAMMA + 1e-9)
    codes = np.rint(black + signal * (white - black)).astype("u1" if transfer == "sdr" else "u2")

    def expose() -> np.ndarray:
        noisy = picture + noise / 255 * rng.standard_normal(picture.shape, np.float32)
        return codes[np.rint(noisy.clip(0, 1) * 4095).astype(np.uint16)]

    return expose() if crf is None else _compress([expose(), expose()], crf), (black, white)


def _compress(planes: list[np.ndarray], crf: int) -> np.ndarray:
    """The last of the planes as H.264 gives it back, so a predicted frame."""
    pixels = "gray" if planes[0].dtype == np.uint8 else "gray10le"
    file = io.BytesIO()
    with av.open(file, "w", format="h264") as container:
        options = {"crf": str(crf), "preset": "veryfast", "threads": "1"}
        stream = container.add_stream("libx264", rate=30, options=options)
        stream.cctx.pix_fmt, (stream.cctx.height, stream.cctx.width) = pixels, planes[0].shape
        for plane in planes:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(plane, pixels)))
        container.mux(last_packets(stream))
    with av.open(io.BytesIO(file.getvalue()), format="h264") as container:
        *_, frame = container.decode(video=0)
    rows = np.frombuffer(frame.planes[0], planes[0].dtype).reshape(frame.height, -1)
    return rows[:, : frame.width].copy()

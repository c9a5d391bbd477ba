"""Draw scenes with known motion, and encode them as a camera would."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from uhdn.footage.container import last_packets

Picture = NDArray[np.uint8]


def scenery(seed: int, width: int, height: int) -> Picture:
    """Overlapping shapes of every size, whose edges and spectrum are much like a photograph's."""
    rng = np.random.default_rng(seed)
    palette = rng.uniform(30, 225, (6, 3))
    picture = np.full((height, width, 3), palette[0], np.uint8)
    count = width * height // 400 + 12
    radii = np.minimum(3 / np.sqrt(rng.uniform(size=count)) + 1, height / 3)
    radii[:12] = rng.uniform(height / 8, height / 3, 12)
    centres = rng.uniform(0, (width, height), (count, 2))
    colours = palette[rng.integers(6, size=count)] * rng.uniform(0.55, 1.1, (count, 1))
    for radius, centre, colour in zip(np.sort(radii)[::-1], centres, colours, strict=True):
        angles = np.sort(rng.uniform(0, 2 * np.pi, 7))
        corners = centre + 1.5 * radius * np.stack([np.cos(angles), np.sin(angles)], axis=1)
        cv2.fillConvexPoly(picture, corners.astype(np.int32), colour.tolist(), cv2.LINE_AA)
    return picture


def pan(seed: int, *, size: tuple[int, int], frames: int, px_per_frame: float) -> Iterator[Picture]:
    """RGB frames of `size` (width, height) in which everything moves left by `px_per_frame`."""
    width, height = size
    scene = scenery(seed, width + int(px_per_frame * frames) + 8, height)
    for index in range(frames):
        shift = np.array([[1, 0, -px_per_frame * index - 4], [0, 1, 0]], float)
        yield np.asarray(cv2.warpAffine(scene, shift, size, flags=cv2.INTER_CUBIC), np.uint8)


def write_clip(
    path: Path,
    frames: Iterable[Picture],
    *,
    fps: int | Fraction = 120,
    hlg: bool = False,
    options: dict[str, str] | None = None,
) -> Path:
    """Encode RGB frames as 8-bit BT.709 H.264, or as 10-bit 4:2:2 HLG HEVC."""
    path.parent.mkdir(parents=True, exist_ok=True)
    codec, pixels, matrix = ("libx265", "yuv422p10le", 9) if hlg else ("libx264", "yuv420p", 1)
    quiet = {"x265-params": "log-level=none"} if hlg else {}
    options = {"preset": "superfast", **quiet, **(options or {"crf": "14"})}
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, rate=fps, options=options)
        assert isinstance(stream, av.VideoStream)
        context = stream.cctx
        context.pix_fmt, context.colorspace, context.color_range = pixels, matrix, 1
        context.color_primaries, context.color_trc = (9, 18) if hlg else (1, 1)
        for index, rgb in enumerate(frames):
            if index == 0:
                context.height, context.width = rgb.shape[:2]
            frame = (
                av.VideoFrame.from_ndarray(_to_hlg(rgb), "rgb48le")
                if hlg
                else av.VideoFrame.from_ndarray(rgb, "rgb24")
            )
            frame = frame.reformat(format=pixels, dst_colorspace=matrix, dst_color_range=1)
            frame.pts = index
            container.mux(stream.encode(frame))
        container.mux(last_packets(stream))
    return path


def _to_hlg(rgb: Picture) -> NDArray[np.uint16]:
    """The 16-bit HLG signal (ITU-R BT.2100) of a picture whose white is diffuse white."""
    light = 0.265 * (np.arange(256) / 255) ** 2
    log_part = 0.17883277 * np.log(np.maximum(12 * light - 0.28466892, 1e-6)) + 0.55991073
    signal = np.where(light <= 1 / 12, np.sqrt(3 * light), log_part)
    return np.asarray(cv2.LUT(rgb, np.rint(signal * 65535).astype(np.uint16)), np.uint16)

"""What the benchmarks run on: rendered camera-like footage, real clips, and RAFT's weights."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from uhdn.demo.render import Picture, pan, scenery, write_clip
from uhdn.measure.flow.weights import find_weights, named_weights

UHD = 3840, 2160


def real_data() -> Path:
    if not os.environ.get("UHDN_TEST_DATA"):
        sys.exit("Set UHDN_TEST_DATA to the folder of real data that docs/development.md lists.")
    return Path(os.environ["UHDN_TEST_DATA"])


def raft_weights() -> Path:
    """The user's, else those among the real data, else torchvision's."""
    if not named_weights() and os.environ.get("UHDN_TEST_DATA"):
        return find_weights(real_data() / "models" / "raft_large_sintel.pth")
    return find_weights()


def camera_clip(
    path: Path,
    seed: int,
    *,
    frames: int,
    px_per_group: float,
    size: tuple[int, int] = UHD,
    subject: bool = True,
) -> Path:
    """A pan in 120 fps 10-bit 4:2:2 HLG HEVC, at 280 Mb/s for 4K. A clip that exists is kept.

    It has sensor noise, without which no encoder would spend a camera's bit rate, and a `subject`
    that crosses against the pan.
    """
    if path.exists():
        return path
    rng, (width, height), step = np.random.default_rng(seed), size, px_per_group / 8
    cutout = scenery(seed + 1000, width // 5, height // 2)

    def pictures() -> Iterator[Picture]:
        for index, rgb in enumerate(pan(seed, size=size, frames=frames, px_per_frame=step)):
            if subject:
                x, y = round(width / 4 + index * step / 2) % (width * 4 // 5), height // 4
                rgb[y : y + cutout.shape[0], x : x + cutout.shape[1]] = cutout
            yield cv2.add(rgb, rng.integers(12, size=rgb.shape, dtype=np.uint8))

    rate = int(280e6 * width * height / (UHD[0] * UHD[1]))
    options = {"b": str(rate), "maxrate": str(rate), "bufsize": str(rate // 8), "g": "60"}
    partial = write_clip(path.with_name(f".{path.name}"), pictures(), hlg=True, options=options)
    return partial.rename(path)

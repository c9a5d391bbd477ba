"""The real scenes that the blur and similarity benchmarks degrade, in two fixed halves."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

HALVES = ("tuning", "held out")

# First and last frames of the shots in edited clips (model-labelled). The last shot of bikes.mp4
# has only eight frames, and nasa_13013.mp4 returns to its first set-up.
SHOTS = {
    "bikes": [(0, 29), (30, 75), (76, 136), (137, 186), (187, 241)],
    "nasa_13013": [(0, 120), (150, 201)],
}


class Scene(NamedTuple):
    """A photograph, or frames `first` to `last` of a clip."""

    name: str
    path: Path
    first: int = 0
    last: int | None = None

    def pictures(self, count: int) -> Iterator[np.ndarray]:
        """Upright RGB frames spread evenly over the scene; a photograph is repeated."""
        if self.path.suffix != ".mp4":
            yield from [cv2.imread(self.path, cv2.IMREAD_COLOR_RGB)] * count
            return
        with av.open(self.path) as container:
            last = self.last or container.streams.video[0].frames * 0.85
            wanted = np.linspace(self.first, last, 2 * count + 1)[1::2].astype(int).tolist()
            for number, frame in zip(
                range(wanted[-1] + 1), container.decode(video=0), strict=False
            ):
                for _ in range(wanted.count(number)):
                    rgb = frame.to_ndarray(format="rgb24")
                    yield np.ascontiguousarray(np.rot90(rgb, round(frame.rotation / 90)))


def real_scenes(half: str) -> list[Scene]:
    """Every other scene, in order of kind and name, of the folder that UHDN_TEST_DATA names."""
    data = Path(
        os.environ.get("UHDN_TEST_DATA") or sys.exit("Set UHDN_TEST_DATA to the real data.")
    )
    scenes = [
        Scene(f"{path.stem}@{first}", path, first, last)
        for path in [*sorted(data.glob("footage/*.mp4")), data / "awkward/box.mp4"]
        for first, last in SHOTS.get(path.stem, [(0, None)])
    ]
    scenes += [Scene(path.stem, path) for path in sorted(data.glob("photos/*.jpg"))]
    stills = sorted(data.glob("middlebury/other-data/*/frame10.png"))
    scenes += [Scene(path.parent.name, path) for path in stills]
    return scenes[HALVES.index(half) :: 2]


def resized(picture: np.ndarray, scale: float) -> np.ndarray:
    """`picture` at `scale` times its size, with even sides."""
    size = [2 * round(side * scale / 2) for side in picture.shape[1::-1]]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)

"""The demo's footage: a few clips whose motion, cuts and faults are known."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from uhdn.demo.render import Picture, pan, scenery, write_clip
from uhdn.progress import track
from uhdn.store.files import replacing

SIZE = 512, 288
FRAMES = 18

# Each clip, and what a build should make of it.
CLIPS = {
    "slow_pan.mp4": "moves 8 px in a group",
    "fast_pan.mp4": "moves 48 px",
    "hlg_pan.mp4": "10-bit HLG, and moves 24 px",
    "two_shots.mp4": f"moves 16 px, cuts at frame {FRAMES}, then moves 32 px",
    "thrown_ball.mp4": "only the ball moves, by 40 px",
    "second_take.mp4": "the slow pan's scene again, moving 4 px",
    "out_of_focus.mp4": "blurred",
    "tripod.mp4": "still",
}


def render_shoot(folder: Path) -> None:
    def moving(seed: int, px_per_group: float) -> Iterator[Picture]:
        return pan(seed, size=SIZE, frames=FRAMES, px_per_frame=px_per_group / 8)

    frames = [
        moving(1, 8),
        moving(2, 48),
        moving(3, 24),
        chain(moving(4, 16), moving(5, 32)),
        _thrown_ball(),
        _retake(next(moving(1, 8))),
        (np.asarray(cv2.GaussianBlur(frame, (0, 0), 5), np.uint8) for frame in moving(7, 16)),
        moving(8, 0),
    ]
    for name, clip in track(zip(CLIPS, frames, strict=True), "Rendering clips", len(CLIPS)):
        if not (folder / name).exists():
            folder.mkdir(exist_ok=True)
            with replacing(folder / name) as partial:
                write_clip(partial, clip, hlg=name.startswith("hlg"))


def _thrown_ball() -> Iterator[Picture]:
    backdrop, skin = scenery(6, *SIZE), scenery(16, *SIZE)[..., ::-1]
    y, x = np.mgrid[: SIZE[1], : SIZE[0]]
    ball = (np.hypot(x - 150, y - 144) < 120)[..., None]
    for index in range(FRAMES):
        yield np.where(np.roll(ball, 5 * index, axis=1), np.roll(skin, 5 * index, axis=1), backdrop)


def _retake(scene: Picture) -> Iterator[Picture]:
    """A little closer, a little darker and slower."""
    for index in range(FRAMES):
        framing = np.array([[1.06, 0, -8 - index / 2], [0, 1.06, -8]])
        yield np.asarray(
            cv2.warpAffine(scene, framing, SIZE, flags=cv2.INTER_CUBIC) * 0.85, np.uint8
        )

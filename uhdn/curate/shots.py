"""Split a clip's frames into shots, and find each shot's picture."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from uhdn.box import Box


def split_shots(frames: pd.DataFrame, *, threshold: float) -> list[tuple[int, int, bool]]:
    """Each stretch's first frame, last frame, and whether it is a dissolve or a fade."""
    transition = frames["transition"].to_numpy(bool)
    starts = frames["cut_score"].to_numpy() >= threshold
    starts[1:] = (starts[1:] & ~transition[1:]) | (transition[1:] != transition[:-1])
    starts[:1] = True
    firsts = np.flatnonzero(starts).tolist()
    ends = [*firsts[1:], len(frames)]
    return [(a, b - 1, bool(transition[a])) for a, b in zip(firsts, ends, strict=False)]


def picture_box(frames: pd.DataFrame, first: int, last: int, *, at: int | None = None) -> Box:
    """The shot's picture without its black bars, at the size of frame `at` (or of the first)."""
    names = ["width", "height", *(f"picture_{name}" for name in Box._fields)]
    shot = np.stack([frames[name].to_numpy()[first : last + 1] for name in names])
    size = shot[:2, 0 if at is None else at - first]
    x, y, inner_width, inner_height = shot[2:, (size == shot[:2].T).all(axis=1)]
    width, height = size.tolist()
    left, top, right, bottom = map(_bar, (x, y, width - x - inner_width, height - y - inner_height))
    return Box(left, top, width - left - right, height - top - bottom)


def group_boxes(
    frames: pd.DataFrame, first: int, last: int, firsts: NDArray[np.integer]
) -> list[Box]:
    """The picture of each of a shot's groups. They differ only if the frame size changes."""
    sizes = list(
        zip(*(frames[name].to_numpy()[firsts] for name in ("width", "height")), strict=True)
    )
    examples = dict(zip(sizes, firsts.tolist(), strict=True))
    boxes = {size: picture_box(frames, first, last, at=at) for size, at in examples.items()}
    return [boxes[size] for size in sizes]


def _bar(depths: NDArray[np.integer]) -> int:
    """The depth on which enough frames agree. Darkness or a subtitle hides a bar in the others."""
    seen = np.sort(depths[depths > 0])
    if len(seen) == 0:
        return 0
    depth = int(seen[len(seen) // 2])
    agreeing = np.count_nonzero(np.abs(seen - depth) <= 3)
    # A bar stays where it is, unlike the edge of something that moves in the dark.
    return depth if agreeing >= max(0.2 * len(depths), 0.7 * len(seen)) else 0

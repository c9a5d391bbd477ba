"""Split a clip's frames into shots, and find each shot's picture."""

import numpy as np
import pandas as pd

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


def picture_box(frames: pd.DataFrame, first: int, last: int) -> Box:
    """The part of the shot's frames that lies inside their black bars."""
    shot = frames.iloc[first : last + 1]
    return Box(*(int(shot[f"picture_{name}"].median()) for name in Box._fields))

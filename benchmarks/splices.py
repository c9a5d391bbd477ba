"""Films cut from the real clips, so that every cut, transition and fault in them is known."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import islice, pairwise
from pathlib import Path

import av
import cv2
import numpy as np

SIZE = (384, 216)

# File, first frame, end. No file is in both halves.
HALVES = {
    "tune": [
        ("footage/sam2_01_dog.mp4", 0, 289),
        ("footage/sam2_02_cups.mp4", 0, 300),
        ("footage/robot_unitree.mp4", 0, 174),
        ("footage/hdr10-av1.mp4", 0, 127),
        ("footage/bikes.mp4", 76, 137),
        ("awkward/box.mp4", 0, 300),
    ],
    "report": [
        ("footage/sam2_04_coffee.mp4", 0, 287),
        ("footage/sam2_05_default_juggle.mp4", 0, 247),
        ("footage/cup.mp4", 0, 217),
        ("footage/sample_edit_list.mp4", 0, 77),
        ("footage/sample_with_colr_mdcv_and_clli.mp4", 0, 60),
        ("footage/nasa_13013.mp4", 202, 325),
    ],
}


@dataclass
class Film:
    frames: list = field(default_factory=list)
    cuts: list[int] = field(default_factory=list)
    blended: list[int] = field(default_factory=list)
    """Frames that are 10% to 90% of the way through a dissolve or a fade."""
    faults: list[int] = field(default_factory=list)
    """Frames that repeat the one before, or that follow a removed one."""

    def cut_to(self, frames) -> None:
        if self.frames:
            self.cuts.append(len(self.frames))
        self.frames.extend(frames)


@cache
def _scene(path: Path, first: int, end: int) -> list:
    with av.open(path) as container:
        frames = islice(container.decode(video=0), first, end)
        return [f.reformat(*SIZE, "rgb24", interpolation="AREA").to_ndarray() for f in frames]


class Editor:
    """Draws takes from one half's scenes. At 120 fps, flow supplies three frames of every four."""

    def __init__(self, data: Path, half: str, fps: int, seed: int) -> None:
        self.scenes = [_scene(data / name, first, end) for name, first, end in HALVES[half]]
        self.rate = 4 if fps == 120 else 1
        self.rng = np.random.default_rng(seed)

    def order(self, rounds: int = 1) -> list[list]:
        """Every scene `rounds` times, never twice running."""
        while True:
            picks = np.concatenate([self.rng.permutation(len(self.scenes)) for _ in range(rounds)])
            if np.diff(picks).all():
                return [self.scenes[pick] for pick in picks]

    def take(self, scene: list, count: int, start: int | None = None) -> list:
        needed = count // self.rate + 2
        if start is None:
            start = self.rng.integers(max(1, len(scene) - needed))
        there_and_back = scene + scene[-2:0:-1]
        frames = (there_and_back * 3)[start : start + needed]
        return list(islice(self._quicken(frames), count))

    def _quicken(self, frames: list) -> Iterator:
        estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        grid = np.dstack(np.meshgrid(*map(np.arange, SIZE))).astype(np.float32)
        warp = partial(cv2.remap, map2=None, interpolation=1, borderMode=cv2.BORDER_REPLICATE)
        for a, b in pairwise(frames):
            yield a
            if self.rate > 1:
                flow = estimator.calc(a[..., 1].copy(), b[..., 1].copy(), None)
                for t in (0.25, 0.5, 0.75):
                    ends = warp(a, grid - t * flow), warp(b, grid + (1 - t) * flow)
                    yield cv2.addWeighted(ends[0], 1 - t, ends[1], t, 0)


def _grade(frames: list, gain: float, lift: float) -> list:
    return [cv2.convertScaleAbs(frame, alpha=gain, beta=lift) for frame in frames]


def _grey(frames: list) -> list:
    return [cv2.cvtColor(cv2.cvtColor(f, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB) for f in frames]


def _one_palette(frames: list) -> list:
    """Give a take the same histogram and the same tint as every other."""
    greys = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames]
    ranks = np.cumsum(np.bincount(greys[0].ravel(), minlength=256)) / greys[0].size
    palette = ((60 + 120 * ranks[:, None]) * [1.0, 0.9, 0.7]).astype(np.uint8)
    return [palette[grey] for grey in greys]


def _pan(frames: list, speeds) -> list:
    """Slide frames over their own mirror images at `speeds` px a frame, with a 180° shutter."""
    panned = []
    for frame, speed, x in zip(frames, speeds, np.cumsum(speeds), strict=True):
        shift = np.array([[1, 0, -x % (2 * SIZE[0])], [0, 1, 0]])
        moved = cv2.warpAffine(frame, shift, SIZE, borderMode=cv2.BORDER_REFLECT)
        panned.append(cv2.blur(moved, (max(1, int(abs(speed) / 2)), 1)))
    return panned


def cuts(editor: Editor, treat: Callable[[list], list] = list, lengths=(12, 20)) -> Film:
    film = Film()
    for scene in editor.order(3):
        film.cut_to(treat(editor.take(scene, editor.rng.integers(*lengths))))
    return film


def cuts_in_pans(editor: Editor) -> Film:
    def pan(frames: list) -> list:
        speed = editor.rng.choice([-1, 1]) * editor.rng.uniform(0.03, 0.1) * SIZE[0]
        return _pan(frames, np.full(len(frames), speed / editor.rate))

    return cuts(editor, pan)


def jump_cuts(editor: Editor) -> Film:
    """Each scene twice, with 30 of its frames left out between."""
    film = Film()
    for scene in editor.order(2):
        skip = 14 // editor.rate + 30
        start = editor.rng.integers(len(scene) - skip - 14)
        film.cut_to(editor.take(scene, 14, start))
        film.cut_to(editor.take(scene, 14, start + skip))
    return film


def flashes(editor: Editor) -> Film:
    """Flashes of up to an eighth of a second, from a stop brighter to blank white."""
    film = Film()
    for scene in editor.order(2):
        frames = editor.take(scene, 28 + 3 * editor.rate)
        lit = slice(14, 14 + editor.rng.integers(1, 3 * editor.rate + 1))
        frames[lit] = _grade(frames[lit], editor.rng.uniform(1.4, 3), editor.rng.uniform(0, 160))
        film.cut_to(frames)
    return film


def whip_pans(editor: Editor) -> Film:
    """A third of a second, over one to two frame widths."""
    film = Film()
    for scene in editor.order():
        swing = np.pad(np.hanning(8 * editor.rate + 2), 12)
        speeds = swing / swing.sum() * editor.rng.uniform(1, 2) * SIZE[0]
        film.cut_to(_pan(editor.take(scene, len(speeds)), speeds))
    return film


def transitions(editor: Editor, *, through_black: bool) -> Film:
    """Dissolves, or fades out and in, of 6 to 48 frames at 24 fps, and 24 to 192 at 120."""
    film = Film()
    clear = 30 * editor.rate
    lengths = [0, *editor.rng.permutation([6, 12, 18, 30, 48]) * editor.rate, 0]
    for scene, (into, out_of) in zip(editor.order(), pairwise(lengths), strict=True):
        frames = editor.take(scene, into + clear + out_of)
        for index in range(into):
            at, share = len(film.frames) - into + index, (index + 1) / (into + 1)
            old, new = (1 - share, share)
            if through_black:
                old, new = max(0, old - share), max(0, share - old)
            film.frames[at] = cv2.addWeighted(film.frames[at], old, frames[index], new, 0)
            if max(old, new) <= 0.9:
                film.blended.append(at)
        film.frames.extend(frames[into:])
    return film


def repeats(editor: Editor) -> Film:
    """24 fps padded to 30."""
    film = Film()
    for scene in editor.order():
        frames = editor.take(scene, 48)
        film.faults += [len(film.frames) + at for at in range(1, 60, 5)]
        film.cut_to(frames[at * 4 // 5] for at in range(60))
    return film


def removals(editor: Editor) -> Film:
    """Every twelfth frame removed, and the timestamps made regular again."""
    film = Film()
    for scene in editor.order():
        film.faults += [len(film.frames) + at for at in range(11, 55, 11)]
        film.cut_to(frame for at, frame in enumerate(editor.take(scene, 59)) if at % 12 != 11)
    return film


CUTS = {
    "plain": cuts,
    "shots of 2 to 6 frames": partial(cuts, lengths=(2, 7)),
    "dark": partial(cuts, treat=partial(_grade, gain=0.12, lift=0)),
    "low contrast": partial(cuts, treat=partial(_grade, gain=0.2, lift=100)),
    "grey": partial(cuts, treat=_grey),
    "one palette": partial(cuts, treat=_one_palette),
    "during fast pans": cuts_in_pans,
    "jump cuts": jump_cuts,
    "with flashes": flashes,
    "with whip pans": whip_pans,
}
TRANSITIONS = {
    "dissolves": partial(transitions, through_black=False),
    "fades": partial(transitions, through_black=True),
}
FAULTS = {"repeated frames": repeats, "removed frames": removals}

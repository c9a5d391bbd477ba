"""Short rendered films, and what the scan makes of them."""

import cv2
import numpy as np

from benchmarks.scan import open_clip, scan_clip
from uhdn.curate.cadence import group_faults
from uhdn.curate.shots import split_shots
from uhdn.demo.render import pan, scenery, write_clip

SIZE = (256, 144)


def take(seed, frames=16, px=2.0, size=SIZE):
    return list(pan(seed, size=size, frames=frames, px_per_frame=px))


def graded(pictures, gain, lift=0):
    return [cv2.convertScaleAbs(picture, alpha=gain, beta=lift) for picture in pictures]


def noisy(pictures, sigma=2):
    rng = np.random.default_rng(0)
    for picture in pictures:
        noise = rng.normal(0, sigma, (*picture.shape[:2], 1))
        yield np.clip(picture + noise, 0, 255).round().astype(np.uint8)


def walker(places, side=16):
    """A small subject at each of these x, before a still background."""
    background, subject = scenery(3, *SIZE), scenery(9, 200, 200)[:side, :side]
    for x in places:
        picture = background.copy()
        picture[50 : 50 + side, x : x + side] = subject
        yield picture


def scanned(path):
    return scan_clip(open_clip(path))


def filmed(folder, pictures, fps=120, **options):
    return scanned(write_clip(folder / "film.mp4", pictures, fps=fps, options=options))


def starts(frames):
    """The first frame of every stretch but the first."""
    return [first for first, _, _ in split_shots(frames, threshold=1)[1:]]


def faults(frames):
    """The reason for every nine frames in a row that have one, by their first frame."""
    reasons = group_faults(frames, np.arange(len(frames) - 8), 8)
    return {first: reason for first, reason in enumerate(reasons) if reason}


def across(frame, reason):
    """What `faults` gives if only the step into `frame` is at fault."""
    return dict.fromkeys(range(frame - 8, frame), reason)

"""Strong augmentation. A few clips hold few kinds of motion; this gives their textures more."""

from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Picture = NDArray[Any]

MAX_ZOOM = 2
WOBBLE_PX, PAN_PX, LAYER_PX = 1.5, 10, 8
LAYER_CHANCE = 0.5


def distorted(pictures: list[Picture], t: float, crop: int | None, rng: Generator) -> list[Picture]:
    """A triplet's crop: zoomed out, drifting steadily, in swapped colours, perhaps with a layer."""
    source = np.array(pictures[0].shape[1::-1])
    width, height = size = np.array([crop, crop]) if crop else source
    zoom = rng.uniform(1, min(MAX_ZOOM, *(source / size)))
    corner = rng.random(2) * (source - 1 - (size - 1) * zoom)
    places = np.empty((height, width, 2), np.float32)
    places[..., 0] = corner[0] + zoom * np.arange(width)
    places[..., 1] = corner[1] + zoom * np.arange(height)[:, None]
    knots = _motion(WOBBLE_PX, (3, 3, 2), rng) + _motion(PAN_PX, (2,), rng)
    drift = cv2.resize(knots, (width, height), interpolation=cv2.INTER_CUBIC)
    times = -t, 0, 1 - t
    moved = [_resampled(p, places + time * drift) for p, time in zip(pictures, times, strict=True)]

    if rng.random() < LAYER_CHANCE:
        # Blobs of another picture, with a motion of their own, teach edges and what they hide.
        texture = cv2.flip(pictures[1], -1).take(rng.permutation(3), axis=2)
        noise = rng.standard_normal([rng.integers(3, 8)] * 2, np.float32)
        blobs = cv2.resize(noise, tuple(source), interpolation=cv2.INTER_CUBIC)
        slide = _motion(LAYER_PX, (2,), rng)
        outline = slide if rng.random() < 0.5 else drift  # A layer in front, or seen through holes.
        for picture, time in zip(moved, times, strict=True):
            cover = np.clip(20 * _resampled(blobs, places + time * outline) + 0.5, 0, 1)[..., None]
            layer = _resampled(texture, places + time * slide)
            picture[:] = np.rint(cover * layer + (1 - cover) * picture)
    order = rng.permutation(3)
    return [picture.take(order, axis=2) for picture in moved]


def _motion(usual_px: float, shape: tuple[int, ...], rng: Generator) -> NDArray[np.float32]:
    """Sometimes far more than usual, and often none, so that what is still is seen to stay so."""
    size = usual_px * rng.exponential() * (rng.random() > 1 / 3)
    return rng.normal(0, size, shape).astype(np.float32)


def _resampled(picture: Picture, places: Picture) -> Picture:
    return cv2.remap(picture, places, np.empty(0), cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)

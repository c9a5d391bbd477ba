"""Shots whose scene is known, as the thumbnails that the scan would make of them."""

import zlib
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from benchmarks.real_scenes import Scene, resized
from uhdn.demo.render import scenery

Shot = list[np.ndarray]
PATTERN = scenery(2**31, 320, 320)
CHANGES = ("moved subject", "shift", "zoom", "exposure", "all at once", "pan")


def film(
    pictures: Sequence[np.ndarray],
    rng: np.random.Generator,
    *,
    shift: tuple[float, float] = (0, 0),
    zoom: float = 1,
    pan: float = 0,
    stops: float = 0,
    subject: tuple[float, float] | None = None,
    subject_area: float = 0.12,
    captions: bool = False,
) -> Shot:
    """Noisy JPEG thumbnails of the middle 80% of each picture.

    `shift`, `pan` (over the whole shot) and the `subject`'s centre are shares of the thumbnail.
    """
    shot = []
    for picture, time in zip(pictures, np.linspace(-0.5, 0.5, len(pictures)), strict=True):
        whole = np.array(picture.shape[1::-1])
        size = np.rint(whole * 320 / whole.max()).astype(int)
        picture = resized(picture, 400 * zoom / whole.max())
        corner = (picture.shape[1::-1] - size) / 2 + size * np.add(shift, (pan * time, 0))
        frame = cv2.getRectSubPix(picture, size, corner + (size - 1) / 2)
        if subject is not None:
            _add_subject(frame, np.multiply(subject, size), subject_area)
        frame = frame * np.float32(2 ** (stops / 2.2)) + 1.5 * rng.standard_normal(
            frame.shape, "f4"
        )
        frame = frame.clip(0, 255).astype(np.uint8)
        if captions:
            _add_captions(frame)
        _, jpeg = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 80])
        shot.append(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    return shot


def _add_subject(frame: np.ndarray, centre: np.ndarray, area: float) -> None:
    """Paint the one subject that all shots share: a patterned upright oval."""
    height, width = frame.shape[:2]
    radius = np.sqrt(area * height * width / np.pi)
    y, x = np.mgrid[:height, :width] - np.rint(centre[::-1, None, None]).astype(int)
    inside = np.hypot(x * 1.15, y / 1.15) < radius
    frame[inside] = PATTERN[y[inside] + 160, x[inside] + 160]


def _add_captions(frame: np.ndarray) -> None:
    height, width = frame.shape[:2]
    frame[6:36, width - 46 : width - 6] = PATTERN[100:130, 100:140]
    for line, text in enumerate(["The same words are shown", "under every one of the shots"]):
        corner = (width // 8, height - 26 + 17 * line)
        cv2.putText(frame, text, corner, cv2.FONT_HERSHEY_SIMPLEX, width / 600, (255,) * 3, 1)


def retake(pictures: Sequence[np.ndarray], change: str, rng: np.random.Generator) -> list[Shot]:
    """Two takes that differ by `change`. They use alternate pictures, so the action moves on."""
    first, second = {}, {}
    sign = rng.choice([-1, 1])
    if change in ("moved subject", "all at once"):
        first["subject"], second["subject"] = (0.5 - 0.2 * sign, 0.6), (0.5 + 0.15 * sign, 0.5)
    if change in ("shift", "all at once"):
        angle = rng.integers(4) * np.pi / 2
        second["shift"] = (0.1 * np.cos(angle), 0.1 * np.sin(angle))
    if change in ("zoom", "all at once"):
        (first if sign > 0 else second)["zoom"] = 1.1
    if change in ("exposure", "all at once"):
        second["stops"] = rng.choice([-1, 1])
    if change == "pan":
        first = {"zoom": 1.6, "pan": 0.9}
        second = {"zoom": 1.6, "pan": 0.6 * sign, "shift": (0.1, 0.05)}
    return [film(pictures[::2], rng, **first), film(pictures[1::2], rng, **second)]


def real_takes(scene: Scene) -> Iterator[tuple[str, list[Shot]]]:
    """Pairs of takes of a real scene for each change, then the scene with what others share."""
    rng = np.random.default_rng(zlib.crc32(scene.name.encode()))
    pictures = [resized(rgb, 800 / max(rgb.shape)) for rgb in scene.pictures(10)]
    for change in 2 * CHANGES:
        yield change, retake(pictures, change, rng)
    for area in (0.15, 0.35):
        yield "same subject", [film(pictures[::2], rng, subject=(0.5, 0.55), subject_area=area)]
    yield "same captions", [film(pictures[::2], rng, captions=True)]


def lookalikes(count: int, seed: int) -> Iterator[tuple[str, Shot]]:
    """`count` shots of each kind that is easily confused. No two of a kind are one scene."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[:226, :400]
    for _ in range(count):
        colour, scene = rng.uniform(60, 220, 3), scenery(rng.integers(2**31), 400, 226)
        wall = colour * (1 - 0.3 * (np.hypot(x - 200, y - 113) / 230) ** 2)[..., None]
        period = rng.uniform(10, 40)
        row = y // period
        bricks = (y % period > 2) & ((x + row * period) % (2 * period) > 2)
        kinds = {
            "plain wall": (wall, {}),
            "dark": (wall / 30, {}),
            "blank": (0 * wall, {}),
            "horizon": (np.where(y[..., None] > rng.uniform(100, 126), wall, 230), {}),
            "checkerboard": (colour * ((x // period + row) % 2)[..., None], {}),
            "bricks": (colour * bricks[..., None], {}),
            "rendered": (scene, {}),
            "same subject": (scene, {"subject": (0.5, 0.55), "subject_area": 0.35}),
            "same subject, plain wall": (wall, {"subject": (0.5, 0.55), "subject_area": 0.25}),
            "same subject, off centre": (scene, {"subject": (0.2, 0.5), "subject_area": 0.3}),
            "same captions": (scene, {"captions": True}),
            "same captions, plain wall": (wall, {"captions": True}),
            "both": (scene, {"captions": True, "subject": (0.4, 0.45), "subject_area": 0.25}),
            "both, plain wall": (wall, {"captions": True, "subject": (0.4, 0.45)}),
        }
        for kind, (picture, options) in kinds.items():
            yield kind, film([picture.astype(np.uint8)], rng, **options)

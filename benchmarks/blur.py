"""How well the blur filter tells sharp frames from defocused ones.

python -m benchmarks.blur            accuracy on real scenes, beside variance of the Laplacian
python -m benchmarks.blur --speed    the cost of one 4K frame
"""

import timeit
import zlib
from collections.abc import Iterator

import click
import cv2
import numpy as np
import pandas as pd

from benchmarks.degrade import GAMMA, defocus, least_radius, record, sharp_subject
from benchmarks.real_scenes import HALVES, Scene, real_scenes, resized
from uhdn.demo.render import scenery
from uhdn.measure.sharpness import sharpness
from uhdn.recipe import load_recipe

HEIGHTS = (540, 720, 1080, 1440, 2160)
CONDITIONS = {
    "contrast": [1, 0.5, 0.25],
    "noise": [0, 2, 5],
    "transfer": ["sdr", "sdr", "hlg", "pq", "slog3"],
    "crf": [None, None, 18, 26],
}


def versions(
    picture: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[bool, str, np.ndarray]]:
    """Six sharp and six defocused versions of a picture: whether sharp, the kind, and pixels."""
    radius = least_radius(picture)
    for _ in range(2):
        yield True, "as filmed", picture
    faint = sharp_subject(0.4 * picture + 0.3, defocus(picture, 2 * radius), 0.15)
    yield True, "faint subject on defocus", faint
    for kind, background in {
        "subject on defocus": defocus(picture, radius * rng.uniform(1, 3)),
        "subject on motion blur": cv2.blur(picture, (round(10 * radius), 1)),
        "subject on plain": np.full_like(picture, picture.mean()),
    }.items():
        yield True, kind, sharp_subject(picture, background, rng.uniform(0.1, 0.3))
    for times in (1, 1, rng.uniform(1, 4)):
        kind = "least defocus" if times == 1 else "more defocus"
        yield False, kind, defocus(picture, times * radius)
        light = defocus(picture**GAMMA, times * radius)
        yield False, f"{kind}, in linear light", light.clip(0) ** (1 / GAMMA)


def cases(scene: Scene, seed: int) -> Iterator[tuple[dict, np.ndarray, tuple[int, int]]]:
    """Labelled luma planes of a scene, at each height that enlarges it by half at most."""
    rng = np.random.default_rng([seed, zlib.crc32(scene.name.encode())])
    for height, rgb in zip(HEIGHTS, scene.pictures(len(HEIGHTS)), strict=True):
        scale = height / min(rgb.shape[:2])
        if scale > 1.5 and height > HEIGHTS[0]:
            break
        grey = resized(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), scale if scale <= 1.5 else 1)
        for sharp, kind, picture in versions(grey.astype(np.float32) / 255, rng):
            drawn = {key: values[rng.integers(len(values))] for key, values in CONDITIONS.items()}
            label = {"scene": scene.name, "sharp": sharp, "kind": kind, **drawn}
            label["height"] = height if scale <= 1.5 else "smaller"
            contrast = drawn.pop("contrast")
            yield label, *record(contrast * picture + (1 - contrast) * 0.45, rng, **drawn)


def laplacian_variance(luma: np.ndarray, luma_range: tuple[int, int]) -> float:
    levels = luma.astype(np.float32) * (255 / (luma_range[1] - luma_range[0]))
    return float(cv2.Laplacian(levels, cv2.CV_32F).var())


def balanced_accuracy(sharp: pd.Series, kept: pd.Series) -> float:
    return (sharp == kept).groupby(sharp).mean().mean()


def best_threshold(sharp: pd.Series, scores: pd.Series) -> float:
    return max(scores, key=lambda threshold: balanced_accuracy(sharp, scores >= threshold))


def report(table: pd.DataFrame) -> None:
    """Print the share of right answers. The Laplacian gets the threshold that suits it best."""
    thresholds = {
        "uhdn": load_recipe().blur.min_sharpness,
        "laplacian": best_threshold(table["sharp"], table["laplacian"]),
    }
    print(f"{table['scene'].nunique()} scenes, {len(table)} frames, thresholds {thresholds}")
    parts = {"all": table}
    for column in ("kind", "height", *CONDITIONS):
        parts |= {f"{column}: {key}": part for key, part in table.groupby(column, dropna=False)}
    for name, part in parts.items():
        shares = (
            f"{method} {balanced_accuracy(part['sharp'], part[method] >= threshold):6.1%}"
            for method, threshold in thresholds.items()
        )
        print(f"  {name:40}", *shares, sep="  ")


def speed() -> None:
    cv2.setNumThreads(1)
    luma = scenery(0, 3840, 2160)[..., 1].astype(np.uint16) * 4
    ours, theirs = (
        min(timeit.repeat(lambda method=method: method(luma, (0, 1023)), number=5, repeat=5)) / 5
        for method in (sharpness, laplacian_variance)
    )
    print(
        f"{1000 * ours:.1f} ms a 4K frame on one core, {theirs / ours:.1f}× the Laplacian's speed"
    )


@click.command(help=__doc__)
@click.option("--speed", "timed", is_flag=True, help="Time the measure instead.")
@click.option("--scenes", type=int, help="Use only this many scenes of each half.")
def main(timed: bool, scenes: int | None) -> None:
    if timed:
        return speed()
    for half in HALVES:
        rows = [
            {**label, "uhdn": sharpness(*plane)[0], "laplacian": laplacian_variance(*plane)}
            for scene in real_scenes(half)[:scenes]
            for seed in range(2)
            for label, *plane in cases(scene, seed)
        ]
        print(f"\nBalanced accuracy, {half}: ", end="")
        report(pd.DataFrame(rows))
    return None


if __name__ == "__main__":
    main()

"""How well other takes of a set-up are found, and whether different scenes are ever merged.

python -m benchmarks.similarity                  accuracy on real scenes and on lookalikes
python -m benchmarks.similarity --shots 100000   time and accuracy on that many rendered shots
"""

import math
import time
import zlib
from collections.abc import Iterator
from functools import lru_cache

import click
import cv2
import numpy as np
import pandas as pd

from benchmarks.real_scenes import HALVES, real_scenes
from benchmarks.takes import CHANGES, film, lookalikes, real_takes
from uhdn.curate.scenes import label_scenes, match_backgrounds
from uhdn.demo.render import scenery
from uhdn.measure.background import describe_background, read_views
from uhdn.recipe import load_recipe

MIN_SCORE = load_recipe().similar.min_score
BARE = ("cup@0",)
"""Scenes that are only a subject before a plain wall, which are left unmatched on purpose."""


def link(shots: pd.DataFrame) -> tuple[np.ndarray, pd.Series]:
    """The scene numbers that `shots` get, and the scores of matches between different scenes."""
    matches = match_backgrounds(shots["descriptor"].tolist())
    truth = shots["scene"].to_numpy()
    wrong = matches.loc[truth[matches["a"]] != truth[matches["b"]], "score"]
    return label_scenes(len(shots), matches, min_score=MIN_SCORE), wrong


def print_merges(name: str, count: int, wrong: pd.Series) -> None:
    links, highest = (wrong >= MIN_SCORE).sum(), max(wrong, default=0)
    print(f"  {name:34} {count:6} shots, {links} false links, highest false score {highest:.2f}")


def accuracy(half: str, scene_count: int | None) -> None:
    rows = [
        (scene.name, kind, trial, describe_background(shot))
        for scene in real_scenes(half)[:scene_count]
        for trial, (kind, shots) in enumerate(real_takes(scene))
        for shot in shots
    ]
    real = pd.DataFrame(rows, columns=["scene", "kind", "trial", "descriptor"])
    sizes = real["descriptor"].map(len) / 1000
    print(f"\n{half}: {real['scene'].nunique()} scenes")
    print(f"  descriptors: {sizes.median():.1f} KB at the median, {sizes.max():.1f} KB at most")

    # A trial has just two takes of each scene, so that a third cannot bridge them.
    trials = []
    for _, shots in real.groupby("trial"):
        labels, wrong = link(shots)
        trials.append((shots.assign(label=labels), wrong))
    labelled = pd.concat(shots for shots, _ in trials)
    takes = labelled[labelled["kind"].isin(CHANGES)]
    found = takes.groupby(["kind", "trial", "scene"])["label"].nunique() == 1
    print(f"  recall {found.mean():.3f} of {len(found)} pairs")
    backed = found[~found.index.get_level_values("scene").isin(BARE)]
    print(f"  recall {backed.mean():.3f} of the {len(backed)} that have a background")
    for kind, recall in found.groupby("kind").mean().items():
        print(f"    {kind:16} {recall:.3f}")
    print("    missed:", (~found).groupby("scene").sum().loc[lambda n: n > 0].to_dict())
    print_merges("real, trial by trial", len(real), pd.concat(wrong for _, wrong in trials))
    print_merges("real, all together", len(real), link(real)[1])

    drawn = lookalikes(scene_count or 40, seed=HALVES.index(half))
    rows = [(number, kind, describe_background(shot)) for number, (kind, shot) in enumerate(drawn)]
    for kind, shots in pd.DataFrame(rows, columns=["scene", "kind", "descriptor"]).groupby("kind"):
        print_merges(kind, len(shots), link(shots)[1])


def rendered(count: int) -> Iterator[tuple[int, bytes]]:
    """Shots of one view under the same captions: a quarter in scenes of 500, the rest in pairs."""
    rng = np.random.default_rng(0)
    draw = lru_cache(1)(scenery)
    for number in range(count):
        scene = number // 500 if number < count // 4 else count + number // 2
        shot = film(
            [draw(scene, 400, 226)],
            rng,
            shift=rng.uniform(-0.05, 0.05, 2),
            zoom=rng.uniform(1, 1.1),
            stops=rng.uniform(-0.5, 0.5),
            subject=rng.uniform(0.3, 0.7, 2) if number % 3 == 0 else None,
            captions=True,
        )
        yield scene, describe_background(shot)


def disguised(descriptor: bytes, copy: int) -> bytes:
    """The same work for the matcher, as a shot of another place: each copy flips its own bits."""
    views = read_views(descriptor).copy()
    views["codes"] ^= np.random.default_rng(copy).integers(2**64, dtype=np.uint64)
    return zlib.compress(views.tobytes(), 1)


def scale(count: int, distinct: int) -> None:
    originals = list(rendered(min(count, distinct)))
    rows = [
        (f"{copy}/{scene}", disguised(descriptor, copy))
        for copy in range(math.ceil(count / len(originals)))
        for scene, descriptor in originals
    ]
    for size in sorted({max(count // 10, len(originals)), count}):
        shots = pd.DataFrame(rows[:size], columns=["scene", "descriptor"])
        start = time.perf_counter()
        labels, wrong = link(shots)
        seconds = time.perf_counter() - start
        pieces = shots.assign(label=labels).groupby("scene")["label"].nunique().sum()
        recall = (size - pieces) / (size - shots["scene"].nunique())
        print_merges(f"{seconds:.1f} s, recall {recall:.3f}", size, wrong)


@click.command(help=__doc__)
@click.option("--shots", type=click.IntRange(min=10), help="Time this many rendered shots instead.")
@click.option("--distinct", default=2000, help="Render this many; the rest are disguised copies.")
@click.option("--scenes", type=int, help="Use only this many scenes of each half.")
def main(shots: int | None, distinct: int, scenes: int | None) -> None:
    cv2.setNumThreads(1)
    if shots:
        scale(shots, distinct)
    else:
        for half in HALVES:
            accuracy(half, scenes)


if __name__ == "__main__":
    main()

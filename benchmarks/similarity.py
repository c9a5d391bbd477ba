"""How well other takes of a set-up are found, and whether different scenes are ever merged.

python -m benchmarks.similarity                  accuracy on real scenes and on lookalikes
python -m benchmarks.similarity --shots 100000   time and accuracy on that many rendered shots
"""

import time

import click
import cv2
import numpy as np
import pandas as pd

from benchmarks.real_scenes import HALVES, real_scenes
from benchmarks.takes import CHANGES, film, lookalikes, real_takes
from uhdn.curate.scenes import label_scenes, match_backgrounds
from uhdn.demo.render import scenery
from uhdn.measure.background import describe_background
from uhdn.recipe import load_recipe

MIN_SCORE = load_recipe().similar.min_score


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
    for kind, recall in found.groupby("kind").mean().items():
        print(f"    {kind:16} {recall:.3f}")
    print("    missed:", (~found).groupby("scene").sum().loc[lambda n: n > 0].to_dict())
    print_merges("real, trial by trial", len(real), pd.concat(wrong for _, wrong in trials))
    print_merges("real, all together", len(real), link(real)[1])

    drawn = lookalikes(scene_count or 40, seed=HALVES.index(half))
    rows = [(number, kind, describe_background(shot)) for number, (kind, shot) in enumerate(drawn)]
    for kind, shots in pd.DataFrame(rows, columns=["scene", "kind", "descriptor"]).groupby("kind"):
        print_merges(kind, len(shots), link(shots)[1])


def scale(count: int) -> None:
    """Rendered shots of one view each: a tenth in scenes of up to 500 takes, the rest in pairs."""
    rng = np.random.default_rng(0)
    rows = []
    for number in range(count):
        scene = number - number % 500 if number < count // 10 else count + number // 2
        shot = film(
            [scenery(scene, 400, 226)],
            rng,
            shift=rng.uniform(-0.05, 0.05, 2),
            zoom=rng.uniform(1, 1.1),
            stops=rng.uniform(-0.5, 0.5),
            subject=rng.uniform(0.3, 0.7, 2) if number % 4 == 0 else None,
        )
        rows.append((scene, describe_background(shot)))
    for size in (count // 10, count):
        shots = pd.DataFrame(rows[:: count // size][:size], columns=["scene", "descriptor"])
        start = time.perf_counter()
        labels, wrong = link(shots)
        seconds = time.perf_counter() - start
        pieces = shots.assign(label=labels).groupby("scene")["label"].nunique().sum()
        further_takes = max(size - shots["scene"].nunique(), 1)
        recall = 1 - (pieces - shots["scene"].nunique()) / further_takes
        print_merges(f"{seconds:.1f} s, recall {recall:.3f}", size, wrong)


@click.command(help=__doc__)
@click.option("--shots", type=click.IntRange(min=10), help="Time this many rendered shots instead.")
@click.option("--scenes", type=int, help="Use only this many scenes of each half.")
def main(shots: int | None, scenes: int | None) -> None:
    cv2.setNumThreads(1)
    if shots:
        scale(shots)
    else:
        for half in HALVES:
            accuracy(half, scenes)


if __name__ == "__main__":
    main()

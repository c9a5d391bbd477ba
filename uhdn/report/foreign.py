"""Table 1's rows for a dataset that we did not build: which frames to measure, and their sums."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uhdn.datasets import list_frame_sets
from uhdn.errors import UhdnError
from uhdn.measure.flow.estimators import Estimator
from uhdn.recipe import Recipe
from uhdn.report.pictures import Triplet
from uhdn.report.rows import Row, Spread, describe_method

X4K_GAP = 32  # between X-Test's two inputs. No benchmark's sample is longer.


class Split(NamedTuple):
    """The triplets to measure for one row, of the `total` that its split has."""

    name: str
    triplets: list[Triplet]
    total: int


def list_splits(
    folder: Path, layout: str, recipe: Recipe, *, gap: int | None, sample: int | None
) -> list[Split]:
    """Each split's samples, or a seeded `sample` of them that any larger one includes."""
    splits: dict[str, list[Triplet]] = defaultdict(list)
    for name, split, frames in list_frame_sets(folder, layout=layout):
        step = gap or _own_gap(layout, len(frames), recipe)
        if len(frames) <= step:
            raise UhdnError(
                f"{name} has {len(frames)} frames, too few for a gap of {step}. Lower --gap."
            )
        splits[name.partition("/")[0] if layout == "snu-film" else split] += [
            Triplet(frames[start], frames[start + step // 2], frames[start + step], step)
            for start in range(0, len(frames) - step, step + 1)
        ]
    return [
        Split(name, [triplets[place] for place in order[:sample]], len(triplets))
        for name, triplets in splits.items()
        for order in [np.random.default_rng(recipe.seed).permutation(len(triplets))]
    ]


def summarise(
    dataset: str,
    split: Split,
    measured: Mapping[Triplet, tuple[float, float]],
    estimator: Estimator,
) -> Row:
    flow_px, hf_ratio = map(Spread.of, zip(*map(measured.__getitem__, split.triplets), strict=True))
    gaps = sorted({triplet.gap for triplet in split.triplets})
    gap = f"{gaps[0]} to {gaps[-1]}" if len(gaps) > 1 else gaps[0]
    method = describe_method(estimator.settings, gap, estimator.weights_sha256)
    count = len(split.triplets)
    if count == split.total:
        return Row(dataset, split.name, count, method, flow_px, hf_ratio)
    method += ", estimated from a random sample"
    return Row(dataset, split.name, count, method, flow_px, hf_ratio, "estimate", split.total)


def _own_gap(layout: str, length: int, recipe: Recipe) -> int:
    """A sample is measured from first frame to last. A longer run of frames is a video."""
    if length - 1 <= X4K_GAP:
        return length - 1
    return X4K_GAP if layout == "xtrain" else min(recipe.groups.span, length - 1)

"""Pass 4, second half: where the training crops lie."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from uhdn.curate.review import Verdicts, named
from uhdn.curate.verdicts import drop, lottery
from uhdn.errors import Reason
from uhdn.measure.motion_map import MotionMap
from uhdn.recipe import Crops

Crop = tuple[int, int, float]  # x and y within the picture, and flow_px.


def choose_samples(
    groups: pd.DataFrame,
    motion_of: Callable[[str], MotionMap],
    crops: Crops,
    review: Verdicts,
    *,
    seed: int,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The groups, less those that give nothing, and their samples.

    Each training group gives its first crop, then each its second, and so on up to `crops.total`.
    A test group gives its whole picture.
    """
    train = groups[groups["split"] == "train"]
    luck = lottery(train["group_id"], seed=seed, purpose="crop")
    # A group that the user keeps takes its turn first, and gives crops even if none is usable.
    wanted = named(train, review.keep).to_numpy()
    spared = train["group_id"].isin(review.keep).to_numpy()
    rows = train[["group_id", "width", "height"]].to_numpy()

    def draw(depth: int, which: NDArray[np.intp], *, filtered: bool = True) -> None:
        for i in which:
            group_id, width, height = rows[i]
            order = crops_of(motion_of(group_id), (width, height), crops, luck[i], seed, filtered)
            drawn[i] = list(islice(order, depth))
        counts[which] = [len(drawn[i]) for i in which]

    drawn: list[list[Crop]] = [[] for _ in rows]
    counts, unfiltered = np.zeros(len(rows), int), np.zeros(len(rows), bool)
    depth, unfinished = 0, np.arange(len(rows))
    while len(unfinished) and counts.sum() < crops.total:
        # Deeper than an even share, since some groups run out.
        first_round = depth == 0
        depth = 2 * depth + int(1.5 * (crops.total - counts.sum()) / len(unfinished)) + 1
        draw(depth, unfinished[~unfiltered[unfinished]])
        if first_round:
            for whole in ("shot_id", "clip_id"):
                ids = train[whole]
                spared = spared | (ids.isin(review.keep) & ~ids.isin(ids[counts > 0])).to_numpy()
            unfiltered = spared & (counts == 0)
        draw(depth, unfinished[unfiltered[unfinished]], filtered=False)
        unfinished = np.flatnonzero(counts == depth)

    owner = np.repeat(np.arange(len(rows)), counts)
    place = np.arange(len(owner)) - np.repeat(counts.cumsum() - counts, counts)
    taken = np.sort(np.lexsort((luck[owner], ~wanted[owner], place))[: crops.total])
    x, y, flow_px = np.array([crop for found in drawn for crop in found]).reshape(-1, 3)[taken].T
    chosen = train.iloc[owner[taken]]
    chosen = chosen.assign(x=chosen["x"] + x.astype(int), y=chosen["y"] + y.astype(int))
    chosen = chosen.assign(width=crops.size, height=crops.size, flow_px=flow_px)
    samples = pd.concat([chosen, groups[groups["split"] == "test"]], ignore_index=True)

    barren = groups["group_id"].isin(train["group_id"][counts == 0])
    groups = drop(groups, barren, Reason.NO_USABLE_CROPS)
    giving = groups["group_id"].isin(samples["group_id"].unique())
    groups = drop(groups, ~giving, Reason.NOT_SAMPLED).assign(split=groups["split"].where(giving))
    return groups, samples[["group_id", "clip_id", "split", "x", "y", "width", "height", "flow_px"]]


def crops_of(
    motion: MotionMap,
    picture: tuple[int, int],
    crops: Crops,
    luck: float,
    seed: int,
    filtered: bool = True,
) -> Iterator[Crop]:
    """A group's usable crops in their fixed order, until as many as whole tiles fit."""
    (width, height), size, cell = picture, crops.size, motion.cell_px
    tiles = (width // size) * (height // size)
    if not tiles:
        return
    rows, columns = (height - size) // cell + 1, (width - size) // cell + 1
    flow, texture = (means[:rows, :columns] for means in motion.over_crops(size))
    usable = (flow >= crops.min_px) & (flow <= crops.max_motion * size)
    usable &= texture >= crops.min_texture
    apart = _apart(size, cell)
    reach = len(apart) // 2
    free = np.zeros((rows + 2 * reach, columns + 2 * reach), bool)
    free[reach : reach + rows, reach : reach + columns] = usable if filtered else True
    order, start = _shuffled(rows * columns, seed), int(luck * rows * columns)
    for chunk in range(0, len(order), 512):
        ys, xs = np.divmod((order[chunk : chunk + 512] + start) % len(order), columns)
        for i in np.flatnonzero(free[ys + reach, xs + reach]):
            y, x = int(ys[i]), int(xs[i])
            if free[y + reach, x + reach]:
                yield x * cell, y * cell, float(flow[y, x])
                if not (tiles := tiles - 1):
                    return
                free[y : y + len(apart), x : x + len(apart)] &= apart


@lru_cache(maxsize=64)
def _shuffled(count: int, seed: int) -> NDArray[np.intp]:
    """One order of positions for all pictures of a size. Each group shifts it by its own luck."""
    # The legacy generator is the one whose stream NumPy promises never to change.
    return np.random.RandomState([seed % 2**32, seed >> 32]).permutation(count)


@lru_cache(maxsize=8)
def _apart(size: int, cell_px: int) -> NDArray[np.bool_]:
    """For each shift in cells around a crop, whether a crop there overlaps it by half at most."""
    reach = size // (2 * cell_px)
    shared = size - cell_px * abs(np.arange(-reach, reach + 1))
    return np.asarray(2 * np.outer(shared, shared) <= size * size)

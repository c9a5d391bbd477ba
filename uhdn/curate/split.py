"""Pass 4, first half: which groups test and which train.

A side is taken by a whole *unit*: a clip or, in an edited film, a scene. Units that share a scene
are a *family*. At most one test group is drawn from a family, and none from one that has trained.
"""

from collections.abc import Sequence, Set
from typing import Literal

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from uhdn.curate.verdicts import drop, kept, lottery
from uhdn.errors import Reason
from uhdn.store.dataset import Side

SPLITS: tuple[Literal["train", "test"], ...] = "train", "test"
FILM_SHOTS = 10
TEST_SHARE = 5  # At most one unit in this many is given up for testing.


def split_groups(
    shots: pd.DataFrame,
    groups: pd.DataFrame,
    *,
    test_groups: int,
    seed: int,
    sides: Sequence[Side] = (),
    tested: Set[str] = frozenset(),
) -> tuple[pd.DataFrame, list[Side]]:
    """Fill in the groups' `split`, and give the sides to remember.

    `sides` are those already committed, and `tested` the ids of the groups that test now.
    """
    shots = shots.assign(unit=units(shots))
    shots["family"] = _families(shots)
    for side in SPLITS:
        shots[side] = _any_in(shots, "unit", _committed(shots, sides, side))
    shots["new"] = ~_any_in(shots, "family", shots["train"] | shots["test"])
    facts = shots.set_index("shot_id")[["unit", "family", "train", "test", "new"]]
    usable = groups.loc[kept(groups), ["group_id", "shot_id", "flow_px"]].join(facts, on="shot_id")

    drawn = _draw(usable, test_groups, seed, usable["group_id"].isin(tested))
    shots["test"] |= shots["unit"].isin(usable.loc[drawn, "unit"])
    barred = shots.loc[_any_in(shots, "scene_id", shots["test"]), "shot_id"]
    tests = pd.Series(groups.index.isin(drawn), groups.index)
    groups = drop(groups, groups["shot_id"].isin(barred) & ~tests, Reason.TEST_CLIP)
    groups["split"] = pd.Series(np.where(tests, "test", "train"), groups.index).where(kept(groups))

    trains = shots["shot_id"].isin(groups.loc[groups["split"] == "train", "shot_id"])
    return groups, _remember(shots.assign(train=_any_in(shots, "unit", trains)), sides)


def units(shots: pd.DataFrame) -> pd.Series:
    """What takes a side together with each shot: its clip or, in an edited film, its scene."""
    count = (shots["reason"] != Reason.TRANSITION).groupby(shots["clip_id"]).transform("sum")
    return shots["scene_id"].where(count > FILM_SHOTS, shots["clip_id"])


def _draw(usable: pd.DataFrame, wanted: int, seed: int, tested: pd.Series) -> list[int]:
    """One group from each of equal-count bins of `flow_px`, each from another family."""
    share = max(1, usable["unit"].nunique() // TEST_SHARE)
    count = min(wanted, max(int(tested.sum()), min(share, usable["family"].nunique() - 1)))
    if count <= 0:
        return []
    ranked = usable.assign(
        luck=lottery(usable["group_id"], seed=seed, purpose="test"),
        # Groups that test now stay. Then come units that may not train anyway, then new ones.
        turn=np.select([tested, usable["test"] & ~usable["train"], usable["new"]], [0, 1, 2], 3),
    ).sort_values(["flow_px", "luck"])
    ranked["bin"] = np.arange(len(ranked)) * count // len(ranked)
    ranked = ranked[ranked["turn"] == ranked.groupby("family")["turn"].transform("min").clip(0, 2)]
    ranked = ranked.sort_values("luck").drop_duplicates(["family", "bin"])
    # Each cost outweighs any sum of the next: whose turn it is, a bin not its own, and luck.
    costs = pd.DataFrame(
        abs(ranked["bin"].to_numpy()[:, None] - np.arange(count)) * count
        + (ranked["turn"] * float(count) ** 3 + ranked["luck"]).to_numpy()[:, None],
        ranked.index,
    ).groupby(ranked["family"], sort=False)
    families, bins = linear_sum_assignment(costs.min().to_numpy())
    return list(costs.idxmin().to_numpy()[families, bins])


def _any_in(shots: pd.DataFrame, column: str, flags: pd.Series) -> pd.Series:
    return shots[column].isin(shots.loc[flags, column])


def _families(shots: pd.DataFrame) -> pd.Series:
    nodes, names = pd.factorize(pd.concat([shots["unit"], shots["scene_id"]]))
    unit, scene = nodes.reshape(2, -1)
    links = coo_array((np.ones(len(shots)), (unit, scene)), shape=(len(names),) * 2)
    return pd.Series(connected_components(links, directed=False)[1][unit], shots.index)


def _committed(shots: pd.DataFrame, sides: Sequence[Side], split: str) -> pd.Series:
    """The shots that share a frame with a range committed to `split`."""
    ranges: dict[str, list[Side]] = {}
    for side in sides:
        if side.split == split:
            ranges.setdefault(side.clip_id, []).append(side)
    rows = zip(shots["clip_id"], shots["first_frame"], shots["last_frame"], strict=True)
    overlaps = [
        any(side.first_frame <= last and first <= side.last_frame for side in ranges.get(clip, ()))
        for clip, first, last in rows
    ]
    return pd.Series(overlaps, shots.index, dtype=bool)


def _remember(shots: pd.DataFrame, sides: Sequence[Side]) -> list[Side]:
    """The sides so far, and those that were taken just now. None is ever forgotten."""
    ranges = shots[["clip_id", "first_frame", "last_frame"]]
    taken = {
        Side(clip_id=clip, first_frame=first, last_frame=last, split=split)
        for split, other in zip(SPLITS, reversed(SPLITS), strict=True)
        for clip, first, last in ranges[shots[split] & ~_committed(shots, sides, other)].to_numpy()
    }
    return sorted(taken.union(sides), key=lambda side: tuple(side.model_dump().values()))


def find_leaks(shots: pd.DataFrame, groups: pd.DataFrame, samples: pd.DataFrame) -> list[str]:
    """The clips and scenes that have samples on both sides, or train beside a test clip's scene."""
    side = samples[["group_id", "split"]].merge(groups[["group_id", "shot_id"]], on="group_id")
    shots = shots.assign(unit=units(shots))
    tests, trains = (
        shots["shot_id"].isin(side.loc[side["split"] == split, "shot_id"])
        for split in ("test", "train")
    )
    in_unit = _any_in(shots, "unit", tests)
    leaks = shots["unit"].where(in_unit, shots["scene_id"])
    return sorted(set(leaks[trains & _any_in(shots, "scene_id", in_unit)]))

"""Which shots show the same background, and so are one scene.

Comparing all pairs is out of reach, and needless: a scene only has to be connected. So scenes grow
as in Borůvka's spanning-tree algorithm. In each round, every landmark votes for the view of another
scene that has its nearest code, and each scene is compared in full with its few best candidates.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from uhdn.curate.neighbours import nearest_codes
from uhdn.measure.background import read_views
from uhdn.measure.likeness import MOST_BITS, likeness

JOINED = 0.5
"""Shots that are linked this well need no further link between them."""
CANDIDATES = 4
"""Other scenes that a scene is compared with in one round."""
VIEW_PAIRS = 6
"""Pairs of views that are tried for each of them."""
LEAST_VOTES = 14
"""A landmark casts a vote for each bit that it is closer than it need be to match."""


def match_backgrounds(descriptors: Sequence[bytes]) -> pd.DataFrame:
    """Pairs of positions `a` < `b` that were compared, with a `score` above 0 and at most 1.

    They are not all the alike pairs, but enough of them to connect each scene.
    """
    # Working in the descriptors' own order makes the result independent of the caller's.
    order = np.array(sorted(range(len(descriptors)), key=descriptors.__getitem__), np.intp)
    matches = _match([descriptors[position] for position in order])
    matches[["a", "b"]] = np.sort(order[matches[["a", "b"]].to_numpy()], axis=1)
    return matches[matches["score"] > 0].sort_values(["a", "b"], ignore_index=True)


def label_scenes(count: int, matches: pd.DataFrame, *, min_score: float) -> NDArray[np.intp]:
    """A scene number for each of `count` shots, counted in order of first appearance."""
    links = matches[matches["score"] >= min_score]
    a, b = links["a"].to_numpy(np.intp), links["b"].to_numpy(np.intp)
    first = np.arange(count)  # the first shot known to be of each shot's scene
    while (first[a] != first[b]).any():
        np.minimum.at(first, np.maximum(first[a], first[b]), np.minimum(first[a], first[b]))
        while (first[first] != first).any():
            first = first[first]
    return np.unique(first, return_inverse=True)[1]


def _match(descriptors: Sequence[bytes]) -> pd.DataFrame:
    views, codes = _list_views(descriptors)
    shots, slots = views["shot"].to_numpy(), views["slot"].to_numpy()
    view_of_code = np.repeat(np.arange(len(views), dtype=np.int32), views["landmarks"])
    scores: dict[tuple[int, int], float] = {}
    scenes = np.arange(len(descriptors))
    while len(codes):
        joined = set()
        for first, second in _candidates(codes, view_of_code, scenes[shots].astype(np.int32)):
            pair = scenes[shots[first]], scenes[shots[second]]
            if pair not in joined and (first, second) not in scores:
                a, b = (read_views(descriptors[shots[i]])[slots[i]] for i in (first, second))
                scores[first, second] = likeness(a, b)
                if scores[first, second] >= JOINED:
                    joined |= {pair, pair[::-1]}
        # A scene that did not grow has tried its best candidates, and takes no further part.
        growing = np.isin(scenes[shots], [scene for scene, _ in joined])[view_of_code]
        codes, view_of_code = codes[growing], view_of_code[growing]
        scenes = label_scenes(len(descriptors), _by_shot(scores, shots), min_score=JOINED)
    return _by_shot(scores, shots)


def _list_views(descriptors: Sequence[bytes]) -> tuple[pd.DataFrame, NDArray[np.uint64]]:
    """A row for each view of each shot, and all their landmarks' codes in the same order."""
    rows, codes = [], bytearray()
    for shot, descriptor in enumerate(descriptors):
        for slot, view in enumerate(read_views(descriptor)):
            rows.append((shot, slot, int(view["count"])))
            codes += view["codes"][: view["count"]].tobytes()
    views = pd.DataFrame(rows, columns=["shot", "slot", "landmarks"], dtype=np.intp)
    return views, np.frombuffer(codes, np.uint64)


def _candidates(
    codes: NDArray[np.uint64], view_of_code: NDArray[np.int32], scene_of_view: NDArray[np.int32]
) -> list[list[int]]:
    """The pairs of views worth comparing, likeliest first, each with its lower number first."""
    nearest, bits = nearest_codes(codes, scene_of_view[view_of_code])
    voting = np.flatnonzero(bits < MOST_BITS)
    ballots = pd.DataFrame(
        {
            "view": view_of_code[voting],
            "other": view_of_code[nearest[voting]],
            "votes": MOST_BITS - bits[voting].astype(np.int32),
        }
    )
    pairs = ballots.groupby(["view", "other"]).sum().reset_index()
    pairs = pairs[pairs["votes"] >= LEAST_VOTES].sort_values(
        "votes", ascending=False, kind="stable"
    )
    pairs["scene"], pairs["other_scene"] = scene_of_view[pairs[["view", "other"]].to_numpy().T]
    scene_pair = ["scene", "other_scene"]
    best = pairs.drop_duplicates(scene_pair).groupby("scene").head(CANDIDATES)[scene_pair]
    chosen = pairs.merge(best).groupby(scene_pair).head(VIEW_PAIRS)
    return list(np.sort(chosen[["view", "other"]].to_numpy(), axis=1).tolist())


def _by_shot(scores: dict[tuple[int, int], float], shots: NDArray[np.intp]) -> pd.DataFrame:
    """The best score of each pair of shots, from the scores of their views."""
    a, b = shots[np.array(list(scores), np.intp).reshape(-1, 2).T]
    table = pd.DataFrame({"a": a, "b": b, "score": np.array(list(scores.values()), float)})
    return table.groupby(["a", "b"]).max().reset_index()

"""Which shots show the same background, and so are one scene."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def match_backgrounds(descriptors: Sequence[bytes]) -> pd.DataFrame:
    """Pairs of positions `a` < `b` that may be one scene, with a `score` from 0 to 1."""
    plans = np.frombuffer(b"".join(descriptors), np.int8).reshape(-1, 64 * 36).astype(np.float32)
    scores = np.triu(plans @ plans.T / (64 * 36 * 64), 1).clip(0, 1)
    a, b = np.nonzero(scores > 0.1)
    return pd.DataFrame({"a": a, "b": b, "score": scores[a, b]})


def label_scenes(count: int, matches: pd.DataFrame, *, min_score: float) -> NDArray[np.intp]:
    """A scene number for each of `count` shots, counted in order of first appearance."""
    links = matches[matches["score"] >= min_score]
    a, b = links["a"].to_numpy(np.intp), links["b"].to_numpy(np.intp)
    first = np.arange(count)
    while (first[a] != first[b]).any():
        np.minimum.at(first, np.maximum(first[a], first[b]), np.minimum(first[a], first[b]))
        while (first[first] != first).any():
            first = first[first]
    return np.unique(first, return_inverse=True)[1]

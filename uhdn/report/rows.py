"""A row of Table 1, and the rows that the paper published."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from uhdn.recipe import Flow

PAPER = (
    "Video Frame Interpolation for Extreme Motion Scenes Based on Dual Alignment and "
    "Region-Adaptive Interaction"
)


@dataclass(frozen=True)
class Spread:
    """Quartiles and range of one quantity over the samples. None where it is not known."""

    p25: float | None = None
    p50: float | None = None
    p75: float | None = None
    min: float | None = None
    max: float | None = None

    @classmethod
    def of(cls, values: ArrayLike) -> "Spread":
        numbers = np.asarray(values, np.float64)
        numbers = numbers[np.isfinite(numbers)]
        return (
            cls(*np.percentile(numbers, [25, 50, 75, 0, 100]).tolist()) if numbers.size else cls()
        )

    @property
    def quartiles(self) -> tuple[float | None, float | None, float | None]:
        return self.p25, self.p50, self.p75


@dataclass(frozen=True)
class Row:
    """One split of one dataset. An estimate measured `count` of its `total` samples."""

    dataset: str
    split: str
    count: int | None
    method: str
    flow_px: Spread
    hf_ratio: Spread
    origin: Literal["measured", "estimate", "published"] = "measured"
    total: int | None = None


def describe_method(flow: Flow, gap: int | str, weights_sha256: str | None) -> str:
    """All that a `flow_px` depends on. `gap` counts frames from the first to the last."""
    weights = f" (weights {weights_sha256[:8]})" if weights_sha256 else ""
    return f"{flow.estimator}{weights}, flow height {flow.height}, frame gap {gap}"


def _published(dataset: str, split: str, flow_px: Spread, hf_ratio: Spread | None = None) -> Row:
    how = (
        "raft-large, flow height 1080, frame gap 8"
        if dataset == "UHD-N"
        else "estimator, flow height and frame gap not stated"
    )
    method = f"published in the paper's Table 1, not measured here ({how})"
    return Row(dataset, split, None, method, flow_px, hf_ratio or Spread(), "published")


# The quartiles are the paper's Table 1, and the two ranges are from its section 3.
PUBLISHED = (
    _published("UHD-N", "train", Spread(23.7, 30.8, 44.1, 3.0, 164.9), Spread(2e-4, 4e-4, 8e-4)),
    _published("UHD-N", "test", Spread(70.5, 89.7, 216.6, 8.5, 244.6), Spread(1e-4, 2e-4, 4e-4)),
    _published("X-Train", "train", Spread(6.7, 19.6, 65.0), Spread(1e-4, 2e-4, 3e-4)),
    _published("X-Test", "test", Spread(19.2, 75.6, 141.0), Spread(2e-4, 2e-4, 4e-4)),
    _published("SNU-FILM", "hard", Spread(2.7, 5.6, 17.1)),
    _published("SNU-FILM", "extreme", Spread(5.3, 11.9, 34.8)),
    _published("Vimeo90K", "train", Spread(3.4, 5.6, 8.0)),
    _published("Vimeo90K", "test", Spread(3.0, 5.0, 7.3)),
)

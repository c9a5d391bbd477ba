"""What went in and what was kept at each stage. This is the one place that counts reasons."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Stage:
    name: str
    total: int
    kept: int
    dropped: dict[str, int]
    """How many rows have each reason, the commonest first."""


def funnel(tables: Mapping[str, pd.DataFrame]) -> list[Stage]:
    """A stage for each of `clips`, `shots`, `groups` and `samples` that is among `tables`."""
    stages = []
    for name in ("clips", "shots", "groups", "samples"):
        if (table := tables.get(name)) is not None:
            counts = table["reason"].value_counts().items() if "reason" in table else []
            dropped = {str(r): int(n) for r, n in sorted(counts, key=lambda c: (-c[1], c[0]))}
            stages.append(Stage(name, len(table), len(table) - sum(dropped.values()), dropped))
    return stages

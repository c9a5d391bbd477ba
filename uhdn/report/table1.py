"""The paper's Table 1: quartiles of flow and of high-frequency ratio, for each split."""

from pathlib import Path

from uhdn.report.formats import format_stats
from uhdn.report.rows import PUBLISHED, Row, Spread, describe_method
from uhdn.store.dataset import Dataset, open_dataset

__all__ = ["PUBLISHED", "Row", "Spread", "format_stats", "stats"]


def stats(*datasets: str | Path | Dataset, published: bool = False) -> list[Row]:
    """A row for each split of each dataset. `published` adds the paper's rows after them."""
    rows = []
    for dataset in datasets:
        rows += _recorded(dataset if isinstance(dataset, Dataset) else open_dataset(dataset))
    return [*rows, *PUBLISHED] if published else rows


def _recorded(dataset: Dataset) -> list[Row]:
    """Sum up what the build measured."""
    name = dataset.root.resolve().name
    method = describe_method(dataset.recipe.flow, dataset.recipe.groups.span)
    return [
        Row(name, split, len(own), method, Spread.of(own["flow_px"]), Spread.of(own["hf_ratio"]))
        for split in ("train", "test")
        if len(own := dataset.samples[dataset.samples["split"] == split])
    ]

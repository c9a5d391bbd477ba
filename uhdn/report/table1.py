"""The paper's Table 1: quartiles of flow and of high-frequency ratio, for each split."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from uhdn.datasets import locate
from uhdn.errors import UhdnError
from uhdn.progress import log
from uhdn.recipe import Recipe, load_recipe
from uhdn.report.formats import format_stats
from uhdn.report.rows import PUBLISHED, Row, Spread, describe_method
from uhdn.store.dataset import Dataset, open_dataset

__all__ = ["PUBLISHED", "Row", "Spread", "format_stats", "stats"]


def stats(
    *datasets: str | Path | Dataset,
    published: bool = False,
    sample: int | None = None,
    layout: str | None = None,
    gap: int | None = None,
    recipe: str | Path | Recipe | None = None,
    settings: Mapping[str, object] | None = None,
    flow_weights: str | Path | None = None,
    device: str = "auto",
    workers: int | None = None,
) -> list[Row]:
    """A row for each split of each dataset. `published` adds the paper's rows after them.

    Our own datasets give what their build measured. Any other is measured now, by the flow settings
    of `recipe` and `settings`, between frames `gap` apart, on `sample` samples of each split.
    """
    for option, value, least in (("sample", sample, 1), ("gap", gap, 2)):
        if value is not None and value < least:
            raise UhdnError(f"{option} cannot be {value}. Give {least} or more.")
    resolved = load_recipe(recipe or "paper", settings)
    rows: dict[str, list[Row]] = {}
    foreign: dict[str, tuple[str, Path]] = {}
    for name, dataset in zip(_names(datasets), datasets, strict=True):
        kind, folder = (
            ("uhdn", dataset.root) if isinstance(dataset, Dataset) else locate(dataset, layout)
        )
        if kind != "uhdn":
            rows[name], foreign[name] = [], (kind, folder)
            continue
        rows[name] = _recorded(
            name, dataset if isinstance(dataset, Dataset) else open_dataset(folder)
        )
        if recipe or settings or sample or gap:
            log.info("%s: these are its build's own measurements, of all its samples.", name)

    if foreign:  # Only now are the flow code and its libraries worth importing.
        from uhdn.measure.flow.estimators import Estimator
        from uhdn.passes.executor import open_executor
        from uhdn.report.foreign import list_splits, summarise
        from uhdn.report.pictures import measure

        splits = [
            (name, split)
            for name, (kind, folder) in foreign.items()
            for split in list_splits(folder, kind, resolved, gap=gap, sample=sample)
        ]
        estimator = Estimator.find(resolved.flow, flow_weights)
        with open_executor(device=device, workers=workers) as executor:
            measured = measure(
                (t for _, split in splits for t in split.triplets), estimator, executor
            )
        for name, split in splits:
            rows[name].append(summarise(name, split, measured, estimator))
    return [row for own in rows.values() for row in own] + list(PUBLISHED if published else ())


def _names(datasets: Sequence[str | Path | Dataset]) -> list[str]:
    """Each folder's own name, or its path as given where two share one."""
    paths = [each.root if isinstance(each, Dataset) else Path(each) for each in datasets]
    names = [path.resolve().name for path in paths]
    return [n if names.count(n) == 1 else str(p) for n, p in zip(names, paths, strict=True)]


def _recorded(name: str, dataset: Dataset) -> list[Row]:
    recipe = dataset.recipe
    method = describe_method(recipe.flow, recipe.groups.span, dataset.info.weights_sha256)
    return [
        Row(name, split, len(own), method, Spread.of(own["flow_px"]), Spread.of(own["hf_ratio"]))
        for split in ("train", "test")
        if len(own := dataset.samples[dataset.samples["split"] == split])
    ]

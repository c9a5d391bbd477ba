"""A dataset's samples in layouts for publishing and for other trainers."""

from pathlib import Path

from uhdn.errors import UhdnError
from uhdn.export.card import dataset_card
from uhdn.export.folders import write_uhdn, write_vimeo
from uhdn.export.shards import write_parquet, write_webdataset
from uhdn.export.staging import staged
from uhdn.store.dataset import Dataset, open_dataset
from uhdn.store.folder import RECIPE
from uhdn.store.recipes import write_recipe

WRITERS = {
    "uhdn": write_uhdn,
    "vimeo": write_vimeo,
    "webdataset": write_webdataset,
    "parquet": write_parquet,
}


def export(dataset: str | Path | Dataset, output: str | Path, *, format: str = "uhdn") -> Path:
    """Write `dataset` into `output`, a new or empty folder, checking each sample on the way."""
    if format not in WRITERS:
        raise UhdnError(f"there is no format {format!r}. Choose one of: {', '.join(WRITERS)}.")
    dataset = dataset if isinstance(dataset, Dataset) else open_dataset(dataset)
    output = Path(output)
    if output.resolve().is_relative_to(dataset.root.resolve()):
        raise UhdnError(f"{output} is inside the dataset. Export to a folder outside it.")
    with staged(output) as folder:
        WRITERS[format](dataset, folder)
        write_recipe(folder / RECIPE, dataset.recipe)
        (folder / "README.md").write_text(dataset_card(dataset, format), encoding="utf-8")
    return output

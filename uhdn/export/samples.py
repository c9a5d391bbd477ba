"""Reading a dataset's samples, checked against their hashes, in parts that threads share."""

import hashlib
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any, NamedTuple, TypeVar

import pandas as pd
import pyarrow as pa

from uhdn.errors import UhdnError
from uhdn.progress import progress
from uhdn.store.dataset import Dataset
from uhdn.store.names import is_sample_path

T = TypeVar("T")
THREADS = 4
PART_BYTES = 400_000_000  # of pixels, before PNG compression


class Sample(NamedTuple):
    row: dict[str, Any]
    pngs: list[bytes]


def for_each_part(
    dataset: Dataset, samples: pd.DataFrame, write: Callable[[str, Iterator[Sample]], T]
) -> list[T]:
    """Call `write` with a name such as `train-00000` and that part's samples, one at a time."""
    _check_names(samples)
    stop, counting = threading.Event(), threading.Lock()

    def read(part: pd.DataFrame) -> Iterator[Sample]:
        for row in pa.Table.from_pandas(part, preserve_index=False).to_pylist():
            if stop.is_set():
                return
            yield Sample(row, _read_checked(dataset, row))
            with counting:
                advance(1)

    with progress("Exporting samples", len(samples)) as advance:
        pool = ThreadPoolExecutor(THREADS)
        try:
            jobs = [pool.submit(write, name, read(part)) for name, part in _parts(dataset, samples)]
            for job in as_completed(jobs):
                job.result()
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
    return [job.result() for job in jobs]


def _parts(dataset: Dataset, samples: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Cut each split into parts of about one size."""
    pixel_bytes = 3 * dataset.recipe.groups.length * dataset.recipe.colour.bit_depth // 8
    for split, own in samples.groupby("split"):
        sizes = own["width"] * own["height"] * pixel_bytes
        count = -(-sizes.sum() // PART_BYTES)
        places = (sizes.cumsum() - sizes) * count // sizes.sum()
        for number, (_, part) in enumerate(own.groupby(places)):
            yield f"{split}-{number:05d}", part


def _check_names(samples: pd.DataFrame) -> None:
    """Manifests may come from anywhere, and these columns become the names of files."""
    plain = (
        samples["split"].isin(["train", "test"])
        & samples["sample_id"].str.fullmatch(r"[\w-]+")
        & samples["path"].map(is_sample_path)
    )
    if not plain.all():
        path = samples["path"][~plain].iloc[0]
        raise UhdnError(f"the samples manifest is damaged at {path!r}. Restore it from a copy.")


def _read_checked(dataset: Dataset, row: dict[str, Any]) -> list[bytes]:
    try:
        pngs = [path.read_bytes() for path in dataset.frame_paths(row["path"])]
    except FileNotFoundError:
        pngs = []
    digest = hashlib.sha256()
    for png in pngs:
        digest.update(png)
    if digest.hexdigest() != row["sha256"]:
        raise UhdnError(
            f"the pictures in {dataset.root / row['path']} are missing or have changed, so nothing "
            "was exported.\n`uhdn verify` lists every such sample."
        )
    return pngs

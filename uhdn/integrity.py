"""Check that a dataset is what its manifests say, and that nothing leaks across its split."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd

from uhdn.curate.split import find_leaks
from uhdn.progress import progress
from uhdn.store.dataset import Dataset, open_dataset
from uhdn.store.names import hash_files, is_sample_path

_BATCH = 200


def verify(dataset: str | Path | Dataset) -> list[str]:
    """A line for each fault, so that an empty list means a sound dataset. It changes nothing."""
    dataset = dataset if isinstance(dataset, Dataset) else open_dataset(dataset)
    leaks = find_leaks(dataset.shots, dataset.groups, dataset.samples)
    sources = dict(zip(dataset.clips["clip_id"], dataset.clips["source"], strict=True))
    return [
        *_broken_links(dataset),
        *(f"{sources.get(leak, leak)} leaks: it is on both sides of the split" for leak in leaks),
        *_bad_files(dataset),
    ]


def _broken_links(dataset: Dataset) -> list[str]:
    """Each sample must agree with a kept group, which must lie in a kept shot of a kept clip."""
    chain_up = [
        ("sample_id", dataset.samples, dataset.groups, ["group_id", "clip_id", "split"]),
        ("group_id", dataset.groups.query("kept"), dataset.shots, ["shot_id", "clip_id"]),
        ("shot_id", dataset.shots.query("kept"), dataset.clips, ["clip_id"]),
    ]
    faults = []
    for name, rows, parents, shared in chain_up:
        known = pd.MultiIndex.from_frame(parents.loc[parents["kept"], shared])
        orphans = rows.loc[~pd.MultiIndex.from_frame(rows[shared]).isin(known), name]
        faults += [
            f"{orphan} has no kept row that matches its {', '.join(shared)}" for orphan in orphans
        ]
    return faults


def _bad_files(dataset: Dataset) -> list[str]:
    def check(path: str, sha256: str) -> str | None:
        if not is_sample_path(path):
            return f"{path} is not a path that a sample may have"
        try:
            same = hash_files(dataset.frame_paths(path)) == sha256
        except OSError as error:
            return f"{path}/{Path(error.filename or '').name} cannot be read: {error.strerror}"
        return None if same else f"{path} has changed: its frames do not match their hash"

    rows = list(zip(dataset.samples["path"], dataset.samples["sha256"], strict=True))
    batches = [rows[start : start + _BATCH] for start in range(0, len(rows), _BATCH)]
    faults: list[str] = []
    with progress("Checking samples", len(rows)) as advance, ThreadPoolExecutor(2) as pool:
        for found in pool.map(lambda batch: [check(*row) for row in batch], batches):
            faults += filter(None, found)
            advance(len(found))
    return faults

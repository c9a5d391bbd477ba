"""Changing a dataset's folder, such that a crash at any moment loses nothing.

New samples are written to a private folder. A commit notes every sample in a ledger, moves the new
ones into place, switches the manifests, and deletes the noted samples that they do not list.
Nothing else is ever deleted.
"""

import json
import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock, Timeout

from uhdn.errors import UhdnError
from uhdn.store.dataset import (
    INFO,
    MANIFESTS,
    PRIVATE,
    REPLACED,
    Dataset,
    Info,
    is_dataset,
    open_dataset,
)
from uhdn.store.files import replacing, write_text
from uhdn.store.names import frame_names, is_sample_path
from uhdn.store.schemas import SCHEMAS

CACHE = "cache"
RECIPE = "recipe.toml"
MEMORY = f"{PRIVATE}/sources.json"
_LEDGER = f"{PRIVATE}/written.json"
STAGED = f"{PRIVATE}/staged"
_NEXT = f"{PRIVATE}/next"
_MANIFEST_FILES = {INFO, *(f"{name}.parquet" for name in SCHEMAS)}
MADE_BY_THE_SYSTEM = {".DS_Store", "lost+found"}


def check_folder(root: Path) -> None:
    """Refuse a folder in which we could overwrite someone's files."""
    if is_dataset(root):
        return
    if (root / MANIFESTS / "samples.parquet").exists() and (root / PRIVATE).is_dir():
        raise UhdnError(
            f"{root / MANIFESTS / INFO} is missing, and with it each clip's side of the split.\n"
            "Restore it from a copy, or build in a new folder."
        )
    if not root.exists() or (root / PRIVATE).is_dir():
        return
    if not root.is_dir() or {entry.name for entry in root.iterdir()} - MADE_BY_THE_SYSTEM:
        raise UhdnError(
            f"{root} is not empty, and is not a uhdn dataset.\nName a new or empty folder with -o."
        )


@contextmanager
def claim(root: Path) -> Iterator[Dataset | None]:
    """Hold `root` against other builds, and give its last commit, if it has one."""
    check_folder(root)
    (root / PRIVATE).mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(root / PRIVATE / "lock").acquire(blocking=False)
    except Timeout:
        raise UhdnError(
            f"another uhdn command is already running in {root}.\nWait for it to end, or stop it."
        ) from None
    with lock:
        _settle(root)
        yield open_dataset(root) if is_dataset(root) else None


def commit(
    root: Path,
    previous: Dataset | None,
    info: Info,
    tables: Mapping[str, pd.DataFrame],
    staged: Collection[str],
) -> None:
    """Make these the manifests. The `staged` paths are of the samples that wait in `STAGED`."""
    samples = tables["samples"]
    ledger = _ledger(root) | dict.fromkeys(samples["path"], info.recipe.groups.length)
    if previous:
        ledger |= dict.fromkeys(previous.samples["path"], previous.recipe.groups.length)
    write_text(root / _LEDGER, json.dumps(ledger))
    shutil.rmtree(root / _NEXT, ignore_errors=True)
    write_manifests(root / _NEXT, info, tables)
    _place(root, staged)
    _switch(root)
    _delete(root, {path: ledger[path] for path in ledger.keys() - set(samples["path"])})
    shutil.rmtree(root / STAGED, ignore_errors=True)
    (root / _LEDGER).unlink()


def _place(root: Path, paths: Collection[str]) -> None:
    for split in {Path(path).parent for path in paths}:
        (root / split).mkdir(exist_ok=True)
    for path in paths:
        if (root / path).exists():  # It lacks a frame, or holds someone else's file.
            for frame in (root / STAGED / path).iterdir():
                frame.replace(root / path / frame.name)
        else:
            (root / STAGED / path).rename(root / path)
    if paths and hasattr(os, "sync"):
        os.sync()  # The pixels must outlast any power cut that the manifests outlast.


def write_manifests(folder: Path, info: Info, tables: Mapping[str, pd.DataFrame]) -> None:
    folder.mkdir()
    for name, schema in SCHEMAS.items():
        table = pa.Table.from_pandas(tables[name], schema, preserve_index=False)
        with replacing(folder / f"{name}.parquet") as partial, partial.open("wb") as file:
            pq.write_table(table.replace_schema_metadata(), file)
    write_text(folder / INFO, info.model_dump_json(indent=2))


def _switch(root: Path) -> None:
    if (root / MANIFESTS).exists():
        (root / MANIFESTS).rename(root / REPLACED)
    (root / _NEXT).rename(root / MANIFESTS)
    _settle(root)


def _settle(root: Path) -> None:
    """End a switch: undo it if the new manifests never arrived, or else clear the old away."""
    replaced, manifests = root / REPLACED, root / MANIFESTS
    if not replaced.exists():
        return
    if not manifests.exists():
        replaced.rename(manifests)
        return
    for entry in replaced.iterdir():
        if entry.name in _MANIFEST_FILES:
            entry.unlink()
        else:
            entry.rename(manifests / entry.name)
    replaced.rmdir()


def _delete(root: Path, lengths: Mapping[str, int]) -> None:
    for path in filter(is_sample_path, lengths):
        for name in frame_names(lengths[path]):
            (root / path / name).unlink(missing_ok=True)
        with suppress(OSError):  # It stays if someone else has put a file in it.
            (root / path).rmdir()


def _ledger(root: Path) -> dict[str, int]:
    try:
        return dict(json.loads((root / _LEDGER).read_bytes()))
    except (FileNotFoundError, ValueError):  # Without it, we can only delete too little.
        return {}

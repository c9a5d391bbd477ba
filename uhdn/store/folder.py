"""Changing a dataset's folder, such that a crash at any moment loses nothing.

A commit goes in four steps: note which samples will be written, write them, switch the manifests,
and delete the noted samples that the manifests do not list. Nothing else is ever deleted.
"""

import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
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
from uhdn.store.files import PARTIAL, write_text
from uhdn.store.names import frame_names, is_sample_path
from uhdn.store.schemas import SCHEMAS

CACHE = "cache"
RECIPE = "recipe.toml"
MEMORY = f"{PRIVATE}/sources.json"
_LEDGER = f"{PRIVATE}/written.json"
_NEXT = f"{PRIVATE}/next"
_MANIFEST_FILES = {INFO, *(f"{name}.parquet" for name in SCHEMAS)}
_MADE_BY_THE_SYSTEM = {".DS_Store", "lost+found"}


def check_folder(root: Path) -> None:
    """Refuse a folder in which we could overwrite someone's files, or one of a newer format."""
    if is_dataset(root):
        open_dataset(root)
        return
    if not root.exists() or (root / PRIVATE).is_dir():
        return
    if not root.is_dir() or {entry.name for entry in root.iterdir()} - _MADE_BY_THE_SYSTEM:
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


def note_samples(root: Path, paths: Iterable[str], length: int) -> None:
    """Put sample folders of `length` frames in the ledger of what is ours to delete."""
    ledger = _ledger(root)
    if new := {path: length for path in paths if path not in ledger}:
        write_text(root / _LEDGER, json.dumps(ledger | new))


def commit(root: Path, info: Info, tables: Mapping[str, pd.DataFrame]) -> None:
    """Switch to these manifests, whose samples are already written, and then clean up."""
    shutil.rmtree(root / _NEXT, ignore_errors=True)
    (root / _NEXT).mkdir()
    for name, schema in SCHEMAS.items():
        table = pa.Table.from_pandas(tables[name], schema, preserve_index=False)
        with (root / _NEXT / f"{name}.parquet").open("wb") as file:
            pq.write_table(table.replace_schema_metadata(), file)
            file.flush()
            os.fsync(file.fileno())
    write_text(root / _NEXT / INFO, info.model_dump_json(indent=2))
    if (root / MANIFESTS).exists():
        (root / MANIFESTS).rename(root / REPLACED)
    (root / _NEXT).rename(root / MANIFESTS)
    _settle(root)
    _delete_unlisted(root, set(tables["samples"]["path"]))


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


def _delete_unlisted(root: Path, listed: set[str]) -> None:
    ledger = _ledger(root)
    for path in filter(is_sample_path, ledger.keys() - listed):
        for name in (*frame_names(ledger[path]), PARTIAL):
            (root / path / name).unlink(missing_ok=True)
        with suppress(OSError):  # It stays if someone else has put a file in it.
            (root / path).rmdir()
    (root / _LEDGER).unlink(missing_ok=True)


def _ledger(root: Path) -> dict[str, int]:
    path = root / _LEDGER
    return json.loads(path.read_bytes()) if path.exists() else {}

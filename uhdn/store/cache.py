"""The disposable store of measurements: one SQLite file, so that each entry is whole or absent."""

import errno
import hashlib
import json
import sqlite3
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from uhdn.errors import UhdnError

FILE = "measurements.sqlite"


def key_of(*parts: object) -> str:
    """A key for the measurement that `parts`, and nothing else, determine."""
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=16).hexdigest()


class Cache:
    """Bytes by key, in `folder`. Workers never open it: they return what they measure."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self._database = sqlite3.connect(folder / FILE, timeout=60, isolation_level=None)
        self._run("CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value BLOB)")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def __contains__(self, key: str) -> bool:
        return self._run("SELECT 1 FROM entries WHERE key = ?", key) is not None

    def get(self, key: str) -> bytes | None:
        row = self._run("SELECT value FROM entries WHERE key = ?", key)
        return row[0] if row else None

    def __getitem__(self, key: str) -> bytes:
        if (value := self.get(key)) is None:
            raise UhdnError(f"the cache lacks an entry. Delete {self.folder} and build again.")
        return value

    def __setitem__(self, key: str, value: bytes) -> None:
        self._run("INSERT OR REPLACE INTO entries VALUES (?, ?)", key, value)

    def update(self, entries: Mapping[str, bytes]) -> None:
        """Store all of `entries`, or none."""
        self._run("BEGIN")
        for key, value in entries.items():
            self[key] = value
        self._run("COMMIT")

    def _run(self, statement: str, *values: str | bytes) -> Any:
        try:
            return self._database.execute(statement, values).fetchone()
        except sqlite3.OperationalError as error:
            code = errno.ENOSPC if error.sqlite_errorname == "SQLITE_FULL" else errno.EIO
            raise OSError(code, f"cannot use the cache ({error})", str(self.folder)) from None
        except sqlite3.DatabaseError:
            raise UhdnError(f"the cache is damaged. Delete {self.folder} and run again.") from None


def pack(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def unpack(packed: bytes) -> pa.Table:
    return pa.ipc.open_stream(packed).read_all()

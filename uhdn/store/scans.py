"""How a clip's scan lies in the cache: one table of numbers, and each JPEG by itself."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from uhdn.store.cache import Cache, pack, unpack

PICTURES = ("thumbnail", "detail")


class StoredScan:
    """The scan with this `key`. It is stored a span at a time, so that a long clip resumes."""

    def __init__(self, cache: Cache, key: str) -> None:
        self.cache, self.key = cache, key

    def is_whole(self) -> bool:
        return self.key in self.cache

    def has_span(self, number: int) -> bool:
        return f"{self.key}/{number}" in self.cache

    def put_span(self, number: int, table: pa.Table) -> None:
        """In the table that is kept, a JPEG's column holds its number, or -1."""
        entries: dict[str, bytes] = {}
        for kind in PICTURES:
            jpegs = table[kind].to_pylist()
            ids = [(number << 32) + row if jpeg else -1 for row, jpeg in enumerate(jpegs)]
            entries |= {f"{self.key}/{kind}/{i}": j for i, j in zip(ids, jpegs, strict=True) if j}
            table = table.drop_columns(kind).append_column(kind, pa.array(ids, pa.int64()))
        self.cache.update(entries | {f"{self.key}/{number}": pack(table)})

    def spans(self, count: int) -> list[pa.Table]:
        return [unpack(self.cache[f"{self.key}/{number}"]) for number in range(count)]

    def finish(self, table: pa.Table, spans: Sequence[pa.Table]) -> None:
        for kind in PICTURES:
            table = table.append_column(kind, pa.concat_tables(spans)[kind])
        self.cache[self.key] = pack(table)

    def table(self) -> pa.Table:
        return unpack(self.cache[self.key])

    def picture(self, kind: str, number: int) -> bytes:
        return self.cache[f"{self.key}/{kind}/{number}"]

    def thumbnails(self, table: pa.Table, first: int, last: int, count: int) -> list[bytes]:
        """Up to `count` JPEGs, spread over these frames of `table`."""
        ids = table["thumbnail"][first : last + 1].to_numpy()
        ids = ids[ids >= 0]
        count = min(count, len(ids))
        middles = (2 * np.arange(count) + 1) * len(ids) // (2 * max(1, count))
        return [self.picture("thumbnail", number) for number in ids[middles]]

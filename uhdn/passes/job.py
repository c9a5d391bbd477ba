"""What the passes of one build share."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from uhdn.footage import Mark
from uhdn.passes.clips import Entry
from uhdn.passes.executor import Executor
from uhdn.passes.scan import SCAN_VERSION
from uhdn.recipe import Recipe
from uhdn.store.cache import Cache, key_of
from uhdn.store.dataset import Dataset, Side
from uhdn.store.scans import StoredScan


class ClipLost(Exception):
    """A clip failed after its groups were chosen, so they must be chosen again without it."""


@dataclass
class Job:
    root: Path
    recipe: Recipe
    previous: Dataset | None
    cache: Cache
    executor: Executor
    entries: dict[str, Entry]
    sides: list[Side]
    """Those that must hold."""
    motion_keys: dict[str, str] = field(default_factory=dict)
    """Where the cache has each measured group's motion."""
    _scans: dict[str, StoredScan] = field(default_factory=dict)

    def usable(self) -> list[Entry]:
        return [entry for entry in self.entries.values() if not entry.reason]

    def scan(self, clip_id: str) -> StoredScan:
        if clip_id not in self._scans:
            key = key_of("scan", SCAN_VERSION, clip_id, self.entries[clip_id].clip.colour.key)
            self._scans[clip_id] = StoredScan(self.cache, key)
        return self._scans[clip_id]

    def marks(self, clip_id: str, frames: Iterable[int]) -> dict[int, Mark]:
        """What `Clip.read` needs to find these frames again."""
        table = self.scan(clip_id).table()
        return {int(i): Mark(*(table[name][i].as_py() for name in Mark._fields)) for i in frames}

"""What the passes of one build share."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from uhdn.footage import Mark
from uhdn.passes.clips import Entry
from uhdn.passes.executor import Executor
from uhdn.passes.scan import SCAN_VERSION
from uhdn.progress import log
from uhdn.recipe import Recipe
from uhdn.store.cache import Cache, key_of
from uhdn.store.dataset import Dataset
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
    motion_keys: dict[str, str] = field(default_factory=dict)
    """Where the cache has each measured group's motion."""
    _scans: dict[str, StoredScan] = field(default_factory=dict)

    def usable(self) -> list[Entry]:
        return [entry for entry in self.entries.values() if not entry.reason]

    def forget_strays(self) -> None:
        """Forget offline clips that were only ever listed, lest they hold up every later build."""
        committed = set(self.previous.clips["clip_id"]) if self.previous else set()
        for entry in self.usable():
            known = entry.clip_id in committed or self.scan(entry.clip_id).is_whole()
            if not entry.online and not known:
                log.warning(
                    "Left out %s: it is offline, and was never read.", entry.seen.source.path
                )
                del self.entries[entry.clip_id]

    def scan(self, clip_id: str) -> StoredScan:
        if clip_id not in self._scans:
            key = key_of("scan", SCAN_VERSION, clip_id, self.entries[clip_id].clip.colour.key)
            self._scans[clip_id] = StoredScan(self.cache, key)
        return self._scans[clip_id]

    def marks(self, clip_id: str, frames: Iterable[int]) -> dict[int, Mark]:
        """What `Clip.read` needs to find these frames again."""
        table = self.scan(clip_id).table()
        return {int(i): Mark(*(table[name][i].as_py() for name in Mark._fields)) for i in frames}

"""What the passes of one build share."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from uhdn.footage import Mark
from uhdn.passes.clips import Entry
from uhdn.passes.executor import Executor
from uhdn.passes.scan import SCAN_VERSION
from uhdn.passes.tasks import GroupsTask, Order, Written
from uhdn.recipe import Recipe
from uhdn.store.cache import Cache, key_of
from uhdn.store.dataset import Dataset, Side
from uhdn.store.scans import StoredScan

# A read decodes from the keyframe before, so groups this near each other are read in one run.
RUN_GAP = 120
RUN_GROUPS = 8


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
    staged: dict[str, Written] = field(default_factory=dict)
    """The samples, by path, that are known to be whole in the staging folder."""
    _scans: dict[str, StoredScan] = field(default_factory=dict)

    def usable(self) -> list[Entry]:
        return [entry for entry in self.entries.values() if not entry.reason]

    def scan(self, clip_id: str) -> StoredScan:
        if clip_id not in self._scans:
            key = key_of("scan", SCAN_VERSION, clip_id, self.entries[clip_id].clip.colour.key)
            self._scans[clip_id] = StoredScan(self.cache, key)
        return self._scans[clip_id]

    def tasks_for(self, orders: Sequence[Order], *, per_worker: int) -> Iterator[GroupsTask]:
        """The orders of online clips, as tasks. Neighbours share one, if that leaves enough."""
        orders = [order for order in orders if self.entries[order.clip_id].online]
        most = min(RUN_GROUPS, len(orders) // (per_worker * self.executor.count("decode")))
        threads = self.executor.decoder_threads(len(orders))
        for clip_id, of_clip in groupby(sorted(orders, key=self._turn), lambda o: o.clip_id):
            table = self.scan(clip_id).table()
            for run in _runs(of_clip, most):
                frames = (frame for order in run for frame in order.frames)
                marks = {
                    i: Mark(*(table[name][i].as_py() for name in Mark._fields)) for i in frames
                }
                yield GroupsTask(clip_id, self.entries[clip_id].clip, threads, run, marks)

    def _turn(self, order: Order) -> tuple[int, str, int]:
        """The largest pictures first, so that no worker ends alone on a long task."""
        header = self.entries[order.clip_id].clip.header
        return -header.width * header.height, order.clip_id, order.frames[0]


def _runs(orders: Iterable[Order], most: int) -> list[list[Order]]:
    runs: list[list[Order]] = []
    for order in orders:
        if runs and len(runs[-1]) < most and order.frames[0] - runs[-1][-1].frames[-1] < RUN_GAP:
            runs[-1].append(order)
        else:
            runs.append([order])
    return runs

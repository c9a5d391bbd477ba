"""The pictures that the cache holds of a dataset's shots and groups, with every card offline."""

import json
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from uhdn.measure.motion_map import MotionMap
from uhdn.store.cache import FILE, Cache
from uhdn.store.folder import CACHE
from uhdn.store.scans import StoredScan

_INDEX = "previews"


def index_previews(cache: Cache, keys: Mapping[str, str]) -> None:
    """Record the cache key of each clip's scan and of each group's motion, by id."""
    cache[_INDEX] = json.dumps(keys).encode()


class Previews:
    """Everything is empty or None if the cache has been deleted."""

    def __init__(self, root: Path) -> None:
        self._keys: dict[str, str] = {}
        self._cache = Cache(root / CACHE) if (root / CACHE / FILE).exists() else None
        if self._cache:
            self._keys = json.loads(self._cache.get(_INDEX) or "{}")
        self._table = lru_cache(maxsize=64)(lambda clip_id: self._scan(clip_id).table())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._cache:
            self._cache.close()

    def thumbnails(self, clip_id: str, first: int, last: int, count: int = 6) -> list[bytes]:
        """Up to `count` JPEGs, spread over these frames."""
        if clip_id not in self._keys:
            return []
        return self._scan(clip_id).thumbnails(self._table(clip_id), first, last, count)

    def detail(self, clip_id: str, first: int, last: int) -> bytes | None:
        """An unscaled JPEG of the sharpest region, from a frame of typical sharpness."""
        if clip_id not in self._keys:
            return None
        frames = self._table(clip_id)[first : last + 1]
        ids, sharpness = frames["detail"].to_numpy(), frames["sharpness"].to_numpy()
        ids = ids[ids >= 0][np.argsort(sharpness[ids >= 0])]
        return self._scan(clip_id).picture("detail", ids[(len(ids) - 1) // 2]) if len(ids) else None

    def flow_map(self, group_id: str) -> NDArray[np.float32] | None:
        """The length of the group's flow on a coarse grid, in source pixels, if it was measured."""
        if not self._cache or group_id not in self._keys:
            return None
        return MotionMap.from_bytes(self._cache[self._keys[group_id]]).flow

    def _scan(self, clip_id: str) -> StoredScan:
        assert self._cache
        return StoredScan(self._cache, self._keys[clip_id])

"""Pass 3: the motion of pairs of pictures. Some workers decode while others compute flow."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

from uhdn.errors import UhdnError
from uhdn.measure.flow.estimators import Estimator, Picture
from uhdn.measure.motion_map import MotionMap
from uhdn.passes.executor import Crash, Executor

T = TypeVar("T")

GPU_BATCH_PIXELS = 4 * 1920 * 1080

_one_batch_at_a_time = threading.Lock()


class Pair(NamedTuple):
    """Two pictures at the estimator's working size, and the source's (width, height)."""

    first: Picture
    last: Picture
    size: tuple[int, int]


@dataclass(frozen=True)
class _Batch:
    keys: list[str]
    pairs: list[Pair]


def uses_gpu(executor: Executor, estimator: Estimator) -> bool:
    return executor.device == "cuda" and estimator.weights is not None


def measure_motion(
    executor: Executor,
    estimator: Estimator,
    read: Callable[[T], dict[str, Pair]],
    tasks: Iterable[T],
    *,
    failed: Callable[[T, Exception], None],
) -> Iterator[tuple[str, MotionMap]]:
    """The motion map of each pair that `read` gives for the tasks, by its key, as they finish.

    `read` runs on the workers. If it raises, `failed` is told, and may raise in its turn.
    """
    on_gpu = uses_gpu(executor, estimator)
    # A few decoders keep up with RAFT on the CPU at full height, and it needs their memory.
    slow = estimator.weights is not None and not on_gpu and estimator.settings.height >= 1080
    readers = math.ceil(executor.count("flow") / 3) if slow else None

    def readable() -> Iterator[tuple[str, Pair]]:
        for task, outcome in executor.map(read, tasks, most=readers):
            if isinstance(outcome, Exception):
                failed(task, outcome)
            else:
                yield from outcome.items()

    estimate = partial(_estimate, estimator, executor.device)
    batches = _batches(readable(), GPU_BATCH_PIXELS if on_gpu else 0)
    for batch, maps in executor.map(estimate, batches, work="gpu" if on_gpu else "flow"):
        if isinstance(maps, Crash):
            raise UhdnError(
                "a flow worker died twice, most likely for lack of memory.\n"
                "Run again with fewer --workers, or a lower flow.height."
            )
        if isinstance(maps, Exception):
            raise maps
        yield from zip(batch.keys, maps, strict=True)
    executor.dismiss("flow", "gpu")


def _batches(read: Iterable[tuple[str, Pair]], pixels: int) -> Iterator[_Batch]:
    """Runs of pairs of one size, each sent off as soon as it holds `pixels`."""
    batch = _Batch([], [])
    for key, pair in read:
        if batch.pairs and batch.pairs[0].first.shape != pair.first.shape:
            yield batch
            batch = _Batch([], [])
        batch.keys.append(key)
        batch.pairs.append(pair)
        if len(batch.pairs) * pair.first[..., 0].size >= pixels:
            yield batch
            batch = _Batch([], [])
    if batch.pairs:
        yield batch


def _estimate(estimator: Estimator, device: str, batch: _Batch) -> Sequence[MotionMap]:
    firsts, lasts, sizes = zip(*batch.pairs, strict=True)
    with _one_batch_at_a_time:
        fields = estimator(list(zip(firsts, lasts, strict=True)), device)
    return list(map(MotionMap.of, fields, firsts, sizes))

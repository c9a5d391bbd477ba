"""Run a function over tasks on worker processes that can crash and be replaced.

Every worker computes on one thread. That is the quickest use of many cores, and it makes a result
the same whatever the number of workers.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from pathlib import Path
from typing import Any, Literal, Protocol, Self, TypeVar
from weakref import WeakValueDictionary

import loky
import psutil

from uhdn.errors import UhdnError
from uhdn.measure.device import count_gpus, pick_device
from uhdn.passes.workers import LocalWorker

T = TypeVar("T")
R = TypeVar("R")
Work = Literal["decode", "flow", "gpu"]

ATTEMPTS = 2
GPU_LANES = 3  # While one batch computes, the next arrives and the last is summed up.
BYTES_PER_WORKER = {"decode": 1.0e9, "flow": 2.0e9}
DECODER_BYTES_PER_PIXEL = 55  # About a dozen frames of 10-bit 4:2:2, and the libraries.


def _malloc(*settings: str) -> dict[str, str]:
    return {"GLIBC_TUNABLES": ":".join(f"glibc.malloc.{setting}" for setting in settings)}


WORKER_ENVIRONMENT = {
    **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"),
    "OPENCV_FOR_THREADS_NUM": "1",
    # With a heap for each of a decoder's threads, freed frames would double its memory.
    **_malloc("arena_max=1", "hugetlb=1"),
}
# RAFT frees and asks for 100 MB tensors all the time, and mapping them anew takes a fifth of its
# time. So glibc is to keep freed memory, in huge pages, with no small caches to break it up:
# neither its own nor those of oneDNN's kernels, which would strand 0.3 GB.
FLOW_ENVIRONMENT = {
    **_malloc("mmap_max=0", "trim_threshold=4000000000", "hugetlb=1", "tcache_count=0", "mxfast=0"),
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "0",
    "LRU_CACHE_CAPACITY": "1",
}
# Ray reads this as it is imported. Despite its name, it keeps Ray on loopback on any system.
LOOPBACK_RAY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


class Crash(Exception):
    """The task ended its worker's process at every attempt."""


class Worker(Protocol):
    def submit(self, function: Callable[[T], R], task: T) -> Future[R | Exception]:
        """Queue a task. What it raises is its result; `BrokenExecutor` means a lost process."""

    def stop(self) -> None:
        """End the process, if any. The next task starts a new one."""


class Executor(ABC):
    device: str
    """Where flow is computed: `cpu` or `cuda`."""

    def __init__(self) -> None:
        self._pools: dict[Work, list[Worker]] = {}
        self._latest: WeakValueDictionary[Worker, Future[Any]] = WeakValueDictionary()
        self.bytes_per_worker = dict(BYTES_PER_WORKER)

    @abstractmethod
    def hire(self, work: Work) -> list[Worker]:
        """As many workers as this kind of work should have."""

    @abstractmethod
    def check_access(self, paths: Iterable[Path]) -> None:
        """Stop unless every worker sees these paths."""

    def decoder_threads(self, tasks: int) -> int:
        """Threads for each of so many decoders. Two keep the cores busy as the tasks run out."""
        return 2

    def make_room(self, pixels: int) -> None:
        """From now on, start no more decoders than fit in memory with frames this large."""
        if (needed := DECODER_BYTES_PER_PIXEL * pixels) > self.bytes_per_worker["decode"]:
            self.bytes_per_worker["decode"] = needed
            self.dismiss("decode")

    def map(
        self,
        function: Callable[[T], R],
        tasks: Iterable[T],
        *,
        work: Work = "decode",
        most: int | None = None,
    ) -> Iterator[tuple[T, R | Exception]]:
        """Each task with its result, or with what it raised, as they finish.

        A task is drawn only when a worker is free, so `tasks` may be another kind of work's map.
        With `most`, only so many workers take part, and the rest give back their memory.
        """
        pool = self._pool(work)
        idle, waiting = pool[:most][::-1], iter(tasks)
        for worker in pool[len(idle) :]:
            worker.stop()
        running: dict[Future[R | Exception], tuple[Worker, T, int]] = {}
        finished: list[tuple[T, R | Exception]] = []
        try:
            while True:
                for _, task in zip(range(len(idle)), waiting, strict=False):
                    worker = idle.pop()
                    running[self._submit(worker, function, task)] = worker, task, 1
                yield from finished
                if not running:
                    return
                finished = []
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    worker, task, attempt = running.pop(future)
                    outcome = outcome_of(future)
                    if isinstance(outcome, Crash) and attempt < ATTEMPTS:
                        running[self._submit(worker, function, task)] = worker, task, attempt + 1
                    else:
                        idle.append(worker)
                        finished.append((task, outcome))
        finally:
            for worker, _, _ in running.values():
                worker.stop()

    def fill_in(
        self, function: Callable[[T], R], tasks: Iterator[T]
    ) -> dict[Future[R | Exception], T]:
        """Start one of `tasks` on each decoder that is idle now, even one that a `map` holds."""
        # One that crashed is spared, or a second crash could be blamed on the task that it retries.
        busy = {w for w, future in self._latest.items() if not future.done() or future.exception()}
        idle = [worker for worker in self._pool("decode") if worker not in busy]
        return {self._submit(w, function, task): task for w, task in zip(idle, tasks, strict=False)}

    def _submit(self, worker: Worker, function: Callable[[T], R], task: T) -> Future[R | Exception]:
        future = self._latest[worker] = worker.submit(function, task)
        return future

    def count(self, work: Work) -> int:
        return len(self._pool(work))

    def _pool(self, work: Work) -> list[Worker]:
        if work not in self._pools:
            self._pools[work] = self.hire(work)
        return self._pools[work]

    def dismiss(self, *kinds: Work) -> None:
        """Give back the memory that these kinds of worker hold."""
        for work in kinds:
            for worker in self._pools.pop(work, []):
                worker.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.dismiss(*self._pools)


def outcome_of(future: Future[R | Exception]) -> R | Exception:
    try:
        return future.result()
    except BrokenExecutor:
        return Crash()


def open_executor(
    *, device: str = "auto", workers: int | None = None, ray: str | None = None
) -> Executor:
    """Workers on this machine, or on the Ray cluster at `ray`."""
    if workers is not None and workers < 1:
        raise UhdnError(f"workers cannot be {workers}. Give 1 or more.")
    if ray is None:
        return LocalExecutor(device, workers)
    if ray == "local":
        os.environ.update(LOOPBACK_RAY)
    try:
        from uhdn.passes.cluster import RayExecutor
    except ModuleNotFoundError:
        raise UhdnError(
            "--ray needs Ray. Install uhdn's `ray` extra, or pip install ray."
        ) from None
    return RayExecutor(ray, device, workers)


class LocalExecutor(Executor):
    def __init__(self, device: str = "auto", workers: int | None = None) -> None:
        super().__init__()
        self.device = pick_device(device)
        self.workers = workers
        self.cores: int = loky.cpu_count()

    def hire(self, work: Work) -> list[Worker]:
        if work == "gpu":
            visible = os.environ.get("CUDA_VISIBLE_DEVICES")
            gpus = visible.split(",") if visible else [str(gpu) for gpu in range(count_gpus())]
            processes: list[Worker] = [
                LocalWorker(WORKER_ENVIRONMENT | {"CUDA_VISIBLE_DEVICES": gpu}, GPU_LANES)
                for gpu in gpus[: count_gpus()]
            ]
            return GPU_LANES * processes
        fit = int(psutil.virtual_memory().available / self.bytes_per_worker[work])
        count = self.workers or max(1, min(self.cores, fit))
        environment = WORKER_ENVIRONMENT | (FLOW_ENVIRONMENT if work == "flow" else {})
        return [LocalWorker(environment) for _ in range(count)]

    def check_access(self, paths: Iterable[Path]) -> None:
        """They see what we see."""

    def decoder_threads(self, tasks: int) -> int:
        return min(16, max(2, self.cores // max(1, min(tasks, self.workers or tasks))))

"""The same tasks on a Ray cluster, whose nodes share the footage and the dataset's folder."""

import logging
import os
import site
from collections.abc import Callable, Iterable
from concurrent.futures import BrokenExecutor, Future
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar
from unittest import mock

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from uhdn import __version__
from uhdn.errors import UhdnError
from uhdn.footage import watchdog
from uhdn.passes.executor import (
    FLOW_ENVIRONMENT,
    LOOPBACK_RAY,
    WORKER_ENVIRONMENT,
    Executor,
    Work,
    Worker,
)
from uhdn.passes.workers import HANG_S, attempt

T = TypeVar("T")
R = TypeVar("R")

QUEUED_PER_WORKER = 2  # So that a worker's next task is on its way while it works.
_SEE_ALL_GPUS = {"RAY_EXPERIMENTAL_NOSET_CUDA_VISIBLE_DEVICES": "1"}

_arm = cache(watchdog.arm)


class RayExecutor(Executor):
    def __init__(self, address: str, device: str = "auto", workers: int | None = None) -> None:
        super().__init__()
        self._cleanup = ExitStack()
        if not ray.is_initialized():
            _connect(address, self._cleanup)
        self.workers = workers
        has_gpus = bool(ray.cluster_resources().get("GPU"))
        self.device = "cuda" if has_gpus and device != "cpu" else "cpu"
        if device == "cuda" and not has_gpus:
            self.__exit__()
            raise UhdnError("the Ray cluster has no GPU. Add one, or use --device cpu.")

    def __exit__(self, *error: object) -> None:
        super().__exit__()
        self._cleanup.close()

    def hire(self, work: Work) -> list[Worker]:
        cluster = ray.cluster_resources()
        needs: dict[str, Any]
        if work == "gpu":
            needs, count = {"num_gpus": 1, "num_cpus": 0}, QUEUED_PER_WORKER * cluster["GPU"]
            needs["runtime_env"] = {"env_vars": _SEE_ALL_GPUS}
        else:
            needs = {"num_cpus": 1, "memory": int(self.bytes_per_worker[work])}
            needs["runtime_env"] = {"env_vars": FLOW_ENVIRONMENT if work == "flow" else {}}
            count = self.workers or QUEUED_PER_WORKER * cluster.get("CPU", 1)
        # With no limit on calls a process lives on, and its model stays loaded.
        remote: Any = ray.remote(max_calls=0, max_retries=1, **needs)
        remote = remote(_run_on_gpu if work == "gpu" else _run)
        return [RayWorker(remote) for _ in range(int(count))]

    def check_access(self, paths: Iterable[Path]) -> None:
        look, paths = ray.remote(num_cpus=0)(_look), list(paths)
        nodes = [n for n in ray.nodes() if n["Alive"] and {"CPU", "GPU"} & n["Resources"].keys()]  # type: ignore[no-untyped-call]
        places = (NodeAffinitySchedulingStrategy(node["NodeID"], soft=False) for node in nodes)
        answers = [look.options(scheduling_strategy=place).remote(paths) for place in places]
        for node, answer in zip(nodes, answers, strict=True):
            name = f"the Ray node {node['NodeManagerAddress']}"
            try:
                version, missing = ray.get(answer)
            except ray.exceptions.RayError:
                version, missing = None, []
            if version != __version__:
                raise UhdnError(
                    f"{name} cannot run uhdn {__version__}. Install that version there."
                )
            if missing:
                raise UhdnError(f"{name} cannot see {missing[0]}. Mount it at that path there.")


class RayWorker:
    """A place in Ray's queue. Ray chooses the process, and replaces it."""

    def __init__(self, remote: Any) -> None:
        self._remote = remote
        self._running: dict[Future[Any], Any] = {}

    def submit(self, function: Callable[[T], R], task: T) -> Future[R | Exception]:
        future: Future[R | Exception] = Future()

        def relay(done: Future[R | Exception]) -> None:
            del self._running[future]
            if done.exception():
                future.set_exception(BrokenExecutor())
            else:
                future.set_result(done.result())

        self._running[future] = reference = self._remote.remote(function, task)
        reference.future().add_done_callback(relay)
        return future

    def stop(self) -> None:
        for reference in list(self._running.values()):
            ray.cancel(reference, force=True)


def private_cluster(home: Path) -> dict[str, str]:
    """The environment in which a cluster that is started here contacts no other machine.

    Even with its usage statistics off, Ray asks the clouds' metadata services where it runs,
    unless the home folder has a cluster's configuration. So it gets a home that has one.
    """
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    own_packages = {"PYTHONUSERBASE": site.getuserbase()}
    return {"HOME": str(home), "RAY_USAGE_STATS_ENABLED": "0", **LOOPBACK_RAY, **own_packages}


def _connect(address: str, cleanup: ExitStack) -> None:
    options: dict[str, Any] = {"runtime_env": {"env_vars": WORKER_ENVIRONMENT}}
    environment = {}
    if address == "local":
        environment = private_cluster(Path(cleanup.enter_context(TemporaryDirectory())))
        options["include_dashboard"] = False
    try:
        with mock.patch.dict(os.environ, environment):
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
    except (ConnectionError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        raise UhdnError(
            f"cannot use the Ray cluster at {address}: {str(error).splitlines()[0]}\n"
            "Give the HOST:PORT that `ray start --head` printed, or `local`."
        ) from None
    cleanup.callback(ray.shutdown)


def _run(function: Callable[[T], R], task: T) -> R | Exception:
    _arm(HANG_S)
    return attempt(function, task)


def _run_on_gpu(function: Callable[[T], R], task: T) -> R | Exception:
    """Ray may give a process another GPU for each task, but CUDA reads which it may see only once.

    So the process sees them all, and leaves each one's memory free for the next to come.
    """
    import torch

    given, visible = str(ray.get_gpu_ids()[0]), os.environ.get("CUDA_VISIBLE_DEVICES")
    with torch.cuda.device(visible.split(",").index(given) if visible else int(given)):
        outcome = _run(function, task)
        torch.cuda.empty_cache()
    return outcome


def _look(paths: list[Path]) -> tuple[str, list[Path]]:
    return __version__, [path for path in paths if not path.exists()]

"""Flow and high-frequency ratio of picture files, by a build's own code, workers and cache."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import cv2
import numpy as np
import platformdirs
from numpy.typing import NDArray

from uhdn.errors import UhdnError
from uhdn.measure.flow.estimators import Estimator, Picture
from uhdn.measure.spectrum import hf_ratio
from uhdn.passes.executor import Crash, Executor
from uhdn.passes.motion import Pair, measure_motion
from uhdn.progress import track
from uhdn.store.cache import Cache, key_of
from uhdn.store.files import read_image

VERSION = 1


class Triplet(NamedTuple):
    """A sample's first, middle and last picture files, and the frames from first to last."""

    first: str
    middle: str
    last: str
    gap: int


def measure(
    triplets: Iterable[Triplet], estimator: Estimator, executor: Executor
) -> dict[Triplet, tuple[float, float]]:
    """Each triplet's `flow_px` and `hf_ratio`. Each is cached as it comes, so a run can resume."""
    method = estimator.key, estimator.settings.height
    keys = {
        triplet: (
            key_of("flow_px", VERSION, method, _stamp(triplet.first), _stamp(triplet.last)),
            key_of("hf_ratio", VERSION, _stamp(triplet.middle)),
        )
        for triplet in triplets
    }
    # The dataset is someone else's, and may be read-only.
    with Cache(platformdirs.user_cache_path("uhdn") / "stats") as cache:
        todo = [triplet for triplet, (_, key) in keys.items() if key not in cache]
        for triplet, ratio in track(executor.map(_ratio, todo), "Measuring detail", len(todo)):
            if isinstance(ratio, Exception):
                _fail(triplet, ratio)
            cache[keys[triplet][1]] = repr(ratio).encode()

        tasks = [(key, triplet) for triplet, (key, _) in keys.items() if key not in cache]
        motions = measure_motion(
            executor,
            estimator,
            partial(_ends, estimator),
            tasks,
            failed=lambda task, error: _fail(task[1], error),
        )
        for key, motion in track(motions, "Measuring flow", len(tasks)):
            cache[key] = repr(motion.flow_px).encode()
        return {each: (float(cache[a]), float(cache[b])) for each, (a, b) in keys.items()}


def _stamp(path: str) -> tuple[str, int, int]:
    status = Path(path).stat()
    return path, status.st_size, status.st_mtime_ns


def _fail(triplet: Triplet, error: Exception) -> NoReturn:
    """Leaving a sample out would give another dataset's statistics under this one's name."""
    if isinstance(error, Crash):
        raise UhdnError(
            f"a worker died twice while reading {Path(triplet.first).parent}.\n"
            "Check those pictures, or run again with fewer --workers."
        )
    raise error


def _ratio(triplet: Triplet) -> float:
    return hf_ratio(_read(triplet.middle))


def _ends(estimator: Estimator, task: tuple[str, Triplet]) -> dict[str, Pair]:
    key, triplet = task
    first, last = _read(triplet.first), _read(triplet.last)
    if first.shape != last.shape:
        raise UhdnError(
            f"{triplet.first} and {triplet.last} differ in size.\n"
            "Each folder must hold the frames of one shot, and no other pictures."
        )
    size = first.shape[1], first.shape[0]
    working = estimator.working_size(*size)
    first, last = (_shrunk(picture, working) for picture in (first, last))
    return {key: Pair(first, last, size)}


def _shrunk(picture: Picture, size: tuple[int, int]) -> Picture:
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)


def _read(path: str) -> Picture:
    rgb: NDArray[Any] = read_image(path)
    if rgb.dtype not in (np.uint8, np.uint16):
        raise UhdnError(f"{path} holds {rgb.dtype} values. Convert the frames to 8 or 16 bits.")
    return np.asarray(cv2.convertScaleAbs(rgb, alpha=255 / np.iinfo(rgb.dtype).max), np.uint8)

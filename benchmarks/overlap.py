"""How busy a build keeps a GPU, and what the overlap saves. A sleep stands in for the GPU.

python -m benchmarks.overlap
"""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import click
import numpy as np

import uhdn
from uhdn.demo.render import pan, write_clip
from uhdn.measure.flow.estimators import Estimator, Field, Picture

CLIPS, GROUPS_PER_CLIP, CROPS_PER_GROUP = 20, 8, 42  # The paper's shoot has as many crops a group.
ONE_GPU = {"executor.count_gpus": lambda: 1, "executor.pick_device": lambda device: "cuda"}
IN_TURN = {"executor.GPU_LANES": 1, "measuring.uses_gpu": lambda executor, estimator: False}


@dataclass(frozen=True)
class Sleeper(Estimator):
    """It notes in its `weights` when each batch began and ended."""

    seconds_per_pair: float = 0

    def __call__(self, pairs: Sequence[tuple[Picture, Picture]], device: str) -> list[Field]:
        start = time.monotonic()
        time.sleep(self.seconds_per_pair * len(pairs))
        with self.weights.open("a") as log:
            print(start, time.monotonic(), file=log)
        return [np.broadcast_to(np.float32(10), (*first.shape[:2], 2)) for first, _ in pairs]


def timed_build(card: Path, seconds_per_pair: float, patches: dict[str, object]) -> str:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        sleeper = Sleeper(uhdn.load_recipe().flow, folder / "log", "", seconds_per_pair)
        stack.enter_context(mock.patch.object(Estimator, "find", return_value=sleeper))
        for name, value in patches.items():
            stack.enter_context(mock.patch(f"uhdn.passes.{name}", value))
        total = CLIPS * GROUPS_PER_CLIP * CROPS_PER_GROUP
        settings = {"groups.per_shot": 0, "crops.total": total, "split.test_groups": 1}
        uhdn.run_until("group", card, folder / "out", settings=settings)
        start = time.monotonic()
        uhdn.build([], folder / "out")
        seconds, (began, ended) = time.monotonic() - start, np.loadtxt(folder / "log").T
    busy = (ended - began).sum() / (ended[-1] - began[0])
    return f"{seconds:5.1f} s after the scan, {busy:4.0%} busy during the flow"


@click.command(help=__doc__)
@click.option("--pair-ms", multiple=True, default=[75, 300], help="What the GPU takes for a pair.")
def main(pair_ms: tuple[int, ...]) -> None:
    with TemporaryDirectory() as folder:
        for seed in range(CLIPS):
            pictures = pan(seed, size=(1920, 1080), frames=9 * GROUPS_PER_CLIP, px_per_frame=2)
            write_clip(Path(folder, f"{seed}.mp4"), pictures)
        for ms in pair_ms:
            for name, patches in (("in turn", ONE_GPU | IN_TURN), ("overlapped", ONE_GPU)):
                print(f"{ms:4} ms a pair, {name:11}", timed_build(Path(folder), ms / 1000, patches))


if __name__ == "__main__":
    from benchmarks.overlap import main  # So that the workers can import `Sleeper`.

    main()

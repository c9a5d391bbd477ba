"""Whole builds against the stock baseline, and each pass against its floor.

python -m benchmarks.build           six rendered 4K HLG groups, with 388 crops each
python -m benchmarks.build --real    two groups from each of four real clips
"""

import json
import os
import sys
import timeit
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import torch

import uhdn
from benchmarks.scan import decode
from benchmarks.timing import UHDN, Run, run
from benchmarks.workload import camera_clip, raft_weights, real_data

PX_PER_GROUP = 24, 60, 130
CROPS_PER_GROUP = 388
REAL = "sam2_02_cups.mp4", "robot_unitree.mp4", "sample_edit_list.mp4", "portrait_4k60.mp4"
RAFT_FLOPS_PER_PIXEL = 1.26e6  # Direct convolution, 12 iterations, with no work repeated.


def peak_flops() -> float:
    """What all cores reach in one large float32 convolution."""
    x = torch.randn(1, 256, 136, 240).to(memory_format=torch.channels_last)
    conv = torch.nn.Conv2d(256, 256, 3, padding=1).to(memory_format=torch.channels_last)
    with torch.no_grad():
        seconds = min(timeit.repeat(lambda: conv(x), number=1, repeat=8))
    return 2 * x.numel() * 256 * 9 / seconds


def plan_of(dataset: uhdn.Dataset, clips: list[Path]) -> dict[str, dict[int, int]]:
    """The groups that a build measured, and how many crops each gave."""
    paths = {clip.name: str(clip) for clip in clips}
    sources = dataset.clips.set_index("clip_id")["source"].map(paths)
    crops, plan = dataset.samples["group_id"].value_counts(), {}
    for group in dataset.groups.dropna(subset="flow_px").itertuples():
        count = int(crops.get(group.group_id, 0))
        plan.setdefault(sources[group.clip_id], {})[group.first_frame] = count
    return plan


def print_passes(build: Run, dataset: uhdn.Dataset, clips: list[Path]) -> None:
    starts = [(at, line.partition(":")[0]) for at, line in build.said if ": 0/" in line]
    ended = next(at for at, line in build.said if line.startswith("Committing"))
    marks = [(0, "Starting"), *starts, (ended, "Committing and reporting"), (build.seconds, "")]
    decoding = timeit.timeit(lambda: [decode(clip, os.cpu_count()) for clip in clips], number=1)
    groups = dataset.groups.dropna(subset="flow_px")
    shrink = (1080 / groups[["width", "height"]].min(axis=1)).clip(upper=1)
    pixels, peak = (groups["width"] * groups["height"] * shrink**2).sum(), peak_flops()
    floors = {
        "Scanning frames": f"bare decoding takes {decoding:.1f} s",
        "Measuring flow": f"12 iterations of direct convolution take "
        f"{pixels * RAFT_FLOPS_PER_PIXEL / peak:.1f} s at the peak of {peak / 1e9:.0f} GFLOP/s",
    }
    for (start, doing), (end, _) in pairwise(marks):
        print(f"  {doing:26}{end - start:6.1f} s   {floors.get(doing, '')}")


@click.command(help=__doc__)
@click.option("--real", is_flag=True)
@click.option("--footage", type=Path, help="Keep the rendered clips here, for the next run.")
@click.option("--seed", default=0, help="Of the rendered scenes.")
@click.option("--stock/--no-stock", default=True, help="Run the baseline, which takes minutes.")
def main(real: bool, footage: Path | None, seed: int, stock: bool) -> None:
    with TemporaryDirectory() as folder:
        scratch, weights = Path(folder), raft_weights()
        if real:
            clips = [real_data() / "footage" / name for name in REAL]
        else:
            clips = [
                camera_clip(
                    (footage or scratch) / f"{seed + n}.mp4", seed + n, frames=18, px_per_group=px
                )
                for n, px in enumerate(PX_PER_GROUP)
            ]
        settings = "groups.per_shot=2", "split.test_groups=0", f"crops.total={6 * CROPS_PER_GROUP}"
        options = ["--flow-weights", weights, *(f"--set={setting}" for setting in settings)]
        runs = {
            name: run(UHDN, "build", *clips, "-o", scratch / name, "--recipe", name, *options)
            for name in ("paper", "preview")
        }
        dataset = uhdn.open_dataset(scratch / "paper")
        plan = plan_of(dataset, clips)
        print(f"{sum(map(len, plan.values()))} groups measured, {len(dataset.samples)} crops")
        if stock:
            (scratch / "plan").write_text(json.dumps(plan))
            script = sys.executable, "-m", "benchmarks.stock"
            runs["stock"] = run(*script, scratch / "plan", weights, scratch / "stock")
            print(f"the baseline wrote {json.loads(runs['stock'].output)['samples']} crops")
        for name, timed in runs.items():
            ratio = f"{runs['stock'].seconds / timed.seconds:5.1f}×" if stock else ""
            print(f"{name:8}{timed.seconds:7.1f} s {timed.peak_gb:5.2f} GB {ratio}")
        print("The passes of `paper`:")
        print_passes(runs["paper"], dataset, clips)


if __name__ == "__main__":
    main()

"""Our RAFT-large against torchvision's: its speed, and that its answer has not moved.

python -m benchmarks.flow speed       1080p pairs, rendered and real, each side in its own process
python -m benchmarks.flow agreement   builds of the real clips against torchvision's full-size field
python -m benchmarks.flow decisions   what `preview` keeps of the real clips, against `paper`
python -m benchmarks.flow truth       builds of rendered 4K pans against their known motion
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import cv2
import numpy as np
import pandas as pd
import torch

import uhdn
from benchmarks.scan import open_clip
from benchmarks.stock import load_raft, stock_flow
from benchmarks.timing import run
from benchmarks.workload import camera_clip, raft_weights, real_data
from uhdn.box import Box
from uhdn.measure.flow.estimators import Estimator
from uhdn.passes.executor import FLOW_ENVIRONMENT

DEVICE = click.option("--device", default="cpu", type=click.Choice(["cpu", "cuda"]))
EVERYTHING = {"flow.min_px": 0, "split.test_groups": 0, "similar.enabled": False}


@click.group(help=__doc__)
def main() -> None:
    pass


def ends_of(path: Path, first: int, box: Box | None = None) -> list[np.ndarray]:
    """A group's first and last frames, at the size at which `paper` measures them."""
    found = []
    for index, frame in enumerate(open_clip(path).frames()):
        if index in (first, first + 8):
            box = box or Box(0, 0, frame.width, frame.height)
            size = Estimator(uhdn.load_recipe().flow).working_size(box.width, box.height)
            found.append(frame.rgb(box, size=size))
        if len(found) == 2:
            return found
    raise ValueError(f"{path} has no frame {first + 8}")


@main.command()
@DEVICE
def speed(device: str) -> None:
    with TemporaryDirectory() as folder:
        rendered = camera_clip(Path(folder, "pan.mp4"), 7, frames=9, px_per_group=60)
        clips = {"rendered": rendered, "real": real_data() / "footage/sample_edit_list.mp4"}
        for name, clip in clips.items():
            np.save(pair := Path(folder, "pair.npy"), ends_of(clip, 0))
            results = {}
            for side in ("torchvision", "exact", "default"):
                script = sys.executable, "-m", "benchmarks.flow", "once", f"--device={device}"
                timed = run(
                    *script, side, pair, **{} if side == "torchvision" else FLOW_ENVIRONMENT
                )
                seconds, flow = float(timed.output), np.load(pair.with_name("flow.npy"))
                stock_s, stock = results.setdefault("torchvision", (seconds, flow))
                print(
                    f"{name:9}{side:12}{seconds:8.3f} s {stock_s / seconds:5.1f}× "
                    f"{timed.peak_gb:5.1f} GB   mean {np.hypot(*flow.T).mean():.3f} px, "
                    f"at most {np.hypot(*(flow - stock).T).max():.4f} px from torchvision"
                )


@main.command(hidden=True)
@DEVICE
@click.argument("side")
@click.argument("pair", type=Path)
def once(device: str, side: str, pair: Path) -> None:
    first, last = np.load(pair)
    batch = 4 if device == "cuda" else 1
    if side == "torchvision":
        model = load_raft(raft_weights(), device)

        def estimate(a: np.ndarray, b: np.ndarray) -> list[np.ndarray]:
            return [stock_flow(model, a, b) for _ in range(batch)]
    else:
        settings = uhdn.load_recipe(settings={"flow.exact": side == "exact"}).flow
        estimator = Estimator.find(settings, raft_weights())

        def estimate(a: np.ndarray, b: np.ndarray) -> list[np.ndarray]:
            return estimator([(a, b)] * batch, device)

    warm_up = np.s_[:] if device == "cuda" else np.s_[:128, :128]
    estimate(first[warm_up], last[warm_up])
    start = time.perf_counter()
    flow = estimate(first, last)[0]
    print((time.perf_counter() - start) / batch)
    np.save(pair.with_name("flow.npy"), flow)


@main.command()
@DEVICE
@click.option("--per-shot", default=1)
def agreement(device: str, per_shot: int) -> None:
    footage, model = real_data() / "footage", load_raft(raft_weights(), device)
    torch.backends.cudnn.allow_tf32 = False
    options = {"flow_weights": raft_weights(), "device": device}
    settings = EVERYTHING | {"groups.per_shot": per_shot}
    with TemporaryDirectory() as folder:
        dataset = uhdn.build(footage, folder, settings=settings, **options)
        preview = uhdn.build([], folder, recipe="preview", settings=settings, **options)
    groups = dataset.groups.dropna(subset="flow_px").set_index("group_id")
    groups["preview"] = preview.groups.set_index("group_id")["flow_px"]
    groups["source"] = groups["clip_id"].map(dataset.clips.set_index("clip_id")["source"])
    crops = {"paper": dataset.samples.assign(stock=np.nan)}
    crops["preview"] = preview.samples.assign(stock=np.nan)
    for group in groups.itertuples():
        box = Box(group.x, group.y, group.width, group.height)
        flow = stock_flow(model, *ends_of(footage.parent / group.source, group.first_frame, box))
        length = cv2.resize(np.hypot(*flow.T).T * box.width / flow.shape[1], box[2:])
        groups.loc[group.Index, "stock"] = length.mean()
        for table in crops.values():
            for crop in table[table["group_id"] == group.Index].itertuples():
                inside = Box(crop.x - box.x, crop.y - box.y, crop.width, crop.height).slices
                table.loc[crop.Index, "stock"] = length[inside].mean()

    print(groups[["source", "first_frame", "stock", "flow_px", "preview"]].to_string(index=False))
    for name, column in (("paper", "flow_px"), ("preview", "preview")):
        table, mean = crops[name], groups[column]
        near = within(mean, groups["stock"], 0.02, 0.1).sum()
        near_crops = within(table["flow_px"], table["stock"], 0.05, 0.5).mean()
        flipped = ((mean >= 3) != (groups["stock"] >= 3)).sum()
        print(
            f"{name}: {near} of {len(groups)} groups within 2% or 0.1 px; {near_crops:.1%} of "
            f"{len(table)} crops within 5% or 0.5 px; {flipped} groups and "
            f"{(table['stock'] < 3).mean():.1%} of crops on the other side of 3 px"
        )


@main.command()
@DEVICE
def decisions(device: str) -> None:
    footage, options = real_data() / "footage", {"flow_weights": raft_weights(), "device": device}
    with TemporaryDirectory() as folder:
        paper, preview = (
            uhdn.run_until("flow", footage, folder, recipe=recipe, **options)["groups"]
            .dropna(subset="flow_px")
            .set_index("group_id")
            for recipe in ("paper", "preview")
        )
    both = paper.join(preview.add_suffix("_preview"))
    differing = both[both["kept"] != both["kept_preview"]]
    print(differing[["flow_px", "flow_px_preview"]].to_string())
    error = (both["flow_px_preview"] / both["flow_px"] - 1).abs()[both["kept"]]
    print(
        f"`paper` keeps {both['kept'].sum()} of {len(both)} groups, and `preview` differs on "
        f"{len(differing)}. Its flow of the kept ones is off by a median of {error.median():.1%}, "
        f"and at most {error.max():.0%}."
    )


def within(found: pd.Series, true: pd.Series, share: float, px: float) -> pd.Series:
    return (found - true).abs() <= (share * true).clip(lower=px)


@main.command()
@DEVICE
def truth(device: str) -> None:
    with TemporaryDirectory() as folder:
        clips = [
            camera_clip(Path(folder, f"{px:03}.mp4"), px, frames=9, px_per_group=px, subject=False)
            for px in (8, 30, 100, 250)
        ]
        options = {"flow_weights": raft_weights(), "device": device, "settings": EVERYTHING}
        tables = uhdn.run_until("flow", clips, Path(folder, "dataset"), **options)
    for group in (
        tables["groups"].merge(tables["clips"], on="clip_id").sort_values("source").itertuples()
    ):
        true = int(Path(group.source).stem)
        print(f"{true:4} px: measured {group.flow_px:7.2f}, {group.flow_px / true - 1:+.2%}")


if __name__ == "__main__":
    main()

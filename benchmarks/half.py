"""Whether the GPU's float16 flow stays in tolerance, found on a CPU. It needs UHDN_TEST_DATA.

python -m benchmarks.half

Weights and maps are float16, and each product is summed in float32 and rounded, as tensor cores do.
The reference is `flow.exact`, which is torchvision's answer.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from unittest import mock

import click
import numpy as np
import pandas as pd
import torch

import uhdn
from benchmarks.flow import EVERYTHING, ends_of, within
from benchmarks.workload import raft_weights, real_data
from uhdn.box import Box
from uhdn.measure.flow import correlation, layers
from uhdn.measure.flow.raft import Raft, quick_dtypes, quick_flow
from uhdn.measure.motion_map import MotionMap


@contextmanager
def tensor_cores() -> Iterator[None]:
    def convolve(conv: layers.Conv, x: torch.Tensor, exact=layers.Conv.forward) -> torch.Tensor:
        if x.dtype == torch.float32:
            return exact(conv, x)
        bias = None if conv.bias is None else conv.bias.float()
        return layers.convolve(x.float(), conv.weight.float(), bias, conv.stride).half()

    def around(pyramid, points, exact=correlation.Pyramid.around):
        def dots(queries, keys, columns, exact=correlation._dots):
            rounded = (each.to(pyramid.dtype).float() for each in (queries, keys))
            return exact(*rounded, columns).to(pyramid.dtype).float()

        with mock.patch.object(correlation, "_dots", dots):
            return exact(pyramid, points)

    with (
        mock.patch.object(layers.Conv, "forward", convolve),
        mock.patch.object(correlation.Pyramid, "around", around),
    ):
        yield


@click.command(help=__doc__)
@click.option("--per-shot", default=2)
@tensor_cores()
def main(per_shot: int) -> None:
    footage, again = real_data() / "footage", []
    models = [Raft.load(raft_weights()).to(dtype) for dtype in quick_dtypes("cuda")]
    exact = Raft.load(raft_weights())
    models[-1].context.register_forward_hook(lambda *_: again.append(1))
    with TemporaryDirectory() as folder:
        settings = EVERYTHING | {"groups.per_shot": per_shot}
        tables = uhdn.run_until("group", footage, folder, settings=settings)
    sources = tables["clips"].set_index("clip_id")["source"]
    means, crops = [], []
    for group in tables["groups"].query("kept").itertuples():
        box, source = Box(group.x, group.y, group.width, group.height), sources[group.clip_id]
        ends = ends_of(footage.parent / source, group.first_frame, box)
        pair = [torch.from_numpy(end).permute(2, 0, 1)[None] / 255 for end in ends]
        maps = [
            MotionMap.of(flow[0].permute(1, 2, 0).numpy(), ends[0], box[2:])
            for flow in (quick_flow(models, *pair), exact(*pair))
        ]
        means.append([motion.flow_px for motion in maps])
        crops.append(np.stack([motion.over_crops(128)[0].ravel() for motion in maps], axis=1))
        print(f"{source:48}{means[-1][0]:9.3f} px, for {means[-1][1]:9.3f}", flush=True)
    means, crops = pd.DataFrame(means), pd.DataFrame(np.concatenate(crops))
    print(
        f"{within(means[0], means[1], 0.02, 0.1).sum()} of {len(means)} groups within 2% or 0.1 px;"
        f" {within(crops[0], crops[1], 0.05, 0.5).mean():.1%} of all crops within 5% or 0.5 px;"
        f" {len(again)} groups went on to float32"
    )


if __name__ == "__main__":
    main()

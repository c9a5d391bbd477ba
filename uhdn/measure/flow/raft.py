"""RAFT-large, for inference: torchvision's answer from torchvision's weights, with less work."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from uhdn.measure.flow.correlation import Pyramid
from uhdn.measure.flow.layers import HIDDEN, Gru, MotionEncoder, State, chain, encoder
from uhdn.measure.flow.weights import not_raft

ITERATIONS = 12
CELL = 8
LEAST_SIDE = 128


def quick_dtypes(device: str) -> list[torch.dtype]:
    """Those for `quick_flow`. Never bfloat16, which has too few digits even for a first try."""
    return [torch.float32] if device == "cpu" else [torch.float16, torch.float32]


def quick_flow(models: Sequence["Raft"], first: Tensor, second: Tensor) -> Tensor:
    """Each pair's flow from the first of `models` in which it settles, or else from the last.

    Where RAFT never settles it amplifies any rounding, and float16's moves a mean by 3%.
    """
    model, *finer = models
    flow, done = model.estimate(first, second, ITERATIONS, stop_early=True)
    if finer and not done.all():
        flow[~done] = quick_flow(finer, first[~done], second[~done])
    return flow


def settled(before: Tensor, after: Tensor, left: int) -> Tensor:
    """Whether each pair's motion would stay in tolerance if `left` more steps were like the last.

    Steps shrink as RAFT converges, so this overstates what is to come. The tolerances are a
    build's (2% of a group's mean, 5% of a crop's), with floors for flow at half the source's size.
    """
    before, after = (
        F.avg_pool2d(CELL * flow[:, :1].hypot(flow[:, 1:]), 8, ceil_mode=True).flatten(1)
        for flow in (before, after)
    )
    drift = (after - before).abs() * left
    group = drift.mean(dim=1) <= (0.02 * after.mean(dim=1)).clamp(min=0.05)
    crops = (drift <= (0.05 * after).clamp(min=0.25)).float().mean(dim=1) >= 0.95
    return (group & crops).view(-1, 1, 1, 1)


class Raft(nn.Module):
    """Maps two batches of N×3×H×W frames in 0–1, of any size, to N×2×H×W flow in pixels.

    It computes in the dtype that it was moved to. Positions and flow stay in float32.
    """

    def __init__(self, state: State) -> None:
        super().__init__()
        update = "update_block"
        self.features = encoder(state, "feature_encoder")
        self.context = encoder(state, "context_encoder")
        self.motion = MotionEncoder(state, f"{update}.motion_encoder")
        self.across = Gru(state, f"{update}.recurrent_block.convgru1")
        self.down = Gru(state, f"{update}.recurrent_block.convgru2")
        self.step = chain(state, f"{update}.flow_head.conv1", f"{update}.flow_head.conv2")
        self.blend = chain(state, "mask_predictor.convrelu.0", "mask_predictor.conv")

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls(torch.load(path, map_location="cpu", weights_only=True))
        except Exception as error:  # A damaged archive can raise nearly anything.
            raise not_raft(path) from error

    def forward(self, first: Tensor, second: Tensor, *, iterations: int = ITERATIONS) -> Tensor:
        return self.estimate(first, second, iterations, stop_early=False)[0]

    @torch.no_grad()
    def estimate(
        self, first: Tensor, second: Tensor, iterations: int, *, stop_early: bool
    ) -> tuple[Tensor, Tensor]:
        """The flow, and which pairs stopped early: each does as soon as it has `settled`."""
        height, width = first.shape[-2:]
        with torch.autocast(first.device.type, enabled=False):
            estimates = self.refine(first, second)
            flow, hidden = next(estimates)
            done = torch.zeros(len(flow), 1, 1, 1, dtype=torch.bool, device=flow.device)
            for left in reversed(range(iterations - 1)):
                before, (new_flow, new_hidden) = flow, next(estimates)
                flow, hidden = flow.where(done, new_flow), hidden.where(done, new_hidden)
                if stop_early and left and (done := done | settled(before, flow, left)).all():
                    break
            del estimates
            return self._enlarge(flow, hidden)[..., :height, :width], done.flatten()

    def refine(self, first: Tensor, second: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """Ever better flow, in cells at 1/8 size, each time with the hidden state."""
        hidden, context = self.context(self._prepared(first)).split(HIDDEN, dim=1)
        hidden, context = hidden.tanh(), context.relu()
        features = (self.features(self._prepared(frames)) for frames in (first, second))
        pyramid = Pyramid(*features, dense=first.is_cuda)
        across, down = self.across.prepare(context), self.down.prepare(context)
        rows, columns = (torch.arange(side, device=first.device) for side in hidden.shape[-2:])
        cells = torch.stack(torch.meshgrid(columns, rows, indexing="xy"))
        flow = torch.zeros_like(hidden[:, :2], dtype=torch.float32)
        while True:
            motion = self.motion(pyramid.around(cells + flow), flow.to(hidden.dtype))
            hidden = self.down(self.across(hidden, motion, across), motion, down)
            flow = flow + self.step(hidden)
            yield flow, hidden

    def _prepared(self, frames: Tensor) -> Tensor:
        """In −1 to 1, and padded right and below to a size that the pyramid can halve."""
        below, right = (max(-side % CELL, LEAST_SIDE - side) for side in frames.shape[-2:])
        frames = F.pad(frames.float() * 2 - 1, (0, right, 0, below), mode="replicate")
        return frames.to(next(self.buffers()).dtype, memory_format=torch.channels_last)

    def _enlarge(self, flow: Tensor, hidden: Tensor) -> Tensor:
        """Each pixel's flow is a learned blend of the 3×3 cells around it."""
        count, _, height, width = flow.shape
        shares = (
            self.blend(hidden).float().div_(4).permute(0, 2, 3, 1).reshape(count, -1, 9, CELL**2)
        )
        neighbours = F.unfold(flow * CELL, 3, padding=1).mT.reshape(count, -1, 2, 9)
        blended = neighbours @ shares.softmax(dim=2)
        return F.pixel_shuffle(blended.view(count, height, width, -1).permute(0, 3, 1, 2), CELL)

"""What the modules share. Maps are N×C×H×W, and a flow's channels are (x, y) in its own pixels.

Both frames go through the network as one batch: all the first frames, then all the second.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def conv(inputs: int, outputs: int, *, stride: int = 1) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, 3, stride, padding=1)
    # PyTorch's default shrinks the signal at each layer, and little would reach the heads.
    nn.init.kaiming_normal_(layer.weight, a=0.25)
    return nn.Sequential(layer, nn.PReLU(outputs))


class OutputConv(nn.Conv2d):
    """A last layer. It starts at zero, and stays in float32 under mixed precision, which would
    round a flow of 200 px to whole pixels."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 3, padding=1)
        for parameter in self.parameters():
            nn.init.zeros_(parameter)

    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast(input.device.type, enabled=False):
            return super().forward(input.float())


class ChannelNorm(nn.LayerNorm):
    """LayerNorm over a map's channels."""

    def forward(self, input: Tensor) -> Tensor:
        return to_map(super().forward(to_tokens(input)))


def to_tokens(maps: Tensor) -> Tensor:
    """N×C×H×W as N×H×W×C. Maps are stored channels-last, so nothing is copied."""
    return maps.permute(0, 2, 3, 1)


def to_map(tokens: Tensor) -> Tensor:
    return tokens.permute(0, 3, 1, 2)


def channels_last(maps: Tensor) -> Tensor:
    return maps.contiguous(memory_format=torch.channels_last)


def join(*maps: Tensor) -> Tensor:
    """Concatenate channels into a channels-last map, whatever the layout of each part."""
    return to_map(torch.cat([to_tokens(part) for part in maps], dim=3))


def other_frame(both: Tensor) -> Tensor:
    """Exchange the batch's halves, so that each frame meets its partner."""
    return both.roll(len(both) // 2, dims=0)


def extended(maps: Tensor, margins: tuple[int, int, int, int]) -> Tensor:
    """With the edges repeated to the left, right, top and bottom."""
    if torch.compiler.is_compiling() and maps.requires_grad:
        # The compiler mistakes the layout of this gradient, unless it cannot be channels-last.
        return torch.unflatten(F.pad(maps.flatten(0, 1), margins, "replicate"), 0, maps.shape[:2])
    return F.pad(maps, margins, "replicate")


def padded(maps: Tensor, multiple: int) -> Tensor:
    """With the last row and column repeated, up to a size that `multiple` divides."""
    height, width = maps.shape[2:]
    return extended(maps, (0, -width % multiple, 0, -height % multiple))


def shrink(maps: Tensor, factor: int) -> Tensor:
    return maps if factor == 1 else F.avg_pool2d(maps, factor)


def enlarge(maps: Tensor, factor: int) -> Tensor:
    return maps if factor == 1 else F.interpolate(maps, scale_factor=factor, mode="bilinear")


def smooth(maps: Tensor) -> Tensor:
    """The mean over 5×5. Padded first, since pooling refuses a map smaller than its window."""
    return F.avg_pool2d(extended(maps, (2, 2, 2, 2)), 5, stride=1)


def shrink_flow(flow: Tensor, factor: int) -> Tensor:
    return shrink(flow, factor) / factor


def warp(source: Tensor, flow: Tensor, *, top: int = 0) -> Tensor:
    """Eq. 1–2: read `source` at each pixel's own place plus its flow, in float32.

    `flow` may cover only a strip of the source, from row `top` down. Eq. 2 takes the nearest
    neighbour, which passes no gradient to the flow, so this is bilinear.
    """
    height, width = source.shape[2:]
    rows = torch.arange(top + 0.5, top + flow.shape[2], device=flow.device)
    columns = torch.arange(0.5, width, device=flow.device)
    x = (flow[:, 0] + columns) * (2 / width)
    y = (flow[:, 1] + rows[:, None]) * (2 / height)
    grid = torch.stack([x, y], dim=3) - 1
    return F.grid_sample(source.float(), grid, padding_mode="border", align_corners=False)

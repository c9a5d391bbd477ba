"""Motion estimation: flows from the wanted frame to both inputs, and the mask that blends them."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uhdn.model.layers import OutputConv, channels_last, conv, enlarge, join, shrink, warp

CONTRAST_FLOOR = 0.01


class Estimate(NamedTuple):
    flows: Tensor  # 2N×2×H×W: to the first frames, then to the second
    mask: Tensor  # N×1×H×W: the logit of the first frame's share

    def enlarged(self, factor: int) -> "Estimate":
        return Estimate(enlarge(self.flows * factor, factor), enlarge(self.mask, factor))

    def blend(self, warped: Tensor) -> Tensor:
        first, second = warped.chunk(2)
        return torch.lerp(second, first, self.mask.sigmoid())


def local_contrast(both: Tensor) -> Tensor:
    """A pair, 2N×3×H×W, as its mean and its difference, N×6×H×W, in units of local contrast.

    Motion looks the same in dim and bright, flat and busy places, so a head learns it once.
    """
    first, second = both.chunk(2)
    mean = channels_last((first + second) / 2)
    pair = join(mean - _smooth(mean), second - first)
    contrast = _smooth(pair.square().mean(1, keepdim=True))
    return pair * (contrast + CONTRAST_FLOOR**2).rsqrt()


def _smooth(maps: Tensor) -> Tensor:
    return F.avg_pool2d(maps, 5, stride=1, padding=2, count_include_pad=False)


class FlowHead(nn.Module):
    """Estimates at 1/`stride` of the frame, from a stage's features at a quarter of that.

    The first head starts from nothing. The second (`refines`) corrects its estimate.
    """

    def __init__(self, channels: int, width: int, *, stride: int, mcm: bool, refines: bool) -> None:
        super().__init__()
        self.stride = stride
        inputs = channels * (4 if mcm else 2) // 16 + (17 if refines else 6)
        self.layers = nn.Sequential(conv(inputs, width), conv(width, width), OutputConv(width, 5))

    def forward(
        self,
        features: Tensor,
        motion: Tensor | None,
        pictures: Tensor,
        t: Tensor,
        previous: Estimate | None = None,
    ) -> Estimate:
        """`t` is N×1×1×1. `pictures`, `previous` and the result are at the frame's size."""
        distance = torch.cat([t, 1 - t])
        parts = features.chunk(2)
        if motion is not None:
            parts = (*(distance * motion).chunk(2), *parts)
        inputs = [F.pixel_shuffle(join(*parts), 4), local_contrast(shrink(pictures, self.stride))]
        if previous is not None:
            inputs += [
                local_contrast(shrink(warp(pictures, previous.flows), self.stride)),
                *(shrink(previous.flows, self.stride) / 8).chunk(2),
                shrink(previous.mask, self.stride),
            ]
        output = self.layers(join(*inputs))
        # Steady motion is built in: a flow grows with the time to its frame, and the nearer
        # frame counts for more. At t = 0.5, the paper's only case, this changes nothing.
        flows = torch.cat([output[:, :2], output[:, 2:4]]) * (2 * distance)
        step = Estimate(flows, output[:, 4:]).enlarged(self.stride)
        if previous is None:
            return Estimate(step.flows, step.mask - t.logit(eps=1e-4))
        return Estimate(previous.flows + step.flows, previous.mask + step.mask)

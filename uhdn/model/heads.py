"""Motion estimation: flows from the wanted frame to both inputs, and the mask that blends them."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uhdn.model.config import ModelConfig
from uhdn.model.layers import OutputConv, channels_last, conv, enlarge, join, shrink, smooth, warp

CONTRAST_FLOOR = 0.01
SHUFFLE = 4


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
    pair = join(mean - smooth(mean), second - first)
    contrast = smooth(pair.square().mean(1, keepdim=True))
    return pair * (contrast + CONTRAST_FLOOR**2).rsqrt()


def steady(output: Tensor, t: Tensor) -> Estimate:
    """Read five channels as a velocity, a bend and a mask.

    Steady motion is built in: the two flows are opposed, and each grows with the time to its frame.
    Any other motion can still be expressed.
    """
    velocity, bend, mask = torch.split(output, [2, 2, 1], dim=1)
    flows = torch.cat([bend / 4 - velocity, bend / 4 + velocity])
    return Estimate(flows * (2 * torch.cat([t, 1 - t])), mask)


class FlowHead(nn.Module):
    """Reads the stage at 1/`scale`. One that `corrects` adds to an earlier estimate."""

    def __init__(self, config: ModelConfig, scale: int, *, corrects: bool) -> None:
        super().__init__()
        self.stride = scale // SHUFFLE
        inputs = scale * config.width * (4 if config.mcm else 2) // SHUFFLE**2
        inputs += 17 if corrects else 6
        width = config.head_width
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
        parts = features.chunk(2)
        if motion is not None:
            parts = (*(torch.cat([t, 1 - t]) * motion).chunk(2), *parts)
        learned = F.pixel_shuffle(join(*parts), SHUFFLE)
        with torch.no_grad():
            seen = self._look(pictures, previous)
        step = steady(self.layers(join(learned, *seen)), t).enlarged(self.stride)
        if previous is None:  # The nearer frame counts for more.
            return Estimate(step.flows, step.mask - t.logit(eps=1e-4))
        return Estimate(previous.flows + step.flows, previous.mask + step.mask)

    def _look(self, pictures: Tensor, previous: Estimate | None) -> list[Tensor]:
        """What the head sees of the pictures and of the estimate so far, at its own size."""
        seen = [local_contrast(shrink(pictures, self.stride))]
        if previous is not None:
            pair = shrink(warp(pictures, previous.flows), self.stride)
            flows, mask = (shrink(part, self.stride) for part in previous)
            seen += [local_contrast(pair), *(flows / 16).tanh().chunk(2), mask.sigmoid()]
        return seen

"""Motion estimation: flows from the wanted frame to both inputs, and the mask that blends them."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uhdn.model.config import ModelConfig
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


def matching_costs(both: Tensor, radius: int) -> Tensor:
    """How ill first(x + d) matches second(x − d), for each d in a square, against their mean."""
    grey = F.pad(both.mean(1, keepdim=True), (radius,) * 4, mode="replicate")
    first, second = torch.unflatten(F.unfold(grey, 2 * radius + 1), 2, both.shape[2:]).chunk(2)
    costs = _smooth(channels_last((first - second.flip(1)).abs())) + CONTRAST_FLOOR / 5
    return 2 * (costs / costs.mean(1, keepdim=True) - 1)


def _smooth(maps: Tensor) -> Tensor:
    # Padded first, since pooling refuses a map that is smaller than its window.
    return F.avg_pool2d(F.pad(maps, (2, 2, 2, 2), mode="replicate"), 5, stride=1)


class FlowHead(nn.Module):
    """The first head reads the 1/16 stage. The second (`refines`) reads 1/8, and corrects it."""

    def __init__(self, config: ModelConfig, *, refines: bool) -> None:
        super().__init__()
        scale = 8 if refines else 16
        self.shuffle = 8 // config.head_stride
        self.stride = scale // self.shuffle
        self.search = config.head_search
        inputs = scale * config.width * (4 if config.mcm else 2) // self.shuffle**2
        inputs += (17 if refines else 6) + (self.search and (2 * self.search + 1) ** 2)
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
        distance = torch.cat([t, 1 - t])
        parts = features.chunk(2)
        if motion is not None:
            parts = (*(distance * motion).chunk(2), *parts)
        learned = F.pixel_shuffle(join(*parts), self.shuffle)
        with torch.no_grad():
            seen = self._look(pictures, previous)
        velocity, bend, mask = self.layers(join(learned, *seen)).split([2, 2, 1], dim=1)
        # Steady motion is built in: the two flows are opposed, each grows with the time to its
        # frame, and the nearer frame counts for more. Any other motion can still be expressed.
        flows = torch.cat([bend / 4 - velocity, bend / 4 + velocity]) * (2 * distance)
        step = Estimate(flows, mask).enlarged(self.stride)
        if previous is None:
            return Estimate(step.flows, step.mask - t.logit(eps=1e-4))
        return Estimate(previous.flows + step.flows, previous.mask + step.mask)

    def _look(self, pictures: Tensor, previous: Estimate | None) -> list[Tensor]:
        """What the head sees of the pictures and of the estimate so far, at its own size."""
        pair = shrink(pictures, self.stride)
        seen = [local_contrast(pair)]
        if previous is not None:
            pair = shrink(warp(pictures, previous.flows), self.stride)
            flows, mask = (shrink(part, self.stride) for part in previous)
            seen += [local_contrast(pair), *(flows / 16).tanh().chunk(2), mask.sigmoid()]
        return [*seen, matching_costs(pair, self.search)] if self.search else seen

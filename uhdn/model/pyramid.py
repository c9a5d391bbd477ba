"""A first guess at the motion, from the pictures alone. The paper has no such part.

Attention takes days to learn to match. This is given the costs of the nearby matches, and learns in
minutes to follow them. One small network corrects the guess at every size from a thumbnail up, so
what it learns of a few pixels' motion in a crop holds for hundreds in a whole frame.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uhdn.model.heads import CONTRAST_FLOOR, Estimate, local_contrast, steady
from uhdn.model.layers import (
    OutputConv,
    channels_last,
    enlarge,
    extended,
    join,
    padded,
    smooth,
    warp,
)

LEAST_SIDE = 6
RADIUS = 2
SEEN = 24 + (2 * RADIUS + 1) ** 2 + 10  # Channels that `_look` gives.
MEMORY = 16  # Channels that each level hands to the next.
DILATIONS = 1, 2, 4, 1
LEAK = 0.1


def halvings(maps: Tensor) -> list[Tensor]:
    """`maps` at every size that the pyramid works at, the smallest first."""
    small = min(maps.shape[2:]) < 2 * LEAST_SIDE
    return [maps] if small else [*halvings(_halved(maps)), maps]


class MotionPyramid(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers, inputs = nn.Sequential(), SEEN + MEMORY
        for dilation in DILATIONS:
            layer = nn.Conv2d(inputs, width, 3, padding=dilation, dilation=dilation)
            nn.init.kaiming_normal_(layer.weight, a=LEAK)
            self.layers.extend([layer, nn.LeakyReLU(LEAK, inplace=True)])
            inputs = width
        self.output = OutputConv(width, 6)

    def forward(self, pictures: Tensor, t: Tensor) -> list[Estimate]:
        """An estimate for each of the `halvings` of both frames. `t` is N×1×1×1."""
        estimates: list[Estimate] = []
        flows, mask = pictures.new_zeros(len(pictures), 2, 1, 1), -t.logit(eps=1e-4)
        memory = pictures.new_zeros(len(t), MEMORY, 1, 1)
        for level in halvings(pictures):
            # Each level has a loss of its own, and learns to mend whatever it is handed.
            with torch.no_grad():
                flows, mask = _doubled(2 * smooth(flows), level), _doubled(mask, level)
                seen = _look(level, Estimate(flows, mask), t)
            hidden = self.layers(join(seen, _doubled(memory, seen)))
            memory = hidden[:, :MEMORY]
            change, still = torch.split(_doubled(self.output(hidden), level), [5, 1], dim=1)
            step = steady(change, t)
            # A coarse level drags the background along with a subject. This lets go of it.
            moving = (4 - 3 * still).sigmoid().repeat(2, 1, 1, 1)
            flows, mask = moving * flows + 2 * step.flows, mask + step.mask
            estimates.append(Estimate(flows, mask))
        return estimates


def matching_costs(both: Tensor) -> Tensor:
    """How ill first(x + d) matches second(x − d), for each d in a square, against their mean."""
    grey = extended(both.mean(1, keepdim=True), (RADIUS,) * 4)
    first, second = torch.unflatten(F.unfold(grey, 2 * RADIUS + 1), 2, both.shape[2:]).chunk(2)
    costs = smooth(channels_last((first - second.flip(1)).abs())) + CONTRAST_FLOOR / 5
    return 2 * (costs / costs.mean(1, keepdim=True) - 1)


def _look(pictures: Tensor, estimate: Estimate, t: Tensor) -> Tensor:
    """What is wrong with the estimate, at half the size. None of it grows with the motion."""
    warped, flows = padded(warp(pictures, estimate.flows), 2), _halved(estimate.flows) / 2
    # Whether the frames would match better with no motion at all, at a place and around it.
    unmoved, moved = (
        join(mismatch, smooth(mismatch)) for mismatch in map(_mismatch, (pictures, warped))
    )
    return join(
        F.pixel_unshuffle(local_contrast(warped), 2),
        matching_costs(_halved(warped)),
        2 * (unmoved - moved) / (unmoved + moved + CONTRAST_FLOOR / 2),
        *(flows - smooth(flows)).tanh().chunk(2),
        *_outside(flows).chunk(2),
        _halved(estimate.mask).sigmoid(),
        (4 * t * (1 - t)).expand_as(moved[:, :1]),
    )


def _mismatch(both: Tensor) -> Tensor:
    first, second = both.chunk(2)
    return _halved((first - second).abs().mean(1, keepdim=True))


def _outside(flows: Tensor) -> Tensor:
    """From 0, where a flow ends well inside the frame, to 2, where it ends well outside."""
    height, width = flows.shape[2:]
    x = flows[:, :1] + torch.arange(0.5, width, device=flows.device)
    y = flows[:, 1:] + torch.arange(0.5, height, device=flows.device)[:, None]
    return 1 - torch.minimum(x.minimum(width - x), y.minimum(height - y)).clamp(-1, 1)


def _halved(maps: Tensor) -> Tensor:
    return F.avg_pool2d(maps, 2, ceil_mode=True)


def _doubled(maps: Tensor, like: Tensor) -> Tensor:
    """At the size of `like`, which may be odd. A single value stands for a whole map."""
    height, width = like.shape[2:]
    if maps.shape[2:] == (1, 1):
        return maps.expand(-1, -1, height, width)
    return enlarge(maps, 2)[:, :, :height, :width]

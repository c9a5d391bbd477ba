"""What training minimises: the paper's Laplacian and warp losses (5.2.1), and what we add."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uhdn.model import Interpolator
from uhdn.model.heads import Estimate
from uhdn.model.layers import (
    enlarge,
    extended,
    join,
    other_frame,
    padded,
    shrink,
    shrink_flow,
    warp,
)
from uhdn.model.network import MULTIPLE
from uhdn.model.pyramid import halvings
from uhdn.training.settings import TrainSettings

BANDS = 5
WARP_WEIGHT = 0.5
ROUGHNESS_WEIGHT = 0.03
USUAL_CHANGE, LEAST_CHANGE = 0.02, 0.01
# What `Objective` gives, in order. The last two are sizes to watch, not losses.
TERMS = (
    "loss",
    "laplacian",
    "warp",
    "guidance",
    "photometric",
    "head_flow_px",
    "alignment_flow_px",
)


def laplacian_l1(error: Tensor) -> Tensor:
    """For each channel of N×C×H×W: the mean size of each pyramid band and of the rest, summed.

    The pyramid is linear, so one pyramid of the error does for two of the pictures. Without the
    low-pass rest, nothing would hold the colour in place.
    """
    channels = error.shape[1]
    taps = (2 - torch.arange(-1.5, 2, device=error.device).abs()) / 4  # (1, 3, 3, 1) / 8
    kernel = torch.outer(taps, taps).expand(channels, 1, 4, 4)
    sizes = []
    for _ in range(BANDS):
        low = F.conv2d(extended(error, (1, 2, 1, 2)), kernel, stride=2, groups=channels)
        band = error - enlarge(low, 2)[:, :, : error.shape[2], : error.shape[3]]
        sizes.append(band.abs().mean((0, 2, 3)))
        error = low
    return torch.stack([*sizes, error.abs().mean((0, 2, 3))]).sum(0)


def warp_error(sources: Tensor, flow: Tensor, targets: Tensor, reductions: Sequence[int]) -> Tensor:
    """How far `flow` is from taking each source to its target, summed over reduced sizes."""
    errors = [
        warp(shrink(sources, by), shrink_flow(flow, by)) - shrink(targets, by) for by in reductions
    ]
    return torch.stack([error.abs().mean((1, 2, 3)) for error in errors]).sum(0)


def pyramid_loss(
    pictures: Tensor, guesses: Sequence[Estimate], targets: Tensor, weights: Tensor
) -> Tensor:
    """At each level: the error of each warped frame and of their blend, and the flows' roughness.

    Nothing else would hold a flow in place where the picture is plain, and the finer levels would
    inherit the noise.
    """
    losses = []
    for sources, guess, truth in zip(halvings(pictures), guesses, halvings(targets), strict=True):
        warped = warp(sources, guess.flows)
        errors = (warped - truth).abs() + (guess.blend(warped).repeat(2, 1, 1, 1) - truth).abs()
        losses.append((errors.mean((1, 2, 3)) * weights.repeat(2)).mean())
        losses += [ROUGHNESS_WEIGHT * guess.flows.diff(dim=dim).abs().mean() for dim in (2, 3)]
    return torch.stack(losses).sum()


class Objective(nn.Module):
    """The network and its loss as one module, which can be compiled and run data-parallel.

    Three settings add to the paper's loss:
    - `guidance` scores each frame as the heads, or the pyramid, warp it. At zero flow the two
      frames' errors cancel in their blend, so the paper's losses alone start on a plateau.
    - `photometric` scores OFENet's output as a flow, which nothing else asks it to be.
    - `balance` keeps one violent triplet from drowning the rest of a small batch.
    """

    def __init__(self, model: Interpolator, settings: TrainSettings) -> None:
        super().__init__()
        self.model, self.settings = model, settings

    def forward(self, frames: Tensor, t: Tensor) -> tuple[Tensor, Tensor]:
        """The loss on triplets, N×3×3×H×W (first, middle, last), and the values of `TERMS`."""
        first, middle, last = frames.unbind(1)
        encoding = self.model.encode(first, last, flow_scale=1)
        frame, blend, estimate, rough, guesses = self.model.decode(encoding, t)
        settings, pictures, (height, width) = self.settings, encoding.pictures, encoding.size
        with torch.autocast(frames.device.type, enabled=False):
            weights = torch.ones_like(t)
            if settings.balance:
                weights = USUAL_CHANGE / ((last - first).abs().mean((1, 2, 3)) + LEAST_CHANGE)
            tries = torch.stack([frame, blend, rough.blend(warp(pictures, rough.flows))])
            errors = (tries[..., :height, :width] - middle) * weights.view(-1, 1, 1, 1)
            # As channels of one batch, they suit the convolution kernels best.
            losses = laplacian_l1(join(*errors)).view(len(errors), -1).mean(1)
            output, blends = losses[0], losses[1:].sum()
            guidance = photometric = torch.zeros_like(output)
            if settings.guidance:
                targets = padded(torch.cat([middle, middle]), MULTIPLE)
                if guesses:
                    guidance = pyramid_loss(pictures, guesses, targets, weights)
                else:
                    each = warp_error(pictures, rough.flows, targets, (4, 8, 16))
                    each = each + warp_error(pictures, estimate.flows, targets, (2, 4))
                    guidance = (each * weights.repeat(2)).mean()
            if settings.photometric:
                small, flow = shrink(pictures, 4), 2 * enlarge(encoding.alignment, 2)
                each = warp_error(other_frame(small), flow, small, (1, 2))
                photometric = (each * weights.repeat(2)).mean()
            loss = output + WARP_WEIGHT * blends
            loss = loss + settings.guidance * guidance + settings.photometric * photometric
            flows = (estimate.flows.detach(), 8 * encoding.alignment.detach())
            sizes = [torch.hypot(flow[:, 0], flow[:, 1]).mean() for flow in flows]
        return loss, torch.stack([loss, output, blends, guidance, photometric, *sizes]).detach()

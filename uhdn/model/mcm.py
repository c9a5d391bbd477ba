"""The motion compensation module (section 4.3): motion features from global matching."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uhdn.model.layers import enlarge, other_frame, shrink, to_map, to_tokens


def expected_displacement(own: Tensor, other: Tensor) -> Tensor:
    """P·G − G, with P from Eq. 19–20: tokens N×H×W×C to N×H×W×2, as (x, y).

    P is never held, since this is attention whose values are the grid. The grid runs from −1
    to 1 at any size: a place with no clear match points at the frame's centre, which in cells
    would be further on a large frame than anything seen in training.
    """
    count, height, width, channels = own.shape
    x = torch.linspace(1 / width - 1, 1 - 1 / width, width, device=own.device)
    y = torch.linspace(1 / height - 1, 1 - 1 / height, height, device=own.device)
    grid = torch.stack(torch.meshgrid(x, y, indexing="xy"), dim=2)
    # The fused kernels want values as wide as the queries.
    values = F.pad(grid, (0, channels - 2)).repeat(count, 1, 1, 1)
    flat = [part.float().reshape(count, 1, -1, channels) for part in (own, other, values)]
    with torch.autocast(own.device.type, enabled=False):
        matched = F.scaled_dot_product_attention(flat[0], flat[1], flat[2])
    return matched[..., :2].reshape(count, height, width, 2) - grid


class MCM(nn.Module):
    """Both frames' features, 2N×C×H×W, to motion features, 2N×D×H×W, found at half that size."""

    def __init__(self, motion_channels: int) -> None:
        super().__init__()
        # E is affine and P's rows sum to 1, so P·E(G) − E(G) is E's linear part of P·G − G.
        self.embed = nn.Linear(2, motion_channels, bias=False)
        self.project = nn.Linear(motion_channels, motion_channels)

    def forward(self, features: Tensor) -> Tensor:
        tokens = to_tokens(shrink(features, 2)).contiguous()
        displacement = expected_displacement(tokens, other_frame(tokens))
        return enlarge(to_map(self.project(self.embed(displacement))), 2)

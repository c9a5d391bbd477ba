"""The dual alignment module (section 4.1): by optical flow (OFAM), then by offsets (OAM)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uhdn.model.layers import channels_last, join, to_map, to_tokens, warp


def neighbour_similarity(features: Tensor) -> Tensor:
    """Eq. 3: N×C×H×W to the cosine with each of 8 neighbours, row by row; 0 beyond the edge."""
    height, width = features.shape[2:]
    unit = F.normalize(to_tokens(features), dim=3)
    padded = F.pad(unit, (0, 0, 1, 1, 1, 1))
    neighbours = [(p, q) for p in range(3) for q in range(3) if (p, q) != (1, 1)]
    cosines = [(unit * padded[:, p : p + height, q : q + width]).sum(3) for p, q in neighbours]
    return to_map(torch.stack(cosines, dim=3))


def high_frequency(features: Tensor) -> Tensor:
    """Eq. 4, which the paper leaves undefined: the mean distance from a 3×3 average, N×1×H×W."""
    # Pooling could pad by itself, but older CUDA kernels then get channels-last gradients wrong.
    total, count = (
        F.avg_pool2d(F.pad(maps, (1, 1, 1, 1)), 3, stride=1)
        for maps in (features, torch.ones_like(features[:1, :1]))
    )
    return (features - total / count).abs().mean(1, keepdim=True)


class OAM(nn.Module):
    """Eq. 5–8: resample N×C×H×W features at small learned offsets."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.direction = nn.Conv2d(channels + 8, 2, 3, padding=1)
        self.magnitude = nn.Conv2d(channels + 9, 2, 3, padding=1)
        for parameter in self.parameters():
            nn.init.normal_(parameter, std=1e-4)

    def forward(self, features: Tensor) -> Tensor:
        guide = join(features, neighbour_similarity(features))
        direction = self.direction(guide)
        magnitude = self.magnitude(join(guide, high_frequency(features))).sigmoid()
        # Eq. 8 omits the base grid, which `warp` adds.
        return channels_last(warp(features, (magnitude * direction).float()))


class DAM(nn.Module):
    """Bring the other frame's features to where this frame shows the same things."""

    def __init__(self, channels: int, *, oam: bool) -> None:
        super().__init__()
        self.oam = OAM(channels) if oam else nn.Identity()

    def forward(self, other: Tensor, flow: Tensor) -> Tensor:
        aligned: Tensor = self.oam(channels_last(warp(other, flow)))
        return aligned

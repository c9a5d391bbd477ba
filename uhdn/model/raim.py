"""The region-adaptive interaction module (section 4.2): each frame attends to the other.

Everything here takes tokens, N×H×W×C: queries from `own`, keys and values from `other`.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uhdn.model.config import ModelConfig
from uhdn.model.layers import shrink, to_map, to_tokens

HEADS = 8


class Attention(nn.Module):
    """The projections of a branch that has `heads` of the eight heads (Eq. 9–10)."""

    def __init__(self, channels: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        width = heads * channels // HEADS
        self.query = nn.Linear(channels, width)
        # A bias on the keys would shift all of a query's scores alike, and so never learn.
        self.key = nn.Linear(channels, width, bias=False)
        self.value = nn.Linear(channels, width)
        self.output = nn.Linear(width, width)

    def split_heads(self, tokens: Tensor) -> Tensor:
        """…×L×(heads·d) as …×heads×L×d."""
        return tokens.reshape(*tokens.shape[:-1], self.heads, -1).transpose(-2, -3)

    def received(self, own: Tensor, other: Tensor) -> Tensor:
        """The attention that each place of `other` draws, N×H×W, where 1 is an even share."""
        raise NotImplementedError


class LocalAttention(Attention):
    """L-Att, Eq. 11–15: attention inside windows that do not overlap."""

    def __init__(self, channels: int, *, heads: int, window: int) -> None:
        super().__init__(channels, heads)
        self.window = window

    def forward(self, own: Tensor, other: Tensor) -> Tensor:
        # A fused kernel works in tiles of 64 tokens or more, and a window has four.
        attended = self._weights(own, other) @ self.split_heads(self._windows(self.value(other)))
        result: Tensor = self.output(self._untile(attended.transpose(-2, -3).flatten(-2), own))
        return result

    def received(self, own: Tensor, other: Tensor) -> Tensor:
        real = self._windows(torch.ones_like(own[..., :1]))
        weights = self._weights(own, other).mean(-3)
        return self._untile(weights.mT @ real, own)[..., 0]

    def _weights(self, own: Tensor, other: Tensor) -> Tensor:
        query = self.split_heads(self._windows(self.query(own)))
        key = self.split_heads(self._windows(self.key(other)))
        scores: Tensor = query @ key.mT * query.shape[-1] ** -0.5
        if own.shape[1] % self.window or own.shape[2] % self.window:
            padding = self._windows(torch.ones_like(own[..., :1])) == 0
            scores = scores.masked_fill(padding.mT.unsqueeze(-3), -torch.inf)
        return scores.softmax(-1)

    def _windows(self, tokens: Tensor) -> Tensor:
        """Eq. 11: N×H×W×C as N×rows×columns×r²×C, padded with zeros to whole windows."""
        count, height, width, channels = tokens.shape
        r = self.window
        if height % r or width % r:
            tokens = F.pad(tokens, (0, 0, 0, -width % r, 0, -height % r))
        tiles = tokens.reshape(count, -1, r, tokens.shape[2] // r, r, channels)
        return tiles.transpose(2, 3).flatten(3, 4)

    def _untile(self, windows: Tensor, like: Tensor) -> Tensor:
        """Eq. 15: the inverse of `_windows`."""
        count, rows, columns, _, channels = windows.shape
        r = self.window
        tiles = windows.reshape(count, rows, columns, r, r, channels).transpose(2, 3)
        whole = tiles.reshape(count, rows * r, columns * r, channels)
        return whole[:, : like.shape[1], : like.shape[2]]


class GlobalAttention(Attention):
    """G-Att, Eq. 16–18: attention over the whole of the other frame, pooled `pool` times."""

    def __init__(self, channels: int, *, heads: int, pool: int) -> None:
        super().__init__(channels, heads)
        self.pool = pool

    def forward(self, own: Tensor, other: Tensor) -> Tensor:
        attended = F.scaled_dot_product_attention(*self._project(own, other))
        result: Tensor = self.output(attended.transpose(1, 2).reshape(*own.shape[:3], -1))
        return result

    def received(self, own: Tensor, other: Tensor) -> Tensor:
        query, key, _ = self._project(own, other)
        total = torch.zeros_like(key[..., 0])
        for some in (query * query.shape[-1] ** -0.5).split(256, dim=2):
            total += (some @ key.mT).softmax(-1).sum(2)
        shares = total.mean(1).reshape(len(own), 1, own.shape[1] // self.pool, -1) / self.pool**2
        return F.interpolate(shares, scale_factor=self.pool)[:, 0]

    def _project(self, own: Tensor, other: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        pooled = to_tokens(shrink(to_map(other), self.pool)).flatten(1, 2)
        return (
            self.split_heads(self.query(own.flatten(1, 2))),
            self.split_heads(self.key(pooled)),
            self.split_heads(self.value(pooled)),
        )


class RAIM(nn.Module):
    """The branches' outputs, side by side."""

    def __init__(self, channels: int, config: ModelConfig) -> None:
        super().__init__()
        self.branches = nn.ModuleDict()
        if config.attention == "cross":
            self.branches["cross"] = GlobalAttention(channels, heads=HEADS, pool=1)
        elif config.window == 1:
            self.branches["g_att"] = GlobalAttention(channels, heads=HEADS, pool=2)
        else:
            half = HEADS // 2
            self.branches["l_att"] = LocalAttention(channels, heads=half, window=config.window)
            self.branches["g_att"] = GlobalAttention(channels, heads=half, pool=2)

    def forward(self, own: Tensor, other: Tensor) -> Tensor:
        return torch.cat([branch(own, other) for branch in self.branches.values()], dim=3)

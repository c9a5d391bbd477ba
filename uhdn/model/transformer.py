"""Inter-frame feature interaction: the paper's IPTBlock, and a stage of them."""

import torch.nn.functional as F
from torch import Tensor, nn

from uhdn.model.config import ModelConfig
from uhdn.model.dam import DAM
from uhdn.model.layers import ChannelNorm, join, other_frame, to_map, to_tokens
from uhdn.model.mcm import MCM
from uhdn.model.raim import RAIM


class MLP(nn.Module):
    """On tokens. Its depthwise convolution is the blocks' only sense of position."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = 4 * channels
        self.norm = nn.LayerNorm(channels)
        self.expand = nn.Linear(channels, hidden)
        self.depthwise = nn.Conv2d(hidden, hidden, 3, padding=1, groups=hidden)
        self.reduce = nn.Linear(hidden, channels)

    def forward(self, tokens: Tensor) -> Tensor:
        hidden = self.depthwise(to_map(self.expand(self.norm(tokens))))
        result: Tensor = self.reduce(F.gelu(to_tokens(hidden)))
        return result


class IPTBlock(nn.Module):
    """Both frames' features, 2N×C×H×W, each enriched from the other, aligned by `flow`."""

    def __init__(self, channels: int, config: ModelConfig) -> None:
        super().__init__()
        self.dam = DAM(channels, oam=config.oam)
        self.norm = nn.LayerNorm(channels)
        self.raim = RAIM(channels, config)
        self.mlp = MLP(channels)

    def forward(self, features: Tensor, flow: Tensor) -> Tensor:
        own, aligned = to_tokens(features), to_tokens(self.dam(other_frame(features), flow))
        own = own + self.raim(self.norm(own), self.norm(aligned))
        return to_map(own + self.mlp(own))


class Stage(nn.Module):
    """Blocks at one scale. Gives features, and motion features of the same shape if it has MCM."""

    def __init__(self, channels: int, depth: int, config: ModelConfig) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(IPTBlock(channels, config) for _ in range(depth))
        self.mcms = nn.ModuleList(MCM(channels // depth) for _ in range(depth if config.mcm else 0))
        self.norm = ChannelNorm(channels)
        # Untrained features are noise to the heads, which learn sooner if it starts quiet.
        nn.init.constant_(self.norm.weight, 0.1)

    def forward(self, features: Tensor, flow: Tensor) -> tuple[Tensor, Tensor | None]:
        motion = []
        for index, block in enumerate(self.blocks):
            features = block(features, flow)
            if self.mcms:
                motion.append(self.mcms[index](features))
        return self.norm(features), join(*motion) if motion else None

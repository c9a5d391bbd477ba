"""Low-level feature extraction (LFE), and the embeddings that lead to the Transformer stages."""

from collections.abc import Sequence

from torch import Tensor, nn

from uhdn.model.layers import ChannelNorm, channels_last, conv, join, to_map
from uhdn.model.strips import strips


class LowLevelFeatures(nn.Module):
    """Pictures in 0–1 to maps of F, 2F and 4F channels, at full, half and quarter size."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.levels = nn.ModuleList([nn.Sequential(conv(3, width), conv(width, width))])
        for wide in (2 * width, 4 * width):
            self.levels.append(
                nn.Sequential(conv(wide // 2, wide, stride=2), conv(wide, wide), conv(wide, wide))
            )

    def forward(self, pictures: Tensor) -> list[Tensor]:
        maps = [channels_last(4 * pictures - 2)]
        for level in self.levels:
            maps.append(level(maps[-1]))
        return maps[1:]

    def in_strips(self, pictures: Tensor) -> list[Tensor]:
        """The same maps, in float32, with little else held: at 4K, `paper`'s are 3.7 GB."""
        count, _, height, width = pictures.shape
        maps = [
            to_map(pictures.new_empty(count, height >> level, width >> level, self.width << level))
            for level in range(3)
        ]
        for strip in strips(pictures):
            for level, part in enumerate(self(strip.with_margins(pictures))):
                rows = slice(strip.start >> level, strip.stop >> level)
                maps[level][:, :, rows] = strip.without_margins(part, level)
        return maps


class CrossScaleEmbedding(nn.Module):
    """All three low-level maps to one of 8F channels at 1/8, through seven dilated branches."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.sources = [level for level in range(3) for _ in range(4 >> level)]
        self.branches = nn.ModuleList(
            nn.Conv2d(width << level, width, 3, 8 >> level, padding=dilation, dilation=dilation)
            for level in range(3)
            for dilation in range(1, (4 >> level) + 1)
        )
        self.mix = nn.Conv2d(7 * width, 8 * width, 1)
        self.norm = ChannelNorm(8 * width)

    def forward(self, levels: Sequence[Tensor]) -> Tensor:
        pairs = zip(self.branches, self.sources, strict=True)
        embedded: Tensor = self.norm(self.mix(join(*(branch(levels[i]) for branch, i in pairs))))
        return embedded


def halving_embedding(channels: int) -> nn.Sequential:
    """From 1/8 to 1/16, with twice the channels."""
    return nn.Sequential(
        nn.Conv2d(channels, 2 * channels, 3, stride=2, padding=1), ChannelNorm(2 * channels)
    )

"""The refinement network: a U-Net that corrects the blend of the warped frames."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from uhdn.model.heads import Estimate
from uhdn.model.layers import conv, join, shrink_flow, warp
from uhdn.model.strips import strips


def _down(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(conv(inputs, outputs, stride=2), conv(outputs, outputs))


def _up(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.ConvTranspose2d(inputs, outputs, 4, 2, padding=1), nn.PReLU(outputs))


class Refiner(nn.Module):
    """`features` are both frames' maps at full size, 1/2, 1/4 and 1/8."""

    def __init__(self, feature_width: int, width: int) -> None:
        super().__init__()
        pair = 2 * feature_width
        self.down = nn.ModuleList(
            [
                _down(17 + pair, width),
                _down(width + 2 * pair, 2 * width),
                _down(2 * width + 4 * pair, 4 * width),
            ]
        )
        self.up = nn.ModuleList(
            [
                _up(4 * width + 8 * pair, 2 * width),
                _up(4 * width, width),
                _up(2 * width, width // 2),
            ]
        )
        self.residual = nn.Conv2d(width // 2, 3, 3, padding=1)
        for parameter in self.residual.parameters():
            nn.init.zeros_(parameter)

    def forward(
        self, pictures: Tensor, features: Sequence[Tensor], estimate: Estimate
    ) -> tuple[Tensor, Tensor]:
        """The refined frame, and the blend that it started from."""
        warped = warp(pictures, estimate.flows)
        residuals = []
        for strip in strips(pictures):
            inputs = map(strip.with_margins, (pictures, warped, *estimate))
            residuals.append(strip.without_margins(self._strip(features, strip.top, *inputs)))
        blend = estimate.blend(warped)
        # tanh(x / 2) is 2·sigmoid(x) − 1.
        return blend + (torch.cat(residuals, dim=2).float() / 2).tanh(), blend

    def _strip(
        self,
        features: Sequence[Tensor],
        top: int,
        pictures: Tensor,
        warped: Tensor,
        flows: Tensor,
        mask: Tensor,
    ) -> Tensor:
        def with_features(level: int, maps: Tensor) -> Tensor:
            moved = warp(features[level], shrink_flow(flows, 1 << level), top=top >> level)
            return join(maps, *moved.to(maps.dtype).chunk(2))

        centred = (4 * pictures - 2).chunk(2) + (4 * warped - 2).chunk(2)
        maps = join(*centred, mask.sigmoid(), *(flows / 8).tanh().chunk(2))
        skips = []
        for level, down in enumerate(self.down):
            maps = down(with_features(level, maps))
            skips.append(maps)
        maps = self.up[0](with_features(3, skips.pop()))
        for up in self.up[1:]:
            maps = up(join(maps, skips.pop()))
        residual: Tensor = self.residual(maps)
        return residual

"""The refinement network: a U-Net that corrects the blend of the warped frames."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from uhdn.model.heads import Estimate
from uhdn.model.layers import conv, join, shrink_flow, warp

# A large frame is refined in strips of about this many pixels, which bounds the memory. Each
# has a margin beyond the U-Net's reach, so the result is that of one pass.
STRIP_PIXELS = 1_500_000
MARGIN = 40


def _down(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(conv(inputs, outputs, stride=2), conv(outputs, outputs))


def _up(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.ConvTranspose2d(inputs, outputs, 4, 2, padding=1), nn.PReLU(outputs))


class Refiner(nn.Module):
    """`features` has a pair of maps, one for each frame, at full size, 1/2, 1/4 and 1/8."""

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
        self, pictures: Tensor, features: Sequence[Sequence[Tensor]], estimate: Estimate
    ) -> tuple[Tensor, Tensor]:
        """The refined frame, and the blend that it started from."""
        height, width = pictures.shape[2:]
        warped = warp(pictures, estimate.flows)
        strips = -(-height * width // STRIP_PIXELS)
        rows = 8 * -(-height // (8 * strips))
        residuals = []
        for start in range(0, height, rows):
            top = max(start - MARGIN, 0)
            strip = slice(top, start + rows + MARGIN)
            whole = (pictures, warped, *estimate)
            residual = self._strip(features, top, *(maps[:, :, strip] for maps in whole))
            residuals.append(residual[:, :, start - top : start - top + rows])
        blend = estimate.blend(warped)
        # tanh(x / 2) is 2·sigmoid(x) − 1.
        return blend + (torch.cat(residuals, dim=2).float() / 2).tanh(), blend

    def _strip(
        self,
        features: Sequence[Sequence[Tensor]],
        top: int,
        pictures: Tensor,
        warped: Tensor,
        flows: Tensor,
        mask: Tensor,
    ) -> Tensor:
        def with_features(level: int, maps: Tensor) -> Tensor:
            pair = zip(features[level], shrink_flow(flows, 1 << level).chunk(2), strict=True)
            moved = (warp(source, flow, top=top >> level).to(maps.dtype) for source, flow in pair)
            return join(maps, *moved)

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

"""Convolution with fewer multiplications, by the Toom-Cook method that Winograd's is named for.

A tile of the input and the kernel are both carried to the values of polynomials at a few points.
There, convolving is one product for each point: 36 for a 4×4 tile of a 3×3 kernel, not 144.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

TILE = 4
# Small points, in pairs of opposites and reciprocals, lose the least to rounding.
POINTS = (0, 1, -1, 2, -0.5, 0.5, -2)
STRIP_FLOATS = 1 << 19


def _transforms(taps: int) -> tuple[Tensor, Tensor, Tensor]:
    """Along one axis, the matrices of the input, of the kernel and of the output."""
    tile = TILE if taps > 1 else 1
    points = torch.tensor(POINTS[: tile + taps - 2], dtype=torch.float64)

    def evaluation(terms: int) -> Tensor:
        at_infinity = torch.eye(terms, dtype=torch.float64)[-1:]
        return torch.cat([points[:, None] ** torch.arange(terms), at_infinity])

    return evaluation(tile + taps - 1).inverse().T, evaluation(taps), evaluation(tile).T


class Winograd(nn.Module):
    """The same as a padded convolution of stride 1, on channels-last input."""

    of_input: Tensor
    kernels: Tensor
    of_output: Tensor
    bias: Tensor

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.taps = weight.shape[2:]
        down, across = map(_transforms, self.taps)
        of_input, of_kernel, of_output = (
            torch.kron(a.contiguous(), b.contiguous()) for a, b in zip(down, across, strict=True)
        )
        kernels = torch.einsum("pt,oit->pio", of_kernel, weight.double().flatten(2))
        self.register_buffer("of_input", of_input.float())
        self.register_buffer("kernels", kernels.float().contiguous())
        self.register_buffer("of_output", of_output.float())
        self.register_buffer("bias", weight.new_zeros(len(weight)) if bias is None else bias)
        self.tile = len(down[2]), len(across[2])

    def forward(self, x: Tensor) -> Tensor:
        (count, channels, height, width), (points, _, outputs) = x.shape, self.kernels.shape
        (tall, wide), (above, left) = self.tile, (taps // 2 for taps in self.taps)
        padding = 0, 0, left, left + -width % wide, above, above + -height % tall
        patches = F.pad(x.permute(0, 2, 3, 1), padding)
        patches = patches.unfold(1, tall + 2 * above, tall).unfold(2, wide + 2 * left, wide)
        rows, columns = patches.shape[1:3]
        y = x.new_empty(count, rows, tall, columns, wide, outputs)
        step = max(1, STRIP_FLOATS // (points * columns * channels))
        for item in range(count):
            for source, target in zip(patches[item].split(step), y[item].split(step), strict=True):
                values = self.of_input @ source.permute(3, 4, 0, 1, 2).reshape(points, -1)
                products = values.view(points, -1, channels) @ self.kernels
                tiles = (self.of_output @ products.flatten(1)).view(
                    tall, wide, -1, columns, outputs
                )
                torch.add(tiles.permute(2, 0, 3, 1, 4), self.bias, out=target)
        y = y.view(count, rows * tall, columns * wide, outputs)
        return y[:, :height, :width].permute(0, 3, 1, 2)

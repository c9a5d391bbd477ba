"""Convolution with fewer multiplications, by Winograd's minimal filtering down the columns.

Eight rows of the input and the rows of the kernel are carried to the values of polynomials at eight
points. There, convolving down the columns is one product for each point. So six rows of a 3×3
convolution cost 8 one-row convolutions and not 18, and four rows of a 5×1 cost 8 and not 20.
Doing so along the rows too would need large matrix products, and torch's are slower than its
convolutions on many CPUs.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

# With infinity as the eighth. Small opposites and reciprocals lose the least to rounding.
POINTS = (1, -1, 2, -2, 0.5, -0.5, 0)
ROWS = len(POINTS) + 1
STRIP_FLOATS = 1 << 23  # Bounds the memory for the work in between.


def _evaluation(terms: int) -> Tensor:
    """From a polynomial's coefficients to its values at the points."""
    powers = torch.tensor(POINTS, dtype=torch.float64)[:, None] ** torch.arange(terms)
    return torch.cat([powers, torch.eye(terms, dtype=torch.float64)[-1:]])


class Winograd(nn.Module):
    """The same as a padded convolution of stride 1, for channels-last float32."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.sideways = weight.shape[2] == 1
        weight = weight.mT if self.sideways else weight
        self.taps = weight.shape[2]
        self.of_input = _evaluation(ROWS).inverse().T.float().contiguous()
        self.of_output = _evaluation(ROWS - self.taps + 1).T.float().contiguous()
        kernels = torch.einsum("py,oiyx->poix", _evaluation(self.taps), weight.double()).float()
        self.kernels = [
            k[:, :, None].contiguous(memory_format=torch.channels_last) for k in kernels
        ]
        # Every power of 1 is 1, so what is added at that point reaches every output.
        self.biases = [bias, *[None] * (ROWS - 1)]

    def forward(self, x: Tensor) -> Tensor:
        order = (0, 3, 2, 1) if self.sideways else (0, 2, 3, 1)
        x = x.permute(order).contiguous()
        (count, height, width, channels), tile = x.shape, len(self.of_output)
        y = x.new_empty(count, height, width, len(self.kernels[0]))
        tops, step = range(0, height, tile), max(1, STRIP_FLOATS // (ROWS * width * channels))
        for source, target in zip(x, y, strict=True):
            for start in range(0, len(tops), step):
                self._strip(source, target, tops[start : start + step])
        return y.permute(0, 3, 2, 1) if self.sideways else y.permute(0, 3, 1, 2)

    def _strip(self, source: Tensor, target: Tensor, tops: range) -> None:
        """Fill the tiles of H×W×C `target` that start at the rows `tops`."""
        values = source.new_empty(ROWS, len(tops), *source.shape[1:])
        for index, top in enumerate(tops):
            first = top - self.taps // 2
            rows = source[max(first, 0) : first + ROWS].flatten(1)
            inside = self.of_input[:, max(-first, 0) :][:, : len(rows)]  # The rest is padding.
            torch.mm(inside, rows, out=values[:, index].flatten(1))
        products = torch.cat(
            [
                convolve(value[None].permute(0, 3, 1, 2), kernel, bias).permute(0, 2, 3, 1)
                for value, kernel, bias in zip(values, self.kernels, self.biases, strict=True)
            ]
        )
        for index, top in enumerate(tops):
            rows = target[top : top + len(self.of_output)].flatten(1)
            torch.mm(self.of_output[: len(rows)], products[:, index].flatten(1), out=rows)


def convolve(x: Tensor, weight: Tensor, bias: Tensor | None, stride: int = 1) -> Tensor:
    """A direct convolution, padded so that only its stride changes the size."""
    padding = weight.shape[2] // 2, weight.shape[3] // 2
    # On one thread torch gives a 1×1 kernel a slow path, unless it is dilated: to no effect.
    return F.conv2d(x, weight, bias, stride, padding, 1 if any(padding) or x.is_cuda else 2)

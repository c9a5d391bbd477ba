"""RAFT's correlation pyramid, without the all-pairs volume (4 GB at 1080p) on the CPU.

Pooling is linear, so a coarser level is the correlation with pooled features. And the 9×9 points
that a cell looks up share one fraction, so they are a blend of a 10×10 window of whole cells.
"""

import warnings

import torch
from torch import Tensor
from torch.nn import functional as F

LEVELS = 4
RADIUS = 4
WINDOW = 2 * RADIUS + 2


class Level:
    """Dot products of each cell of the first frame with a window of cells of the second.

    With `dense`, all of them are computed at once, which suits a GPU. Otherwise a window is
    computed when a cell's match moves into it, and few do after the first iterations.
    """

    def __init__(self, queries: Tensor, features: Tensor, *, dense: bool) -> None:
        count, channels, self.height, self.width = features.shape
        # Column by column, as RAFT orders a window. A border of zeros answers beyond the edge.
        keys = F.pad(features.permute(0, 3, 2, 1), (0, 0, WINDOW, WINDOW, WINDOW, WINDOW))
        self.stride = keys.shape[2]
        keys = keys.reshape(count, -1, channels)
        steps = torch.arange(WINDOW, device=keys.device)
        self.offsets = (steps[:, None] * self.stride + steps).flatten()
        self.queries, self.keys = queries, keys
        self.volume = queries @ keys.mT if dense else None
        self.corners = torch.full(queries.shape[:2], -1, device=keys.device)
        self.windows = queries.new_empty(*queries.shape[:2], 0 if dense else WINDOW**2)

    def around(self, points: Tensor) -> Tensor:
        """N×cells×2 points (x, y) to N×cells×9×9 correlations."""
        whole = points.floor()
        x, y = (whole.long() + (WINDOW - RADIUS)).unbind(-1)
        corners = x.clamp(0, self.width + WINDOW) * self.stride + y.clamp(0, self.height + WINDOW)
        windows = self._windows(corners).view(*corners.shape, WINDOW, WINDOW)
        right, down = (points - whole).to(windows.dtype)[..., None, None].unbind(2)
        columns = windows[:, :, :-1].lerp(windows[:, :, 1:], right)
        return columns[..., :-1].lerp(columns[..., 1:], down)

    def _windows(self, corners: Tensor) -> Tensor:
        if self.volume is not None:
            return self.volume.gather(2, corners[..., None] + self.offsets)
        for item, moved in enumerate(corners != self.corners):
            columns = corners[item, moved, None] + self.offsets
            self.windows[item, moved] = _dots(self.queries[item, moved], self.keys[item], columns)
        self.corners = corners
        return self.windows


def _dots(queries: Tensor, keys: Tensor, columns: Tensor) -> Tensor:
    """Each query's dot product with the keys that its row of `columns` names."""
    with warnings.catch_warnings(action="ignore"):  # torch calls its sparse tensors a beta.
        wanted = torch.sparse_csr_tensor(
            torch.arange(len(columns) + 1) * columns.shape[1],
            columns.flatten(),
            queries.new_zeros(columns.numel()),
            (len(queries), len(keys)),
            check_invariants=False,
        )
    dots: Tensor = torch.sparse.sampled_addmm(wanted, queries, keys.T, beta=0).values()
    return dots.view(columns.shape)


class Pyramid:
    def __init__(self, first: Tensor, second: Tensor, *, dense: bool) -> None:
        self.dtype = first.dtype
        if not dense:  # The sparse product has no half-precision kernel.
            first, second = first.float(), second.float()
        queries = first.flatten(2).mT.contiguous() * first.shape[1] ** -0.5
        self.levels = [
            Level(queries, F.avg_pool2d(second, 2**level), dense=dense) for level in range(LEVELS)
        ]

    def around(self, points: Tensor) -> Tensor:
        """N×2×h×w points (x, y) in the second frame to N×324×h×w correlations."""
        count, _, height, width = points.shape
        points = points.flatten(2).mT
        found = [level.around(points / 2**i).to(self.dtype) for i, level in enumerate(self.levels)]
        return torch.stack(found, dim=2).view(count, height, width, -1).permute(0, 3, 1, 2)

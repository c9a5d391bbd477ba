"""The network, made ready to predict."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from uhdn.errors import UhdnError
from uhdn.measure.device import pick_device
from uhdn.model.precision import autocast
from uhdn.networks import load_model


class Predictor:
    """Predicts the pictures between two, each a C×H×W float32 tensor of nominal range 0–1.

    `flow_scale` is the size, relative to the picture's, at which motion is estimated; by default
    the network picks it. `tta` also predicts with the pictures turned half round, and averages.
    A GPU runs in mixed precision unless `exact` is set.
    """

    def __init__(
        self,
        weights: str | Path,
        *,
        device: str = "auto",
        flow_scale: float | None = None,
        flow_weights: str | Path | None = None,
        tta: bool = False,
        exact: bool = False,
    ) -> None:
        self.device = pick_device(device)
        raft = Path(flow_weights) if flow_weights else None
        self.model = load_model(weights, self.device, flow_weights=raft)
        self.flow_scale, self.tta, self.exact = flow_scale, tta, exact
        if exact:
            torch.backends.cudnn.allow_tf32 = False

    def tensor(self, picture: NDArray[Any]) -> Tensor:
        """An H×W×C array as a C×H×W tensor on the network's device."""
        return torch.from_numpy(picture).to(self.device).permute(2, 0, 1)

    def between(self, first: Tensor, last: Tensor, times: Sequence[float]) -> Iterator[Tensor]:
        """Predict at each time in 0–1. The channels are grey or RGB, and then perhaps alpha."""
        if len(first) in (2, 4):
            colours = self.between(first[:-1], last[:-1], times)
            alphas = self.between(first[-1:], last[-1:], times)
            yield from map(torch.cat, zip(colours, alphas, strict=True))
        elif torch.equal(first, last):
            yield from (first for _ in times)
        elif len(first) == 1:
            greys = self.between(first.expand(3, -1, -1), last.expand(3, -1, -1), times)
            yield from (grey.mean(dim=0, keepdim=True) for grey in greys)
        else:
            # Video holds values past black and white. The network would clip them in the new
            # frames only, which flickers, so such a pair is squeezed into 0–1 and back.
            low = min(first.min().item(), last.min().item(), 0)
            extent = max(first.max().item(), last.max().item(), 1) - low
            for picture in self.predict((first - low) / extent, (last - low) / extent, times):
                yield picture * extent + low

    @torch.inference_mode()
    def predict(self, first: Tensor, last: Tensor, times: Sequence[float]) -> Iterator[Tensor]:
        """The network's own answer for two RGB pictures within 0–1."""
        first, last = (
            torch.stack([p, p.flip(1, 2)]) if self.tta else p[None] for p in (first, last)
        )
        batches = self.model.between(first, last, times, flow_scale=self.flow_scale)
        try:
            for _ in times:
                with autocast(self.device, False if self.exact else None):
                    batch = next(batches)
                picture = (batch[0] + batch[1].flip(1, 2)) / 2 if self.tta else batch[0]
                if not picture.sum().isfinite():
                    raise UhdnError("these weights predict values that are not finite. Use others.")
                yield picture.clamp(0, 1)
        except torch.OutOfMemoryError:
            raise UhdnError(
                f"a {first.shape[3]}×{first.shape[2]} pair does not fit in the GPU's memory.\n"
                "Lower --flow-scale, or use --device cpu."
            ) from None


def to_unit(picture: NDArray[Any]) -> NDArray[np.float32]:
    """An 8-bit or 16-bit picture as float32 in 0–1."""
    return np.asarray(picture / np.float32(np.iinfo(picture.dtype).max), np.float32)


def to_array(picture: Tensor) -> NDArray[np.float32]:
    """A C×H×W tensor as an H×W×C array."""
    return picture.permute(1, 2, 0).contiguous().cpu().numpy()

"""One way to call either estimator: pairs of RGB pictures in, h×w×2 flow out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.typing import NDArray

from uhdn.errors import UhdnError
from uhdn.measure.flow.weights import find_weights, weights_hash
from uhdn.recipe import Flow

if TYPE_CHECKING:
    from uhdn.measure.flow.raft import Raft

Picture = NDArray[np.uint8]
Field = NDArray[np.float32]

VERSION = 1
_DIS_LEAST_SIDE = 128


@dataclass(frozen=True)
class Estimator:
    """A flow method. It is small enough to send with each task; a process loads RAFT once."""

    settings: Flow
    weights: Path | None = None
    weights_sha256: str | None = None

    @classmethod
    def find(cls, settings: Flow, weights: str | Path | None = None) -> "Estimator":
        """The estimator that `settings` name, or an error if its weights cannot be had."""
        if settings.estimator == "dis":
            return cls(settings)
        found = find_weights(weights)
        return cls(settings, found, weights_hash(found))

    @property
    def key(self) -> tuple[object, ...]:
        """All that affects the flow of two given pictures."""
        exact = self.weights is not None and self.settings.exact
        return VERSION, self.settings.estimator, self.weights_sha256, exact

    def working_size(self, width: int, height: int) -> tuple[int, int]:
        """The size at which a picture of this size is measured."""
        scale = min(1, self.settings.height / min(width, height))
        return round(width * scale), round(height * scale)

    def __call__(self, pairs: Sequence[tuple[Picture, Picture]], device: str) -> list[Field]:
        """The flow of pairs that are all of one size."""
        if self.weights is None:
            return [_dis(*pair) for pair in pairs]
        models = _load(self.weights, _in_full(device), self.settings.exact)
        return _raft(models, pairs, self.settings.exact)


def _dis(first: Picture, second: Picture) -> Field:
    height, width = first.shape[:2]
    padding = [(0, max(0, _DIS_LEAST_SIDE - side)) for side in (height, width)]
    a, b = (np.pad(cv2.cvtColor(p, cv2.COLOR_RGB2GRAY), padding, "edge") for p in (first, second))
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(a, b, None)  # type: ignore[call-overload]
    return np.asarray(flow[:height, :width], np.float32)


def _in_full(device: str) -> str:
    import torch

    return f"cuda:{torch.cuda.current_device()}" if device == "cuda" else device


@cache
def _load(weights: Path, device: str, exact: bool) -> list["Raft"]:
    import torch

    from uhdn.measure.flow.raft import Raft, quick_dtypes

    torch.backends.cudnn.allow_tf32 = False  # It rounds as float16 does.
    dtypes = [torch.float32] if exact else quick_dtypes(device)
    return [Raft.load(weights).to(device, dtype) for dtype in dtypes]


def _raft(
    models: list["Raft"], pairs: Sequence[tuple[Picture, Picture]], exact: bool
) -> list[Field]:
    import torch

    from uhdn.measure.flow.raft import quick_flow

    device = next(models[0].buffers()).device
    try:
        first, second = (
            torch.from_numpy(np.stack(side)).to(device).permute(0, 3, 1, 2) / 255
            for side in zip(*pairs, strict=True)
        )
        flow = models[0](first, second) if exact else quick_flow(models, first, second)
        return list(flow.permute(0, 2, 3, 1).cpu().numpy())
    except torch.OutOfMemoryError:
        if len(pairs) == 1:
            raise UhdnError(
                "the GPU has too little free memory for the flow of one pair of frames.\n"
                "Free it, lower flow.height, or use --device cpu."
            ) from None
    # Outside the handler, whose traceback would keep the failed batch's tensors alive.
    half = len(pairs) // 2
    return _raft(models, pairs[:half], exact) + _raft(models, pairs[half:], exact)

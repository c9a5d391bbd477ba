"""The whole network (the paper's Figure 4)."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor, nn

from uhdn.errors import UhdnError
from uhdn.model.config import OFENET, ModelConfig
from uhdn.model.features import CrossScaleEmbedding, LowLevelFeatures, halving_embedding
from uhdn.model.heads import Estimate, FlowHead
from uhdn.model.layers import enlarge, padded, shrink, shrink_flow
from uhdn.model.ofenet import FlowNetwork, FrozenFlow, OFENet
from uhdn.model.pyramid import MotionPyramid
from uhdn.model.refiner import Refiner
from uhdn.model.transformer import Stage

FLOW_SCALES = (1, 1 / 2, 1 / 4, 1 / 8)
MULTIPLE = 32  # 1/16, and then pooled once more


class Encoding(NamedTuple):
    """The work that does not depend on t. Each tensor holds both frames."""

    size: tuple[int, int]  # before padding
    reduction: int  # 1 / flow_scale
    pictures: Tensor
    reduced: Tensor  # the pictures on which motion is estimated
    alignment: Tensor  # DAM's flow, at 1/8 of `reduced`
    fine: tuple[Tensor, Tensor | None]  # features and motion features at 1/8 of `reduced`
    coarse: tuple[Tensor, Tensor | None]  # and at 1/16
    features: list[Tensor]  # for the refiner


class Prediction(NamedTuple):
    """A frame, still padded and not yet clamped, with the by-products that training needs."""

    frame: Tensor
    blend: Tensor  # of the warped frames, before the refiner
    estimate: Estimate  # the second head's, on `Encoding.pictures`
    rough: Estimate  # the first head's, on `Encoding.reduced`
    guesses: list[Estimate]  # the pyramid's, if there is one, on the `halvings` of that


def default_flow_scale(height: int, width: int) -> float:
    """1 up to about 720p, 1/2 around 2K, and 1/4 from about 3K."""
    pixels = height * width
    return 1 if pixels < 1_300_000 else 1 / 2 if pixels < 4_500_000 else 1 / 4


class Interpolator(nn.Module):
    """Maps two frames, N×3×H×W in 0–1 and of any size, to the frame at a time between them."""

    def __init__(self, config: ModelConfig, flow_network: FlowNetwork | None = None) -> None:
        super().__init__()
        if (config.flow == OFENET) != (flow_network is None):
            raise UhdnError(
                f"this network aligns by {config.flow!r}, so flow_network= "
                + ("is needed." if flow_network is None else "needs another name in flow=.")
                + "\nFor the built-in RAFT, use uhdn.networks.load_model or new_model."
            )
        self.config = config
        width = config.width
        self.low_level = LowLevelFeatures(width)
        self.fine_embedding = CrossScaleEmbedding(width)
        self.flow = (
            OFENet(8 * width, config.ofenet_width)
            if flow_network is None
            else FrozenFlow(flow_network)
        )
        self.fine_stage = Stage(8 * width, config.depths[0], config)
        self.coarse_embedding = halving_embedding(8 * width)
        self.coarse_stage = Stage(16 * width, config.depths[1], config)
        self.pyramid = MotionPyramid(config.pyramid_width) if config.pyramid_width else None
        self.coarse_head = FlowHead(config, 16, corrects=self.pyramid is not None)
        self.fine_head = FlowHead(config, 8, corrects=True)
        self.refiner = Refiner(width, config.refiner_width)
        self.to(memory_format=torch.channels_last)

    def forward(
        self,
        frame0: Tensor,
        frame1: Tensor,
        t: float | Tensor = 0.5,
        *,
        flow_scale: float | None = None,
    ) -> Tensor:
        """`t` is 0 at `frame0` and 1 at `frame1`: a number, or a tensor with one for each pair.

        Motion is estimated at `flow_scale` of the size, which by default follows from the size.
        Warping and refining are always at full size.
        """
        return self._frame(self.encode(frame0, frame1, flow_scale), t)

    def between(
        self,
        frame0: Tensor,
        frame1: Tensor,
        times: Iterable[float | Tensor],
        *,
        flow_scale: float | None = None,
    ) -> Iterator[Tensor]:
        """The frame at each of `times`. Features and attention are computed once."""
        encoding = self.encode(frame0, frame1, flow_scale)
        for t in times:
            yield self._frame(encoding, t)

    def encode(self, frame0: Tensor, frame1: Tensor, flow_scale: float | None = None) -> Encoding:
        _check(frame0, frame1, flow_scale)
        height, width = frame0.shape[2:]
        reduction = round(1 / (flow_scale or default_flow_scale(height, width)))
        pictures = padded(torch.cat([frame0, frame1]).float(), MULTIPLE * reduction)
        reduced = shrink(pictures, reduction)

        levels = self.low_level(reduced)
        embedded = self.fine_embedding(levels)
        alignment = self.flow(embedded, reduced)
        fine = self.fine_stage(embedded, alignment)
        coarse = self.coarse_stage(self.coarse_embedding(fine[0]), shrink_flow(alignment, 2))

        if reduction > 1:
            levels = self.low_level.in_strips(pictures)
        # The refiner warps these, which takes float32.
        features = [maps.float() for maps in (*levels, enlarge(fine[0], reduction))]
        size = (height, width)
        return Encoding(size, reduction, pictures, reduced, alignment, fine, coarse, features)

    def decode(self, encoding: Encoding, t: float | Tensor) -> Prediction:
        pictures, reduced = encoding.pictures, encoding.reduced
        if not isinstance(t, Tensor):
            if not 0 <= t <= 1:
                raise UhdnError(f"t must be from 0 (the first frame) to 1 (the second), not {t}.")
            t = pictures.new_full((1,), t)
        t = t.to(pictures).reshape(-1, 1, 1, 1).expand(len(pictures) // 2, 1, 1, 1)

        guesses = self.pyramid(reduced, t) if self.pyramid else []
        rough = self.coarse_head(*encoding.coarse, reduced, t, *guesses[-1:])
        estimate = self.fine_head(*encoding.fine, reduced, t, rough).enlarged(encoding.reduction)
        frame, blend = self.refiner(pictures, encoding.features, estimate)
        return Prediction(frame, blend, estimate, rough, guesses)

    def _frame(self, encoding: Encoding, t: float | Tensor) -> Tensor:
        height, width = encoding.size
        return self.decode(encoding, t).frame[:, :, :height, :width].clamp(0, 1)


def _check(frame0: Tensor, frame1: Tensor, flow_scale: float | None) -> None:
    if frame0.shape != frame1.shape or frame0.ndim != 4 or frame0.shape[1] != 3:
        raise UhdnError(
            "expected two frames of one shape, N×3×H×W, "
            f"but got {tuple(frame0.shape)} and {tuple(frame1.shape)}."
        )
    if not (frame0.is_floating_point() and frame1.is_floating_point()):
        raise UhdnError("expected frames of floats in 0–1, but got integers. Divide them by 255.")
    if flow_scale is not None and flow_scale not in FLOW_SCALES:
        raise UhdnError(f"flow_scale must be 1, 0.5, 0.25 or 0.125, not {flow_scale}.")

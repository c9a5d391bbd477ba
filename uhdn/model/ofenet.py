"""The flow that DAM aligns by: OFENet (section 4.4), or a frozen outside network (Table 6)."""

from collections.abc import Callable
from typing import Self

import torch
from torch import Tensor, nn

from uhdn.model.layers import OutputConv, join, other_frame, shrink_flow

# (first, second), N×3×H×W in 0–1, to the N×2×H×W flow from first to second, in pixels.
FlowNetwork = Callable[[Tensor, Tensor], Tensor]


class OFENet(nn.Module):
    """Both frames' 1/8 features, 2N×C×h×w, to the flow from each to the other, 2N×2×h×w."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for inputs in (2 * channels, width, width, width):
            self.layers.extend([nn.Conv2d(inputs, width, 3, padding=1), nn.ReLU()])
        self.layers.append(OutputConv(width, 2))

    def forward(self, features: Tensor, pictures: Tensor) -> Tensor:
        flow: Tensor = self.layers(join(features, other_frame(features)))
        return flow


class FrozenFlow(nn.Module):
    """An outside network in OFENet's place. It moves with the model, but is neither trained nor
    saved with it."""

    def __init__(self, network: FlowNetwork) -> None:
        super().__init__()
        self.network = network
        self.requires_grad_(False).eval()

    def train(self, mode: bool = True) -> Self:
        return super().train(False)

    def forward(self, features: Tensor, pictures: Tensor) -> Tensor:
        with torch.no_grad(), torch.autocast(pictures.device.type, enabled=False):
            return shrink_flow(self.network(pictures, other_frame(pictures)).float(), 8)

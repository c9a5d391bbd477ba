"""The parts of RAFT-large, rearranged from torchvision's weights so as to do less work."""

from collections.abc import Mapping
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from uhdn.measure.flow.winograd import Winograd, convolve

State = Mapping[str, Tensor]
HIDDEN = 128  # Channels of the hidden state, of the context and of the motion features.
EPSILON = 1e-5


class Conv(nn.Module):
    """A fixed convolution, padded so that only its stride changes the size."""

    weight: Tensor
    bias: Tensor | None

    def __init__(self, weight: Tensor, bias: Tensor | None = None, *, stride: int = 1) -> None:
        super().__init__()
        self.register_buffer("weight", weight.contiguous(memory_format=torch.channels_last))
        self.register_buffer("bias", bias)
        self.stride = stride
        # With fewer channels, moving the values costs more than the products that it saves.
        pays = stride == 1 and weight[0, 0].numel() > 1 and min(weight.shape[:2]) >= 64
        self.on_cpu = Winograd(weight, bias) if pays else None

    @classmethod
    def named(cls, state: State, name: str) -> Self:
        return cls(state[f"{name}.weight"], state[f"{name}.bias"])

    def forward(self, x: Tensor) -> Tensor:
        if self.on_cpu is not None and x.is_cpu:
            return self.on_cpu.forward(x)
        return convolve(x, self.weight, self.bias, self.stride)


class InstanceNorm(nn.Module):
    """In place. torch's own is slow on channels-last, and its batch norm sums too roughly."""

    def forward(self, x: Tensor) -> Tensor:
        x.sub_(x.mean(dim=(2, 3), keepdim=True))
        strips = x.chunk(1 if x.is_cuda else 32, dim=2)  # Whose squares stay in the CPU's cache.
        power = torch.stack([strip.float().square().sum(dim=(2, 3)) for strip in strips]).sum(dim=0)
        return x.mul_((power / x[0, 0].numel() + EPSILON).rsqrt()[..., None, None])


def normalised_conv(state: State, name: str, *, stride: int = 1) -> nn.Module:
    """A convolution with its batch norm folded in or, if it has none, with instance norm."""
    weight, bias = state[f"{name}.0.weight"], state[f"{name}.0.bias"]
    if f"{name}.1.running_var" not in state:
        return nn.Sequential(Conv(weight, bias, stride=stride), InstanceNorm())
    gain = state[f"{name}.1.weight"] * (state[f"{name}.1.running_var"] + EPSILON).rsqrt()
    bias = (bias - state[f"{name}.1.running_mean"]) * gain + state[f"{name}.1.bias"]
    return Conv(weight * gain.view(-1, 1, 1, 1), bias, stride=stride)


class Residual(nn.Module):
    def __init__(self, state: State, name: str) -> None:
        super().__init__()
        halves = f"{name}.downsample.0.weight" in state
        self.first = normalised_conv(state, f"{name}.convnormrelu1", stride=2 if halves else 1)
        self.second = normalised_conv(state, f"{name}.convnormrelu2")
        self.skip = (
            normalised_conv(state, f"{name}.downsample", stride=2) if halves else nn.Identity()
        )

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.second(self.first(x).relu_()).relu_()
        return y.add_(self.skip(x)).relu_()


def encoder(state: State, name: str) -> nn.Module:
    """N×3×H×W to N×256×H/8×W/8."""
    return nn.Sequential(
        normalised_conv(state, f"{name}.convnormrelu", stride=2),
        nn.ReLU(inplace=True),
        *(Residual(state, f"{name}.layer{i}.{j}") for i in (1, 2, 3) for j in (0, 1)),
        Conv.named(state, f"{name}.conv"),
    )


def chain(state: State, *names: str) -> nn.Module:
    """Convolutions with a ReLU between each and the next."""
    layers = [part for name in names for part in (nn.ReLU(inplace=True), Conv.named(state, name))]
    return nn.Sequential(*layers[1:])


class MotionEncoder(nn.Module):
    """The correlations around each match, and the flow so far, to `HIDDEN` channels."""

    def __init__(self, state: State, name: str) -> None:
        super().__init__()
        self.of_matches = chain(state, f"{name}.convcorr1.0", f"{name}.convcorr2.0")
        self.of_flow = chain(state, f"{name}.convflow1.0", f"{name}.convflow2.0")
        # Two spare output channels, for the flow itself, save a concatenation.
        weight, bias = state[f"{name}.conv.0.weight"], state[f"{name}.conv.0.bias"]
        self.joint = Conv(F.pad(weight, (0, 0, 0, 0, 0, 0, 0, 2)), F.pad(bias, (0, 2)))

    def forward(self, matches: Tensor, flow: Tensor) -> Tensor:
        both = torch.cat([self.of_matches(matches), self.of_flow(flow)], dim=1).relu_()
        motion: Tensor = self.joint(both).relu_()
        motion[:, -2:] = flow
        return motion


class Gru(nn.Module):
    """A convolutional GRU over [hidden, context, motion].

    The context never changes, so its third of each convolution is computed once, by `prepare`.
    """

    def __init__(self, state: State, name: str) -> None:
        super().__init__()
        weight, bias = (
            torch.cat([state[f"{name}.conv{gate}.{part}"] for gate in "zrq"])
            for part in ("weight", "bias")
        )
        of_hidden, of_context, of_motion = weight.chunk(3, dim=1)
        changing = torch.cat([of_hidden, of_motion], dim=1)
        gates, candidate = slice(0, 2 * HIDDEN), slice(2 * HIDDEN, None)
        self.gates, self.candidate = Conv(changing[gates]), Conv(changing[candidate])
        self.fixed = nn.ModuleList(Conv(of_context[s], bias[s]) for s in (gates, candidate))

    def prepare(self, context: Tensor) -> list[Tensor]:
        return [conv(context) for conv in self.fixed]

    def forward(self, hidden: Tensor, motion: Tensor, prepared: list[Tensor]) -> Tensor:
        both = torch.cat([hidden, motion], dim=1)
        update, reset = self.gates(both).add_(prepared[0]).sigmoid_().chunk(2, dim=1)
        both[:, :HIDDEN] *= reset
        return hidden.lerp(self.candidate(both).add_(prepared[1]).tanh_(), update)

"""The update of the weights, and its schedule."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from uhdn.training.muon import Muon
from uhdn.training.settings import TrainSettings

# OFENet and OAM's V move all that later layers see, and the last layer tints the whole frame.
SENSITIVE = ("flow.", ".oam.direction.", "refiner.residual.")


def learning_rate(step: int, settings: TrainSettings) -> float:
    """The rate at `step`, counted from 1: a linear warm-up, then half a cosine."""
    steps = settings.steps
    warmup = min(settings.warmup_steps, math.ceil(steps / 10))
    if step <= warmup:
        return settings.rate * step / warmup
    remaining = (1 + math.cos(math.pi * (step - warmup) / (steps - warmup))) / 2
    return settings.rate * (settings.final_rate + (1 - settings.final_rate) * remaining)


class Optimiser:
    """AdamW, or Muon with AdamW for the vectors, whose whole state is a flat table of tensors."""

    def __init__(self, model: nn.Module, settings: TrainSettings, *, float16: bool) -> None:
        self.weights = {name: w for name, w in model.named_parameters() if w.requires_grad}
        self.clip_norm = settings.clip_norm
        groups: dict[bool, dict[float, list[Tensor]]] = defaultdict(lambda: defaultdict(list))
        for name, weight in self.weights.items():
            share = settings.sensitive_rate if any(part in name for part in SENSITIVE) else 1.0
            # Output layers and depthwise kernels are too thin to be treated as matrices.
            is_matrix = weight.ndim > 1 and min(weight.shape[:2]) > 5
            groups[is_matrix and settings.optimiser == "muon"][share].append(weight)

        def listed(muon: bool) -> list[dict[str, Any]]:
            return [{"params": weights, "share": share} for share, weights in groups[muon].items()]

        decay = settings.weight_decay
        self.parts: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(listed(False), betas=(0.9, 0.999), weight_decay=decay, fused=True)
        ]
        if groups[True]:
            self.parts.append(Muon(listed(True), weight_decay=decay))
        self.scaler = torch.GradScaler(enabled=float16)

    def backward(self, loss: Tensor) -> None:
        torch.autograd.backward(self.scaler.scale(loss))

    def step(self, rate: float) -> None:
        for part in self.parts:
            self.scaler.unscale_(part)
        if self.clip_norm:
            self._clip()
        for part in self.parts:
            for group in part.param_groups:
                group["lr"] = rate * group["share"]
            self.scaler.step(part)
            part.zero_grad()
        self.scaler.update()

    def _clip(self) -> None:
        nn.utils.clip_grad_norm_(self.weights.values(), self.clip_norm)
        if self.scaler.is_enabled():
            # The scaler skips only the part that overflowed, but clipping has spoilt the other too.
            for gradient in (w.grad for w in self.weights.values() if w.grad is not None):
                gradient.nan_to_num_(0, 0, 0)

    def state(self) -> dict[str, Tensor]:
        return {
            f"{name}/{key}": value.cpu().contiguous()
            for part in self.parts
            for name, weight in self.weights.items()
            for key, value in part.state.get(weight, {}).items()
        }

    def load_state(self, state: Mapping[str, Tensor]) -> None:
        owner = {w: part for part in self.parts for g in part.param_groups for w in g["params"]}
        for entry, value in state.items():
            name, key = entry.split("/")
            weight = self.weights[name]
            # The fused kernel pairs a weight with its moments by their place in memory.
            place = torch.empty_like(weight) if value.ndim else weight.new_empty(())
            owner[weight].state[weight][key] = place.copy_(value)

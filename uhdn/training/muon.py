"""Muon (Jordan et al., 2024): momentum, with each weight matrix's update made orthogonal.

`torch.optim.Muon` takes no convolutions, and works in bfloat16, which most CPUs emulate.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.9


def orthogonalised(matrix: Tensor) -> Tensor:
    """`matrix` with its singular values brought near 1, by five Newton–Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    # The floor keeps a gradient that is only rounding error from becoming a full step.
    matrix = matrix / (matrix.norm() + 1e-6)
    for _ in range(5):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=3.4445)
    return matrix


class Muon(torch.optim.Optimizer):
    """An update's entries are about 0.6 times the rate, so that AdamW's rate serves here too."""

    def __init__(self, groups: Iterable[dict[str, Any]], *, weight_decay: float) -> None:
        super().__init__(groups, {"weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                state = self.state[weight]
                if not state:
                    state["momentum"] = torch.zeros_like(weight)
                momentum = state["momentum"].lerp_(weight.grad, 1 - MOMENTUM)
                update = orthogonalised(weight.grad.lerp(momentum, MOMENTUM).flatten(1))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                size = 0.6 * max(update.shape) ** 0.5
                weight.sub_(update.reshape(weight.shape), alpha=group["lr"] * size)

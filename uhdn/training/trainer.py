"""One update of the weights, on one process or several."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from uhdn.model import Interpolator
from uhdn.model.precision import autocast, half_type
from uhdn.training.batches import Batch
from uhdn.training.loss import Objective
from uhdn.training.optimiser import Optimiser
from uhdn.training.settings import TrainSettings
from uhdn.training.team import Team
from uhdn.training.triplets import to_unit


class Trainer:
    """Nothing here reads a value back from the device, so the host can run ahead of a GPU."""

    def __init__(
        self,
        model: Interpolator,
        settings: TrainSettings,
        team: Team,
        *,
        mixed: bool,
        accumulate: int = 1,
        compiled: bool = False,
    ) -> None:
        self.model = model.to(team.device).train()
        self.team, self.mixed, self.accumulate = team, mixed, accumulate
        self.batch_size = settings.batch_size
        float16 = mixed and half_type(team.device) == torch.float16
        self.optimiser = Optimiser(model, settings, float16=float16)
        self.objective: nn.Module = Objective(model, settings)
        self.hold_gradients: Callable[[], AbstractContextManager[None]] = nullcontext
        if team.size > 1:
            self.objective = DistributedDataParallel(self.objective)
            self.hold_gradients = self.objective.no_sync
        if compiled:
            self.objective.compile(dynamic=False)

    def step(self, batch: Batch, rate: float) -> Tensor:
        """Learn from this process's part of a batch, and return its share of `loss.TERMS`."""
        frames, times = (tensor.to(self.team.device, non_blocking=True) for tensor in batch)
        count = min(self.accumulate, len(frames))
        parts = zip(frames.tensor_split(count), times.tensor_split(count), strict=True)
        terms = []
        for number, (some, t) in enumerate(parts, 1):
            share = len(some) / self.batch_size
            with self.hold_gradients() if number < count else nullcontext():
                with autocast(self.team.device, self.mixed):
                    loss, values = self.objective(to_unit(some), t)
                # The processes' gradients are averaged, where these shares should be added.
                self.optimiser.backward(loss * (share * self.team.size))
            terms.append(values * share)
        self.optimiser.step(rate)
        return torch.stack(terms).sum(0)

"""The processes that `torchrun` started, or the single one if it did not."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
import torch.distributed as dist
from torch import Tensor

from uhdn.errors import UhdnError
from uhdn.progress import log


@dataclass(frozen=True)
class Team:
    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Only the leader speaks and writes files."""
        return self.rank == 0

    def total(self, values: Tensor) -> Tensor:
        if self.size > 1:
            dist.all_reduce(values)
        return values


@contextmanager
def join_team(device: str) -> Iterator[Team]:
    """`device` is `cpu` or `cuda`. Under `torchrun`, each process takes its own GPU."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Team(torch.device(device))
        return
    place = torch.device(device)
    if device == "cuda":
        place = torch.device(device, int(os.environ.get("LOCAL_RANK", 0)))
        if place.index >= torch.cuda.device_count():
            raise UhdnError("there are more processes than GPUs. Lower --nproc-per-node.")
        torch.cuda.set_device(place)
    dist.init_process_group("nccl" if device == "cuda" else "gloo")
    team, was_disabled = Team(place, dist.get_rank(), dist.get_world_size()), log.disabled
    log.disabled = was_disabled or not team.leads
    try:
        yield team
    finally:
        log.disabled = was_disabled
        dist.destroy_process_group()

"""The batch of each step. It follows from the seed and the step alone.

So a resumed run needs no saved generator, and neither workers nor processes change the data.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from uhdn.errors import UhdnError
from uhdn.training.distortion import Picture
from uhdn.training.samples import Sample
from uhdn.training.team import Team
from uhdn.training.triplets import Drawer

Batch = tuple[Tensor, Tensor]  # N×3×H×W×3 integers, a quarter the bytes of floats; and N times


class Batches(Dataset[Batch | Exception]):
    """Item `step`, from 0, is this process's part of that step's batch."""

    def __init__(
        self, samples: Sequence[Sample], drawer: Drawer, *, size: int, seed: int, team: Team
    ) -> None:
        self.samples, self.drawer, self.size, self.seed = samples, drawer, size, seed
        self.places = np.array_split(np.arange(size), team.size)[team.rank]

    def __getitem__(self, step: int) -> Batch | Exception:
        drawn = []
        for place in (step * self.size + self.places).tolist():
            epoch, index = divmod(place, len(self.samples))
            sample = self.samples[_order(self.seed, epoch, len(self.samples))[index]]
            try:
                drawn.append(self.drawer.draw(sample, np.random.default_rng((self.seed, 1, place))))
            except (UhdnError, OSError) as error:
                return error  # Raised in a worker, it would reach the user inside a traceback.
        return stacked(drawn)


def stacked(drawn: Sequence[tuple[list[Picture], float]]) -> Batch:
    pictures = [picture for triplet, _ in drawn for picture in triplet]
    if len({picture.dtype for picture in pictures}) > 1:
        pictures = [p * np.uint16(257) if p.dtype == np.uint8 else p for p in pictures]
    frames = torch.from_numpy(np.stack(pictures).reshape(-1, 3, *pictures[0].shape))
    return frames, torch.tensor([t for _, t in drawn])


def load(batches: Batches, steps: range, *, workers: int, pin: bool = False) -> Iterator[Batch]:
    """The batches of `steps`, in order, read ahead by `workers` processes."""
    loader = DataLoader(
        batches,
        batch_size=None,
        sampler=steps,
        num_workers=workers,
        pin_memory=pin,
        worker_init_fn=_one_thread,
        generator=torch.Generator(),  # It would otherwise draw from the caller's.
    )
    for batch in loader:
        if isinstance(batch, Exception):
            raise batch
        yield batch


@lru_cache(maxsize=2)
def _order(seed: int, epoch: int, count: int) -> NDArray[Any]:
    return np.random.default_rng((seed, 0, epoch)).permutation(count)


def _one_thread(worker: int) -> None:
    cv2.setNumThreads(0)

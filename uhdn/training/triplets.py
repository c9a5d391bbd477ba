"""Triplets for training: which three frames of a sample, and how they are cropped and varied."""

from collections.abc import Sequence
from typing import NamedTuple, get_args

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from uhdn.errors import UhdnError
from uhdn.store.files import read_image
from uhdn.training.distortion import Picture, distorted
from uhdn.training.samples import Roots, Sample, find_samples
from uhdn.training.settings import Augmentation, Spacing

SHORT_PX = 10


class Triplet(NamedTuple):
    """Three frames, 3×H×W in 0–1, and the middle one's time from 0 (`first`) to 1 (`last`)."""

    first: Tensor
    middle: Tensor
    last: Tensor
    t: Tensor


class TripletDataset(Dataset[Triplet]):
    """A torch `Dataset` over built datasets, Vimeo-90K, X-Train or folders of frames.

    Each read draws anew from torch's generator, which `DataLoader` seeds for every worker and
    epoch. `crop` is cut down to the smallest sample; with None, frames come whole. `triplets` and
    `augmentation` are as in `TrainSettings`.
    """

    def __init__(
        self,
        datasets: Roots,
        *,
        split: str = "train",
        where: str = "",
        crop: int | None = 256,
        triplets: Spacing = "varied",
        augmentation: Augmentation = "paper",
    ) -> None:
        for value, choices in ((triplets, Spacing), (augmentation, Augmentation)):
            if value not in get_args(choices):
                raise UhdnError(f"{value!r} is not one of: {', '.join(get_args(choices))}.")
        self.samples = find_samples(datasets, split=split, where=where)
        crop = crop and fitting_crop(self.samples, crop)
        self.drawer = Drawer(crop, triplets, augmentation)

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> Triplet:
        rng = np.random.default_rng(int(torch.randint(2**62, ())))
        pictures, t = self.drawer.draw(self.samples[index], rng)
        first, middle, last = to_unit(torch.from_numpy(np.stack(pictures)))
        return Triplet(first, middle, last, torch.tensor(t))


def fitting_crop(samples: Sequence[Sample], crop: int) -> int:
    return min(crop, min(sample.side for sample in samples))


def to_unit(pictures: Tensor) -> Tensor:
    """…×H×W×3 in 8 or 16 bits, as …×3×H×W in 0–1."""
    return pictures.float().div_(torch.iinfo(pictures.dtype).max).movedim(-1, -3)


def choose_frames(
    sample: Sample, spacing: Spacing, rng: np.random.Generator
) -> tuple[int, int, int]:
    """Places of a triplet's first, middle and last frames."""
    length = len(sample.frames)
    widest = length - 1
    if spacing == "fixed":
        return 0, widest // 2, widest
    if spacing == "short" and sample.flow_px > SHORT_PX:
        widest = max(round(widest * SHORT_PX / sample.flow_px), 2)
    gap = int(rng.integers(2, widest + 1))
    first = int(rng.integers(length - gap))
    return first, first + int(rng.integers(1, gap)), first + gap


class Drawer(NamedTuple):
    """Makes a triplet of a sample. All of its chance comes from the generator that it is given."""

    crop: int | None
    spacing: Spacing
    augmentation: Augmentation

    def draw(self, sample: Sample, rng: np.random.Generator) -> tuple[list[Picture], float]:
        """Three H×W×3 pictures, in the depth that they were stored in, and t."""
        first, middle, last = choose_frames(sample, self.spacing, rng)
        pictures = [read_image(sample.frames[place]) for place in (first, middle, last)]
        t = (middle - first) / (last - first)
        height, width, _ = pictures[0].shape
        if len({(picture.shape, picture.dtype) for picture in pictures}) > 1:
            raise UhdnError(f"the frames beside {sample.frames[0]} differ in size or bit depth.")
        if self.crop and self.crop > min(height, width):
            raise UhdnError(
                f"{sample.frames[0]} is {width}×{height}, too small for a crop of {self.crop}.\n"
                f"Use --set crop={min(height, width)}."
            )
        if self.augmentation == "none":
            return self._cropped(pictures, 0.5, 0.5), t
        if self.augmentation == "strong":
            pictures = distorted(pictures, t, self.crop, rng)
        down, across, reverse, *turns = rng.random(6)
        pictures = self._cropped(pictures, down, across)
        # Three coin tosses give the eight flips and quarter turns, each as often.
        if turns[0] < 0.5 and self.crop:
            pictures = [cv2.transpose(picture) for picture in pictures]
        for axis, toss in enumerate(turns[1:]):
            if toss < 0.5:
                pictures = [cv2.flip(picture, axis) for picture in pictures]
        return (pictures[::-1], 1 - t) if reverse < 0.5 else (pictures, t)

    def _cropped(self, pictures: list[Picture], down: float, across: float) -> list[Picture]:
        if not self.crop:
            return pictures
        height, width, _ = pictures[0].shape
        y, x = int(down * (height - self.crop + 1)), int(across * (width - self.crop + 1))
        return [picture[y : y + self.crop, x : x + self.crop] for picture in pictures]

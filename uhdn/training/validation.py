"""Scores on held-out clips, and the preview picture."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from uhdn.model import Interpolator
from uhdn.training.batches import stacked
from uhdn.training.distortion import Picture
from uhdn.training.samples import Sample
from uhdn.training.settings import Spacing
from uhdn.training.triplets import Drawer, fitting_crop, to_unit

MOST_SAMPLES = 96
LARGEST_CROP = 256
PREVIEWS = 6


class Validation:
    """A triplet from each of some samples: spaced as in training, but always the same."""

    def __init__(
        self, samples: Sequence[Sample], spacing: Spacing, count: int = MOST_SAMPLES
    ) -> None:
        drawer = Drawer(fitting_crop(samples, LARGEST_CROP), spacing, "none")
        spread = np.linspace(0, len(samples) - 1, min(count, len(samples))).round().astype(int)
        rng = np.random.default_rng(0)
        self.frames, self.t = stacked([drawer.draw(samples[place], rng) for place in spread])

    @torch.no_grad()
    def run(self, model: Interpolator, batch_size: int) -> tuple[dict[str, float], Picture]:
        """The mean PSNR of the model and of plain averaging, and a picture.

        Its columns are the average of the inputs, the prediction, the truth and 4× the error.
        """
        device = next(model.parameters()).device
        first, truth, last = to_unit(self.frames.to(device)).unbind(1)
        t = self.t.to(device)
        parts = zip(*(torch.split(tensor, batch_size) for tensor in (first, last, t)), strict=True)
        predicted = torch.cat([model(*part) for part in parts])
        average = torch.lerp(first, last, t.view(-1, 1, 1, 1))
        scores = {"validation_psnr": _psnr(predicted, truth), "average_psnr": _psnr(average, truth)}
        rows = torch.cat([average, predicted, truth, 4 * (predicted - truth).abs()], dim=3)
        shown = rows[:: max(len(rows) // PREVIEWS, 1)][:PREVIEWS].movedim(1, 3).flatten(0, 1)
        return scores, (255 * shown.clamp(0, 1)).round().byte().cpu().numpy()


def _psnr(pictures: Tensor, truth: Tensor) -> float:
    errors = (pictures - truth).square().mean((1, 2, 3))
    return float(-10 * errors.clamp_min(1e-10).log10().mean())

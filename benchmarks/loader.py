"""Triplets a second from the loader alone, beside bare decoding of as many PNG files.

python -m benchmarks.loader [DATASET] [--triplets 8000] [--workers 2]

Without DATASET it writes one of 128 px crops, cut from the photographs in UHDN_TEST_DATA.
"""

import os
import time
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import torch
from torch.utils.data import DataLoader, RandomSampler

from uhdn.store.files import encode_png, read_image
from uhdn.training import TripletDataset
from uhdn.training.batches import Batches, load
from uhdn.training.team import Team
from uhdn.training.triplets import Drawer

BATCH = 32


def write_crops(root, count=500):
    photos = sorted(Path(os.environ["UHDN_TEST_DATA"], "photos").glob("*.jpg"))
    pictures, rng = [read_image(path) for path in photos], np.random.default_rng(0)
    for number in range(count):
        picture = pictures[number % len(pictures)]
        y, x = rng.integers(np.array(picture.shape[:2]) - 160)
        (root / str(number)).mkdir()
        for n in range(1, 10):
            crop = picture[y : y + 128, x + 3 * n : x + 3 * n + 128]
            (root / str(number) / f"frame{n}.png").write_bytes(encode_png(crop))
    return root


def rate(batches, count):
    """Triplets a second, not counting the workers' start."""
    batches = iter(batches)
    next(batches)
    start = time.perf_counter()
    done = sum(1 for _ in islice(batches, count))
    return done * BATCH / (time.perf_counter() - start)


@click.command()
@click.argument("dataset", required=False, type=click.Path(path_type=Path))
@click.option("--triplets", default=8000)
@click.option("--workers", default=2)
def main(dataset, triplets, workers):
    count = triplets // BATCH
    with TemporaryDirectory() as folder:
        public = TripletDataset(dataset or write_crops(Path(folder)))
        files = [sample.frames[:3] for sample in public.samples]
        reads = (files[n % len(files)] for n in range((count + 1) * BATCH))
        decoded = (
            [read_image(f) for s in islice(reads, BATCH) for f in s] for _ in range(count + 1)
        )
        floor = rate(decoded, count)
        print(f"bare PNG decoding, one process: {floor:,.0f} triplets/s")

        loaders = {}
        for name, drawer in {
            "uhdn train, paper": public.drawer,
            "uhdn train, tiny": Drawer(96, "short", "strong"),
        }.items():
            team = Team(torch.device("cpu"))
            batches = Batches(public.samples, drawer, size=BATCH, seed=0, team=team)
            loaders[name] = load(batches, range(count + 1), workers=workers)
        sampler = RandomSampler(public, num_samples=(count + 1) * BATCH)
        loaders["TripletDataset"] = DataLoader(public, BATCH, sampler=sampler, num_workers=workers)
        for name, loader in loaders.items():
            speed = rate(loader, count)
            print(f"{name}, {workers} workers: {speed:,.0f} triplets/s, {speed / floor:.2f}× that")


if __name__ == "__main__":
    main()

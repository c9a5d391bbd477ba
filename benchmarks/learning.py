"""A run's learning curve, and its scores beside two baselines that learn nothing.

python -m benchmarks.learning curve RUN -o curve.png
python -m benchmarks.learning scores SOURCE [WEIGHTS]...

SOURCE is a video, or a dataset whose test split has middle frames, such as Middlebury.
"""

from itertools import count
from pathlib import Path

import click
import cv2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from uhdn.datasets import list_frame_sets
from uhdn.footage import Clip, Source, probe, resolve_colour
from uhdn.inference.predictor import Predictor, to_array, to_unit
from uhdn.measure.quality import interpolation_error, psnr
from uhdn.passes.scan import find_cuts
from uhdn.recipe import load_recipe
from uhdn.store.files import read_image


def warp_by_dis(first, last):
    """Move each frame half way along OpenCV's DIS flow (medium preset), and average them."""
    dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    greys = [
        cv2.convertScaleAbs(cv2.cvtColor(p, cv2.COLOR_RGB2GRAY), alpha=255) for p in (first, last)
    ]
    grid = np.dstack(np.meshgrid(*map(np.arange, greys[0].shape[::-1]))).astype(np.float32)
    flows = dis.calc(*greys, None), dis.calc(*greys[::-1], None)
    moved = [
        cv2.remap(picture, grid - flow / 2, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        for picture, flow in zip((first, last), flows, strict=True)
    ]
    return (moved[0] + moved[1]) / 2


def network(weights):
    predictor = Predictor(weights, exact=True)
    return lambda *pair: to_array(next(predictor.predict(*map(predictor.tensor, pair), [0.5])))


@click.group()
def main():
    pass


def triplets_of_dataset(dataset):
    for each in list_frame_sets(dataset, split="test"):
        files = each.frames[0], each.frames[len(each.frames) // 2], each.frames[-1]
        yield [read_image(file) for file in files]


def triplets_of_clip(path, gap):
    """One from each run of nine frames that holds no cut, in the build's colours."""
    source = Source(path=path.absolute(), name=path.name)
    header = probe(source)
    clip = Clip(source, header, resolve_colour(source, header, load_recipe().colour))
    cuts, frames = find_cuts(clip), clip.frames()
    for start, group in zip(count(0, 9), zip(*[frames] * 9, strict=False), strict=False):
        if not any(start < cut < start + 9 for cut in cuts):
            yield [group[4 + step * gap // 2].rgb() for step in (-1, 0, 1)]


@main.command()
@click.argument("source", type=click.Path(path_type=Path))
@click.argument("weights", nargs=-1)
@click.option("--gap", default=8, help="Frames between the two inputs, in a clip.")
def scores(source, weights, gap):
    """Mean PSNR and IE. As in `uhdn eval`, only the average is not rounded."""
    methods = {"warping by DIS": warp_by_dis, **{path: network(path) for path in weights}}
    rows = []
    for triplet in (
        triplets_of_clip(source, gap) if source.is_file() else triplets_of_dataset(source)
    ):
        first, truth, last = map(to_unit, triplet)
        pictures = {
            name: np.rint(255 * method(first, last)) / 255 for name, method in methods.items()
        }
        for name, picture in {"average": (first + last) / 2, **pictures}.items():
            rows.append((name, psnr(picture, truth), interpolation_error(picture, truth)))
    table = pd.DataFrame(rows, columns=["method", "PSNR", "IE"]).groupby("method", sort=False)
    print(table.mean().round(2).assign(triplets=table.size()).to_string(index_names=False))


@main.command()
@click.argument("run", type=click.Path(path_type=Path))
@click.option("-o", "--output", required=True)
def curve(run, output):
    table = pd.read_csv(run / "training.csv", index_col="step")
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    loss, quality = figure.subplots(1, 2)
    loss.plot(table["loss"], color="C0", alpha=0.25)
    loss.plot(table["loss"].rolling(max(len(table) // 20, 1), center=True).mean(), color="C0")
    loss.set(title="Training loss", xlabel="step")
    quality.plot(table["validation_psnr"].dropna(), marker=".", label="network")
    quality.plot(table["average_psnr"].dropna(), "--", color="grey", label="average of the inputs")
    quality.set(title="PSNR on held-out clips", xlabel="step", ylabel="dB")
    quality.legend()
    figure.savefig(output, dpi=110)


if __name__ == "__main__":
    main()

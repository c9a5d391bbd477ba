"""Every command as a whole process, on small and large input. Flow is DIS, to leave RAFT out.

python -m benchmarks.breadth [CASE]...
"""

import shutil
import time
import timeit
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click

import uhdn
from benchmarks.timing import UHDN, Run, run
from benchmarks.workload import UHD, camera_clip, real_data
from tests.made_up import PAPER_SIZE, made_up
from uhdn.demo.render import pan, write_clip
from uhdn.model import build_model, save_weights
from uhdn.store.files import encode_png
from uhdn.store.names import frame_names
from uhdn.training import TripletDataset

LIBRARY = {
    "open_dataset().samples, in Python": lambda root: uhdn.open_dataset(root).samples,
    "stats()": uhdn.stats,
    "TripletDataset(), with a query": partial(TripletDataset, where="flow_px > 20"),
}


def timed(label: str, *arguments: object) -> Run:
    result = run(UHDN, *arguments)
    print(f"{label:52}{result.seconds:8.2f} s {result.peak_gb:5.2f} GB", flush=True)
    return result


def build(label: str, source: Path, *settings: str, workers: int | None = None) -> Path:
    output = source.with_name(f"built-{time.monotonic_ns()}")
    options = [f"--set={setting}" for setting in ("flow.estimator=dis", *settings)]
    timed(label, "build", source, "-o", output, *options, *[f"--workers={workers}"] * bool(workers))
    return output


def start(folder: Path) -> None:
    timed("--help", "--help")
    timed("demo, without training", "demo", folder / "a", "--no-train")
    timed("demo", "demo", folder / "b")


def length(folder: Path) -> None:
    for frames in (500, 5000):
        pictures = pan(0, size=(1280, 720), frames=frames, px_per_frame=2)
        clip = write_clip(folder / f"{frames}.mp4", pictures, options={"crf": "14", "g": "60"})
        build(f"build one 720p clip of {frames} frames", clip)
    build("the same with --workers 1", clip, workers=1)


def clips(folder: Path) -> None:
    for count in (100, 1000):
        card = folder / str(count)
        for seed in range(count):
            write_clip(card / f"{seed}.mp4", pan(seed, size=(320, 180), frames=10, px_per_frame=2))
        timed(f"ingest {count} clips of 10 frames at 180p", "ingest", card)
        output = build("build them", card)
        timed("redo with another threshold", "build", "-o", output, "--set=flow.min_px=4")


def large(folder: Path) -> None:
    for name, size in (("4K", (3840, 2160)), ("8K", (7680, 4320))):
        clip = camera_clip(folder / f"{name}.mp4", 0, frames=18, px_per_group=60, size=size)
        build(f"build two {name} HLG groups, 388 crops each", clip, "crops.total=776")


def infer(folder: Path) -> None:
    """With `tiny`, so that what surrounds the network shows."""
    save_weights(build_model("tiny"), weights := folder / "tiny.safetensors")
    for name, picture in zip(
        frame_names(9), pan(0, size=UHD, frames=9, px_per_frame=4), strict=True
    ):
        (folder / "set/0").mkdir(parents=True, exist_ok=True)
        (folder / "set/0" / name).write_bytes(encode_png(picture))
    timed("eval tiny on one 4K group at 8×", "eval", weights, folder / "set", "--factor=8")
    for number in range(1, 15):
        shutil.copytree(folder / "set/0", folder / f"set/{number}")
    timed("eval it on 15 at 2×", "eval", weights, folder / "set")
    clip = camera_clip(folder / "4K.mp4", 0, frames=9, px_per_group=60)
    timed("interpolate 9 frames of 4K HLG", "interpolate", weights, clip, "-o", folder / "out.mp4")


def raw(folder: Path) -> None:
    (folder / "raw").mkdir()
    for number in range(45):
        shutil.copy(real_data() / "raw/colorchart.dng", folder / "raw" / f"{number}.dng")
    build("build 45 DNG frames of 2 MP", folder / "raw", "flow.min_px=0", "crops.min_px=0")


def paper(folder: Path) -> None:
    dataset = made_up(folder / "dataset", **PAPER_SIZE).root
    for command in ("stats", "report", "verify"):
        timed(f"{command}, on 50,400 samples", command, dataset)
    for label, call in LIBRARY.items():
        seconds = timeit.timeit(partial(call, dataset), number=1)
        print(f"{label:52}{seconds:8.2f} s", flush=True)
    for format in ("uhdn", "vimeo", "webdataset", "parquet"):
        timed(
            f"export them as {format}", "export", dataset, "-o", folder / format, "--format", format
        )
        shutil.rmtree(folder / format)
    steps = "--model=tiny", "--steps=20", "--batch-size=8"
    timed("train tiny on them for 20 steps", "train", dataset, "-o", folder / "run", *steps)


CASES = {case.__name__: case for case in (start, length, clips, large, raw, paper, infer)}


@click.command(help=__doc__)
@click.argument("cases", nargs=-1, type=click.Choice(list(CASES)))
def main(cases: tuple[str, ...]) -> None:
    for case in cases or CASES:
        with TemporaryDirectory() as folder:
            CASES[case](Path(folder))


if __name__ == "__main__":
    main()

"""The scan's time as a multiple of bare PyAV decoding, on the same clip in the same run.

python -m benchmarks.scan          on a rendered 4K 120 fps 10-bit 4:2:2 HLG HEVC clip at 280 Mb/s
python -m benchmarks.scan CLIP
"""

import os
import timeit
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import click
import numpy as np
import pandas as pd

from benchmarks.workload import camera_clip
from uhdn.footage import Clip, find_sources, probe, resolve_colour
from uhdn.passes.scan import join_spans, scan_span
from uhdn.recipe import load_recipe


def open_clip(path: Path) -> Clip:
    (source,) = find_sources(path)
    header = probe(source)
    return Clip(source, header, resolve_colour(source, header, load_recipe().colour))


def scan_clip(clip: Clip, threads: int = 2) -> pd.DataFrame:
    tables = [scan_span(clip, span, threads=threads) for span in clip.spans()]
    return join_spans([table.drop_columns(["thumbnail", "detail"]) for table in tables]).to_pandas()


def decode(path: Path, threads: int) -> int:
    with av.open(path) as container:
        stream = container.streams.video[0]
        stream.cctx.thread_type, stream.cctx.thread_count = "AUTO", threads
        return sum(1 for _ in container.decode(stream))


@click.command(help=__doc__)
@click.argument("path", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--frames", default=90, help="Of the rendered clip.")
@click.option("--height", default=2160, help="Of the rendered clip.")
@click.option("--threads", default=os.cpu_count(), help="Of the decoder, on both sides.")
@click.option("--repeats", default=3, help="The best of so many turns counts.")
def main(path: Path | None, frames: int, height: int, threads: int, repeats: int) -> None:
    with TemporaryDirectory() as folder:
        path = path or camera_clip(
            Path(folder, "clip.mp4"),
            0,
            frames=frames,
            px_per_group=40,
            size=(height * 16 // 9, height),
        )
        clip, count = open_clip(path), decode(path, threads)
        jobs = lambda: decode(path, threads), lambda: scan_clip(clip, threads)
        turns = [[timeit.timeit(job, number=1) for job in jobs] for _ in range(repeats)]
        rate = 8e-6 * path.stat().st_size / count * (clip.header.playback_fps or np.nan)
    bare, scan = 1000 * np.min(turns, axis=0) / count
    header = clip.header
    print(f"{count} frames of {header.width}×{header.height} {header.codec} at {rate:.0f} Mb/s")
    print(f"decoding {bare:.1f} ms a frame, the scan {scan:.1f} ms: {scan / bare:.2f}×")


if __name__ == "__main__":
    main()

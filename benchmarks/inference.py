"""What scoring and interpolating cost, and how well the original frames survive.

python -m benchmarks.inference speed [--height 1080] [--model tiny] [--frames 6]
UHDN_TEST_DATA=... python -m benchmarks.inference fidelity
"""

import multiprocessing
import os
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import av
import click
import numpy as np
import torch
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from uhdn.demo.render import pan, write_clip
from uhdn.footage.picture import plane_array
from uhdn.inference.encoder import DEFAULT_CRF
from uhdn.inference.interpolate import interpolate
from uhdn.inference.predictor import Predictor, to_unit
from uhdn.inference.timeline import Retiming
from uhdn.inference.video import interpolate_video
from uhdn.measure.quality import ssim_2d, ssim_3d
from uhdn.model import build_model, save_weights


@click.group()
def main():
    pass


def seconds(call, *arguments, **options):
    start = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - start


def timed_interpolation(weights, source):
    """Seconds, and the process's peak memory in GB."""
    took = seconds(interpolate, weights, source, source.with_stem(f"{source.stem}-out"))
    return took, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


@main.command()
@click.option("--height", default=1080)
@click.option("--model", default="tiny")
@click.option("--frames", default=6)
def speed(height, model, frames):
    """SSIM against scikit-image; a short and a long HLG video against the network alone."""
    size = height * 16 // 18 * 2, height
    with TemporaryDirectory() as name:
        weights, runs = Path(name, "model.safetensors"), {}
        save_weights(build_model(model), weights)
        for count in frames, 10 * frames:
            pictures = pan(0, size=size, frames=count, px_per_frame=3.0)
            source = write_clip(Path(name, f"{count}.mp4"), pictures, hlg=True)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                runs[count] = process.submit(timed_interpolation, weights, source).result()
        network = Predictor(weights)
    pair = [to_unit(picture) for picture in pan(0, size=size, frames=2, px_per_frame=3.0)]
    tensors = [network.tensor(picture) for picture in pair]
    alone = min(seconds(lambda: list(network.predict(*tensors, [0.5]))) for _ in range(3))
    for count, (took, peak) in runs.items():
        ratio = took / (count - 1) / alone
        print(f"{count} frames: {took:.1f} s, {ratio:.2f}× the network alone, {peak:.2f} GB")
    stock = seconds(structural_similarity, *pair, data_range=1, channel_axis=2)
    for ssim in ssim_2d, ssim_3d:
        took = seconds(ssim, *pair)
        print(f"{ssim.__name__}: {took:.3f} s, {stock / took:.1f}× the speed of scikit-image's 2-D")


@main.command()
@click.option("--frames", default=8)
def fidelity(frames):
    """Luma PSNR of the original frames after doubling the start of each real clip."""
    # Only the encoder touches those frames, so a cross-fade can stand in for the network.
    fade = SimpleNamespace(
        device="cpu", between=lambda a, b, times: (torch.lerp(a, b, t) for t in times)
    )
    scores = []
    with TemporaryDirectory() as name:
        source, output = Path(name, "in.mp4"), Path(name, "out.mp4")
        for clip in sorted(Path(os.environ["UHDN_TEST_DATA"], "footage").glob("*.mp4")):
            copy_start(clip, source, frames)
            interpolate_video(fade, source, output, Retiming(2), crf=DEFAULT_CRF, cuts=False)
            with av.open(source) as before, av.open(output) as after:
                kept = islice(after.decode(video=0), 0, None, 2)
                each = [luma_psnr(*two) for two in zip(before.decode(video=0), kept, strict=True)]
            print(f"{clip.name:40} mean {np.mean(each):.1f} dB, worst {min(each):.1f} dB")
            scores += each
    print(f"{len(scores)} frames: mean {np.mean(scores):.1f} dB, worst {min(scores):.1f} dB")


def copy_start(clip, target, frames):
    with av.open(clip) as source, av.open(target, "w") as output:
        stream = output.add_stream_from_template(source.streams.video[0], opaque=True)
        for packet in source.demux(video=0):
            frames -= not packet.is_discard
            if frames < 0:
                return
            packet.stream = stream
            output.mux(packet)


def luma_psnr(first, second):
    top = 2 ** first.format.components[0].bits - 1
    lumas = plane_array(first, 0), plane_array(second, 0)
    return peak_signal_noise_ratio(*lumas, data_range=top)


if __name__ == "__main__":
    main()

"""The network's time and memory, on the CPU or a GPU, beside plain float32.

python -m benchmarks.network inference [--model paper] [--size 640x480 --size 3840x2160]
python -m benchmarks.network training [--model paper] [--batch-size 32] [--crop 128]

Plain is the same network in float32 with PyTorch's defaults. On a GPU, `--compile` adds a row.
Each row runs in a fresh process, so its peak memory is its own.
"""

import multiprocessing
import resource
import statistics
import time
from concurrent.futures import ProcessPoolExecutor

import click
import torch

from uhdn.measure.device import pick_device
from uhdn.model import Interpolator, build_model
from uhdn.model.precision import autocast
from uhdn.training.settings import resolve
from uhdn.training.team import Team
from uhdn.training.trainer import Trainer


def measure(work, device, repeats):
    """Median seconds a call, and peak GB: the GPU's, or the whole process's."""
    on_gpu, times = device == "cuda", []
    for _ in range(3 if on_gpu else min(repeats - 1, 1)):
        work()
    calls = 10 if on_gpu else 1  # queued together, as they are in use
    for _ in range(repeats):
        torch.get_device_module(device).synchronize()
        start = time.perf_counter()
        for _ in range(calls):
            work()
        torch.get_device_module(device).synchronize()
        times.append((time.perf_counter() - start) / calls)
    usage = resource.getrusage(resource.RUSAGE_SELF)
    peak = torch.cuda.max_memory_allocated() if on_gpu else 1024 * usage.ru_maxrss
    return statistics.median(times), peak / 1e9


def infer(way, device, repeats, preset, size):
    torch.backends.cudnn.benchmark = way != "plain"
    model = build_model(preset).to(device).eval()
    if way == "compiled":
        model.compile(mode="reduce-overhead", dynamic=False)
    width, height = map(int, size.split("x"))
    first, last = torch.rand(2, 1, 3, height, width, device=device)
    with torch.inference_mode(), autocast(device, way != "plain"):
        return measure(lambda: model(first, last), device, repeats)


def learn(way, device, repeats, preset, batch_size, crop):
    torch.backends.cudnn.benchmark = way != "plain"
    config, settings = resolve(preset, {"batch_size": batch_size})
    team, mixed, compiled = Team(torch.device(device)), way != "plain", way == "compiled"
    trainer = Trainer(Interpolator(config), settings, team, mixed=mixed, compiled=compiled)
    frames = torch.randint(256, (batch_size, 3, crop, crop, 3), dtype=torch.uint8, device=device)
    times = torch.full((batch_size,), 0.5, device=device)
    return measure(lambda: trainer.step((frames, times), 1e-5), device, repeats)


def compare(title, job, *arguments, device, repeats, mixed, compiled):
    device = pick_device(device)
    ways = ["plain"] + ["mixed"] * (mixed or device == "cuda") + ["compiled"] * compiled
    hardware = torch.cuda.get_device_name() if device == "cuda" else "CPU"
    seconds = {}
    for way in ways:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            seconds[way], peak = process.submit(job, way, device, repeats, *arguments).result()
        print(
            f"{title}, {hardware}, {way}: {1000 * seconds[way]:,.1f} ms, {peak:.2f} GB, "
            f"{seconds['plain'] / seconds[way]:.2f}× plain"
        )


def common(command):
    for option in (
        click.option("--model", default="paper"),
        click.option("--device", default="auto"),
        click.option("--repeats", default=3, help="With 1, the CPU does not warm up."),
        click.option("--mixed", is_flag=True, help="Also time bfloat16 on the CPU."),
        click.option("--compile", "compiled", is_flag=True),
    ):
        command = option(command)
    return command


@click.group()
def main():
    pass


@main.command()
@click.option("--size", "sizes", multiple=True, default=["640x480", "3840x2160"])
@common
def inference(sizes, model, **how):
    for size in sizes:
        compare(f"{model} at {size}", infer, model, size, **how)


@main.command()
@click.option("--batch-size", default=32)
@click.option("--crop", default=128)
@common
def training(batch_size, crop, model, **how):
    compare(f"{model}, a step of {batch_size}×{crop}²", learn, model, batch_size, crop, **how)


if __name__ == "__main__":
    main()

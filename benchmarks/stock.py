"""The baseline: the paper's dataset section from stock parts, with no intermediate files.

python -m benchmarks.stock PLAN.json WEIGHTS OUTPUT

The plan gives, for each clip, the first frame of each group and how many crops to take from it,
so that both sides do the same work. The baseline is spared the blur and similarity filters.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np
import scenedetect
import torch
from torchvision.models.optical_flow import raft_large

CROP, LENGTH, MIN_PX = 128, 9, 3


def load_raft(weights: Path, device: str = "cpu") -> torch.nn.Module:
    model = raft_large()
    model.load_state_dict(torch.load(weights, weights_only=True))
    return model.eval().to(device)


@torch.no_grad()
def stock_flow(model: torch.nn.Module, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """h×w×2 flow between RGB pictures, which are padded to a multiple of 8 if need be."""
    height, width = first.shape[:2]
    padding = (0, -height % 8), (0, -width % 8), (0, 0)
    device = next(model.parameters()).device
    a, b = (
        torch.from_numpy(np.pad(rgb, padding, "edge"))
        .to(device)
        .permute(2, 0, 1)[None]
        .contiguous()
        for rgb in (first, last)
    )
    flow = model(a / 127.5 - 1, b / 127.5 - 1, num_flow_updates=12)[-1]
    return flow[0, :, :height, :width].permute(1, 2, 0).cpu().numpy()


def groups_of(path: str, firsts: list[int]) -> Iterator[tuple[int, list[np.ndarray]]]:
    """Only the frames of wanted groups are converted, and decoding ends with the last of them."""
    with av.open(path) as container:
        stream = container.streams.video[0]
        stream.cctx.thread_type = "AUTO"
        graph = av.filter.Graph()
        hdr = stream.cctx.color_trc in (16, 18)
        tone_map = "out_primaries=bt709:out_transfer=bt709:intent=perceptual" if hdr else None
        scale, to_rgb = graph.add("scale", tone_map), graph.add("format", "rgb24")
        nodes = graph.add_buffer(template=stream), scale, to_rgb, graph.add("buffersink")
        graph.link_nodes(*nodes).configure()
        frames = []
        for index, frame in enumerate(container.decode(stream)):
            if index >= firsts[0]:
                graph.push(frame)
                frames.append(np.rot90(graph.pull().to_ndarray(), frame.rotation // 90))
            if len(frames) == LENGTH:
                yield firsts[0], frames
                frames, firsts = [], firsts[1:]
                if not firsts:
                    return


def hf_ratio(rgb: np.ndarray) -> float:
    power = abs(np.fft.fft2(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY))) ** 2
    radius = np.hypot(np.fft.fftfreq(len(power))[:, None], np.fft.fftfreq(power.shape[1]))
    return float(power[radius > 0.2].sum() / max(power.sum(), 1))


def main(plan: Path, weights: Path, output: Path) -> None:
    model = load_raft(weights, "cuda" if torch.cuda.is_available() else "cpu")
    rng, means, samples = np.random.default_rng(0), {}, []
    for path, groups in json.loads(plan.read_text()).items():
        scenedetect.detect(path, scenedetect.ContentDetector())
        for first, frames in groups_of(path, sorted(map(int, groups))):
            height, width = frames[0].shape[:2]
            scale = min(1, 1080 / min(height, width))
            ends = (
                cv2.resize(frames[i], None, None, scale, scale, cv2.INTER_AREA) for i in (0, -1)
            )
            length = np.linalg.norm(stock_flow(model, *ends), axis=2) / scale
            length = cv2.resize(length, (width, height))
            means[f"{path}:{first}"] = float(length.mean())
            wanted = len(samples) + groups[str(first)]
            for y, x in rng.integers(0, (height - CROP + 1, width - CROP + 1), (20_000, 2)):
                if len(samples) == wanted:
                    break
                box = np.s_[y : y + CROP, x : x + CROP]
                if MIN_PX <= (flow_px := length[box].mean()) <= 1.3 * CROP:
                    folder = output / str(len(samples))
                    folder.mkdir(parents=True)
                    for number, rgb in enumerate(frames, start=1):
                        bgr = cv2.cvtColor(rgb[box], cv2.COLOR_RGB2BGR)
                        cv2.imwrite(str(folder / f"frame{number}.png"), bgr)
                    samples.append((flow_px, hf_ratio(frames[LENGTH // 2][box])))
    table1 = np.percentile(samples, [25, 50, 75], axis=0).tolist()
    print(json.dumps({"flow_px": means, "samples": len(samples), "table1": table1}))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

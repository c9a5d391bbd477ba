"""Scoring a network on a dataset, beside the plain average of its inputs."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uhdn.datasets import FrameSet, locate
from uhdn.errors import UhdnError
from uhdn.inference.predictor import Predictor, to_array, to_unit
from uhdn.inference.protocols import Protocol, Ssim, choose_sequences, find_protocol
from uhdn.inference.results import Evaluation, Row, Score, mean_row, mean_score
from uhdn.measure import quality
from uhdn.progress import track
from uhdn.store.dataset import open_dataset
from uhdn.store.files import read_image

FLOW_EDGES_PX = (0, 8, 16, 32, 64, 128)
SMALLEST_SIDE = 11
THREADS = 4

Pictures = list[NDArray[Any]]


def evaluate(
    weights: str | Path,
    dataset: str | Path,
    *,
    benchmark: str | None = None,
    factor: int | None = None,
    split: str | None = None,
    listing: str | Path | None = None,
    ssim: Ssim | None = None,
    flow_scale: float | None = None,
    flow_weights: str | Path | None = None,
    tta: bool = False,
    device: str = "auto",
) -> Evaluation:
    """Score `weights` on the test split of `dataset`.

    `benchmark` is a key of `PROTOCOLS`, and by default follows from the folder's layout. `factor`,
    `ssim` and `flow_scale` override its protocol. `listing` is a file of the sequences to score.
    """
    benchmark, protocol = find_protocol(benchmark or locate(dataset)[0])
    overrides: dict[str, Any] = {"factor": factor, "ssim": ssim, "flow_scale": flow_scale}
    protocol = replace(protocol, **{k: v for k, v in overrides.items() if v is not None})
    split = split or ("train" if protocol.layout == "xtrain" else "test")
    sequences = choose_sequences(
        Path(dataset), protocol, split=split, listing=Path(listing) if listing else None
    )
    paths = [protocol.frames(sequence) for sequence in sequences]
    flows = _recorded_flows(dataset) if protocol.layout == "uhdn" else {}
    network = Predictor(
        weights,
        device=device,
        flow_scale=protocol.flow_scale,
        flow_weights=flow_weights,
        tta=tta,
        exact=True,
    )

    with ThreadPoolExecutor(THREADS) as pool:
        loaded = zip(sequences, _read_ahead(paths, protocol, pool), strict=True)
        rows = [
            _score_sequence(sequence, pictures, flows.get(sequence.name), network, protocol, pool)
            for sequence, pictures in track(loaded, "Scoring", len(sequences))
        ]
    return Evaluation(
        **dict(mean_row(_printable(Path(dataset).resolve().name), rows)),
        benchmark=benchmark,
        split=split,
        factor=protocol.factor,
        rounded=protocol.rounded,
        ssim_kind=protocol.ssim,
        flow_scale=protocol.flow_scale,
        tta=tta,
        breakdown=_break_down(rows, protocol.layout),
        sequences=rows,
    )


def _recorded_flows(dataset: str | Path) -> dict[str, float]:
    samples = open_dataset(locate(dataset, "uhdn")[1]).samples
    return dict(zip(samples["sample_id"], samples["flow_px"], strict=True))


def _read_ahead(
    paths: Sequence[Sequence[str]], protocol: Protocol, pool: Executor
) -> Iterator[Pictures]:
    """Each sequence's pictures. The next one's are decoded meanwhile."""
    reads = (pool.map(lambda path: protocol.fit(read_image(path)), each) for each in paths)
    return (list(current) for current, _ in pairwise(chain(reads, [iter([])])))


def _score_sequence(
    sequence: FrameSet,
    pictures: Pictures,
    flow_px: float | None,
    network: Predictor,
    protocol: Protocol,
    pool: Executor,
) -> Row:
    _check_pictures(sequence, pictures)
    first, last, truths = to_unit(pictures[0]), to_unit(pictures[-1]), pictures[1:-1]
    times = [step / protocol.factor for step in range(1, protocol.factor)]
    predictions = network.predict(network.tensor(first), network.tensor(last), times)

    def score_average(time: float, truth: NDArray[Any]) -> Score:
        # Half of its values lie midway between two levels, so rounding would be arbitrary.
        return _score(first + time * (last - first), truth, replace(protocol, rounded=False))

    averages = pool.map(score_average, times, truths)
    scores = [
        pool.submit(_score, to_array(predicted), truth, protocol)
        for predicted, truth in zip(predictions, truths, strict=True)
    ]
    return Row(
        **dict(mean_score([score.result() for score in scores])),
        name=_printable(sequence.name),
        count=1,
        baseline=mean_score(list(averages)),
        flow_px=flow_px,
    )


def _check_pictures(sequence: FrameSet, pictures: Pictures) -> None:
    if len({picture.shape for picture in pictures}) > 1:
        raise UhdnError(f"the frames of {sequence.name} differ in size. Remove or replace it.")
    if min(pictures[0].shape[:2]) < SMALLEST_SIDE:
        raise UhdnError(f"{sequence.name} is too small: SSIM needs {SMALLEST_SIDE} px a side.")
    if any(picture.dtype.kind != "u" for picture in pictures):
        raise UhdnError(f"{sequence.name} is neither 8-bit nor 16-bit. Convert it to PNG.")


def _score(predicted: quality.Picture, truth: NDArray[Any], protocol: Protocol) -> Score:
    if protocol.rounded:
        predicted = to_unit(np.rint(predicted * np.iinfo(truth.dtype).max).astype(truth.dtype))
    pair = predicted, to_unit(truth)
    ssim = quality.ssim_3d if protocol.ssim == "3d" else quality.ssim_2d
    return Score(psnr=quality.psnr(*pair), ssim=ssim(*pair), ie=quality.interpolation_error(*pair))


def _break_down(rows: list[Row], layout: str) -> list[Row]:
    groups = defaultdict(list)
    if layout == "uhdn":
        names = [f"flow {low}–{high} px" for low, high in pairwise(FLOW_EDGES_PX)]
        names.append(f"flow {FLOW_EDGES_PX[-1]} px and up")
        for row in sorted(rows, key=lambda row: row.flow_px or 0):
            groups[names[bisect_right(FLOW_EDGES_PX, row.flow_px or 0) - 1]].append(row)
    elif layout in ("snu-film", "xtest", "xiph"):
        for row in rows:
            groups[row.name.partition("/")[0]].append(row)
    return [mean_row(name, members) for name, members in groups.items()]


def _printable(name: str) -> str:
    """A file's name may hold control codes, or bytes that are not UTF-8."""
    return "".join(letter if letter.isprintable() else "\ufffd" for letter in name)

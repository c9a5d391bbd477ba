"""What an evaluation found, and its table."""

from collections.abc import Sequence
from statistics import fmean

from pydantic import BaseModel
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from uhdn.inference.protocols import Ssim

SEQUENCES_SHOWN = 20
SSIM_KINDS = {"3d": "3-D SSIM (11×11×11 Gaussian)", "2d": "2-D SSIM (scikit-image's, 7×7)"}


class Score(BaseModel, frozen=True):
    psnr: float
    """In dB."""
    ssim: float
    ie: float
    """The mean absolute error, on a scale of 0–255."""


class Row(Score, frozen=True):
    """The network's mean score on `count` sequences."""

    name: str
    count: int
    baseline: Score
    """The score of the inputs' average, weighted by time and never rounded."""
    flow_px: float | None = None
    """Mean motion from first frame to last, where the dataset records it."""


class Evaluation(Row, frozen=True):
    """The result on a whole dataset. `name` is the dataset's."""

    benchmark: str
    split: str
    factor: int
    rounded: bool
    ssim_kind: Ssim
    flow_scale: float | None
    tta: bool
    breakdown: list[Row]
    """By motion on our own datasets; by list, type or clip on those that have them."""
    sequences: list[Row]


def mean_score(scores: Sequence[Score]) -> Score:
    return Score(**{key: fmean(getattr(s, key) for s in scores) for key in Score.model_fields})


def mean_row(name: str, rows: Sequence[Row]) -> Row:
    flows = [row.flow_px for row in rows if row.flow_px is not None]
    return Row(
        **dict(mean_score(rows)),
        name=name,
        count=len(rows),
        baseline=mean_score([row.baseline for row in rows]),
        flow_px=fmean(flows) if flows else None,
    )


def format_evaluation(result: Evaluation, *, every_sequence: bool = False) -> str:
    """A table, with a row for each sequence if they are few or if `every_sequence` is set."""
    headings = "Count", "PSNR", "SSIM", "IE", "Average\nPSNR", "\nSSIM", "\nIE", "Gain\ndB"
    table = Table("", *(Column(h, justify="right") for h in headings), box=box.SIMPLE_HEAD)
    shown = result.sequences if every_sequence or result.count <= SEQUENCES_SHOWN else []
    for rows in (shown, result.breakdown, [mean_row("All", result.sequences)]):
        for row in rows:
            gain = f"{row.psnr - row.baseline.psnr:+.2f}"
            table.add_row(Text(row.name), str(row.count), *_cells(row), *_cells(row.baseline), gain)
        table.add_section()
    console = Console(width=1000, color_system=None)
    with console.capture() as capture:
        console.print(table)
    method = [
        f"{result.benchmark} protocol",
        f"{result.split} split",
        f"{result.factor}×",
        "rounded" if result.rounded else "not rounded",
        SSIM_KINDS[result.ssim_kind],
        *([f"flow at {result.flow_scale:g} of full size"] if result.flow_scale else []),
        *(["test-time augmentation"] if result.tta else []),
    ]
    lines = [line.rstrip() for line in capture.get().splitlines()]
    legend = "`Average` scores the average of the two inputs; `Gain` is the network's PSNR over it."
    return "\n".join([f"{result.name}: {', '.join(method)}", *lines, legend])


def _cells(score: Score) -> tuple[str, str, str]:
    return f"{score.psnr:.2f}", f"{score.ssim:.4f}", f"{score.ie:.2f}"

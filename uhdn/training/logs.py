"""What a run records: a CSV file, the same numbers for TensorBoard, and preview pictures."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from torch.utils.tensorboard import SummaryWriter

from uhdn.store.files import encode_png, replacing
from uhdn.training.loss import TERMS

CSV = "training.csv"
COLUMNS = ("step", "rate", *TERMS, "validation_psnr", "average_psnr")


class Logs:
    """Opened at the step that a run resumes from. What was logged after that step goes."""

    def __init__(self, run: Path, step: int) -> None:
        self.run = run
        lines = (run / CSV).read_text().splitlines(keepends=True) if (run / CSV).exists() else []
        whole = (line for line in lines[1:] if step and line.endswith("\n"))
        kept = [line for line in whole if int(line.partition(",")[0]) <= step]
        with replacing(run / CSV) as partial:
            partial.write_text("".join([",".join(COLUMNS) + "\n", *kept]))
        self.board = SummaryWriter(str(run / "tensorboard"), purge_step=step + 1)

    def numbers(self, step: int, values: Mapping[str, float]) -> None:
        with (self.run / CSV).open("a", newline="") as file:
            row = {"step": step} | {name: f"{value:.6g}" for name, value in values.items()}
            csv.DictWriter(file, COLUMNS, lineterminator="\n").writerow(row)
        for name, value in values.items():
            self.board.add_scalar(name, value, step)

    def preview(self, step: int, picture: NDArray[Any]) -> None:
        folder = self.run / "previews"
        folder.mkdir(exist_ok=True)
        with replacing(folder / f"step{step:07d}.png") as partial:
            partial.write_bytes(encode_png(picture))
        self.board.add_image("preview", picture, step, dataformats="HWC")
        self.board.flush()

    def close(self) -> None:
        self.board.close()

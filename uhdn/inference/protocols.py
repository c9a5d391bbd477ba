"""How each benchmark is scored, so that results can stand beside published ones."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any, Literal

import cv2
from numpy.typing import NDArray

from uhdn.datasets import FrameSet, list_frame_sets
from uhdn.datasets.frames import read_list
from uhdn.datasets.layouts import SNU_FILM_LISTS
from uhdn.errors import UhdnError

WIDTH_2K, HEIGHT_2K = 2048, 1080
Ssim = Literal["3d", "2d"]


@dataclass(frozen=True)
class Protocol:
    """A sequence's first and last frames are the inputs, and `factor` − 1 others the truth."""

    layout: str
    factor: int = 2
    rounded: bool = True
    """Whether predictions are rounded to the truth's bit depth before they are scored."""
    ssim: Ssim = "3d"
    to_2k: Literal["resize", "crop"] | None = None
    flow_scale: float | None = None
    prefix: str = ""
    """Only sequences whose names start with this count."""
    needs_list: bool = False

    def fit(self, picture: NDArray[Any]) -> NDArray[Any]:
        """The picture as it is scored."""
        height, width = picture.shape[:2]
        if self.to_2k == "resize":
            return cv2.resize(picture, (WIDTH_2K, HEIGHT_2K), interpolation=cv2.INTER_AREA)
        if self.to_2k == "crop":
            top, left = max(height - HEIGHT_2K, 0) // 2, max(width - WIDTH_2K, 0) // 2
            return picture[top : top + HEIGHT_2K, left : left + WIDTH_2K]
        return picture

    def frames(self, sequence: FrameSet) -> tuple[str, ...]:
        """The two inputs, with the true frames between them."""
        gaps = len(sequence.frames) - 1
        if self.factor < 2 or gaps % self.factor:
            possible = ", ".join(str(n) for n in range(2, gaps + 1) if gaps % n == 0)
            raise UhdnError(
                f"{sequence.name} has {gaps + 1} frames, so it cannot be scored at "
                f"{self.factor}×.\nSet --factor to one of: {possible}."
            )
        return sequence.frames[:: gaps // self.factor]


_SNU_FILM = Protocol("snu-film", rounded=False, flow_scale=0.5)
_XIPH = Protocol("xiph", ssim="2d", flow_scale=0.5)

PROTOCOLS = {
    "uhdn": Protocol("uhdn"),
    "folders": Protocol("folders"),
    "vimeo90k": Protocol("vimeo90k", rounded=False),
    "ucf101": Protocol("ucf101"),
    "middlebury": Protocol("middlebury"),
    "snu-film": _SNU_FILM,
    **{f"snu-film-{name}": replace(_SNU_FILM, prefix=f"{name}/") for name in SNU_FILM_LISTS},
    "xtest-4k": Protocol("xtest", factor=8),
    "xtest-2k": Protocol("xtest", factor=8, to_2k="resize"),
    "xtest-l-4k": Protocol("xtest"),
    "xtest-l-2k": Protocol("xtest", to_2k="resize"),
    "xtrain": Protocol("xtrain", factor=8),
    "xiph-4k": replace(_XIPH, to_2k="crop"),
    "xiph-2k": replace(_XIPH, to_2k="resize"),
    "xiph-l-4k": replace(_XIPH, to_2k="crop", needs_list=True),
    "xiph-l-2k": replace(_XIPH, to_2k="resize", needs_list=True),
}


def find_protocol(benchmark: str) -> tuple[str, Protocol]:
    """A benchmark's full name and its protocol. A name without a size means 4K."""
    for name in (benchmark.lower(), f"{benchmark.lower()}-4k"):
        if name in PROTOCOLS:
            return name, PROTOCOLS[name]
    raise UhdnError(f"there is no benchmark {benchmark!r}.\nChoose from: {', '.join(PROTOCOLS)}.")


def choose_sequences(
    root: Path, protocol: Protocol, *, split: str, listing: Path | None
) -> list[FrameSet]:
    """The sequences that count, of those in `root`."""
    if protocol.needs_list and listing is None:
        raise UhdnError("Xiph-L is a subset of Xiph. Name the file that lists it with --list.")
    found = list_frame_sets(root, layout=protocol.layout, split=split)
    sequences = [each for each in found if each.name.startswith(protocol.prefix)]
    if not sequences:
        raise UhdnError(f"{root} has no test-{protocol.prefix[:-1]}.txt. Choose another list.")
    return _listed(sequences, listing) if listing else sequences


def _listed(sequences: list[FrameSet], listing: Path) -> list[FrameSet]:
    """A line is a sequence's name, or its first, middle and last frame from any machine."""
    names = {sequence.name for sequence in sequences}
    by_files = defaultdict(list)
    for sequence in sequences:
        ends = sequence.frames[:: max(len(sequence.frames) // 2, 1)]
        by_files[tuple(Path(path).name for path in ends)].append(sequence)
    chosen = set()
    for line in read_list(listing):
        paths = [PurePosixPath(path) for path in line.split()]
        alike = by_files[tuple(path.name for path in paths)]
        if len(alike) > 1:
            alike = [s for s in alike if Path(s.frames[0]).parent.name == paths[0].parent.name]
        if line not in names and len(alike) != 1:
            raise UhdnError(
                f"{listing} has the line {line!r}, which is not one sequence of this dataset.\n"
                f"A line is a name, such as {sequences[0].name}, or the paths of three frames."
            )
        chosen.add(line if line in names else alike[0].name)
    if not chosen:
        raise UhdnError(f"{listing} is empty. List one sequence a line.")
    return [sequence for sequence in sequences if sequence.name in chosen]

"""The work that a build sends to its workers. It imports little, as each worker must load it."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
import pyarrow as pa

from uhdn import __version__
from uhdn.box import Box
from uhdn.errors import UhdnError
from uhdn.footage import Clip, Frame, Header, Mark, Source, Span, probe
from uhdn.footage.sony import read_sidecar
from uhdn.measure.background import describe_background
from uhdn.measure.flow.estimators import Estimator
from uhdn.measure.spectrum import hf_ratio
from uhdn.passes.motion import Pair
from uhdn.passes.scan import scan_span
from uhdn.store.cache import key_of
from uhdn.store.files import encode_png
from uhdn.store.names import frame_names


def content_id(source: Source) -> str:
    return f"c{source.fingerprint()[:12]}"


@dataclass(frozen=True)
class Look:
    """A source, and what an earlier look at its place found."""

    source: Source
    stamp: str | None = None
    header: Header | None = None

    def run(self) -> tuple[str, str | None, Header]:
        """Its content's id, a stamp of all that its header depends on, and the header."""
        content, path = content_id(self.source), self.source.path
        if self.source.is_sequence:  # A folder's time says nothing of its files.
            return content, None, probe(self.source)
        versions, sidecar = (__version__, av.__version__), read_sidecar(path).model_dump()
        stamp = key_of(versions, content, path.stat().st_mtime_ns, sidecar)
        # Probing decodes a frame, which would be most of the time that a rebuild takes.
        return content, stamp, (stamp == self.stamp and self.header) or probe(self.source)


@dataclass(frozen=True)
class ClipTask:
    clip_id: str
    clip: Clip
    threads: int

    def spans(self) -> list[Span]:
        return self.clip.spans()


@dataclass(frozen=True)
class ScanSpan(ClipTask):
    number: int
    span: Span

    def run(self) -> pa.Table:
        table = scan_span(self.clip, self.span, threads=self.threads)
        if content_id(self.clip.source) != self.clip_id:
            raise OSError("the file changed while it was read")
        return table


@dataclass(frozen=True)
class DescribeShot:
    key: str
    jpegs: Sequence[bytes]

    def run(self) -> bytes:
        files = (np.frombuffer(jpeg, np.uint8) for jpeg in self.jpegs)
        pictures = (cv2.imdecode(file, cv2.IMREAD_COLOR_RGB) for file in files)
        return describe_background([np.asarray(picture, np.uint8) for picture in pictures])


class Order(NamedTuple):
    """The frames that are wanted of one group, and the named parts of them."""

    clip_id: str
    frames: Sequence[int]
    boxes: dict[str, Box]


@dataclass(frozen=True)
class GroupsTask(ClipTask):
    """Groups that lie close together, so that one read serves them all."""

    orders: list[Order]
    marks: dict[int, Mark]

    def read(self) -> Iterator[tuple[Order, Iterator[Frame]]]:
        frames = self.clip.read(self.marks, threads=self.threads)
        for order in self.orders:
            yield order, islice(frames, len(order.frames))


def read_ends(estimator: Estimator, task: GroupsTask) -> dict[str, Pair]:
    pairs = {}
    for order, frames in task.read():
        [(key, box)] = order.boxes.items()
        size = estimator.working_size(box.width, box.height)
        first, last = (frame.rgb(box, size=size) for frame in frames)
        pairs[key] = Pair(first, last, (box.width, box.height))
    return pairs


class Written(NamedTuple):
    hf_ratio: float
    sha256: str


def write_groups(root: Path, bit_depth: int, task: GroupsTask) -> list[dict[str, Written]]:
    return [_write_group(root, bit_depth, order, frames) for order, frames in task.read()]


def _write_group(
    root: Path, bit_depth: int, order: Order, frames: Iterator[Frame]
) -> dict[str, Written]:
    """Write a group's samples a frame at a time, so that only one frame is ever held."""
    digests = {path: hashlib.sha256() for path in order.boxes}
    ratios, names = {}, frame_names(len(order.frames))
    with _blaming(root):
        for path in order.boxes:
            (root / path).mkdir(parents=True, exist_ok=True)
    for name, frame in zip(names, frames, strict=True):
        for path, box in order.boxes.items():
            rgb = frame.rgb(box, bit_depth=bit_depth)
            if name == names[len(names) // 2]:
                ratios[path] = hf_ratio(rgb)
            png = encode_png(rgb)
            digests[path].update(png)
            with _blaming(root):
                Path(root, path, name).write_bytes(png)
    return {path: Written(ratios[path], digests[path].hexdigest()) for path in order.boxes}


@contextmanager
def _blaming(root: Path) -> Iterator[None]:
    """Tell a fault of the dataset's disk from one of the clip's."""
    try:
        yield
    except OSError as error:
        raise UhdnError(
            f"cannot write to {root}: {error.strerror}.\n"
            "Put that right and run the same command again. Nothing is lost."
        ) from None

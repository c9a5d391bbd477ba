"""The work that a build sends to its workers. It imports little, as each worker must load it."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pyarrow as pa

from uhdn.box import Box
from uhdn.errors import UhdnError
from uhdn.footage import Clip, Header, Mark, Source, Span, probe
from uhdn.measure.background import describe_background
from uhdn.measure.spectrum import hf_ratio
from uhdn.passes.motion import Pair
from uhdn.passes.scan import scan_span
from uhdn.store.files import encode_png
from uhdn.store.names import frame_names


def content_id(source: Source) -> str:
    return f"c{source.fingerprint()[:12]}"


def identify(source: Source) -> tuple[str, Header]:
    return content_id(source), probe(source)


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


@dataclass(frozen=True)
class ReadEnds(ClipTask):
    key: str
    marks: dict[int, Mark]
    box: Box
    working_size: tuple[int, int]

    def run(self) -> Pair:
        frames = self.clip.read(self.marks, threads=self.threads)
        first, last = (frame.rgb(self.box, size=self.working_size) for frame in frames)
        return Pair(first, last, (self.box.width, self.box.height))


class Written(NamedTuple):
    hf_ratio: float
    sha256: str


@dataclass(frozen=True)
class WriteGroup(ClipTask):
    root: Path
    marks: dict[int, Mark]
    boxes: dict[str, Box]
    """By the sample's path."""
    bit_depth: int

    def run(self) -> dict[str, Written]:
        """Write the samples a frame at a time, so that only one frame is ever held."""
        digests = {path: hashlib.sha256() for path in self.boxes}
        ratios, names = {}, frame_names(len(self.marks))
        for name, frame in zip(
            names, self.clip.read(self.marks, threads=self.threads), strict=True
        ):
            for path, box in self.boxes.items():
                rgb = frame.rgb(box, bit_depth=self.bit_depth)
                if name == names[len(names) // 2]:
                    ratios[path] = hf_ratio(rgb)
                png = encode_png(rgb)
                digests[path].update(png)
                with _blaming(self.root):
                    folder = self.root / path
                    if name == names[0]:
                        folder.mkdir(parents=True, exist_ok=True)
                    (folder / name).write_bytes(png)
        return {path: Written(ratios[path], digests[path].hexdigest()) for path in self.boxes}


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

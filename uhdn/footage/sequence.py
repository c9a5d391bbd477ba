"""Read numbered stills as a clip. A missing or broken file leaves a gap in time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import median

from uhdn.errors import FootageError, Reason
from uhdn.footage import raw, stills
from uhdn.footage.colour import Colour
from uhdn.footage.frame import Frame, Key, Mark, Span
from uhdn.footage.header import RGB_MATRIX, Development, Header, Tags
from uhdn.footage.picture import RgbPicture
from uhdn.footage.source import RAW_SUFFIXES, Source

NOMINAL_FPS = 30
"""Spaces the frames of a sequence that states no rate."""
SPAN_STILLS = 48
"""Fewer than a video's span, since a still takes several times as long to decode."""
MAX_INTERVAL_S = 2


def probe_sequence(source: Source) -> Header:
    """From the first of its first few files that decodes."""
    paths = list(source.stills().values())
    _refuse_photographs(paths)
    for path in paths[:4]:
        try:
            return _header(path, len(paths))
        except FootageError as error:
            if error.reason != Reason.UNREADABLE:
                raise
    raise FootageError(Reason.UNREADABLE, "its first frames cannot be decoded")


def _header(path: Path, count: int) -> Header:
    data, suffix = stills.load(path), path.suffix.lower()
    development = raw.development_of(data) if suffix in RAW_SUFFIXES else None
    picture = _picture(data, development)
    fps = stills.frame_rate(data)
    return Header(
        width=picture.size[0],
        height=picture.size[1],
        codec=suffix.removeprefix("."),
        bit_depth=picture.bit_depth,
        frame_estimate=count,
        playback_fps=fps,
        capture_fps=fps,
        tags=Tags(matrix=RGB_MATRIX, full_range=True) if development else stills.image_tags(data),
        is_sequence=True,
        development=development,
    )


def _refuse_photographs(paths: list[Path]) -> None:
    """A camera numbers separate photographs as it does a burst. Only its clock tells them apart."""
    pairs = list(pairwise(paths))
    sampled = pairs[:: len(pairs) // 9 + 1]
    times = [[stills.taken_at(stills.read_head(path)) for path in pair] for pair in sampled]
    gaps = [abs(after - before).total_seconds() for before, after in times if before and after]
    if gaps and median(gaps) > MAX_INTERVAL_S:
        detail = f"these are separate photographs, taken about {median(gaps):.0f} s apart"
        raise FootageError(Reason.UNSUPPORTED, detail)


def _picture(data: bytes, development: Development | None) -> RgbPicture:
    return RgbPicture(raw.develop(data, development) if development else stills.decode_image(data))


@dataclass(frozen=True)
class Sequence:
    """A frame's `pts` is its file's number less the first's, which survives renumbering."""

    source: Source
    header: Header
    colour: Colour

    def spans(self) -> list[Span]:
        numbers = list(self._files())
        keys = [Key(number, number) for number in numbers[SPAN_STILLS::SPAN_STILLS]]
        return [
            Span(start, stop, min(SPAN_STILLS, len(numbers) - index * SPAN_STILLS))
            for index, (start, stop) in enumerate(pairwise([None, *keys, None]))
        ]

    def frames(self, span: Span, *, overlap: bool, threads: int) -> Iterator[Frame]:
        for pts, path in self._files().items():
            if span.start and pts < span.start.pts:
                continue
            beyond = span.stop is not None and pts >= span.stop.pts
            if beyond and not overlap:
                return
            if frame := self._frame(pts, path, beyond=beyond):
                yield frame
                if beyond:
                    return

    def pick(self, marks: Mapping[int, Mark], *, threads: int) -> Iterator[Frame]:
        """The marked frames, for as long as they are where their marks say."""
        files = self._files()
        for mark in marks.values():
            frame = self._frame(mark.pts, files[mark.pts]) if mark.pts in files else None
            if frame is None or frame.mark != mark:
                return
            yield frame

    def _files(self) -> dict[int, Path]:
        files = self.source.stills()
        first = min(files)
        return {number - first: path for number, path in files.items()}

    def _frame(self, pts: int, path: Path, *, beyond: bool = False) -> Frame | None:
        try:
            picture = _picture(stills.load(path), self.header.development)
        except FootageError:
            return None
        time_s = pts / (self.header.playback_fps or NOMINAL_FPS)
        orientation = self.header.orientation
        return Frame(picture, self.colour, orientation, pts=pts, time_s=time_s, beyond=beyond)

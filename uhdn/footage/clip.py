"""A source together with all that is needed to read it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

from uhdn.errors import FootageError, Reason
from uhdn.footage.colour import Colour
from uhdn.footage.decoder import no_frames
from uhdn.footage.frame import Frame, Mark, Span
from uhdn.footage.header import Header
from uhdn.footage.sequence import Sequence
from uhdn.footage.source import Source
from uhdn.footage.video import Video


@dataclass(frozen=True)
class Clip:
    """Holds no open file, so it can be sent to a worker."""

    source: Source
    header: Header
    colour: Colour

    @property
    def _reader(self) -> Video | Sequence:
        kind = Sequence if self.source.is_sequence else Video
        return kind(self.source, self.header, self.colour)

    def spans(self) -> list[Span]:
        """Consecutive parts that can be read side by side. They depend on the footage alone."""
        return self._reader.spans()

    def frames(
        self, span: Span | None = None, *, overlap: bool = False, threads: int = 2
    ) -> Iterator[Frame]:
        """The frames of a span, or of the whole clip, whatever the number of `threads`.

        `overlap` adds the next span's first frame, flagged `beyond`.
        """
        span = span or Span(None, None, self.header.frame_estimate)
        empty = True
        for frame in self._reader.frames(span, overlap=overlap, threads=threads):
            empty = False
            yield frame
        if empty and span.start is None and span.stop is None:
            raise no_frames()

    def read(self, marks: Mapping[int, Mark], *, threads: int = 2) -> Iterator[Frame]:
        """The frames that `frames()` gave these numbers and marks, in ascending order."""
        marks = {number: Mark(*map(int, marks[number])) for number in sorted(marks)}
        found = 0
        for frame in self._reader.pick(marks, threads=threads):
            found += 1
            yield frame
        straight = enumerate(self.frames(threads=threads))
        for number in islice(marks, found, None):
            match = next((frame for index, frame in straight if index == number), None)
            if match is None or not _is_marked(match, marks[number]):
                detail = f"frame {number} is not what it was: the file is damaged or has changed"
                raise FootageError(Reason.UNREADABLE, detail)
            yield match


def _is_marked(frame: Frame, mark: Mark) -> bool:
    """How damage is patched depends on where decoding began, so then only the time can agree."""
    return frame.pts == mark.pts if frame.damaged else frame.mark == mark

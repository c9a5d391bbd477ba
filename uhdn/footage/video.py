"""Read a video file: a span of it in order, or chosen frames."""

import math
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

import av
from av.video.frame import PictureType

from uhdn.footage.colour import Colour
from uhdn.footage.container import Packet, open_video, packets
from uhdn.footage.decoder import (
    MAX_REORDER,
    Decoded,
    Trouble,
    configure,
    crop,
    decode,
    decode_packet,
)
from uhdn.footage.frame import NO_PTS, Frame, Key, Mark, Span
from uhdn.footage.header import Header, check_size
from uhdn.footage.picture import picture_of
from uhdn.footage.seeking import (
    is_clean_start,
    packets_before,
    packets_from,
    seek_saves_work,
    split,
)
from uhdn.footage.source import Source


@dataclass(frozen=True)
class Video:
    source: Source
    header: Header
    colour: Colour

    def spans(self) -> list[Span]:
        with open_video(self.source.path) as stream:
            return split(stream, self.header)

    def frames(self, span: Span, *, overlap: bool, threads: int) -> Iterator[Frame]:
        """Try the quickest way first; each slower one takes over where the last gave up."""
        seek = span.start is not None
        given = 0
        for way in dict.fromkeys([(threads, seek), (1, seek), (1, False)]):
            try:
                for decoded, beyond in islice(self._decode(span, *way), given, None):
                    if overlap or not beyond:
                        yield self._frame(decoded.frame, decoded.shown_at, decoded.damaged, beyond)
                    given += 1
                return
            except Trouble:
                continue

    def _decode(self, span: Span, threads: int, seek: bool) -> Iterator[tuple[Decoded, bool]]:
        """A span's frames, then the first frame beyond it."""
        with open_video(self.source.path) as stream:
            start = span.start
            source = packets_from(stream, start) if start and seek else packets(stream)
            started = start is None
            for decoded in decode(stream, source, threads=threads):
                if start and not started and _has_reached(decoded, start):
                    started = True
                    if seek and not (
                        decoded.frame.pts == start.pts and is_clean_start(decoded.frame)
                    ):
                        raise Trouble
                if started:
                    beyond = span.stop is not None and _has_reached(decoded, span.stop)
                    yield decoded, beyond
                    if beyond:
                        return
            if seek and not started:
                raise Trouble

    def pick(self, marks: Mapping[int, Mark], *, threads: int) -> Iterator[Frame]:
        """The marked frames, for as long as seeking finds them."""
        wanted = deque(marks.values())
        if all(mark.pts != NO_PTS for mark in wanted):
            yield from self._pick(wanted, threads=threads, skip=True)
            yield from self._pick(wanted, threads=threads, skip=False)

    def _pick(self, wanted: deque[Mark], *, threads: int, skip: bool) -> Iterator[Frame]:
        if not wanted:
            return
        times = {mark.pts for mark in wanted}
        with (
            open_video(self.source.path) as stream,
            closing(_Cursor(stream, times, threads=threads, skip=skip)) as cursor,
        ):
            while wanted:
                candidates = (self._frame(frame, frame.pts) for frame in cursor.at(wanted[0].pts))
                found = next((frame for frame in candidates if frame.mark == wanted[0]), None)
                if found is None:
                    return
                wanted.popleft()
                yield found

    def _frame(
        self,
        frame: av.VideoFrame,
        shown_at: int | None,
        damaged: bool = False,
        beyond: bool = False,
    ) -> Frame:
        check_size(frame.width, frame.height)
        crop(frame, self.header.crop)
        base = frame.time_base
        return Frame(
            picture_of(frame, self.header.chroma_siting),
            self.colour,
            self.header.orientation,
            pts=NO_PTS if frame.pts is None else frame.pts,
            time_s=math.nan if shown_at is None or not base else float(shown_at * base),
            damaged=damaged,
            beyond=beyond,
            av_frame=frame,
        )


def _has_reached(decoded: Decoded, key: Key) -> bool:
    """B-frames that follow a keyframe in the file, but are shown before it, belong before it."""
    return decoded.key_position >= key.position and decoded.frame.pict_type != PictureType.B


class _Cursor:
    """Moves forward through a stream, decoding as little as it can."""

    def __init__(self, stream: av.VideoStream, wanted: set[int], *, threads: int, skip: bool):
        self._stream = stream
        self._decoder = configure(stream, threads=threads)
        self._wanted = wanted
        self._skip = skip and self._decoder.name in ("h264", "hevc")
        self._now: int | None = None
        self._frames: Iterator[av.VideoFrame] = iter(())

    def at(self, pts: int) -> Iterator[av.VideoFrame]:
        """The frames with this timestamp: more than one only in a broken file."""
        if self._now is None or seek_saves_work(self._stream, now=self._now, pts=pts):
            self._frames = self._decode(packets_before(self._stream, pts))
        late = 0
        for frame in self._frames:
            if frame.pts == pts:
                yield frame
            late += frame.pts is None or frame.pts > pts
            if late > MAX_REORDER:
                return

    def close(self) -> None:
        """Free the decoder now. The running generator refers back to this object, and keeps it."""
        self._frames = iter(())

    def _decode(self, source: Iterator[Packet]) -> Iterator[av.VideoFrame]:
        for packet in source:
            self._now = packet.pts if packet.dts is None else packet.dts
            if self._skip:
                self._decoder.skip_frame = "DEFAULT" if packet.pts in self._wanted else "NONREF"
            yield from decode_packet(self._decoder, packet) or []
        yield from decode_packet(self._decoder, None) or []

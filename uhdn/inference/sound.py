"""Carrying a video's sound over, in step: copied where it can be, else encoded again."""

import heapq
import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path

import av
from av.container import InputContainer, OutputContainer
from av.stream import Discard

from uhdn.footage.container import Packet, open_container
from uhdn.inference.containers import Container
from uhdn.inference.sound_encoder import add_sound_stream, encode_again
from uhdn.inference.timeline import Clock
from uhdn.progress import log

_LONGEST_PRIMING_S = 0.05  # What an encoder puts before the first sample.
_TYPICAL_PACKET_S = Fraction(1, 50)


class Sound:
    """The packets of every track, to be written as the picture advances."""

    def __init__(self, output: OutputContainer, packets: Iterator[Packet], origin: Fraction):
        self.origin = origin
        """The source's time at which the output starts: when picture or sound first does."""
        self._output, self._packets, self._reached = output, packets, -math.inf

    def write_until(self, output_s: Fraction | float) -> None:
        """Keep level with the picture, or the muxer would hoard one of the two."""
        while self._reached < output_s and (packet := next(self._packets, None)) is not None:
            self._reached = _time(packet)
            self._output.mux(packet)


@contextmanager
def carry_sound(
    path: Path, output: OutputContainer, container: Container, *, picture_s: Fraction, slow: int
) -> Iterator[Sound]:
    """Add the sound tracks of `path`, whose picture starts at `picture_s`, to `output`."""
    with ExitStack() as stack:
        streams = stack.enter_context(open_container(path)).streams
        usable = [s for s in streams.audio if s.cctx and s.cctx.sample_rate]
        if lost := len(streams.audio) - len(usable) + len(streams.subtitles):
            log.warning("Subtitles, and sound that cannot be decoded, are left out: %d.", lost)
        starts = (max(s.start_time or 0, 0) * s.time_base for s in usable)
        origin = min([picture_s, *starts])
        tracks = []
        for source in usable:
            packets = _read(stack.enter_context(open_container(path)), source.index, origin)
            opening = list(islice(packets, 1))
            packets = chain(opening, packets)
            trimmed = any(_time(packet) < -_LONGEST_PRIMING_S for packet in opening)
            fits = container.can_copy(source.cctx.codec.canonical_name, source.cctx.sample_rate)
            if slow == 1 and fits and (container.has_edit_lists or not trimmed):
                target = output.add_stream_from_template(source)
                if source.cctx.layout.name == f"{source.cctx.channels} channels":
                    target.cctx.layout = f"{source.cctx.channels}c"  # MP4 refuses PCM with none.
                tracks.append(_copy(packets, target))
            else:
                target = add_sound_stream(output, container, source.cctx)
                tracks.append(encode_again(packets, target, slow))
            target.disposition = source.disposition
            for key in {"language", "title"} & set(source.metadata):
                target.metadata[key] = source.metadata[key]
        yield Sound(output, iter(heapq.merge(*tracks, key=_time)), origin)


def _time(packet: Packet) -> float:
    return float(packet.pts * packet.time_base)


def _read(source: InputContainer, index: int, origin: Fraction) -> Iterator[Packet]:
    """One track's packets, with times that rise from `origin`."""
    for stream in source.streams:
        stream.discard = Discard.default if stream.index == index else Discard.all
    clock, earliest = Clock(), -math.inf
    with suppress(av.FFmpegError):  # A file that breaks off gives what came before.
        for packet in source.demux(source.streams[index]):
            # An edit list marks what it trims. The lead-in stays, since decoders need it.
            if not packet.size or (packet.is_discard and (packet.pts or 0) > 0):
                continue
            tick = packet.time_base
            stamp = None if packet.pts is None else packet.pts * tick
            time = clock.place(stamp, (packet.duration or 0) * tick or _TYPICAL_PACKET_S)
            packet.pts = packet.dts = int(max(round((time - origin) / tick), earliest))
            earliest = packet.pts + 1
            yield packet


def _copy(packets: Iterable[Packet], target: av.AudioStream) -> Iterator[Packet]:
    for packet in packets:
        packet.stream = target
        yield packet

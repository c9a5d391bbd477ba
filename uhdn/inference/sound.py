"""Carrying a video's sound over, in step: copied where it can be, else encoded again."""

import heapq
import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
from av.container import InputContainer, OutputContainer
from av.filter import Graph
from av.stream import Discard

from uhdn.footage.container import Packet, open_container
from uhdn.inference.containers import Container
from uhdn.inference.timeline import Clock
from uhdn.progress import log

BITS_PER_CHANNEL_S = 128_000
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
        usable = [s for s in streams.audio if s.codec_context and s.sample_rate]
        if lost := len(streams.audio) - len(usable) + len(streams.subtitles):
            log.warning("Subtitles, and sound that cannot be decoded, are left out: %d.", lost)
        starts = (max(s.start_time or 0, 0) * Fraction(s.time_base or 0) for s in usable)
        origin = min([picture_s, *starts])
        tracks = []
        for source in usable:
            packets = _read(stack.enter_context(open_container(path)), source.index, origin)
            if slow == 1 and source.codec.canonical_name in container.copied_sound:
                target = output.add_stream_from_template(source)
                if source.layout.name == f"{source.channels} channels":
                    target.layout = f"{source.channels}c"  # MP4 refuses PCM with no layout.
                tracks.append(_copy(packets, target))
            else:
                target = _add_encoder(output, container, source)
                tracks.append(_encode(_decode(packets), target, slow))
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


def _add_encoder(
    output: OutputContainer, container: Container, source: av.AudioStream
) -> av.AudioStream:
    lossless = source.codec.lossless and not source.codec.lossy
    codec = av.Codec(container.lossless_sound if lossless else container.lossy_sound, "w")
    rate = source.sample_rate
    rate = rate if rate in (codec.audio_rates or [rate]) else 48_000
    target = output.add_stream(codec.name, rate, time_base=Fraction(1, rate))
    assert isinstance(target, av.AudioStream)
    target.layout = f"{source.channels}c"
    target.bit_rate = BITS_PER_CHANNEL_S * source.channels
    return target


def _decode(packets: Iterable[Packet]) -> Iterator[av.AudioFrame]:
    for packet in packets:
        with suppress(av.FFmpegError):  # `aresample` fills the gap with silence.
            yield from packet.decode()


def _encode(frames: Iterator[av.AudioFrame], target: av.AudioStream, slow: int) -> Iterator[Packet]:
    """Slow sound down like a tape, which is exact to the sample, and encode it.

    Keeping the pitch with `atempo` would put it early by 15 ms times `slow`.
    """
    if (first := next(frames, None)) is None:
        return
    graph = Graph()
    graph.link_nodes(
        graph.add_abuffer(
            None, first.sample_rate, first.format, first.layout, time_base=first.time_base
        ),
        graph.add("aresample", f"{target.sample_rate * slow}:async=1:min_hard_comp=0.01"),
        graph.add("asetrate", str(target.sample_rate)),
        graph.add("abuffersink"),
    ).configure()
    position = round((first.time or 0) * slow * target.sample_rate)
    for frame in chain([first], frames, [None]):
        graph.push(frame)
        for stretched in _drain(graph):
            stretched.pts, stretched.time_base = position, Fraction(1, target.sample_rate)
            position += stretched.samples
            yield from target.encode(stretched)
    yield from target.encode(None)


def _drain(graph: Graph) -> Iterator[av.AudioFrame]:
    with suppress(av.BlockingIOError, av.EOFError):
        while isinstance(frame := graph.pull(), av.AudioFrame):
            yield frame

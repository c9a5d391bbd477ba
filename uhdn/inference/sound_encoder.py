"""Encoding a sound track again, perhaps slowed, with each channel left on its own."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain, groupby, product

import av
from av.container import OutputContainer
from av.filter import Graph

from uhdn.errors import UhdnError
from uhdn.footage.container import Packet
from uhdn.inference.containers import Container

BITS_PER_CHANNEL_S = 128_000
# Opus has a mode for up to two channels, one for the usual surround layouts, and one for the rest.
_MODES = {"libopus": [{"mapping_family": family} for family in ("0", "1", "255")]}


def add_sound_stream(
    output: OutputContainer, container: Container, source: av.AudioCodecContext
) -> av.AudioStream:
    """The first way that the container offers in which all of the source's channels fit."""
    names, layouts = [container.lossless_sound], [f"{source.channels}c"]
    if source.codec.lossy or not source.codec.lossless:
        names.insert(0, container.lossy_sound)
    if source.channels > 2 and "channels" not in source.layout.name:  # It names its speakers.
        layouts.insert(0, source.layout.name)
    for name in names:
        rates = av.Codec(name, "w").audio_rates or [source.sample_rate]
        rate = source.sample_rate if source.sample_rate in rates else 48_000
        for options, layout in product(_MODES.get(name, [{}]), layouts):
            if _opens(name, rate, layout, options):
                target = output.add_stream(name, rate, options, time_base=Fraction(1, rate))
                assert isinstance(target, av.AudioStream)
                target.cctx.layout = layout
                target.cctx.bit_rate = BITS_PER_CHANNEL_S * source.channels
                return target
    raise UhdnError(
        f"this kind of file cannot hold {source.layout.name} sound.\nEnd the output's name in .mkv."
    )


def _opens(name: str, rate: int, layout: str, options: dict[str, str]) -> bool:
    trial = av.CodecContext.create(name, "w")
    assert isinstance(trial, av.AudioCodecContext) and trial.codec.audio_formats
    trial.sample_rate, trial.layout, trial.format = rate, layout, trial.codec.audio_formats[0]
    trial.options.update(options)
    try:
        trial.open()
    except av.FFmpegError:
        return False
    return True


def encode_again(packets: Iterable[Packet], target: av.AudioStream, slow: int) -> Iterator[Packet]:
    """A broadcast may change its layout or rate midway. Each stretch is fitted to `target`."""
    rate, position = target.cctx.sample_rate, 0
    for _, frames in groupby(_decode(packets), _kind):
        first = next(frames)
        position = max(position, round((first.time or 0) * slow * rate))
        graph = _fitting(first, target.cctx, slow)
        for frame in chain([first], frames, [None]):
            graph.push(frame)
            for fitted in _drain(graph):
                fitted.pts, fitted.time_base = position, Fraction(1, rate)
                position += fitted.samples
                yield from target.encode(fitted)
    yield from target.encode(None)


def _decode(packets: Iterable[Packet]) -> Iterator[av.AudioFrame]:
    packet = None
    for packet in packets:
        with suppress(av.FFmpegError):  # `aresample` fills the gap with silence.
            yield from packet.decode()
    if packet is not None:
        with suppress(av.FFmpegError):
            yield from packet.stream.decode(None)


def _kind(frame: av.AudioFrame) -> tuple[int, str, str]:
    return frame.sample_rate, frame.format.name, frame.layout.name


def _fitting(first: av.AudioFrame, target: av.AudioCodecContext, slow: int) -> Graph:
    """Sound is slowed like a tape, which is exact to the sample.

    Keeping the pitch with `atempo` would put it early by 15 ms times `slow`.
    """
    assert target.format is not None
    graph, layout = Graph(), target.layout.name
    # With as many channels as the target, only their names change. Else they must be mixed.
    renamed = layout if first.layout.nb_channels == target.channels else first.layout.name
    order = "|".join(map(str, range(first.layout.nb_channels)))
    graph.link_nodes(
        graph.add_abuffer(
            None, first.sample_rate, first.format, first.layout, time_base=first.time_base
        ),
        graph.add("channelmap", map=order, channel_layout=renamed),
        graph.add("aresample", f"{target.sample_rate * slow}:async=1:min_hard_comp=0.01"),
        graph.add("aformat", sample_fmts=target.format.name, channel_layouts=layout),
        graph.add("asetrate", str(target.sample_rate)),
        graph.add("abuffersink"),
    ).configure()
    return graph


def _drain(graph: Graph) -> Iterator[av.AudioFrame]:
    with suppress(av.BlockingIOError, av.EOFError):
        while isinstance(frame := graph.pull(), av.AudioFrame):
            yield frame

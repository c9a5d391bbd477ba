"""Interpolating a video, two frames in memory at a time."""

import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from fractions import Fraction
from itertools import chain, pairwise, repeat
from pathlib import Path

import av
import numpy as np
from torch import Tensor

from uhdn.errors import FootageError, UhdnError
from uhdn.footage import Clip, Colour, Frame, Source, probe, resolve_colour
from uhdn.footage.container import last_packets
from uhdn.footage.transfers import BT709, REC709
from uhdn.inference.containers import container_for
from uhdn.inference.encoder import add_video_stream
from uhdn.inference.planes import Coding, Planes
from uhdn.inference.predictor import Predictor
from uhdn.inference.sound import carry_sound
from uhdn.inference.timeline import Clock, Retiming
from uhdn.passes.scan import find_cuts
from uhdn.progress import log, progress
from uhdn.recipe import load_recipe

UNSTATED_FPS = 25


def interpolate_video(
    network: Predictor, source: Path, target: Path, retiming: Retiming, *, crf: int, cuts: bool
) -> None:
    try:
        _interpolate(network, _open_clip(source), target, retiming, crf=crf, cuts=cuts)
    except FootageError as error:
        raise UhdnError(f"cannot interpolate {source}: {error}") from None
    except av.FFmpegError as error:
        raise UhdnError(
            f"cannot write the video: {error.strerror}.\n"
            "Check that the folder is writable and has room, or try an output that ends in .mkv."
        ) from None


def _open_clip(path: Path) -> Clip:
    source = Source(path=path.absolute(), name="input")
    header = probe(source)
    try:
        colour = resolve_colour(source, header, load_recipe().colour)
    except FootageError:
        # A build must know what it converts. Here nothing is, and any matrix is undone again.
        colour = Colour("sdr", REC709, BT709, header.tags.full_range)
    return Clip(source, header, colour)


def _interpolate(
    network: Predictor, clip: Clip, target: Path, retiming: Retiming, *, crf: int, cuts: bool
) -> None:
    header, container = clip.header, container_for(target)
    rate = Fraction(header.playback_fps or UNSTATED_FPS).limit_denominator(1001)
    frames = _timed(clip.frames(), rate)
    start, first = next(frames)
    coding = Coding.of(first, clip.colour)
    new_rate, tick = retiming.rate(rate), retiming.time_base(_tick(first, rate))
    with ExitStack() as stack:
        # The path is absolute, or FFmpeg would take a name with a colon in it for an address.
        output = stack.enter_context(av.open(str(target.absolute()), "w", container.muxer))
        stream = add_video_stream(
            output, container, header, first, coding, rate=new_rate, time_base=tick, crf=crf
        )
        sound = stack.enter_context(
            carry_sound(clip.source.path, output, container, picture_s=start, slow=retiming.slow)
        )
        output.start_encoding()
        log.info(
            f"{header.width}×{header.height} {coding.format.name}: {float(rate):.5g} fps to "
            f"{float(new_rate):.5g} fps, in {stream.cctx.codec.canonical_name}."
        )
        shot_starts = set(find_cuts(clip) if cuts else [])
        if shot_starts:
            log.info("Cuts, at which a frame is repeated: %d.", len(shot_starts))

        advance = stack.enter_context(progress("Interpolating", header.frame_estimate))
        filler = _Filler(network, coding)
        decoded = ((time - start, coding.planes(f)) for time, f in chain([(start, first)], frames))
        pts = -1
        for number, ((since, this), (until, following)) in enumerate(pairwise(decoded), 1):
            slots = retiming.slots(since, until, rate)
            shares = [0.0 if number in shot_starts else slot.share for slot in slots]
            for slot, planes in zip(slots, filler.fill(this, following, shares), strict=True):
                pts = max(round((start + slot.time - sound.origin) * retiming.slow / tick), pts + 1)
                frame = coding.frame(planes)
                frame.pts, frame.time_base = pts, tick
                frame.duration = round(slot.length * retiming.slow / tick)
                output.mux(stream.encode(frame))
                sound.write_until(pts * tick)
            advance(1)
        output.mux(last_packets(stream))
        sound.write_until(math.inf)


def _timed(frames: Iterable[Frame], rate: Fraction) -> Iterator[tuple[Fraction, av.VideoFrame]]:
    """The decoder's frames, with exact times that only rise.

    The last one comes again at the time when it ends, so that the video keeps its length.
    """
    clock, time = Clock(), None
    for frame in frames:
        assert frame.av_frame is not None
        decoded, tick = frame.av_frame, _tick(frame.av_frame, rate)
        stamp = None if math.isnan(frame.time_s) else round(frame.time_s / tick) * tick
        placed = clock.place(stamp, 1 / rate)
        time = placed if time is None or placed > time else time + 1 / rate / 2
        yield time, decoded
    if time is not None:
        yield time + max((decoded.duration or 0) * tick, 1 / rate), decoded


def _tick(frame: av.VideoFrame, rate: Fraction) -> Fraction:
    """As a `Fraction`, which is what arithmetic makes of PyAV's own rationals."""
    return 1 * frame.time_base if frame.time_base else 1 / rate


class _Filler:
    """Fills one gap after another. Where two gaps meet, their frame is converted only once."""

    def __init__(self, network: Predictor, coding: Coding) -> None:
        self._network, self._coding = network, coding
        self._latest: tuple[Planes, Tensor] | None = None

    def fill(self, first: Planes, last: Planes, shares: list[float]) -> Iterator[Planes]:
        """The frame at each rising share of the way. At 0 it is `first`, untouched."""
        still = all(map(np.array_equal, first, last))
        new = [] if still else [share for share in shares if share > 0]
        yield from repeat(first, len(shares) - len(new))
        if new:
            predicted = self._network.between(self._picture(first), self._picture(last), new)
            yield from map(self._coding.to_planes, predicted)

    def _picture(self, planes: Planes) -> Tensor:
        if self._latest is None or self._latest[0] is not planes:
            self._latest = planes, self._coding.to_picture(planes, self._network.device)
        return self._latest[1]

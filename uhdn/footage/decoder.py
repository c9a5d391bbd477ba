"""Packets to frames, with the damaged ones known.

A decoder conceals an error and goes on, and later frames inherit the patch without a word. So a
fault marks every packet from there to the next keyframe, in decoding order. B-frames come out
before the frame that they lean on, and are held back until its state is known.

With several threads, errors arrive late and concealment varies from run to run. One thread is
therefore the reference, and a threaded decoder gives up with `Trouble` at the first fault.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple, cast

import av

from uhdn.errors import FootageError, Reason
from uhdn.footage.container import DECODER_LIMITS, Packet
from uhdn.footage.watchdog import watched

MAX_REORDER = 16
"""No codec shows a frame further than this from its place in decoding order."""
_TICKETS_KEPT = 256
_WITH_ALPHA = {"vp8": "libvpx", "vp9": "libvpx-vp9"}


class Trouble(Exception):
    """A quick way of decoding may not give the reference's frames: use a slower one."""


class Decoded(NamedTuple):
    frame: av.VideoFrame
    shown_at: int | None
    """In the stream's time base."""
    damaged: bool
    key_position: int
    """Where in the file the last keyframe that precedes it in decoding order starts."""


@dataclass
class _Gop:
    """A keyframe and the packets that lean on it."""

    position: int
    pts: int | None
    first: int
    broken_from: float = math.inf


class _Ticket(NamedTuple):
    """Follows a packet through the decoder."""

    order: int
    pts: int | None
    gop: _Gop
    """The GOP that it is shown in: for the leading frames of an open GOP, the one before."""
    latest: _Gop

    def spoil(self) -> None:
        self.gop.broken_from = min(self.gop.broken_from, self.order)

    @property
    def damaged(self) -> bool:
        return self.order >= self.gop.broken_from or self.latest.broken_from <= self.latest.first


def no_frames() -> FootageError:
    return FootageError(Reason.UNREADABLE, "it decodes no frames; was the copy cut short?")


def configure(stream: av.VideoStream, *, threads: int, **options: str) -> av.VideoCodecContext:
    decoder = stream.cctx
    # FFmpeg's own decoders leave out a WebM's alpha.
    if decoder.name in _WITH_ALPHA and "alpha_mode" in map(str.lower, stream.metadata):
        decoder = cast(av.VideoCodecContext, av.Codec(_WITH_ALPHA[decoder.name]).create())
    decoder.thread_count, decoder.thread_type = threads, "FRAME" if threads > 1 else "NONE"
    decoder.options = {**DECODER_LIMITS, **options}
    return decoder


def crop(frame: av.VideoFrame, edges: tuple[int, int, int, int]) -> None:
    """Hide the top, bottom, left and right `edges` in place, if they leave anything."""
    top, bottom, left, right = edges
    if any(edges) and top + bottom < frame.height and left + right < frame.width:
        frame.crop_top, frame.crop_bottom, frame.crop_left, frame.crop_right = edges
        frame.apply_cropping(unaligned=True)


def decode_packet(
    decoder: av.VideoCodecContext, packet: Packet | None
) -> list[av.VideoFrame] | None:
    """The frames that come out for a packet, or for None at the end; None if it is refused."""
    try:
        with watched():
            return decoder.decode(packet)
    except av.FFmpegError as error:
        if isinstance(error, MemoryError):
            raise MemoryError from error
        return None


def decode(stream: av.VideoStream, packets: Iterable[Packet], *, threads: int) -> Iterator[Decoded]:
    """Every frame, in the order shown. With more than one thread this may raise `Trouble`."""
    # The HEVC decoder flags nothing: unless told to fail, it passes over errors in silence.
    is_hevc = stream.cctx.name == "hevc"
    err_detect = "explode" if is_hevc or threads > 1 else "0"
    decoder = configure(stream, threads=threads, err_detect=err_detect)
    sent: deque[_Ticket] = deque(maxlen=_TICKETS_KEPT)
    awaited: set[int] = set()
    held: list[tuple[av.VideoFrame, _Ticket]] = []

    def fault(ticket: _Ticket) -> None:
        if threads > 1:
            raise Trouble
        ticket.spoil()

    def receive(frames: list[av.VideoFrame]) -> Iterator[Decoded]:
        for frame in frames:
            ticket = next(
                (ticket for ticket in reversed(sent) if ticket.order == frame.pts), sent[-1]
            )
            if frame.is_corrupt:
                fault(ticket)
            awaited.discard(ticket.order)
            held.append((frame, ticket))
            newest = max(ticket.order for _, ticket in held)
            overdue = {order for order in awaited if order < newest}
            if not overdue or len(held) > MAX_REORDER:
                awaited.difference_update(overdue)
                yield from _release(held)

    for packet, ticket in _ticketed(packets):
        # The timestamp is the one thing that a decoder passes on, so the ticket rides in its place.
        packet.pts = ticket.order
        sent.append(ticket)
        frames = None if is_hevc and _has_hole(packet) else decode_packet(decoder, packet)
        if frames is None or packet.is_corrupt:
            fault(ticket)
        if frames is not None and not packet.is_discard and ticket.gop.first >= 0:
            awaited.add(ticket.order)
        yield from receive(frames or [])
    yield from receive(decode_packet(decoder, None) or [])
    if threads > 1 and any(order > sent[-1].order - threads for order in awaited):
        raise Trouble  # PyAV swallows an error in the last packets, and the frames after it.
    yield from _release(held)


def _has_hole(packet: Packet) -> bool:
    """A failed copy leaves runs of zeros, which HEVC rules out but its decoder accepts."""
    data = bytes(packet).rstrip(b"\0")
    hole = data.find(bytes(8))
    return hole >= 0 and data[hole:].lstrip(b"\0")[0] != 1  # Padding, before a start code.


def _ticketed(packets: Iterable[Packet]) -> Iterator[tuple[Packet, _Ticket]]:
    previous = gop = _Gop(-1, None, -1)  # Whatever came before the first keyframe is missing.
    for order, packet in enumerate(packets):
        if packet.is_keyframe:
            position = gop.position if packet.pos is None else packet.pos
            previous, gop = gop, _Gop(position, packet.pts, order)
        leads = packet.pts is not None and gop.pts is not None and packet.pts < gop.pts
        yield packet, _Ticket(order, packet.pts, previous if leads else gop, gop)


def _release(held: list[tuple[av.VideoFrame, _Ticket]]) -> Iterator[Decoded]:
    # Some muxers stamp frames in decoding order. Sorting gives each the time that it is shown at,
    # but only within a GOP, since a clock may start again at a keyframe.
    gops = groupby((ticket for _, ticket in held), key=lambda ticket: ticket.gop.first)
    stamps = ([ticket.pts for ticket in tickets] for _, tickets in gops)
    for time in [time for gop in stamps for time in sorted(gop, key=lambda pts: pts or 0)]:
        frame, ticket = held.pop(0)
        frame.pts = ticket.pts
        yield Decoded(frame, time, ticket.damaged, ticket.latest.position)

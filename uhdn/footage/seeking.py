"""Start a video midway, and still get the frames that a straight read gives.

Timestamps only say where to look. A span begins at a keyframe known by its position in the file,
and a single frame is recognised by its digest. Where either is not found, the read starts over
from the top of the file.
"""

from collections.abc import Iterator
from itertools import chain, dropwhile, pairwise

import av
from av.video.frame import PictureType

from uhdn.footage.container import Packet, container_of, packets
from uhdn.footage.decoder import configure, decode_packet
from uhdn.footage.frame import SPAN_FRAMES, Key, Span
from uhdn.footage.header import Header
from uhdn.footage.watchdog import watched

_INDEXED = ("mov", "matroska", "avi")
_STORES_PTS = ("mov", "matroska", "mpegts", "mxf", "nut", "flv")


def _format(stream: av.VideoStream) -> str:
    return stream.container.format.name.partition(",")[0]


def _ticks(stream: av.VideoStream, frames: float) -> int:
    """The length of so many frames in the stream's time base."""
    rate = stream.average_rate or stream.guessed_rate or 30
    return round(frames / rate / (stream.time_base or 1))


def _seek(stream: av.VideoStream, pts: int) -> tuple[Packet | None, Iterator[Packet]]:
    """The first keyframe from wherever a seek lands, and the packets after it."""
    try:
        with watched():
            container_of(stream).seek(pts, stream=stream)
    except av.FFmpegError:
        return None, iter(())
    rest = packets(stream)
    return next((packet for packet in rest if packet.is_keyframe), None), rest


def packets_before(stream: av.VideoStream, pts: int) -> Iterator[Packet]:
    """Packets from a keyframe that is shown at or before `pts`; none if there seems to be none."""
    for frames_back in (0, 4, 16, 64, 256, 1024):
        key, rest = _seek(stream, pts - _ticks(stream, frames_back))
        if key is not None and key.pts is not None and key.pts <= pts:
            return chain([key], rest)
    return iter(())


def packets_from(stream: av.VideoStream, key: Key) -> Iterator[Packet]:
    return dropwhile(
        lambda packet: (packet.pos or 0) < key.position, packets_before(stream, key.pts)
    )


def seek_saves_work(stream: av.VideoStream, *, now: int, pts: int) -> bool:
    """Whether a keyframe lies between the decoding time `now` and the frame shown at `pts`."""
    if _format(stream) not in _INDEXED:
        return pts - now > _ticks(stream, SPAN_FRAMES if stream.cctx.has_b_frames else 30)
    # The index is in decoding time, which runs ahead by the frames that may be reordered.
    margin = _ticks(stream, 2 * stream.cctx.reorder_depth)
    entry = stream.index_entries.search_timestamp(pts - margin)
    return entry >= 0 and stream.index_entries[entry].timestamp > now + _ticks(stream, 1)


def is_clean_start(frame: av.VideoFrame) -> bool:
    """Containers also call it a keyframe where a gradual refresh begins."""
    return frame.pict_type == PictureType.I and not frame.is_corrupt


def split(stream: av.VideoStream, header: Header) -> list[Span]:
    """Cut a video at keyframes, with one seek for each cut."""
    total = header.frame_estimate
    whole = [Span(None, None, total)]
    count = min(round(total / SPAN_FRAMES), 100_000)
    if count < 2 or (stream.cctx.has_b_frames and _format(stream) not in _STORES_PTS):
        return whole
    if any(before.pos > after.pos for before, after in pairwise(stream.index_entries)):
        return whole  # An edit list plays some packets twice, or out of order.
    origin, length = stream.start_time or 0, _ticks(stream, total)
    keys: list[Key] = []
    for part in range(1, count):
        # Aim a little late, since a seek falls back to the keyframe before.
        packet, _ = _seek(stream, origin + length * part // count + _ticks(stream, 8))
        if packet is None:
            break
        if packet.pts is None or packet.pos is None or packet.is_discard or packet.pts <= origin:
            continue
        key = Key(packet.pos, packet.pts)
        if not keys and not _decodes_alone(stream, packet):
            return whole
        if (
            keys
            and key != keys[-1]
            and (key.position <= keys[-1].position or key.pts <= keys[-1].pts)
        ):
            return whole
        if key not in keys[-1:]:
            keys.append(key)
    firsts = [0, *(min(total * (key.pts - origin) // max(length, 1), total) for key in keys), total]
    return [
        Span(start, stop, after - before)
        for (start, stop), (before, after) in zip(
            pairwise([None, *keys, None]), pairwise(firsts), strict=True
        )
    ]


def _decodes_alone(stream: av.VideoStream, packet: Packet) -> bool:
    decoder = stream.cctx
    if not decoder.is_open:
        decoder = configure(stream, threads=1, skip_loop_filter="all")
    frames = (decode_packet(decoder, packet) or []) + (decode_packet(decoder, None) or [])
    return bool(frames) and is_clean_start(frames[0])

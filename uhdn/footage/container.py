"""Open a video file so that FFmpeg can read that one file and nothing else."""

import errno
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Discard, Disposition

from uhdn.errors import FootageError, Reason
from uhdn.footage.header import MAX_SIDE
from uhdn.footage.watchdog import watched

Packet = Any
"""An `av.Packet`, whose type stubs differ between PyAV's releases."""

# FFmpeg picks a demuxer by content, whatever the extension. These hold their own pictures; hls,
# dash, concat, image2 and the like name other files, and so are not here.
_DEMUXERS = (
    "mov,matroska,mxf,avi,mpegts,mpeg,mpegvideo,flv,asf,ogg,nut,ivf,obu,h264,hevc,yuv4mpegpipe,gif"
)
DECODER_LIMITS = {"max_pixels": str(MAX_SIDE**2)}


class _File(io.FileIO):
    def seek(self, offset: int, whence: int = 0, /) -> int:
        """An impossible offset comes from a broken file, and must not pass for a broken disk."""
        try:
            return super().seek(offset, whence)
        except OSError as error:
            if error.errno != errno.EINVAL:
                raise
            return -errno.EINVAL


@contextmanager
def open_container(path: Path, **probing: str) -> Iterator[InputContainer]:
    """Open a video read-only, or raise `FootageError`.

    Python does the reading. So a failing disk raises a plain `OSError`, while all that is wrong
    with the data raises `av.FFmpegError`, even where FFmpeg calls it an I/O error. `probing` holds
    options for the decoders with which FFmpeg first looks at the streams.
    """
    with _File(path) as file:
        try:
            with watched():
                container = av.open(
                    file,
                    "r",
                    options=DECODER_LIMITS | probing,
                    container_options={"format_whitelist": _DEMUXERS, "protocol_whitelist": "none"},
                    buffer_size=1 << 18,
                )
        except av.FFmpegError:
            detail = "it is not a video in a known format, or its index was never written"
            raise FootageError(Reason.UNREADABLE, detail) from None
        with container:
            yield container


def video_stream(container: InputContainer) -> av.VideoStream:
    """The first stream of moving pictures."""
    for stream in container.streams.video:
        if not stream.disposition & Disposition.attached_pic:
            return stream
    raise FootageError(Reason.UNREADABLE, "it holds no video")


@contextmanager
def open_video(path: Path, **probing: str) -> Iterator[av.VideoStream]:
    """A file's video stream, with the others left unread."""
    with open_container(path, **probing) as container:
        stream = video_stream(container)
        for other in container.streams:
            if other is not stream:
                other.discard = Discard.all
        yield stream


def container_of(stream: av.VideoStream) -> InputContainer:
    assert isinstance(stream.container, InputContainer)
    return stream.container


def packets(stream: av.VideoStream) -> Iterator[Packet]:
    """From the present position to the end, or to where the file breaks off."""
    demuxer = container_of(stream).demux(stream)
    while True:
        try:
            with watched():
                packet = next(demuxer)
        # PyAV ends with an IndexError if a stream has appeared midway, as it may in MPEG-TS.
        except (StopIteration, IndexError, av.FFmpegError):
            return
        if packet.size:  # A decoder takes an empty packet for the end of the stream.
            yield packet


def last_packets(stream: av.VideoStream) -> list[Packet]:
    """What an encoder still holds. x265 leaves the times of fewer than three frames unset."""
    held = stream.encode(None)
    if len(held) < 3 and held == sorted(held, key=lambda packet: packet.pts or 0):
        for packet in held:
            packet.dts = packet.pts
    return held

"""Read a clip's header. FFmpeg reports some of it only on a frame, so the first one is decoded."""

import math
import struct
from itertools import islice
from pathlib import Path

import av
from av.sidedata.sidedata import SideDataContainer, Type
from av.video.reformatter import ChromaLocation

from uhdn.errors import FootageError, Reason
from uhdn.footage.boxes import find_box
from uhdn.footage.container import container_of, open_video, packets
from uhdn.footage.decoder import configure, crop, decode_packet, no_frames
from uhdn.footage.header import MAX_SIDE, RGB_MATRIX, UNTAGGED, Header, Tags, check_size
from uhdn.footage.orientation import Orientation
from uhdn.footage.picture import bit_depth_of, is_rgb
from uhdn.footage.sequence import probe_sequence
from uhdn.footage.sony import read_sidecar
from uhdn.footage.source import Source

_LIMITED_RANGE, _FULL_RANGE = 1, 2
_PROGRESSIVE = 1
_DOVI_COMPATIBILITY = 7  # The byte of FFmpeg's record that names the base layer's kind.
_SITINGS: dict[int, tuple[float, float]] = {
    ChromaLocation.LEFT: (0, 0.5),
    ChromaLocation.CENTER: (0.5, 0.5),
    ChromaLocation.TOPLEFT: (0, 0),
    ChromaLocation.TOP: (0.5, 0),
    ChromaLocation.BOTTOMLEFT: (0, 1),
    ChromaLocation.BOTTOM: (0.5, 1),
}


def probe(source: Source) -> Header:
    """What a clip is, or a `FootageError` that says why it cannot be used."""
    if source.is_sequence:
        return probe_sequence(source)
    sidecar = read_sidecar(source.path)
    # FFmpeg would decode several frames to learn how they are reordered, which no header needs.
    with open_video(source.path, skip_frame="nokey") as stream:
        if stream.cctx is None:
            codec = _sample_entry(source.path)
            raise FootageError(Reason.UNREADABLE, f"there is no decoder for its codec{codec}")
        check_size(stream.cctx.width, stream.cctx.height)
        frame = _first_frame(stream)
        check_size(frame.width, frame.height)
        _check_pixels(stream, frame)
        edges = struct.unpack("<4I", stream.cctx.coded_side_data.get("frame_cropping", bytes(16)))
        crop(frame, edges)
        # `frame.side_data` would keep the frame alive in a reference cycle.
        side_data = SideDataContainer(frame)  # type: ignore[call-arg]
        record = stream.cctx.coded_side_data.get("dovi_conf")
        if dolby_vision := bool(record) or Type.DOVI_RPU_BUFFER in side_data:
            _check_base_layer(stream, frame, record)
        matrix = side_data.get("DISPLAYMATRIX")
        orientation = Orientation()
        if matrix is not None:
            orientation = Orientation.from_matrix(struct.unpack("9i", bytes(matrix)))
        width, height = orientation.size(frame.width, frame.height)
        fps, codec = _playback_fps(stream), stream.cctx.codec.canonical_name
        return Header(
            width=width,
            height=height,
            codec=codec,
            bit_depth=bit_depth_of(frame),
            frame_estimate=stream.frames or round(_duration_s(stream) * (fps or 0)),
            playback_fps=fps,
            capture_fps=sidecar.capture_fps or _tagged_capture_fps(stream) or fps,
            orientation=orientation,
            crop=edges,
            tags=Tags(
                transfer=frame.color_trc,
                primaries=frame.color_primaries,
                matrix=RGB_MATRIX if is_rgb(frame) else frame.colorspace,
                full_range=_is_full_range(frame),
                dolby_vision=dolby_vision,
            ),
            chroma_siting=_chroma_siting(frame),
            sidecar=sidecar,
        )


def _first_frame(stream: av.VideoStream) -> av.VideoFrame:
    decoder = configure(stream, threads=1, skip_loop_filter="all", skip_idct="all")
    for packet in islice(packets(stream), 2000):
        frames = decode_packet(decoder, packet)
        if frames == [] and packet.is_keyframe and not packet.is_discard:
            # Ask for it now, or the decoder would first want the frames that it may reorder.
            frames = decode_packet(decoder, None)
            decoder.flush_buffers()
        if frames:
            return frames[0]
    for frame in decode_packet(decoder, None) or []:
        return frame
    if not decoder.width:  # FFmpeg forgets a size that is over its limit.
        detail = f"its frame size is missing, or above the limit of {MAX_SIDE} px a side"
        raise FootageError(Reason.UNREADABLE, detail)
    raise no_frames()


def _check_pixels(stream: av.VideoStream, frame: av.VideoFrame) -> None:
    if frame.interlaced_frame or stream.cctx.field_order > _PROGRESSIVE:
        raise FootageError(Reason.UNSUPPORTED, "it is interlaced; deinterlace it first")
    aspect = stream.sample_aspect_ratio
    if aspect and abs(aspect - 1) > 0.01:
        shape = f"{aspect.numerator}:{aspect.denominator}"
        detail = f"it is anamorphic ({shape} pixels); scale it to square pixels first"
        raise FootageError(Reason.UNSUPPORTED, detail)


def _is_full_range(frame: av.VideoFrame) -> bool:
    if frame.format.name.startswith("gray"):
        return frame.color_range != _LIMITED_RANGE
    return frame.color_range == _FULL_RANGE or is_rgb(frame)


def _chroma_siting(frame: av.VideoFrame) -> tuple[float, float]:
    return _SITINGS.get(frame.chroma_location, _SITINGS[ChromaLocation.LEFT])


def _check_base_layer(stream: av.VideoStream, frame: av.VideoFrame, record: bytes | None) -> None:
    """Refuse Dolby Vision whose colours only a Dolby decoder can find."""
    has_base = record[_DOVI_COMPATIBILITY] if record else frame.color_trc != UNTAGGED
    if not has_base:
        tag = stream.cctx.codec_tag.strip("\0") or stream.cctx.name  # Matroska has no tags.
        codec = f"{tag!r}, Dolby Vision with no HLG, PQ or SDR base layer"
        raise FootageError(Reason.UNREADABLE, f"there is no decoder for its codec, {codec}")


def _playback_fps(stream: av.VideoStream) -> float | None:
    rates = (stream.guessed_rate, stream.average_rate)
    return next((float(rate) for rate in rates if rate and rate <= 2000), None)


def _tagged_capture_fps(stream: av.VideoStream) -> float | None:
    try:
        fps = float(stream.container.metadata.get("com.android.capture.fps", ""))
    except ValueError:
        return None
    return fps if 0 < fps < math.inf else None


def _duration_s(stream: av.VideoStream) -> float:
    return max(container_of(stream).duration or 0, 0) / av.time_base


def _sample_entry(path: Path) -> str:
    """An MP4's four letters for its codec, which PyAV gives only where it has a decoder."""
    with path.open("rb") as file:
        entries = find_box(file, b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd")
        if entries is None:
            return ""
        file.seek(entries.start + 4)
        return f", {file.read(4).decode('latin-1')!r}"

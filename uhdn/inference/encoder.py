"""An output video stream that describes its pictures as the source did."""

import struct
from fractions import Fraction

import av
from av.codec.context import Flags
from av.container import OutputContainer
from av.sidedata.sidedata import Type

from uhdn.errors import UhdnError
from uhdn.footage.header import Header
from uhdn.inference.containers import Container
from uhdn.inference.planes import Coding
from uhdn.progress import log

DEFAULT_CRF = 10
MAX_CRF = 51
_PRESET = "faster"  # At so low a CRF, the default takes twice as long to save a few percent.
_HDR_TRANSFERS = 16, 18  # PQ and HLG, in ITU-T H.273
_HEVC_SMALLEST_PX = 32
_PACKED_FOR_FFV1 = {"gbrp": "bgr0", "gbrap": "bgra"}


def add_video_stream(
    output: OutputContainer,
    container: Container,
    header: Header,
    source: av.VideoFrame,
    coding: Coding,
    *,
    rate: Fraction,
    time_base: Fraction,
    crf: int,
) -> av.VideoStream:
    """A stream with the tags of `source`, the clip's first frame. A `crf` of 0 is lossless."""
    if container.muxer in ("matroska", "webm") and rate > 1000:
        raise UhdnError(f"this kind of file cannot time {float(rate):g} fps. Write .mp4 or .mov.")
    if header.tags.dolby_vision or Type.DYNAMIC_HDR_PLUS in source.side_data:
        log.warning("Per-frame Dolby Vision or HDR10+ metadata is left out. The base layer stays.")
    hevc_suits = header.codec == "hevc" or coding.bits > 8 or source.color_trc in _HDR_TRANSFERS
    encoder = _choose_encoder(container, coding, prefer_hevc=hevc_suits)
    stream = output.add_stream(encoder, rate, _options(encoder, source, crf), time_base=time_base)
    assert isinstance(stream, av.VideoStream)
    context = stream.cctx
    context.width, context.height = coding.format.width, coding.format.height
    context.pix_fmt = _pixel_format(encoder, coding)
    context.color_range, context.colorspace = coding.color_range, coding.colorspace
    context.color_trc, context.color_primaries = source.color_trc, source.color_primaries
    context.chroma_sample_location = source.chroma_location
    context.thread_type = "AUTO"
    context.flags |= Flags.frame_duration
    context.max_b_frames = 0  # They are coded more coarsely, and any frame may be an original.
    if encoder == "libx265" and container.muxer in ("mp4", "mov"):
        context.codec_tag = "hvc1"  # Apple's players refuse FFmpeg's default, hev1.
    if encoder == "ffv1" and container.muxer == "mp4":
        output.container_options["movflags"] = "write_colr"  # FFV1 itself holds no colour tags.
    if any(header.orientation):
        stream.set_display_matrix(header.orientation.matrix)
    return stream


def _choose_encoder(container: Container, coding: Coding, *, prefer_hevc: bool) -> str:
    ranked = sorted(container.video_encoders, key=lambda name: prefer_hevc and name != "libx265")
    if encoder := next((name for name in ranked if _can_hold(container, name, coding)), None):
        return encoder
    pixels = coding.format
    raise UhdnError(
        f"this kind of file cannot hold {pixels.name} at {pixels.width}×{pixels.height}.\n"
        "End the output's name in .mkv."
    )


def _can_hold(container: Container, encoder: str, coding: Coding) -> bool:
    pixels = coding.format
    formats = {each.name for each in av.Codec(encoder, "w").video_formats or []}
    if _pixel_format(encoder, coding) not in formats:
        return False
    if encoder == "ffv1":
        return True
    if len(pixels.components) == 4:  # The others list alpha, but players show it only in WebM.
        return container.muxer == "webm" and pixels.name == "yuva420p"
    if encoder == "libx265" and min(pixels.width, pixels.height) < _HEVC_SMALLEST_PX:
        return False
    # H.264 and HEVC cannot end halfway through a chroma sample.
    return encoder == "libvpx-vp9" or (
        pixels.width % (2 // pixels.chroma_width(2)) == 0
        and pixels.height % (2 // pixels.chroma_height(2)) == 0
    )


def _pixel_format(encoder: str, coding: Coding) -> str:
    name = coding.format.name
    return _PACKED_FOR_FFV1.get(name, name) if encoder == "ffv1" else name


def _options(encoder: str, source: av.VideoFrame, crf: int) -> dict[str, str]:
    if encoder == "ffv1":
        return {"level": "3"}
    if encoder == "libvpx-vp9":
        return {"row-mt": "1", "cpu-used": "3", "crf": str(crf), "lossless": str(int(not crf))}
    mastering, light = _mastering_display(source), _side_data(source, "CONTENT_LIGHT_LEVEL", "2I")
    names = ("master-display", "max-cll") if encoder == "libx265" else ("mastering-display", "cll")
    values = mastering, light and "{},{}".format(*light)
    settings = [f"{name}={value}" for name, value in zip(names, values, strict=True) if value]
    if encoder == "libx265":
        settings += ["log-level=none", f"crf={crf}" if crf else "lossless=1"]
        return {"preset": _PRESET, "x265-params": ":".join(settings)}
    quality = {"crf" if crf else "qp": str(crf)}
    return {"preset": _PRESET, "x264-params": ":".join(settings), **quality}


def _mastering_display(source: av.VideoFrame) -> str | None:
    """FFmpeg's `AVMasteringDisplayMetadata` (ten rationals, two flags), as x265 spells it."""
    fields = _side_data(source, "MASTERING_DISPLAY_METADATA", "22i")
    if not fields or not all(fields[20:]):
        return None
    numbers = [
        top / (bottom or 1) for top, bottom in zip(fields[:20:2], fields[1:20:2], strict=True)
    ]
    red, green, blue, white = (
        f"({round(numbers[i] * 50_000)},{round(numbers[i + 1] * 50_000)})" for i in (0, 2, 4, 6)
    )
    darkest, brightest = (round(nits * 10_000) for nits in numbers[8:])
    return f"G{green}B{blue}R{red}WP{white}L({brightest},{darkest})"


def _side_data(frame: av.VideoFrame, kind: str, layout: str) -> tuple[int, ...] | None:
    data = frame.side_data.get(kind)
    return struct.unpack_from(layout, bytes(data)) if data is not None else None

"""Small files with known content, written without the code under test."""

import struct
from fractions import Fraction

import av
import numpy as np
import tifffile

from uhdn.footage import Clip, find_sources, probe, resolve_colour
from uhdn.footage.container import last_packets
from uhdn.recipe import load_recipe

BT601 = {"colorspace": 6, "color_primaries": 6, "color_trc": 6}
BT709 = {"colorspace": 1, "color_primaries": 1, "color_trc": 1}
HLG = {"colorspace": 9, "color_primaries": 9, "color_trc": 18}
PQ = {"colorspace": 9, "color_primaries": 9, "color_trc": 16}
FULL = {"color_range": 2}


def colour_settings(**settings):
    return load_recipe(settings={f"colour.{key}": value for key, value in settings.items()}).colour


def open_clip(path, **settings):
    (source,) = find_sources(path)
    header = probe(source)
    return Clip(source, header, resolve_colour(source, header, colour_settings(**settings)))


def first_frame(path, **settings):
    return next(open_clip(path, **settings).frames())


def yuv_frame(planes, pixels):
    """A frame that holds exactly these planes."""
    height, width = planes[0].shape
    frame = av.VideoFrame(width, height, pixels)
    dtype = np.uint8 if frame.format.components[0].bits == 8 else np.uint16
    for plane, codes in zip(frame.planes, planes, strict=True):
        np.frombuffer(plane, dtype).reshape(plane.height, -1)[:, : plane.width] = codes
    return frame


def encode(
    path, frames, *, codec="ffv1", fps=30, pts=None, tags=(), options=(), prepare=None, **opening
):
    """Write `av.VideoFrame`s as they are. `pts` counts in frames at `fps`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w", **opening) as container:
        stream = container.add_stream(codec, rate=fps, options=dict(options))
        context = stream.cctx
        context.thread_count = 1
        context.width, context.height = frames[0].width, frames[0].height
        context.pix_fmt = frames[0].format.name
        for name, value in dict(tags).items():
            setattr(context, name, value)
        if prepare:
            prepare(stream)
        for index, frame in enumerate(frames):
            frame.pts, frame.time_base = pts[index] if pts else index, 1 / Fraction(fps)
            for name in ("colorspace", "color_range", "color_trc", "color_primaries"):
                setattr(frame, name, getattr(context, name))
            container.mux(stream.encode(frame))
        container.mux(last_packets(stream))
    return path


def x264(params=""):
    return {"codec": "libx264", "options": {"preset": "veryfast", "x264-params": params}}


def x265(params="lossless=1"):
    params = f"log-level=none:pools=none:frame-threads=1:{params}"
    return {"codec": "libx265", "options": {"preset": "ultrafast", "x265-params": params}}


def patches(path, codes, pixels="yuv444p10le", **encoding):
    """One frame of flat 16-pixel columns, from a list of (Y, Cb, Cr) codes."""
    size = av.VideoFormat(pixels, 16, encoding.pop("height", 64))
    planes = [
        np.tile(np.repeat(column, component.width), (component.height, 1))
        for column, component in zip(np.transpose(codes), size.components, strict=True)
    ]
    return encode(path, [yuv_frame(planes, pixels)], **encoding)


def read_patches(path, bit_depth=8, **settings):
    return first_frame(path, **settings).rgb(bit_depth=bit_depth)[8, 8::16].astype(int)


def numbered_frames(count, *, width=96, height=64):
    """Moving texture below a bar code of the frame's number."""
    texture = np.random.default_rng(0).integers(60, 200, (height // 4, width // 4 + count))
    texture = texture.repeat(4, axis=0).repeat(4, axis=1)
    grey = np.full((height // 2, width // 2), 128)
    frames = []
    for number in range(count):
        luma = texture[:, number : number + width].copy()
        luma[:16, :96] = np.repeat([220 if number >> bit & 1 else 30 for bit in range(12)], 8)
        frames.append(yuv_frame([luma, grey, grey], "yuv420p"))
    return frames


def number_in(frame):
    return sum(int(level > 128) << bit for bit, level in enumerate(frame.luma()[8, 4:96:8]))


def remux(source, path, change):
    """Copy a video's packets, as `change` returns them from their list."""
    with av.open(source) as before, av.open(path, "w") as after:
        stream = after.add_stream_from_template(before.streams.video[0])
        for packet in change([packet for packet in before.demux() if packet.size]):
            packet.stream = stream
            after.mux(packet)
    return path


def write_dng(path, light, *, neutral=(0.5, 1, 0.625), tags=()):
    """A Bayer sensor's view of linear sRGB `light`, 1 being green's clip, under a tinted lamp."""
    raw = np.clip(light * [0.5, 1, 0.625], 0, 1) * 4095
    mosaic = raw[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = raw[::2, ::2, 0], raw[1::2, 1::2, 2]
    xyz_to_srgb = [3.2406, -1.5372, -0.4986, -0.9689, 1.8758, 0.0415, 0.0557, -0.204, 1.057]

    def rationals(values):
        return [part for value in values for part in (round(value * 10000), 10000)]

    path.parent.mkdir(parents=True, exist_ok=True)
    extra = [
        (33421, "H", 2, (2, 2)),
        (33422, "B", 4, (0, 1, 1, 2)),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50708, "s", 0, "Test camera"),
        (50717, "H", 1, 4095),
        (50721, "2i", 9, rationals(xyz_to_srgb)),
        (50778, "H", 1, 21),
        *([(50728, "2I", 3, rationals(neutral))] if neutral else []),
        *tags,
    ]
    tifffile.imwrite(path, np.rint(mosaic).astype(np.uint16), photometric="cfa", extratags=extra)
    return path


def with_aperture(path, width, height):
    """Hide all but the centre."""
    return with_box(path, struct.pack(">I4s8i", 40, b"clap", width, 1, height, 1, 0, 1, 0, 1))


def with_dolby_vision(path, *, base_layer):
    """Declare profile 8 over an HLG base layer, or profile 5, which has none."""
    profile, compatibility = (8, 4) if base_layer else (5, 0)
    record = struct.pack(">2BHB19x", 1, 0, profile << 9 | 0b1101, compatibility << 4)
    return with_box(path, struct.pack(">I4s", 32, b"dvvC") + record)


def with_box(path, box):
    """Add a box to the description of an H.264 MOV's or MP4's pictures."""
    data = bytearray(path.read_bytes())
    start = data.rfind(b"moov")
    for name in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"):
        start = data.find(name, start - 4) - 4
        (size,) = struct.unpack_from(">I", data, start)
        struct.pack_into(">I", data, start, size + len(box))
    path.write_bytes(data[: start + size] + box + data[start + size :])
    return path

"""Small clips whose every code value and timestamp is known, and a plain way to read them back."""

from fractions import Fraction
from types import SimpleNamespace

import av
import cv2
import numpy as np

from uhdn.footage.container import last_packets

SOUND_RATE = 48_000


def planes_of(frame):
    sample = np.uint8 if frame.format.components[0].bits <= 8 else np.uint16
    return [
        np.frombuffer(plane, sample).reshape(plane.height, -1)[:, : plane.width]
        for plane in frame.planes
    ]


def textured(number, pixels="yuv420p", size=(64, 48), scene=0):
    """A frame whose luma is 2 × `number` levels up. Some codes lie outside the video range."""
    frame = av.VideoFrame(*size, pixels)
    unit = 2 ** (frame.format.components[0].bits - 8)
    rng = np.random.default_rng(scene)
    for index, plane in enumerate(planes_of(frame)):
        waves = cv2.resize(rng.uniform(0, 1, (6, 8)), plane.shape[::-1])
        texture = (190 * waves + rng.uniform(0, 4, plane.shape)) * unit
        plane[:] = texture.astype(int) + (2 * number * unit if index == 0 else 30 * unit)
        if index == 0:
            plane[20:24, 20:24], plane[20:24, 24:28] = 254 * unit, unit
    return frame


def write(
    path,
    frames,
    *,
    codec="libx264",
    times=None,
    fps=25,
    options=None,
    tags=None,
    matrix=None,
    sound=None,
    wave=None,
    last_s=None,
):
    """`sound` is (codec, layout, start, length, times of beeps), in seconds.

    `wave` is (codec, layout, start, samples), for any other sound.
    """
    times = times or [Fraction(number) / fps for number in range(len(frames))]
    lossless = {"libx264": {"qp": "0"}, "libx265": {"x265-params": "lossless=1:log-level=none"}}
    with av.open(path, "w") as container:
        stream = container.add_stream(
            codec, fps, options or lossless.get(codec), time_base=Fraction(1, 60_000)
        )
        stream.cctx.width, stream.cctx.height = frames[0].width, frames[0].height
        stream.cctx.pix_fmt = frames[0].format.name
        for name, value in (tags or {}).items():
            for tagged in (stream.cctx, *frames):
                setattr(tagged, name, value)
        stream.set_display_matrix(matrix)
        stream.cctx.flags |= av.codec.context.Flags.frame_duration
        if sound or wave:
            _write_sound(container, *(wave or _beeps(*sound)))
        for frame, time in zip(frames, times, strict=True):
            frame.pts, frame.time_base = round(time * 60_000), Fraction(1, 60_000)
            frame.duration = round(60_000 * (last_s if last_s and frame is frames[-1] else 1 / fps))
            container.mux(stream.encode(frame))
        container.mux(last_packets(stream))
    return path


def _beeps(codec, layout, start, length, beeps):
    times = start + np.arange(round(length * SOUND_RATE)) / SOUND_RATE
    loudness = sum(np.exp(-(((times - beep) / 0.02) ** 2)) for beep in beeps)
    wave = (20_000 * loudness * np.sin(2000 * np.pi * times)).astype(np.int16)
    return codec, layout, start, wave.repeat(av.AudioLayout(layout).nb_channels)


def _write_sound(container, codec, layout, start, samples):
    stream = container.add_stream(codec, SOUND_RATE, layout=layout)
    stream.metadata["language"] = "fra"
    frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "s16", layout)
    frame.sample_rate, frame.time_base = SOUND_RATE, Fraction(1, SOUND_RATE)
    frame.pts = round(start * SOUND_RATE)
    pieces = av.AudioResampler(frame_size=1024)
    for piece in [*pieces.resample(frame), *pieces.resample(None), None]:
        container.mux(stream.encode(piece))


def read(path):
    with av.open(path) as container:
        stream = container.streams.video[0]
        frames = list(container.decode(stream))
        return SimpleNamespace(
            frames=frames,
            planes=[[plane.astype(int) for plane in planes_of(frame)] for frame in frames],
            times=[frame.time for frame in frames],
            codec=stream.cctx.codec.canonical_name,
            rate=stream.average_rate,
            duration=container.duration / 1e6,
        )


def numbers(clip):
    """Which `textured` frame each one is, counted from the first."""
    return [(planes[0] - clip.planes[0][0])[:16].mean() / 2 for planes in clip.planes]


def read_sound(path):
    """The first channel's samples, and the time of each."""
    with av.open(path) as container:
        stream = container.streams.audio[0]
        planar = av.AudioResampler("fltp")
        frames = [each for frame in container.decode(stream) for each in planar.resample(frame)]
        planes = np.concatenate([frame.to_ndarray() for frame in frames], axis=1)
        return SimpleNamespace(
            planes=planes,
            samples=planes[0],
            times=np.concatenate([f.time + np.arange(f.samples) / f.sample_rate for f in frames]),
            codec=stream.cctx.codec.canonical_name,
            channels=stream.cctx.channels,
            language=stream.language,
        )


def beep_times(sound):
    """The centre of each beep's energy."""
    loud = np.flatnonzero(abs(sound.samples) > 0.1)
    beeps = np.split(loud, np.flatnonzero(np.diff(loud) > SOUND_RATE // 20) + 1)
    return [np.average(sound.times[beep], weights=sound.samples[beep] ** 2) for beep in beeps]

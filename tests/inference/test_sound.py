from fractions import Fraction

import av
import numpy as np
import pytest

from tests.inference.clips import SOUND_RATE, beep_times, read, read_sound, textured, write
from uhdn.inference.interpolate import interpolate


def beeping(path, codec, layout="stereo", *, picture_s=0, sound_s=0):
    """A clip of variable rate, with a beep on frames 3 and 9."""
    times = [picture_s + Fraction(n, 100) for n in (0, 10, 20, 30, 34, 38, 50, 60, 70, 80, 90)]
    sound = (
        codec,
        layout,
        sound_s,
        1 + float(picture_s) - sound_s,
        [float(times[3]), float(times[9])],
    )
    return write(path, [textured(n) for n in range(11)], times=times, fps=10, sound=sound)


@pytest.mark.parametrize(
    ("picture_s", "sound_s"), [(0, 0), (2, 2.15), (Fraction(21, 10), 1.8)], ids=str
)
@pytest.mark.parametrize(
    ("source", "codec", "output", "written"),
    [
        ("in.mp4", "aac", "out.mp4", "aac"),
        ("in.ts", "aac", "out.mkv", "aac"),
        ("in.mov", "pcm_s16be", "out.mp4", "pcm_s16be"),
        ("in.mkv", "pcm_s24le", "out.mov", "pcm_s24le"),
        ("in.mkv", "flac", "out.mov", "pcm_s24le"),
        ("in.mkv", "libopus", "out.mov", "aac"),
        ("in.mp4", "aac", "out.webm", "opus"),
    ],
)
def test_sound_stays_in_step(tmp_path, network, source, codec, output, written, picture_s, sound_s):
    source = beeping(tmp_path / source, codec, picture_s=picture_s, sound_s=sound_s)
    lead = beep_times(read_sound(source))[0] - read(source).times[3]
    (path,) = interpolate("", source, tmp_path / output, cuts=False)
    picture, sound = read(path), read_sound(path)
    assert (sound.codec, sound.language) == (written, "fra")
    expected = [picture.times[6] + lead, picture.times[18] + lead]
    assert beep_times(sound) == pytest.approx(expected, abs=0.003)
    assert min(picture.times[0], sound.times[0]) < 0.03


@pytest.mark.parametrize("output", ["out.mp4", "out.mov", "out.mkv"])
@pytest.mark.parametrize("layout", ["mono", "stereo", "quad"])
def test_copied_sound_is_the_same_samples(tmp_path, network, output, layout):
    source = beeping(tmp_path / "in.mkv", "pcm_s16le", layout)  # Matroska forgets the layout.
    after = read_sound(interpolate("", source, tmp_path / output, fps=15, cuts=False)[0])
    assert np.array_equal(after.samples, read_sound(source).samples)
    assert after.channels == read_sound(source).channels


@pytest.mark.parametrize(
    ("slow", "codec", "layout", "sound_s"),
    [(2, "aac", "stereo", 0), (3, "pcm_s16be", "mono", 0.15), (8, "pcm_s24le", "7.1", 0)],
)
def test_slowed_sound_stays_in_step(tmp_path, network, slow, codec, layout, sound_s):
    source = beeping(tmp_path / "in.mov", codec, layout, sound_s=sound_s)
    (path,) = interpolate("", source, tmp_path / "out.mp4", slow=slow, cuts=False)
    picture, sound = read(path), read_sound(path)
    expected = [picture.times[3 * slow], picture.times[9 * slow]]
    assert expected == pytest.approx([0.3 * slow, 0.8 * slow])
    assert beep_times(sound) == pytest.approx(expected, abs=0.003)
    assert sound.times[-1] == pytest.approx(slow, abs=0.03 * slow)
    pitch = abs(np.fft.rfft(sound.samples)).argmax() * SOUND_RATE / len(sound.samples)
    assert pitch == pytest.approx(1000 / slow, rel=0.02)


def trimmed(path, start_s):
    """As an editor trims without encoding: all is still in the file, and an edit list hides it."""
    target = path.with_stem("trimmed")
    with av.open(path) as source, av.open(target, "w") as output:
        streams = [output.add_stream_from_template(stream) for stream in source.streams]
        for packet in (packet for packet in source.demux() if packet.size):
            shift = round(start_s / packet.time_base)
            packet.pts, packet.dts = packet.pts - shift, packet.dts - shift
            packet.stream = streams[packet.stream_index]
            output.mux(packet)
    return target


@pytest.mark.parametrize("output", ["out.mp4", "out.mkv", "out.webm"])
@pytest.mark.parametrize("codec", ["aac", "pcm_s16le"])
def test_what_an_editor_trimmed_stays_out(tmp_path, network, codec, output):
    source = trimmed(beeping(tmp_path / "in.mov", codec), 0.5)
    (path,) = interpolate("", source, tmp_path / output, cuts=False)
    picture = read(path)
    assert picture.times[0] < 0.03
    assert beep_times(read_sound(path)) == pytest.approx([picture.times[6]], abs=0.003)


def humming(path, layout, codec="pcm_s16le", start_s=0):
    """A second in which channel n hums at 40 + 10 n Hz, which an LFE channel carries too."""
    times = np.arange(SOUND_RATE)[:, None] / SOUND_RATE
    pitches = 40 + 10 * np.arange(av.AudioLayout(layout).nb_channels)
    wave = (9000 * np.sin(2 * np.pi * pitches * times)).astype(np.int16)
    frames = [textured(n) for n in range(10)]
    times = [start_s + Fraction(n, 10) for n in range(10)]
    return write(path, frames, fps=10, times=times, wave=(codec, layout, start_s, wave))


@pytest.mark.parametrize("output", ["out.mp4", "out.mov", "out.webm"])
@pytest.mark.parametrize("layout", ["2.1", "quad", "4.0", "5.0", "5.1(side)", "7.1", "FC+LFE"])
def test_channels_are_never_mixed(tmp_path, network, layout, output):
    source = humming(tmp_path / "in.mov", layout)
    sound = read_sound(interpolate("", source, tmp_path / output, slow=2, cuts=False)[0])
    count = av.AudioLayout(layout).nb_channels
    spectra = abs(np.fft.rfft(sound.planes[:, : 2 * SOUND_RATE]))[:, 40 : 40 + 10 * count : 10]
    assert spectra / spectra.max() == pytest.approx(np.eye(count), abs=0.15)


@pytest.mark.parametrize("layouts", [("stereo", "5.1"), ("5.1", "mono")], ids=str)
def test_a_layout_may_change_midway(tmp_path, network, layouts):
    parts = [humming(tmp_path / f"{n}.ts", layout, "aac", n) for n, layout in enumerate(layouts)]
    (tmp_path / "in.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    (path,) = interpolate("", tmp_path / "in.ts", tmp_path / "out.mp4", slow=2, cuts=False)
    sound = read_sound(path)
    assert sound.times[-1] == pytest.approx(4, abs=0.2)
    assert abs(sound.planes[:, sound.times > 3]).max() > 0.1


def test_telephone_rate_mp3_goes_into_mp4(tmp_path, network, monkeypatch):
    monkeypatch.setattr("tests.inference.clips.SOUND_RATE", 8000)
    source = beeping(tmp_path / "in.mkv", "libmp3lame", "mono")
    sound = read_sound(interpolate("", source, tmp_path / "out.mp4", cuts=False)[0])
    assert (sound.codec, round(sound.times[-1])) == ("aac", 1)

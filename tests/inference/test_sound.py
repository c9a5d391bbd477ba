from fractions import Fraction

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

import errno
import os
import socket
from fractions import Fraction

import av
import numpy as np
import pytest

from tests.footage.media import (
    BT709,
    FULL,
    encode,
    first_frame,
    numbered_frames,
    open_clip,
    with_aperture,
    x264,
    yuv_frame,
)
from uhdn.box import Box
from uhdn.errors import FootageError, Reason
from uhdn.footage import Header, container


def refusal(path):
    with pytest.raises(FootageError) as error:
        open_clip(path)
    assert str(path.parent) not in error.value.detail
    return error.value


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("quarter_turns", range(4))
def test_all_eight_display_matrices(tmp_path, quarter_turns, mirrored):
    rng = np.random.default_rng(0)
    planes = [rng.integers(0, 256, shape) for shape in [(32, 48), (16, 24), (16, 24)]]

    def write(name, prepare):
        frames = [yuv_frame(planes, "yuv420p")]
        return encode(tmp_path / name, frames, tags=BT709 | FULL, prepare=prepare, **x264("qp=0"))

    def upright(stored):
        turned = np.rot90(stored, quarter_turns)
        return np.fliplr(turned) if mirrored else turned

    plain = first_frame(write("plain.mp4", None))
    path = write(
        "a.mp4", lambda stream: stream.set_display_rotation(90 * quarter_turns, hflip=mirrored)
    )
    clip, frame, expected = open_clip(path), first_frame(path), upright(plain.rgb())
    assert (
        (frame.height, frame.width) == (clip.header.height, clip.header.width) == expected.shape[:2]
    )
    assert np.array_equal(frame.luma(), upright(planes[0]))
    assert np.array_equal(frame.rgb(), expected) and frame.rgb().flags.c_contiguous
    assert np.array_equal(frame.rgb(Box(3, 5, 20, 9)), expected[5:14, 3:23])
    small = frame.rgb(size=(frame.width // 2, frame.height // 2))
    assert np.array_equal(small, upright(plain.rgb(size=(24, 16))))
    assert Header.model_validate_json(clip.header.model_dump_json()) == clip.header
    again = write("b.mp4", lambda stream: stream.set_display_matrix(clip.header.orientation.matrix))
    assert np.array_equal(first_frame(again).rgb(), expected)


def test_what_the_container_crops_is_no_part_of_the_picture(tmp_path):
    rng = np.random.default_rng(0)
    planes = [rng.integers(0, 256, shape) for shape in [(32, 48), (16, 24), (16, 24)]]
    path = encode(tmp_path / "a.mov", [yuv_frame(planes, "yuv420p")], **x264("qp=0"))
    whole = first_frame(path).rgb()
    clip, frame = open_clip(with_aperture(path, 36, 24)), first_frame(path)
    assert (clip.header.width, clip.header.height) == (36, 24)
    assert np.array_equal(frame.luma(), planes[0][4:28, 6:42])
    assert np.array_equal(frame.rgb()[1:-1, 1:-1], whole[5:27, 7:41])
    (sought,) = clip._reader.pick({0: frame.mark}, threads=1)
    assert np.array_equal(sought.rgb(), frame.rgb())


def test_slow_motion_reports_its_capture_rate(tmp_path):
    def tag(stream):
        stream.container.metadata["com.android.capture.fps"] = "240.000000"

    flags = {"movflags": "use_metadata_tags"}
    path = encode(
        tmp_path / "a.mp4", numbered_frames(3), prepare=tag, container_options=flags, **x264()
    )
    header = open_clip(path).header
    assert (header.playback_fps, header.capture_fps, header.codec) == (30, 240, "h264")


def test_interlaced_and_anamorphic_video_is_refused_by_name(tmp_path):
    error = refusal(encode(tmp_path / "i.mp4", numbered_frames(3), **x264("tff=1")))
    assert error.reason == Reason.UNSUPPORTED and "interlaced" in error.detail
    wide = {"sample_aspect_ratio": Fraction(4, 3)}
    error = refusal(encode(tmp_path / "a.mp4", numbered_frames(3), tags=wide, **x264()))
    assert error.reason == Reason.UNSUPPORTED and "anamorphic (4:3" in error.detail


@pytest.mark.parametrize("size", [(16386, 2), (2, 16386)])
def test_a_frame_above_the_limit_is_refused(tmp_path, size):
    frame = yuv_frame([np.zeros(size)], "gray")
    error = refusal(encode(tmp_path / "a.mkv", [frame]))
    assert error.reason == Reason.UNSUPPORTED and "16384" in error.detail


def test_a_header_that_claims_a_huge_frame_is_refused(tmp_path):
    path = encode(tmp_path / "a.mov", [av.VideoFrame(16, 16, "rgb24")], codec="qtrle")
    data = bytearray(path.read_bytes())
    at = data.index(b"stsd") + 44
    data[at : at + 4] = (30000).to_bytes(2) * 2
    path.write_bytes(data)
    assert "16384" in refusal(path).detail


@pytest.mark.parametrize(
    "content", [b"", b"x", b"\0\5\x16\7" + bytes(4092), b"\0\0\0\1mdat" + b"\x7f" * 99]
)
def test_junk_is_unreadable(tmp_path, content):
    (tmp_path / "a.MP4").write_bytes(content)
    assert refusal(tmp_path / "a.MP4").reason == Reason.UNREADABLE


def test_a_file_with_only_sound_says_so(tmp_path):
    with av.open(tmp_path / "a.mov", "w") as output:
        stream = output.add_stream("pcm_s16le", rate=8000, layout="mono")
        sound = av.AudioFrame.from_ndarray(np.zeros((1, 800), np.int16), "s16", "mono")
        sound.sample_rate = 8000
        output.mux(stream.encode(sound))
    assert "no video" in refusal(tmp_path / "a.mov").detail


@pytest.mark.parametrize("suffix", [".mp4", ".m3u8", ".ffconcat", ".mpd"])
def test_a_playlist_opens_no_other_file_or_address(tmp_path, monkeypatch, suffix):
    monkeypatch.chdir(tmp_path)
    encode(tmp_path / "other.ts", numbered_frames(5), **x264())
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/other.ts"
        for target in ("other.ts", address):
            for text in (
                f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{target}\n#EXT-X-ENDLIST\n",
                f"ffconcat version 1.0\nfile {target}\n",
                f'<MPD profiles="dash:profile"><BaseURL>{target}</BaseURL></MPD>',
            ):
                (path := tmp_path / f"list{suffix}").write_text(text)
                assert refusal(path).reason == Reason.UNREADABLE
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_the_playlist_of_that_test_does_play_elsewhere(tmp_path):
    encode(tmp_path / "other.ts", numbered_frames(5), **x264())
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.ts\n")
    with av.open(tmp_path / "list.mp4") as playlist:
        assert len(list(playlist.decode())) == 5


@pytest.mark.parametrize(
    "name", ["concat:a.mp4", "f%03d.mp4", "Été 夏 'x'.MOV", os.fsdecode(b"\xff.mp4")]
)
def test_a_name_is_only_a_name(tmp_path, name):
    path = encode(tmp_path / "plain.mp4", numbered_frames(3), **x264()).rename(tmp_path / name)
    path.chmod(0o444)
    before = path.read_bytes(), path.stat().st_mtime_ns
    assert len(list(open_clip(path).frames())) == 3
    assert (path.read_bytes(), path.stat().st_mtime_ns) == before
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("good_reads", [0, 2])
def test_a_failing_disk_is_an_os_error_and_not_a_short_clip(tmp_path, monkeypatch, good_reads):
    clip = open_clip(encode(tmp_path / "a.y4m", numbered_frames(200), codec="rawvideo"))
    reads = iter(range(good_reads))

    def read(file, size):
        if next(reads, None) is None:
            raise OSError(errno.EIO, "the card was pulled")
        return os.read(file.fileno(), size)

    monkeypatch.setattr(container._File, "read", read, raising=False)
    with pytest.raises(OSError, match="pulled"):
        list(clip.frames())

"""Exact frames, on videos whose frames show their own numbers."""

import gc
import pickle
import struct
from fractions import Fraction
from itertools import islice, pairwise
from pathlib import Path

import av
import numpy as np
import pytest

from tests.footage.media import encode, number_in, numbered_frames, open_clip, remux, x264, x265
from uhdn.errors import FootageError
from uhdn.footage import Mark, decoder, seeking, video

COUNT = 100
CLOSED = "keyint=16:scenecut=0:bframes=3:b-adapt=0:open-gop=0"
OPEN = "keyint=15:scenecut=0:bframes=3:b-adapt=0:open-gop=1"
SEEKABLE = {
    "closed.mp4": x264(CLOSED),
    "open.mp4": x264(OPEN),
    "open.ts": x264(OPEN),
    "hevc.mp4": x265(OPEN),
    "hevc.mkv": x265(OPEN),
    "late.mp4": x264(CLOSED) | {"pts": range(300, 300 + COUNT)},
    "late.mkv": x264(OPEN) | {"pts": range(300, 300 + COUNT)},
    "two-rates.mp4": x264(CLOSED) | {"fps": 120, "pts": [*range(0, 200, 4), *range(200, 250)]},
    "ntsc.mkv": x264(CLOSED) | {"fps": Fraction(24000, 1001)},
    "mpeg2.mxf": {"codec": "mpeg2video", "fps": 25, "options": {"g": "15", "bf": "2"}},
    "intra.avi": {"codec": "ffvhuff"},
}
UNSEEKABLE = {
    "b-frames.avi": x264(CLOSED),
    "bare.h264": x264(CLOSED),
    "refresh.mp4": x264("keyint=16:intra-refresh=1"),
}
WANTED = [0, 1, 13, 14, 15, 16, 44, 45, 59, 98, 99]


@pytest.fixture(autouse=True)
def short_spans(monkeypatch):
    monkeypatch.setattr(seeking, "SPAN_FRAMES", 20)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("numbered")
    for name, encoding in (SEEKABLE | UNSEEKABLE).items():
        encode(folder / name, numbered_frames(COUNT), **encoding)
    return folder


@pytest.fixture
def sent(monkeypatch):
    """The packets that reach a decoder."""
    packets, original = [], decoder.decode_packet

    def counted(context, packet):
        packets.extend([packet] * (packet is not None))
        return original(context, packet)

    monkeypatch.setattr(decoder, "decode_packet", counted)
    monkeypatch.setattr(video, "decode_packet", counted)
    return packets


def summary(frames):
    return [(frame.damaged or frame.mark, str(frame.time_s)) for frame in frames]


def check_every_way_of_reading(clip, numbers):
    frames = list(clip.frames(threads=1))
    assert [number_in(frame) for frame in frames] == list(numbers)
    assert not any(frame.damaged or frame.beyond for frame in frames)
    assert summary(clip.frames(threads=4)) == summary(frames)
    spans = pickle.loads(pickle.dumps(clip.spans()))
    parts = [list(clip.frames(span, overlap=True)) for span in spans]
    assert summary(frame for part in parts for frame in part if not frame.beyond) == summary(frames)
    for part, following in pairwise(parts):
        assert part[-1].beyond and part[-1].mark == following[0].mark
    wanted = [number for number in WANTED if number < len(frames)]
    read = clip.read({number: frames[number].mark for number in wanted})
    for number, frame in zip(wanted, read, strict=True):
        assert np.array_equal(frame.luma(), frames[number].luma())
    return frames


@pytest.mark.parametrize("name", SEEKABLE | UNSEEKABLE)
def test_spans_and_seeks_give_the_frames_of_a_straight_read(folder, name):
    clip = pickle.loads(pickle.dumps(open_clip(folder / name)))
    check_every_way_of_reading(clip, range(COUNT))
    assert (len(clip.spans()) >= 3) == (name in SEEKABLE)
    assert sum(span.frame_estimate for span in clip.spans()) == clip.header.frame_estimate


@pytest.mark.parametrize("name", SEEKABLE)
def test_little_is_decoded_twice_or_in_vain(folder, sent, name):
    clip = open_clip(folder / name)
    spans = clip.spans()
    marks = [frame.mark for span in spans for frame in clip.frames(span, overlap=False)]
    assert len(sent) <= COUNT + 10 * len(spans)
    sent.clear()
    assert [number_in(frame) for frame in clip.read({2: marks[2], 82: marks[82]})] == [2, 82]
    assert len(sent) <= 36


def test_times_follow_a_change_of_rate_and_a_late_start(folder):
    times = [frame.time_s for frame in open_clip(folder / "two-rates.mp4").frames()]
    assert np.diff(times) == pytest.approx([1 / 30] * 50 + [1 / 120] * 49)
    assert next(open_clip(folder / "late.mkv").frames()).time_s == 10


def test_a_removed_frame_shows_in_the_times(tmp_path):
    path = encode(tmp_path / "a.mp4", numbered_frames(6), pts=[0, 1, 2, 4, 5, 6], **x264())
    assert [round(frame.time_s * 30) for frame in open_clip(path).frames()] == [0, 1, 2, 4, 5, 6]


def test_an_edit_list_hides_frames_that_the_header_counts(tmp_path):
    path = encode(tmp_path / "a.mp4", numbered_frames(COUNT), pts=range(-21, 79), **x264(CLOSED))
    clip = open_clip(path)
    assert clip.header.frame_estimate == COUNT and len(clip.spans()) > 1
    check_every_way_of_reading(clip, range(21, COUNT))


@pytest.mark.parametrize("parts", [[(3, 40), (70, 100)], [(50, 100), (0, 70)]])
def test_an_edit_list_that_skips_or_repeats(folder, tmp_path, parts):
    data = bytearray((folder / "closed.mp4").read_bytes())
    at = data.rindex(b"elst") - 4
    delay = int.from_bytes(data[at + 20 : at + 24])
    clock = data.rindex(b"mvhd") + 16
    per_second = int.from_bytes(data[clock : clock + 4])
    edits = b"".join(
        struct.pack(">III", (stop - start) * per_second // 30, delay + 512 * start, 1 << 16)
        for start, stop in parts
    )
    data[at + 12 : at + 28] = (2).to_bytes(4) + edits
    for box in (b"elst", b"edts", b"trak", b"moov"):
        size = slice(data.rindex(box) - 4, data.rindex(box))
        data[size] = (int.from_bytes(data[size]) + 12).to_bytes(4)
    (tmp_path / "a.mp4").write_bytes(data)
    numbers = [number for part in parts for number in range(*part)]
    check_every_way_of_reading(open_clip(tmp_path / "a.mp4"), numbers)


def test_timestamps_in_decoding_order_are_put_right(folder, tmp_path):
    def stamp(packets):
        for index, packet in enumerate(packets):
            packet.pts = packet.dts = index * packet.duration
        return packets

    clip = open_clip(remux(folder / "closed.mp4", tmp_path / "a.mp4", stamp))
    frames = check_every_way_of_reading(clip, range(COUNT))
    assert [round(frame.time_s * 30) for frame in frames] == list(range(COUNT))


def test_joined_files_restart_their_clock_and_may_change_size(folder, tmp_path):
    small = encode(tmp_path / "small.ts", numbered_frames(60, height=32), **x264(CLOSED))
    (tmp_path / "a.ts").write_bytes((folder / "open.ts").read_bytes() + small.read_bytes())
    clip = open_clip(tmp_path / "a.ts")
    frames = list(clip.frames())
    assert [(frame.height, number_in(frame)) for frame in frames] == [
        *((64, number) for number in range(COUNT)),
        *((32, number) for number in range(60)),
    ]
    assert np.flatnonzero(np.diff([frame.time_s for frame in frames]) < 0).tolist() == [COUNT - 1]
    assert summary(frame for span in clip.spans() for frame in clip.frames(span)) == summary(frames)
    read = clip.read({number: frames[number].mark for number in (30, 130)})
    assert [(frame.height, number_in(frame)) for frame in read] == [(64, 30), (32, 30)]


def test_a_mark_that_misleads_is_noticed(folder):
    clip = open_clip(folder / "closed.mp4")
    marks = [frame.mark for frame in clip.frames()]
    with pytest.raises(FootageError, match="frame 50 is not what it was"):
        list(clip.read({50: Mark(marks[50].pts, marks[51].digest)}))
    with pytest.raises(FootageError, match="frame 500"):
        list(clip.read({500: Mark(10**9, 0)}))


@pytest.mark.parametrize("encoding", [x264(CLOSED), x265(OPEN)])
def test_a_clip_that_breaks_off_gives_what_came_before(tmp_path, encoding):
    flags = {"movflags": "faststart"}
    path = encode(tmp_path / "a.mp4", numbered_frames(COUNT), container_options=flags, **encoding)
    whole = [frame.mark for frame in open_clip(path).frames()]
    with av.open(path) as container:
        key = [packet for packet in container.demux() if packet.is_keyframe][3]
        shown = round(key.pts * key.time_base * 30)
    path.write_bytes(path.read_bytes()[: key.pos + key.size // 2])
    clip = open_clip(path)
    frames = [frame for span in clip.spans() for frame in clip.frames(span)]
    assert shown - 3 <= len(frames) <= shown
    assert [frame.mark for frame in frames] == whole[: len(frames)]
    assert not any(frame.damaged for frame in frames)


@pytest.mark.parametrize("name", ["closed.mp4", "open.mp4", "hevc.mp4"])
@pytest.mark.parametrize("victim", ["keyframe", "reference", "last"])
def test_frames_that_lean_on_a_damaged_one_are_damaged_too(folder, tmp_path, name, victim):
    good = {frame.mark for frame in open_clip(folder / name).frames()}
    with av.open(folder / name) as container:
        packets = [packet for packet in container.demux() if packet.size]
    key = [packet for packet in packets if packet.is_keyframe][-1 if victim == "last" else 2]
    later = (packet for packet in packets if packet.pos > key.pos and packet.pts > key.pts)
    packet = key if victim == "keyframe" else next(later)
    data = bytearray((folder / name).read_bytes())
    data[packet.pos + 9 : packet.pos + packet.size - 2] = bytes(packet.size - 11)
    (tmp_path / name).write_bytes(data)
    clip = open_clip(tmp_path / name)
    frames = list(clip.frames(threads=1))
    sound = {number: frame.mark for number, frame in enumerate(frames) if not frame.damaged}
    assert set(sound.values()) < good and len(sound) >= COUNT - 20
    assert summary(clip.frames(threads=4)) == summary(frames)
    assert summary(frame for span in clip.spans() for frame in clip.frames(span)) == summary(frames)
    assert [frame.mark for frame in clip.read(sound)] == list(sound.values())


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="counts threads as Linux does")
def test_leaving_early_frees_the_decoder_at_once(folder):
    clip = open_clip(folder / "hevc.mp4")
    marks = {number: frame.mark for number, frame in enumerate(clip.frames())}

    def open_things():
        return [len(list(Path("/proc/self", kind).iterdir())) for kind in ("task", "fd")]

    before = open_things()
    gc.disable()
    try:
        for _ in range(30):
            for frames in (clip.frames(threads=4), clip.read(marks, threads=4)):
                assert [number_in(frame) for frame in islice(frames, 3)] == [0, 1, 2]
        del frames
        assert all(now <= then + 4 for now, then in zip(open_things(), before, strict=True))
    finally:
        gc.enable()

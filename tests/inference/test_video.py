import struct
from fractions import Fraction

import av
import numpy as np
import pytest
import torch

from tests.footage.media import open_clip, remux, with_aperture, with_dolby_vision
from tests.inference.clips import numbers, planes_of, read, textured, write
from uhdn.demo.render import pan, write_clip
from uhdn.errors import UhdnError
from uhdn.footage import Source, probe
from uhdn.inference.interpolate import interpolate

TAGS = "color_range", "colorspace", "color_trc", "color_primaries"


def run(source, name="out.mp4", weights="", **options):
    return read(interpolate(weights, source, source.with_name(name), **{"crf": 0, **options})[0])


def counting(path, count=4, **how):
    return write(path, [textured(number) for number in range(count)], **how)


@pytest.mark.parametrize(
    ("pixels", "size", "tags", "source_codec", "codec"),
    [
        ("yuv420p", (64, 48), (1, 1, 1, 1), "libx264", "h264"),
        ("yuv420p", (64, 48), (2, 5, 6, 5), "libx264", "h264"),
        ("yuv420p", (64, 48), (1, 1, 1, 1), "libx265", "hevc"),
        ("yuv422p10le", (64, 48), (1, 9, 18, 9), "libx265", "hevc"),  # HLG
        ("yuv420p10le", (64, 48), (1, 9, 16, 9), "libx264", "hevc"),  # PQ
        ("yuv422p10le", (64, 48), (2, 2, 2, 2), "libx264", "hevc"),  # undeclared Log
        ("yuv444p12le", (65, 49), (1, 1, 1, 1), "ffv1", "hevc"),
        ("yuv420p", (65, 49), (1, 1, 1, 1), "ffv1", "vp9"),
        ("yuv420p10le", (65, 49), (1, 9, 18, 9), "ffv1", "ffv1"),
        ("yuva444p16le", (64, 48), (1, 1, 1, 1), "ffv1", "ffv1"),
        ("gbrp10le", (64, 48), (2, 0, 13, 1), "ffv1", "hevc"),
        ("gray", (64, 48), (2, 2, 2, 2), "ffv1", "h264"),
    ],
)
def test_code_values_and_tags_come_through(
    tmp_path, network, pixels, size, tags, source_codec, codec
):
    frames = [textured(number, pixels, size) for number in (0, 4, 8)]
    tagged = dict(zip(TAGS, tags, strict=True))
    source = write(tmp_path / "in.mkv", frames, codec=source_codec, tags=tagged)
    before, after = read(source), run(source)

    assert (after.codec, len(after.frames)) == (codec, 6)
    if pixels != "gray":  # H.264's decoder gives grey as 4:2:0.
        assert after.frames[1].format.name == before.frames[0].format.name
    assert {name: getattr(after.frames[1], name) for name in TAGS} == tagged
    for index, (first, last) in enumerate(zip(*before.planes[:2], strict=True)):
        assert np.array_equal(after.planes[0][index], first)
        assert np.array_equal(after.planes[2][index], last)
        assert np.array_equal(after.planes[1][index], (first + last) // 2)


@pytest.mark.parametrize(
    ("tags", "codes"),
    [  # Pure red, as ITU-R BT.709, BT.601 and BT.2020 code it.
        ({"colorspace": 1}, (63, 102, 240)),
        ({"colorspace": 6}, (81, 90, 240)),
        ({"colorspace": 9}, (74, 97, 240)),
        ({"colorspace": 6, "color_range": 2}, (76, 85, 255)),
    ],
)
def test_the_network_works_in_the_clips_own_rgb(tmp_path, network, tags, codes):
    frames = [
        av.VideoFrame.from_ndarray(np.full((72, 64), v, np.uint8), "yuv420p") for v in (127, 128)
    ]
    network.predict = lambda first, *_: torch.eye(3)[0].view(1, 3, 1, 1).expand_as(first)
    after = run(write(tmp_path / "in.mp4", frames, tags=tags), cuts=False)
    assert tuple(plane[0, 0] for plane in after.planes[1]) == codes


def test_packed_rgb_is_kept_exactly(tmp_path, network):
    pictures = list(pan(0, size=(96, 64), frames=2, px_per_frame=1.0))
    frames = [av.VideoFrame.from_ndarray(picture, "rgb24") for picture in pictures]
    after = run(write(tmp_path / "in.mov", frames, codec="png"))
    assert np.array_equal(after.frames[2].to_ndarray(format="rgb24"), pictures[1])


@pytest.mark.parametrize("name", ["out.mp4", "out.MOV", "out.mkv", "out.webm"])
def test_by_default_the_originals_look_the_same(tmp_path, weights, name):
    frames = pan(0, size=(160, 96), frames=4, px_per_frame=2.0)
    source = write_clip(tmp_path / "in: é.mp4", frames)
    before, after = read(source), read(interpolate(weights, source, tmp_path / name)[0])
    errors = [(a[0] - b[0]) ** 2 for a, b in zip(before.planes, after.planes[::2], strict=True)]
    assert 10 * np.log10(255**2 / np.mean(errors)) > 45
    assert after.times == pytest.approx(np.arange(8) / 240, abs=0.0006)


def test_mastering_metadata_is_kept(tmp_path, network):
    display = "G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50)"
    source = write(
        tmp_path / "in.mp4",
        [textured(number, "yuv420p10le") for number in range(2)],
        codec="libx265",
        options={
            "x265-params": f"log-level=none:bframes=0:master-display={display}:max-cll=1000,400"
        },
        tags=dict(zip(TAGS, (1, 9, 16, 9), strict=True)),
    )
    before, after = read(source).frames[0].side_data, run(source).frames[0].side_data
    assert bytes(after["MASTERING_DISPLAY_METADATA"]) == bytes(before["MASTERING_DISPLAY_METADATA"])
    assert struct.unpack("2I", bytes(after["CONTENT_LIGHT_LEVEL"])) == (1000, 400)


@pytest.mark.parametrize("name", ["out.mp4", "out.mkv"])
@pytest.mark.parametrize("swap", [False, True])
@pytest.mark.parametrize("signs", [(1, 1), (1, -1), (-1, 1), (-1, -1)])
def test_every_orientation_is_kept(tmp_path, network, name, swap, signs):
    x, y = (sign << 16 for sign in signs)
    matrix = [0, x, 0, y, 0, 0, 0, 0, 1 << 30] if swap else [x, 0, 0, 0, y, 0, 0, 0, 1 << 30]
    source = counting(tmp_path / "in.mp4", 2, matrix=matrix)
    after = run(source, name, cuts=False)
    written = after.frames[0].side_data.get("DISPLAYMATRIX")
    upright = [1 << 16, 0, 0, 0, 1 << 16, 0, 0, 0, 1 << 30]
    assert (upright if written is None else np.frombuffer(written, "i4").tolist()) == matrix
    assert np.array_equal(after.planes[0][0], read(source).planes[0][0])


@pytest.mark.parametrize(
    ("options", "rate", "shown"),
    [
        ({}, 50, [0, 3, 6, 9, 12, 12]),
        ({"factor": 3}, 75, [0, 2, 4, 6, 8, 10, 12, 12, 12]),
        ({"slow": 3}, 25, [0, 2, 4, 6, 8, 10, 12, 12, 12]),
        ({"fps": 60}, 60, [0, 2.5, 5, 7.5, 10, 12, 12, 12]),
        ({"fps": "75/4"}, 18.75, [0, 8, 12]),
    ],
)
def test_each_frame_shows_its_own_instant(tmp_path, network, options, rate, shown):
    after = run(write(tmp_path / "in.mp4", [textured(n) for n in (0, 6, 12)]), **options)
    assert numbers(after) == pytest.approx(shown, abs=0.01)
    assert after.times == pytest.approx(np.arange(len(shown)) / rate, abs=1e-9)
    assert after.rate == rate
    assert after.duration == pytest.approx(len(shown) / rate, abs=0.001)


def test_a_variable_rate_and_a_late_start(tmp_path, network):
    times = [Fraction(hundredths, 100) for hundredths in (500, 504, 512, 514)]
    source = write(tmp_path / "in.mkv", [textured(n) for n in (0, 4, 12, 14)], times=times)
    doubled, even = run(source), run(source, "even.mp4", fps=100)
    assert doubled.times[:7] == pytest.approx([0, 0.02, 0.04, 0.08, 0.12, 0.13, 0.14])
    assert numbers(doubled)[:7] == pytest.approx([0, 2, 4, 8, 12, 13, 14])
    assert numbers(even)[:15] == pytest.approx(range(15))


def test_rounded_timestamps_still_give_the_original_frames(tmp_path, network):
    source = counting(tmp_path / "in.mkv", 8, fps=Fraction(120_000, 1001))
    after = run(source, fps=239.76)
    assert after.rate == Fraction(240_000, 1001)
    assert [len(times) for _, _, times, _ in network.calls] == [1] * 7
    assert numbers(after)[:16:2] == list(range(8))


def test_a_cut_repeats_a_frame(tmp_path, network):
    shots = [list(pan(seed, size=(160, 96), frames=8, px_per_frame=1.0)) for seed in (1, 2)]
    source = write_clip(tmp_path / "in.mp4", [*shots[0], *shots[1]], fps=25)
    for cuts, held in (True, [14, 30]), (False, [30]):
        lumas = [planes[0] for planes in run(source, cuts=cuts, overwrite=True).planes]
        assert [n for n in range(31) if np.array_equal(lumas[n], lumas[n + 1])] == held


def test_files_joined_end_to_end_play_on_at_the_first_size(tmp_path, network):
    small = write(tmp_path / "b.ts", [textured(n, size=(48, 32)) for n in range(4)])
    joined = tmp_path / "in.ts"
    joined.write_bytes(counting(tmp_path / "a.ts", 20).read_bytes() + small.read_bytes())
    after = run(joined, cuts=False)
    # The demuxer may lose a frame just before the join.
    assert after.times[-10:] == pytest.approx(np.arange(38, 48) / 50)
    assert {planes[0].shape for planes in after.planes} == {(48, 64)}


def test_a_single_frame_is_held(tmp_path, network):
    assert run(counting(tmp_path / "in.mp4", 1)).times == [0, 0.02]


def test_a_format_that_the_file_cannot_hold_is_refused(tmp_path, network):
    source = write(tmp_path / "in.mkv", [textured(0, "yuv420p10le")], codec="ffv1")
    with pytest.raises(UhdnError, match=r"cannot hold yuv420p10le.*\n.*\.mkv"):
        run(source, "out.webm")


def test_real_hdr10_keeps_what_a_display_needs(data, tmp_path, network):
    with av.open(data / "footage/sample_with_colr_mdcv_and_clli.mp4") as container:
        before = next(container.decode(video=0))
        container.seek(0)
        with av.open(tmp_path / "in.mp4", "w") as cut:
            stream = cut.add_stream_from_template(container.streams.video[0], opaque=True)
            packet = next(container.demux(video=0))
            packet.stream = stream
            cut.mux(packet)
    after = run(tmp_path / "in.mp4", crf=30).frames[0]
    assert [getattr(after, name) for name in TAGS] == [1, 9, 16, 9]
    for kind in "MASTERING_DISPLAY_METADATA", "CONTENT_LIGHT_LEVEL":
        assert bytes(after.side_data[kind]) == bytes(before.side_data[kind])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_a_gpu_agrees_with_the_cpu(tmp_path, weights):
    source = write(tmp_path / "in.mp4", [textured(n, "yuv422p10le") for n in (0, 4)])
    cpu, gpu = (run(source, f"{name}.mp4", weights, device=name) for name in ("cpu", "cuda"))
    assert abs(cpu.planes[1][0] - gpu.planes[1][0]).max() <= 2


@pytest.mark.parametrize(("tag", "siting"), [("topleft", (0, 0)), ("center", (0.5, 0.5))])
def test_chroma_siting_is_kept(tmp_path, network, tag, siting):
    run(counting(tmp_path / "in.mp4", options={"chroma_sample_location": tag}))
    assert probe(Source(path=tmp_path / "out.mp4", name="out")).chroma_siting == siting


def test_a_long_last_frame_keeps_its_length(tmp_path, network):
    times = [Fraction(number, 25) for number in range(6)]
    source = counting(tmp_path / "in.mp4", 6, times=times, last_s=2)
    assert run(source).duration == pytest.approx(2.2)


def test_dolby_vision_needs_a_base_layer(tmp_path, network, caplog):
    with pytest.raises(UhdnError, match="Dolby Vision with no"):
        run(bare := with_dolby_vision(counting(tmp_path / "bare.mp4"), base_layer=False))
    with pytest.raises(UhdnError, match="'h264', Dolby Vision with no"):
        run(remux(bare, tmp_path / "untagged.mkv", list))
    assert "left out" not in caplog.text
    run(with_dolby_vision(counting(tmp_path / "based.mp4"), base_layer=True))
    assert "left out" in caplog.text


def test_real_dolby_vision_with_no_base_layer_is_refused(data, tmp_path, network):
    source = data / "awkward/video_dovi_3840x2160_30fps_dav1_10.mp4"
    with pytest.raises(UhdnError, match="Dolby Vision with no"):
        interpolate("", source, tmp_path / "out.mp4")


@pytest.mark.parametrize("codec", ["libvpx", "libvpx-vp9"])
@pytest.mark.parametrize("name", ["out.webm", "out.mkv"])
def test_a_transparent_webm_stays_so(tmp_path, network, codec, name):
    frames = [textured(number, "yuva420p") for number in range(3)]
    alpha = planes_of(frames[0])[3].astype(int)
    options = {"auto-alt-ref": "0", "crf": "4", "b": "10M"}
    source = write(tmp_path / "in.webm", frames, codec=codec, options=options)
    (path,) = interpolate("", source, tmp_path / name)
    found = [planes_of(frame.av_frame)[3] for frame in open_clip(path).frames()]
    assert len(found) == 6 and abs(np.array(found) - alpha).mean() < 3


def test_a_hidden_border_stays_out(tmp_path, network):
    clip = run(with_aperture(counting(tmp_path / "in.mov"), 48, 40))
    assert np.array_equal(clip.planes[0][0], planes_of(textured(0))[0][4:44, 8:56])


def test_ffv1_keeps_its_range_and_matrix_in_mp4(tmp_path, network):
    frames = [textured(number, "yuv444p16le") for number in range(3)]
    tags = {"color_range": 2, "colorspace": 9}
    clip = run(write(tmp_path / "in.mkv", frames, codec="ffv1", tags=tags))
    assert (clip.codec, clip.frames[0].color_range, clip.frames[0].colorspace) == ("ffv1", 2, 9)

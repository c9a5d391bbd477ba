import struct
import zlib

import colour
import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, PngImagePlugin

from tests.footage.media import first_frame, open_clip, write_dng
from uhdn.errors import FootageError, Reason
from uhdn.footage import sequence

NOISE = np.random.default_rng(0).integers(0, 65536, (24, 32, 3), np.uint16)


def write_stills(folder, numbers, suffix=".png", **saving):
    folder.mkdir(exist_ok=True)
    for number in numbers:
        Image.new("RGB", (32, 24), (number,) * 3).save(folder / f"f{number}{suffix}", **saving)
    return folder


def shown(frames):
    return [int(frame.rgb()[0, 0, 0]) for frame in frames]


@pytest.mark.parametrize("suffix", [".png", ".TIF", ".jpg"])
def test_frames_come_in_natural_order_and_a_gap_shows(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(sequence, "SPAN_STILLS", 4)
    numbers = [1, 2, 3, 4, 5, 7, 8, 9, 10, 11]
    saving = {"quality": 100} if suffix == ".jpg" else {}
    clip = open_clip(write_stills(tmp_path / "Été 夏", numbers, suffix, **saving))
    frames = list(clip.frames())
    assert shown(frames) == numbers
    assert [round(frame.time_s * 30) + 1 for frame in frames] == numbers
    parts = [list(clip.frames(span, overlap=True)) for span in clip.spans()]
    assert [shown(part) for part in parts] == [[1, 2, 3, 4, 5], [5, 7, 8, 9, 10], [10, 11]]
    assert [part[-1].beyond for part in parts] == [True, True, False]
    assert shown(clip.read({1: frames[1].mark, 8: frames[8].mark})) == [2, 10]
    assert (clip.header.frame_estimate, clip.header.capture_fps) == (10, None)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".jpg"])
@pytest.mark.parametrize("broken", [0, 2])
def test_a_file_that_was_cut_short_is_a_gap(tmp_path, suffix, broken):
    picture = np.random.default_rng(0).integers(0, 256, (96, 96, 3), np.uint8)
    for number in range(5):
        Image.fromarray(picture).save(tmp_path / f"{number}{suffix}")
    path = tmp_path / f"{broken}{suffix}"
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    times = [round(frame.time_s * 30) for frame in open_clip(tmp_path).frames()]
    assert times == [number for number in range(5) if number != broken]


def test_16_bit_stills_pass_through_exactly(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), NOISE[..., ::-1])
    tifffile.imwrite(tmp_path / "a.tif", NOISE)
    for name in ("a.png", "a.tif"):
        frame = first_frame(tmp_path / name)
        assert np.array_equal(frame.rgb(bit_depth=16), NOISE)
        assert frame.luma().shape == (24, 32) and frame.luma_range == (0, 65535)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".jpg"])
def test_stills_are_turned_upright(tmp_path, suffix):
    exif = Image.Exif()
    exif[274] = 6
    stored = np.zeros((32, 48), np.uint8)
    stored[:16, :16] = 255
    Image.fromarray(stored).save(tmp_path / f"a{suffix}", exif=exif)
    assert np.array_equal(first_frame(tmp_path / f"a{suffix}").luma(), np.rot90(stored, -1))


def test_a_png_can_say_that_it_is_pq(tmp_path):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"cICP", bytes([9, 16, 0, 1]))
    frame = first_frame(write_stills(tmp_path, [148], pnginfo=chunks) / "f148.png")
    assert frame.colour.transfer == "pq" and shown([frame]) == [213]


def test_separate_photographs_are_not_a_clip(tmp_path):
    def shoot(name, seconds):
        for number, second in enumerate(seconds):
            exif = Image.Exif()
            exif.get_ifd(0x8769)[0x9003] = f"2024:05:01 10:00:{second:02}"
            write_stills(tmp_path / name, [number], ".jpg", exif=exif)
        return tmp_path / name

    assert open_clip(shoot("burst", [0, 0, 0, 1, 1])).header.frame_estimate == 5
    with pytest.raises(FootageError, match="separate photographs, taken about 10 s apart"):
        open_clip(shoot("walk", [0, 10, 20, 25, 55]))


def test_a_huge_still_is_refused_by_its_header(tmp_path):
    path = write_stills(tmp_path, [1]) / "f1.png"
    data = bytearray(path.read_bytes())
    data[16:24] = struct.pack(">II", 30000, 30000)
    data[29:33] = zlib.crc32(data[12:29]).to_bytes(4)
    path.write_bytes(data)
    dng = write_dng(tmp_path / "a.dng", np.zeros((32, 32, 3)))
    with tifffile.TiffFile(dng, mode="r+") as tiff:
        for tag in ("ImageWidth", "ImageLength"):
            tiff.pages[0].tags[tag].overwrite(20000)
    for huge in (path, dng):
        with pytest.raises(FootageError, match="16384") as error:
            open_clip(huge)
        assert error.value.reason == Reason.UNSUPPORTED


def test_raw_grey_holds_while_a_highlight_and_the_stated_balance_vary(tmp_path):
    for number, highlight in enumerate([0.09, 0.5, 0.8, 0.9, 0.97, 3]):
        light = np.full((64, 96, 3), 0.09)
        light[8:24, 8:24] = highlight
        neutral = (0.5 + number / 50, 1, 0.625)
        write_dng(
            tmp_path / f"A001_{number:06}.dng",
            light,
            neutral=neutral,
            tags=[(51044, "2i", 1, (120, 1))],
        )
    clip = open_clip(tmp_path, transfer="slog3")
    pictures = np.array([frame.rgb() for frame in clip.frames()])
    assert (clip.colour.transfer, clip.header.capture_fps) == ("raw", 120)
    assert np.abs(pictures[:, 40:56, 40:80] - 255 * colour.oetf(0.18, "ITU-R BT.709")).max() <= 1
    assert np.ptp(pictures[:, 48, 60], axis=0).max() == 0
    assert np.diff(pictures[:, 16, 16, 1].astype(int)).min() >= 0
    assert pictures[-1, 16, 16].tolist() == [233] * 3


def test_raw_colours_are_the_scenes(tmp_path):
    light = np.full((32, 32, 3), (0.17, 0.08, 0.03))
    frame = first_frame(write_dng(tmp_path / "a.dng", light))
    assert (
        np.abs(frame.rgb()[16, 16] - 255 * colour.oetf(2 * light[0, 0], "ITU-R BT.709")).max() <= 1
    )


def test_a_clipped_raw_highlight_is_neutral_above_a_black_level(tmp_path):
    path = write_dng(tmp_path / "a.dng", np.full((32, 32, 3), 9.0), tags=[(50714, "H", 1, 1024)])
    assert first_frame(path).rgb()[16, 16].tolist() == [233] * 3


def test_raw_with_no_white_balance_is_balanced_on_its_greys(tmp_path):
    light = np.full((128, 192, 3), (0.02, 0.05, 0.3))
    light[:, :96] = np.kron(np.indices((4, 3)).sum(axis=0) % 2 * 0.3 + 0.04, np.ones((32, 32)))[
        ..., None
    ]
    clip = open_clip(write_dng(tmp_path / "a.dng", light, neutral=None))
    assert clip.colour.describe() == "RAW (white balance estimated)"
    assert np.ptp(next(clip.frames()).rgb()[16, 48]) <= 1


def test_a_raw_file_that_was_cut_short_is_a_gap(tmp_path):
    paths = [
        write_dng(tmp_path / f"{number}.dng", np.full((64, 64, 3), 0.1)) for number in range(4)
    ]
    paths[2].write_bytes(paths[2].read_bytes()[:-3000])
    assert [frame.mark.pts for frame in open_clip(tmp_path).frames()] == [0, 1, 3]

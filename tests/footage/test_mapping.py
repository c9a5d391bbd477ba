"""Pixels, against colour-science."""

import av
import colour
import numpy as np
import pytest
from colour import models

from tests.footage.media import (
    BT601,
    BT709,
    FULL,
    HLG,
    PQ,
    encode,
    first_frame,
    patches,
    read_patches,
    x264,
    x265,
    yuv_frame,
)
from uhdn.box import Box

# colour-science works out both branches of a curve, and then picks one.
pytestmark = pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning:colour")

WEIGHTS = {name: colour.WEIGHTS_YCBCR[f"ITU-R BT.{name}"] for name in ("601", "709", "2020")}
RAMP = np.linspace(0, 1, 17)[:, None] * np.ones(3)
COLOURS = np.vstack([RAMP, np.eye(3), 1 - np.eye(3), np.random.default_rng(0).random((20, 3))])
SCENE = np.array([[0.3, 0.05, 0.05], [0.04, 0.3, 0.06], [0.05, 0.08, 0.35], [0.35, 0.22, 0.15]])
"""Linear BT.709 colours below the knee, where the mapping is BT.709's own curve."""


def codes(signal, matrix="709", bits=10, full=False):
    return colour.RGB_to_YCbCr(
        signal, WEIGHTS[matrix], out_bits=bits, out_legal=not full, out_int=True
    )


def exact(values, matrix="709", bits=10, full=False):
    rgb = colour.YCbCr_to_RGB(values, WEIGHTS[matrix], in_bits=bits, in_legal=not full, in_int=True)
    return rgb.clip(0, 1)


def in_gamut(light, name):
    return colour.RGB_to_RGB(light, "ITU-R BT.709", name, "Bradford")


def greys(tmp_path, kind, signal, **reading):
    signal = np.asarray(signal)[:, None] * np.ones(3)
    if kind == "slog3":
        path = patches(tmp_path / "log.mkv", codes(signal, full=True), tags=FULL)
        return read_patches(path, transfer="slog3", **reading)
    tags = {"hlg": HLG, "pq": PQ}[kind]
    return read_patches(patches(tmp_path / "hdr.mkv", codes(signal, "2020"), tags=tags), **reading)


@pytest.mark.parametrize("sampling", ["420", "422", "444"])
@pytest.mark.parametrize("bits", [8, 10, 12])
@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize(("matrix", "tags"), [("601", BT601), ("709", BT709)])
def test_tagged_sdr_is_within_a_level_of_exact(tmp_path, sampling, bits, full, matrix, tags):
    values = codes(COLOURS, matrix, bits, full)
    pixels = f"yuv{sampling}p" + ("" if bits == 8 else f"{bits}le")
    path = patches(tmp_path / "a.mkv", values, pixels, tags=tags | (FULL if full else {}))
    assert np.abs(read_patches(path) - 255 * exact(values, matrix, bits, full)).max() <= 0.51


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize(("height", "matrix"), [(480, "601"), (576, "601"), (720, "709")])
def test_untagged_sdr_has_the_matrix_of_its_size(tmp_path, height, matrix, full):
    values = codes(COLOURS, matrix, 8, full)
    tags = FULL if full else {}
    path = patches(tmp_path / "a.mp4", values, "yuv420p", height=height, tags=tags, **x264("qp=0"))
    assert np.abs(read_patches(path) - 255 * exact(values, matrix, 8, full)).max() <= 0.51


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("pixels", ["uyvy422", "nv12"])
def test_packed_yuv_reads_as_planar_does(tmp_path, pixels, full):
    values = codes(COLOURS, bits=8, full=full)
    planar = first_frame(patches(tmp_path / "a.mkv", values, "yuv422p")).av_frame
    tags = BT709 | (FULL if full else {})
    path = encode(tmp_path / "b.mkv", [planar.reformat(format=pixels)], codec="rawvideo", tags=tags)
    assert np.abs(read_patches(path) - 255 * exact(values, bits=8, full=full)).max() <= 0.51


def test_rgb_and_grey_video_pass_through(tmp_path):
    rgb = np.random.default_rng(0).integers(0, 256, (32, 48, 3), np.uint8)
    path = encode(tmp_path / "a.mov", [av.VideoFrame.from_ndarray(rgb, "rgb24")], codec="png")
    assert np.array_equal(first_frame(path).rgb(), rgb)
    path = encode(tmp_path / "b.mkv", [yuv_frame([rgb[..., 0]], "gray")])
    assert np.array_equal(first_frame(path).rgb(), rgb[..., [0, 0, 0]])


def test_hlg_pq_and_slog3_give_one_picture(tmp_path):
    levels = np.array([
        greys(tmp_path, "hlg", [0, 0.38, 0.75]),
        greys(tmp_path, "pq", [0, 0.38, 0.58]),
        greys(tmp_path, "slog3", np.array([95, 420, 598]) / 1023),
    ])  # fmt: skip
    assert np.ptp(levels, axis=2).max() == 0
    assert levels[..., 0].tolist() == [[0, 105, 213], [0, 104, 213], [0, 104, 209]]
    assert (levels[..., 0] >= [0, 85, 170]).all() and (levels[..., 0] <= [6, 125, 245]).all()
    assert np.ptp(levels, axis=0).max() <= 15


@pytest.mark.parametrize("kind", ["hlg", "pq", "slog3"])
def test_highlights_keep_rising_for_two_stops_and_stay_neutral(tmp_path, kind):
    gain = 2 ** np.linspace(0, 2, 7)
    signal = {
        "hlg": models.oetf_BT2100_HLG(models.oetf_inverse_BT2100_HLG(0.75) * gain),
        "pq": models.eotf_inverse_ST2084(203 * gain),
        "slog3": models.log_encoding_SLog3(0.9 * gain),
    }[kind]
    levels = greys(tmp_path, kind, signal)
    assert np.diff(levels, axis=0).min() >= 2
    assert levels.max() < 250 and np.ptp(levels, axis=1).max() == 0


@pytest.mark.parametrize("kind", ["hlg", "pq"])
def test_bt2020_colours_are_converted(tmp_path, kind):
    light = in_gamut(SCENE, "ITU-R BT.2020") * models.oetf_inverse_BT2100_HLG(0.75)
    signal, tags = models.oetf_BT2100_HLG(light), HLG
    if kind == "pq":
        signal, tags = models.eotf_inverse_ST2084(models.eotf_BT2100_HLG(signal)), PQ
    path = patches(tmp_path / "a.mkv", codes(signal, "2020", 12), "yuv444p12le", tags=tags)
    assert np.abs(read_patches(path) - 255 * models.oetf_BT709(SCENE)).max() <= 1


@pytest.mark.parametrize(
    ("transfer", "curve", "gamut"),
    [
        ("slog3", "S-Log3", "S-Gamut3.Cine"),
        ("slog3-sgamut3", "S-Log3", "S-Gamut3"),
        ("applelog", "Apple Log Profile", "ITU-R BT.2020"),
        ("bmdfilm5", models.oetf_BlackmagicFilmGeneration5, "Blackmagic Wide Gamut"),
        ("clog2", "Canon Log 2", "Cinema Gamut"),
        ("clog3", "Canon Log 3", "Cinema Gamut"),
        ("davinci", models.oetf_DaVinciIntermediate, "DaVinci Wide Gamut"),
        ("dlog", "D-Log", "DJI D-Gamut"),
        ("log3g10", "Log3G10", "REDWideGamutRGB"),
        ("logc3", "ARRI LogC3", "ARRI Wide Gamut 3"),
        ("logc4", "ARRI LogC4", "ARRI Wide Gamut 4"),
        ("vlog", "V-Log", "V-Gamut"),
    ],
)
def test_camera_logs_give_the_scene_back(tmp_path, transfer, curve, gamut):
    signal = (models.LOG_ENCODINGS[curve] if isinstance(curve, str) else curve)(
        in_gamut(SCENE, gamut)
    )
    values = codes(signal, bits=12, full=True)
    path = patches(tmp_path / "a.mkv", values, "yuv444p12le", tags=BT709 | FULL)
    # The makers' matrices adapt to ACES's white in differing ways, which moves colours a little.
    error = read_patches(path, transfer=transfer) - 255 * models.oetf_BT709(SCENE)
    assert np.abs(error).max() <= 3


def test_apple_log_2_has_apple_logs_greys(tmp_path):
    signal = models.LOG_ENCODINGS["Apple Log Profile"](np.full((1, 3), 0.18))
    path = patches(tmp_path / "a.mkv", codes(signal), tags=BT709)
    assert read_patches(path, transfer="applelog2").tolist() == [[104] * 3]


@pytest.mark.parametrize(
    ("primaries", "gamut", "tag"),
    [(12, "Display P3", 1), (12, "Display P3", 13), (9, "ITU-R BT.2020", 14)],
)
def test_wide_gamut_sdr_is_converted(tmp_path, primaries, gamut, tag):
    curve = models.eotf_inverse_sRGB if tag == 13 else models.eotf_inverse_BT1886
    light = np.vstack([SCENE * 2.5, RAMP])
    tags = BT709 | {"color_primaries": primaries, "color_trc": tag}
    values = codes(curve(in_gamut(light, gamut).clip(0)), bits=12)
    path = patches(tmp_path / "a.mkv", values, "yuv444p12le", tags=tags)
    assert np.abs(read_patches(path) - 255 * curve(light)).max() <= 1


@pytest.mark.parametrize("tags", [BT709, HLG, PQ])
def test_16_bits_keep_every_10_bit_code_apart(tmp_path, tags):
    luma = np.tile(np.arange(64, 941), (2, 1))
    neutral = np.full_like(luma, 512)
    path = encode(
        tmp_path / "a.mkv", [yuv_frame([luma, neutral, neutral], "yuv444p10le")], tags=tags
    )
    frame = first_frame(path)
    deep = frame.rgb(bit_depth=16)
    assert deep.dtype == np.uint16
    assert np.diff(deep[0, 1:, 1].astype(int)).min() > 0
    assert np.abs(deep / 257 - frame.rgb()).max() <= 0.51
    if tags is BT709:
        assert np.abs(deep[..., 1] - (luma - 64) / 876 * 65535).max() <= 0.6


@pytest.mark.parametrize(("location", "x", "y"), [(0, 0, 0.5), (1, 0.5, 0.5), (2, 0, 0), (4, 0, 1)])
def test_chroma_is_interpolated_from_where_it_lies(tmp_path, location, x, y):
    def chroma(columns, rows):
        return np.meshgrid(352 + 8 * columns, 352 + 8 * rows)

    planes = [np.full((32, 32), 500), *chroma(np.arange(0, 32, 2) + x, np.arange(0, 32, 2) + y)]
    encoding = x265(f"lossless=1:chromaloc={location}")
    path = encode(tmp_path / "a.mp4", [yuv_frame(planes, "yuv420p10le")], tags=BT709, **encoding)
    truth = exact(np.dstack([planes[0], *chroma(np.arange(32), np.arange(32))]))
    error = first_frame(path).rgb(bit_depth=16) / 65535 - truth
    assert np.abs(error[1:-1, 1:-1]).max() < 1e-4


@pytest.mark.parametrize("pixels", ["yuv420p10le", "yuv422p10le", "yuv444p10le", "yuv411p"])
@pytest.mark.parametrize("tags", [BT709, HLG, PQ, BT709 | {"color_primaries": 12}])
def test_a_box_is_exactly_that_part_of_the_frame(tmp_path, pixels, tags):
    rng = np.random.default_rng(1)
    components = av.VideoFormat(pixels, 301, 171).components
    planes = [rng.integers(0, 1 << c.bits, (c.height, c.width)) for c in components]
    frame = first_frame(encode(tmp_path / "a.mkv", [yuv_frame(planes, pixels)], tags=tags))
    whole = frame.rgb(bit_depth=16)
    for _ in range(40):
        x, y = rng.integers(0, (301, 171))
        box = Box(x, y, *rng.integers(1, (302 - x, 172 - y)))
        assert np.array_equal(frame.rgb(box, bit_depth=16), whole[box.slices])
    with pytest.raises(ValueError, match="not inside"):
        frame.rgb(Box(300, 0, 2, 2))


@pytest.mark.parametrize("factor", [2, 3, 12])
def test_a_smaller_size_averages_over_areas(tmp_path, factor):
    rows, columns = np.mgrid[:360, :720]
    luma = (
        500
        + 200 * np.sin(columns / 40) * np.cos(rows / 30)
        + 60 * (-1) ** (rows + columns) * (factor != 3)
    )
    planes = [luma, (450 + rows / 4)[:, ::2], (550 - columns / 8)[:, ::2]]
    frame = first_frame(encode(tmp_path / "a.mkv", [yuv_frame(planes, "yuv422p10le")], tags=BT709))
    width, height = 720 // factor, 360 // factor
    means = frame.rgb().reshape(height, factor, width, factor, 3).mean(axis=(1, 3))
    assert np.abs(frame.rgb(size=(width, height)) - means).max() <= 1.5
    half = frame.rgb(Box(360, 0, 360, 360), size=(width // 2, height))
    assert np.abs(half - means[:, width // 2 :]).max() <= 1.5


def test_a_highlight_does_not_move_the_rest_of_the_frame(tmp_path):
    assert np.array_equal(
        greys(tmp_path, "pq", [0.38, 0.4])[0], greys(tmp_path, "pq", [0.38, 1])[0]
    )


def test_hlg_is_known_by_the_alternative_transfer_sei(tmp_path):
    values, tags = codes(np.full((4, 3), 0.75), "2020"), HLG | {"color_trc": 14}
    encoding = x265("lossless=1:transfer=bt2020-10:atc-sei=18")
    path = patches(tmp_path / "a.mp4", values, "yuv420p10le", tags=tags, **encoding)
    assert first_frame(path).colour.transfer == "hlg"
    assert (read_patches(path) == 213).all()

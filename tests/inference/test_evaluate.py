import json

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from skimage.metrics import structural_similarity

from tests.made_up import made_up, write_manifest
from uhdn.cli import main
from uhdn.demo.render import scenery
from uhdn.errors import UhdnError
from uhdn.inference import protocols
from uhdn.inference.evaluate import evaluate
from uhdn.inference.results import format_evaluation
from uhdn.store.files import encode_png


def put(path, picture, size=(12, 16), dtype=np.uint8):
    """Write a picture, or a plain grey of that level."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(
        encode_png(picture if np.ndim(picture) else np.full((*size, 3), picture, dtype))
    )


def put_frames(folder, pictures, name="frame{}.png", start=1, **how):
    for number, picture in enumerate(pictures, start):
        put(folder / name.format(number), picture, **how)


def decibels(error, top=255):
    return 20 * np.log10(top / error)


def test_averaging_scores_what_is_published_for_middlebury(data, network):
    result = evaluate("", data / "middlebury")
    assert (result.benchmark, result.count) == ("middlebury", 12)
    assert result.baseline.ie == pytest.approx(5.74, abs=0.005)
    assert result.baseline.psnr == pytest.approx(28.02, abs=0.005)


def test_a_perfect_network_is_told_from_the_average(tmp_path, network):
    scene = scenery(0, 96, 64)
    put_frames(tmp_path / "a", [np.roll(scene, shift, axis=1) for shift in range(9)])
    network.predict = lambda first, _, time: first.roll(round(8 * time), dims=3)
    done = CliRunner().invoke(main, ["eval", "w", str(tmp_path), "--factor=8", "--format=json"])
    result = json.loads(done.stdout, parse_constant=pytest.fail)
    assert [result[key] for key in ("count", "psnr", "ssim", "ie")] == [1, 100, 1, 0]
    assert result["baseline"]["psnr"] < 30
    assert network.calls[0][2] == [eighths / 8 for eighths in range(1, 8)]


def test_psnr_is_averaged_over_frames_and_then_sequences(tmp_path, network):
    put_frames(tmp_path / "a", [0, 11, 22, 34, 40])
    put_frames(tmp_path / "b", [0, 20, 30, 40, 40])
    result = evaluate("", tmp_path, factor=4)
    expected = [np.mean([decibels(1), decibels(2), decibels(4)]), decibels(10)]
    assert [row.psnr for row in result.sequences] == pytest.approx(expected, abs=1e-3)
    assert result.psnr == pytest.approx(np.mean(expected), abs=1e-3)
    assert result.ie == pytest.approx((7 / 3 + 10) / 2, abs=1e-3)
    assert evaluate("", tmp_path).ie == pytest.approx((2 + 10) / 2, abs=1e-3)


def test_16_bit_frames_keep_their_precision(tmp_path, network):
    put_frames(tmp_path, [1000, 1060, 1100], dtype=np.uint16)
    assert evaluate("", tmp_path).psnr == pytest.approx(decibels(10, 65535), abs=0.01)


def test_vimeo_is_not_rounded_and_ucf101_is(tmp_path, network):
    network.predict = lambda first, *_: first + 1.25 / 255
    put_frames(tmp_path / "v/sequences/00001/0001", [9, 9, 10], "im{}.png")
    (tmp_path / "v/tri_testlist.txt").write_text("00001/0001")
    for name, level in {"00": 9, "01_gt": 9, "02": 10}.items():
        put(tmp_path / f"u/1/frame_{name}.png", level)
    assert evaluate("", tmp_path / "v").ie == pytest.approx(1.25, abs=1e-3)
    assert evaluate("", tmp_path / "u").ie == pytest.approx(1, abs=1e-3)


def test_snu_film_is_scored_by_list_with_flow_at_half_size(tmp_path, network):
    put_frames(tmp_path / "test/G/1", [0, 12, 20, 30, 50], "{}.png")
    for level, numbers in ("easy", "123"), ("hard", "135"):
        line = " ".join(f"data/SNU-FILM/test/G/1/{number}.png" for number in numbers)
        (tmp_path / f"test-{level}.txt").write_text(line)
    breakdown = evaluate("", tmp_path).breakdown
    assert {row.name: row.ie for row in breakdown} == pytest.approx({"easy": 2, "hard": 5})
    assert network.calls[0][3] == 0.5
    assert evaluate("", tmp_path, benchmark="snu-film-hard").ie == pytest.approx(5)
    with pytest.raises(UhdnError, match=r"no test-medium\.txt"):
        evaluate("", tmp_path, benchmark="snu-film-medium")


@pytest.fixture
def small_2k(monkeypatch):
    monkeypatch.setattr(protocols, "WIDTH_2K", 16)
    monkeypatch.setattr(protocols, "HEIGHT_2K", 12)


@pytest.mark.parametrize(
    ("benchmark", "ie", "size"),
    [(None, 4, (24, 32)), ("xtest-2k", 4, (12, 16)), ("XTest-L", 7, (24, 32))],
)
def test_xtest_scores_every_fourth_frame(tmp_path, network, small_2k, benchmark, ie, size):
    errors = {0: 0, 4: 1, 8: 2, 12: 3, 16: 7, 20: 4, 24: 5, 28: 6, 32: 0}
    levels = [2 * number + errors.get(number, 100) for number in range(33)]
    put_frames(tmp_path / "Type1/A", levels, "{:04}.png", start=0, size=(24, 32))
    assert evaluate("", tmp_path, benchmark=benchmark).ie == pytest.approx(ie, abs=1e-3)
    assert network.calls[0][0].shape[2:] == size


def test_xiph_crops_or_shrinks_and_takes_a_list(tmp_path, network, small_2k):
    frames = [scenery(0, 96, 64)[:24, x : x + 32] // 16 * 16 for x in range(5)]
    for clip in "AB":
        put_frames(tmp_path, frames, clip + "-{:03}.png")
    network.predict = lambda first, *_: first
    listing = tmp_path / "large.txt"
    listing.write_text("./xiph/B-003.png ./xiph/B-004.png ./xiph/B-005.png\r\n")
    assert evaluate("", tmp_path).count == 4
    for size, fit in {
        "4k": lambda frame: frame[6:18, 8:24],
        "2k": lambda frame: frame.reshape(12, 2, 16, 2, 3).mean(axis=(1, 3)),
    }.items():
        result = evaluate("", tmp_path, benchmark=f"xiph-l-{size}", listing=listing)
        expected = structural_similarity(*map(fit, frames[2:4]), data_range=255, channel_axis=2)
        assert [row.name for row in result.sequences] == ["B/004"]
        assert (result.ssim_kind, result.ssim) == ("2d", pytest.approx(expected, abs=1e-4))
    listing.write_text("A/002\nC/002")
    with pytest.raises(UhdnError, match="C/002"):
        evaluate("", tmp_path, listing=listing)
    with pytest.raises(UhdnError, match="--list"):
        evaluate("", tmp_path, benchmark="xiph-l-2k")


def test_our_own_dataset_is_broken_down_by_motion(tmp_path, weights):
    samples = made_up(tmp_path, samples=4).samples
    samples.loc[samples["split"] == "train", "flow_px"] = [200, 3, 8, 7.9]
    write_manifest(tmp_path, "samples", samples)
    result = evaluate(weights, tmp_path, split="train")
    assert [(row.name, row.count) for row in result.breakdown] == [
        ("flow 0–8 px", 2),
        ("flow 8–16 px", 1),
        ("flow 128 px and up", 1),
    ]
    assert result.psnr == pytest.approx(result.baseline.psnr, abs=0.05)
    tested = [row.name for row in evaluate(weights, tmp_path).sequences]
    assert tested == samples.query("split == 'test'")["sample_id"].tolist()


def test_augmentation_averages_with_the_turned_prediction(tmp_path, network):
    put_frames(tmp_path, [10, 14, 30])
    network.predict = lambda first, *_: first + (torch.arange(16) < 8) * 8 / 255
    assert evaluate("", tmp_path).ie == pytest.approx(4)
    assert evaluate("", tmp_path, tta=True).ie == 0


def test_the_table_states_the_method_and_shows_names_as_text(tmp_path, network):
    put_frames(tmp_path / "[bold]a:smile:\x1b\udcff", [0, 20, 20])
    result = evaluate("", tmp_path)
    table = format_evaluation(result)
    assert "[bold]a:smile:\ufffd\ufffd" in table
    assert all(text in table for text in ("3-D SSIM", "2×", f"{decibels(10):.2f}"))
    assert json.loads(result.model_dump_json())["count"] == 1


def test_what_cannot_be_scored_is_refused(tmp_path, network):
    put_frames(tmp_path / "a", [0, 1, 2])
    with pytest.raises(UhdnError, match=r"3 frames.*\n.*one of: 2\."):
        evaluate("", tmp_path, factor=8)
    with pytest.raises(UhdnError, match="Choose from"):
        evaluate("", tmp_path, benchmark="vimeo")
    network.predict = lambda first, *_: first * torch.nan
    with pytest.raises(UhdnError, match="not finite"):
        evaluate("", tmp_path)
    put(tmp_path / "a/frame2.png", 1, size=(20, 20))
    with pytest.raises(UhdnError, match="differ in size"):
        evaluate("", tmp_path)

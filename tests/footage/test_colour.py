"""Whose word settles a clip's colour."""

import itertools
import pickle
from pathlib import Path

import pytest

from tests.footage.media import FULL, colour_settings, open_clip, patches, read_patches
from uhdn.errors import FootageError, Reason, UhdnError
from uhdn.footage import Header, Source, check_colour_settings, resolve_colour
from uhdn.footage.header import Sidecar, Tags
from uhdn.footage.transfers import TRANSFERS

NAME = "Shoot/A7S/CLIP/C0001.MP4"
SDR = Tags(transfer=1, primaries=1, matrix=1)


def resolve(tags=None, *, name=NAME, sidecar=None, depth=10, **settings):
    header = Header(
        width=3840,
        height=2160,
        codec="hevc",
        bit_depth=depth,
        frame_estimate=9,
        playback_fps=120,
        capture_fps=120,
        tags=tags or Tags(),
        sidecar=sidecar or Sidecar(),
    )
    return resolve_colour(
        Source(path=Path("/offline"), name=name), header, colour_settings(**settings)
    )


def write_cube(path, function):
    corners = (corner[::-1] for corner in itertools.product((0, 1), repeat=3))
    rows = (" ".join(map(str, function(*corner))) for corner in corners)
    path.write_text("LUT_3D_SIZE 2\n" + "\n".join(rows) + "\n")
    return path


def test_untagged_10_bit_full_range_is_not_guessed_at(tmp_path):
    path = patches(tmp_path / "a.mkv", [(420, 512, 512)], tags=FULL)
    with pytest.raises(FootageError, match=r"colour\.transfer=slog3") as error:
        open_clip(path)
    assert error.value.reason == Reason.UNDECLARED_LOG
    assert read_patches(path, transfer="sdr").tolist() == [[105] * 3]
    assert resolve(Tags()).transfer == resolve(Tags(full_range=True), depth=8).transfer == "sdr"


@pytest.mark.parametrize(
    ("tags", "transfer", "described"),
    [
        (SDR, "auto", "SDR, BT.709, limited range (from its tags)"),
        (Tags(), "S-Log3", "S-Log3, S-Gamut3.Cine, full range (from colour.transfer)"),
        (SDR, "slog3", "S-Log3, S-Gamut3.Cine, limited range (from colour.transfer)"),
        (Tags(), "logc3", "ARRI LogC3, ARRI Wide Gamut 3, limited range (from colour.transfer)"),
        (Tags(), "hlg", "HLG, BT.2020, limited range (from colour.transfer)"),
        (SDR, "pq", "PQ, BT.2020, BT.709 matrix, limited range (from colour.transfer)"),
        (
            Tags(transfer=18, primaries=1, matrix=1),
            "auto",
            "HLG, BT.709, limited range (from its tags)",
        ),
    ],
)
def test_a_transfer_settles_gamut_matrix_and_range(tags, transfer, described):
    assert resolve(tags, transfer=transfer).describe() == described


@pytest.mark.parametrize(
    "tags",
    [Tags(transfer=8), Tags(transfer=16, matrix=14)],
)
def test_an_unknown_colour_space_is_refused(tags):
    with pytest.raises(FootageError) as error:
        resolve(tags)
    assert error.value.reason == Reason.UNSUPPORTED


def test_a_log_that_is_not_built_in_is_not_read_as_sdr():
    with pytest.raises(FootageError, match=r"s-log2.*colour\.lut"):
        resolve(depth=8, sidecar=Sidecar(gamma="s-log2"))


@pytest.mark.parametrize(
    ("pattern", "matches"),
    [
        *((text, True) for text in ("A7S/*", "*.MP4", "*.mp4", "a7s", "A7S/", "Shoot/A7S", NAME)),
        *((text, True) for text in ("C0001.MP4", "C000[1-3].*", "./Shoot/*", "A7*", "A7S/*.MP4")),
        *((text, False) for text in ("A7", "7S/*", "*.MOV", "C0002.MP4", "CLIP/A7S")),
    ],
)
def test_override_patterns(pattern, matches):
    overrides = [{"match": pattern, "transfer": "hlg"}]
    assert resolve(SDR, overrides=overrides).transfer == ("hlg" if matches else "sdr")


def test_a_name_with_brackets_or_accents_matches_itself():
    overrides = [{"match": "Caf\u00e9 [day 1]", "transfer": "pq"}]
    assert resolve(SDR, name="Cafe\u0301 [day 1]/a.mp4", overrides=overrides).transfer == "pq"


def test_the_last_override_wins_and_can_restore_auto():
    overrides = [{"match": "*", "transfer": "pq"}, {"match": "A7S"}]
    assert resolve(SDR, transfer="slog3", overrides=overrides).transfer == "sdr"
    assert resolve(SDR, name="b.mp4", transfer="slog3", overrides=overrides).transfer == "pq"


def test_bad_settings_name_the_way_out(tmp_path):
    (tmp_path / "bad.cube").write_text("LUT_3D_SIZE 2\n0 0 0\n")
    for settings, message in [
        ({"transfer": "slgo3"}, "Did you mean slog3"),
        ({"overrides": [{"match": "*", "transfer": "hgl"}]}, "Did you mean hlg"),
        ({"overrides": [{"match": "FX3/*"}]}, "matches no source"),
        ({"lut": tmp_path / "gone.cube"}, "gone.cube"),
        ({"lut": tmp_path / "bad.cube"}, "cannot be read"),
    ]:
        with pytest.raises(UhdnError, match=message) as error:
            check_colour_settings(colour_settings(**settings), [NAME])
        assert not isinstance(error.value, FootageError)


@pytest.mark.parametrize("name", ["look.cube", "Żółć $HOME 100%.CUBE"])
def test_a_lut_takes_the_sources_own_rgb_to_the_display(tmp_path, name):
    lut = write_cube(tmp_path / name, lambda r, g, b: (r, g / 2, 1 - b))
    path = patches(tmp_path / "a.mkv", [(818, 512, 512)], tags=FULL)
    assert read_patches(path, lut=lut).tolist() == [[204, 102, 51]]
    write_cube(lut, lambda r, g, b: (r / 4, g, b))
    assert read_patches(path, lut=lut).tolist() == [[51, 204, 204]]


def test_the_key_holds_what_affects_pixels_and_nothing_else(tmp_path):
    same = [write_cube(tmp_path / name, lambda *rgb: rgb) for name in ("a.cube", "b.cube")]
    other = write_cube(tmp_path / "c.cube", lambda *rgb: rgb[::-1])
    assert resolve(lut=same[0]).key == resolve(lut=same[1]).key != resolve(lut=other).key
    assert resolve(SDR).key == resolve(Tags(), transfer="sdr").key
    assert len({resolve(transfer=name).key for name in TRANSFERS}) == len(TRANSFERS)
    assert resolve(SDR).key != resolve(Tags(transfer=1, matrix=6)).key
    assert resolve(SDR).key != resolve(Tags(transfer=1, full_range=True)).key
    assert pickle.loads(pickle.dumps(resolve(lut=other))) == resolve(lut=other)


def test_the_manual_lists_every_transfer():
    manual = (Path(__file__).parents[2] / "docs/colour.md").read_text()
    assert [name for name in TRANSFERS if f"`{name}`" not in manual] == []

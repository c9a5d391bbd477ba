import io
import json
import subprocess
import sys

import pandas as pd
import pytest

from tests.building import QUICK_ARGUMENTS, command
from uhdn.cli import COMMANDS


def test_a_build_ends_with_the_funnel_table_1_and_what_fell_short(card, tmp_path):
    (card / "torn.mp4").write_bytes(b"torn")
    result = command(
        "build", card, "-o", tmp_path / "out", *QUICK_ARGUMENTS, "--set=crops.total=99"
    )
    lines = [line.split() for line in result.stdout.splitlines()]
    assert lines[1:5] == [
        ["clips", "4", "3", "1", "unreadable"],
        ["shots", "3", "3"],
        ["groups", "6", "5", "1", "test_clip"],
        ["samples", "33", "33"],
    ]
    assert "dis, flow height 1080, frame gap 8" in result.stdout
    for note in ("card/torn.mp4 (unreadable)", "crops.total = 99", "split.test_groups = 15"):
        assert note in result.stderr
    assert (tmp_path / "out/report.html").exists()


def test_each_stage_prints_its_table_and_only_crop_commits(card, tmp_path):
    out, first = tmp_path / "out", [card, *QUICK_ARGUMENTS]
    for stage, column, rows in [
        ("ingest", "transfer", 3),
        ("shots", "last_frame", 3),
        ("blur", "sharpness", 3),
        ("group", "span_ms", 6),
        ("flow", "flow_px", 6),
        ("crop", "hf_ratio", 13),
    ]:
        assert not (out / "manifests").exists()
        as_json = pd.DataFrame(
            json.loads(command(stage, *first, "-o", out, "--format=json").stdout)
        )
        as_csv = pd.read_csv(io.StringIO(command(stage, "-o", out, "--format=csv").stdout))
        assert as_json[column].count() == as_csv[column].count() == rows
        assert command(stage, "-o", out).stdout.count("card/C000") == rows
        first = []
    assert len(pd.read_parquet(out / "manifests/samples.parquet")) == 13


def test_names_stay_text_in_terminals_and_spreadsheets(card):
    clip = (card / "C0001.MP4").rename(card / "=SUM(1)[red]\x1b[2J.mp4")
    assert "=SUM(1)[red]\\x1b[2J.mp4" in command("ingest", clip).stdout
    assert ",'=SUM(1)" in command("ingest", clip, "--format=csv").stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["empty"], "there is no footage in"),
        (["nowhere"], "does not exist"),
        (["~nobody-here/card"], "does not exist"),
        ([], "Name a SOURCE"),
        (["card", "--set", "flow.hieght=720"], "Did you mean flow.height?"),
        (["card", "--set", "crops.size=0"], "crops.size cannot be 0"),
        (["card", "--recipe", "mine.toml"], "cannot read the recipe"),
        (["card"], "--flow-weights FILE, or use --set flow.estimator=dis"),
        (["card", "--flow-weights", "card/C0001.MP4"], "does not hold RAFT-large's weights"),
    ],
)
def test_a_mistake_gets_two_lines_and_touches_nothing(card, monkeypatch, arguments, words):
    monkeypatch.chdir(card.parent)
    (card.parent / "empty").mkdir()
    result = command("build", *arguments, "-o", "out")
    assert result.exit_code == 1
    assert words in result.stderr
    assert len(result.stderr.splitlines()) <= 2
    assert not (card.parent / "out").exists()


def test_help_lists_every_command_and_imports_nothing_heavy():
    script = (
        "import sys; from uhdn.cli import main; main(['--help'], standalone_mode=False);"
        "assert not {'torch', 'numpy', 'pandas', 'pydantic', 'rich'} & set(sys.modules)"
    )
    said = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert all(f"  {name} " in said for name in COMMANDS)

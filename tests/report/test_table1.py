import csv
import io
import json
import subprocess
import sys
from dataclasses import replace

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

from tests.made_up import made_up, write_manifest
from uhdn.cli import main
from uhdn.errors import UhdnError
from uhdn.report.table1 import Row, Spread, format_stats, stats

FORMATS = ["table", "json", "csv", "markdown", "latex"]
ROW = Row("shoot", "train", 5, "dis", Spread(1, 2, 3, 0, 4), Spread(1e-5, 2e-4, 3e-3, 0, 1))


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Five crops and two test groups, whose quartiles can be told at a glance."""
    settings = {"flow.estimator": "dis", "flow.height": 540, "groups.step": 2}
    root = tmp_path_factory.mktemp("table1") / "shoot"
    samples = made_up(root, samples=5, pictures=False, settings=settings).samples
    samples["flow_px"] = [50, 10, 40, 20, 30, 100, 200]
    samples["hf_ratio"] = samples["flow_px"] / 1e5
    write_manifest(root, "samples", samples)
    return root


def run(*arguments):
    result = CliRunner().invoke(main, ["stats", *map(str, arguments)])
    assert result.exit_code == 0, result.output
    return result


def test_json_holds_each_splits_quartiles(root):
    train, test = json.loads(run(root, "--format", "json").stdout)
    assert (train["dataset"], train["split"], train["count"]) == ("shoot", "train", 5)
    assert train["flow_px"] == {"p25": 20, "p50": 30, "p75": 40, "min": 10, "max": 50}
    assert train["hf_ratio"] == {"p25": 2e-4, "p50": 3e-4, "p75": 4e-4, "min": 1e-4, "max": 5e-4}
    assert test["flow_px"] == {"p25": 125, "p50": 150, "p75": 175, "min": 100, "max": 200}


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_states_the_figures_and_the_method(root, format):
    text = run(root, "--format", format, "--no-published").stdout
    assert "dis, flow height 540, frame gap 16" in text
    assert all(figure in text for figure in ("20.0", "175.0", "0.0003"))
    assert "UHD-N" not in text


@pytest.mark.parametrize("format", FORMATS)
def test_published_rows_say_so_and_stay_out_of_data_unless_asked_for(root, format):
    assert ("UHD-N" in run(root, "--format", format).stdout) == (format not in ("json", "csv"))
    text = run(root, "--format", format, "--published").stdout
    entries = map(str, json.loads(text)) if format == "json" else text.splitlines()
    (entry,) = (entry for entry in entries if "216.6" in entry)
    assert all(word in entry for word in ("UHD-N", "test", "70.5", "89.7", "published"))


def test_a_small_ratio_is_not_rounded_to_nothing():
    assert "0.00001 " in format_stats([ROW])


def test_names_stay_text():
    def show(name, format):
        return format_stats([replace(ROW, dataset=name)], format)

    name = "[red]a|b*c*_d_ <i>&amp; `e` \\ $f$ :smile: 雪"
    assert name in show(name, "table")
    assert json.loads(show(name, "json"))[0]["dataset"] == name
    tokens = MarkdownIt().enable("table").parse(show(name, "markdown"))
    cells = [[(c.type, c.content) for c in t.children] for t in tokens if t.type == "inline"]
    assert [("text", name)] in cells
    assert r"{[}5\%\_a\&b\textbackslash{}x\{\} & train" in show(r"[5%_a&b\x{}", "latex")
    for formula in ("=1+1", "+1", "-1", "@SUM(A1)", ' =A1,"b"'):
        assert next(csv.DictReader(io.StringIO(show(formula, "csv"))))["dataset"] == f"'{formula}"
    for format in FORMATS:
        text = show("a\nb\x1b[2J\udcff", format)
        assert b"\x1b" not in text.encode()
        assert text.count("\n") == show("a", format).count("\n")


def test_a_split_with_no_samples_has_no_row_and_two_datasets_keep_apart(root, tmp_path):
    other = made_up(tmp_path / "shoot", pictures=False)
    write_manifest(other.root, "samples", other.samples.query("split == 'train'"))
    rows = [(row.dataset, row.split, row.count) for row in stats(root, other.root)]
    assert rows == [(str(root), "train", 5), (str(root), "test", 2), (str(other.root), "train", 24)]


def test_options_that_do_not_apply_to_our_own_dataset_get_a_note(root):
    assert "build's own measurements" in run(root, "--sample", 2).stderr


def test_our_own_datasets_need_no_heavy_library(root):
    program = f"""if True:
        import sys, uhdn.report.table1
        uhdn.report.table1.stats({str(root)!r})
        assert not {{"torch", "matplotlib", "av", "cv2"}} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", program], check=True)


def test_mistakes_are_named(root, tmp_path):
    with pytest.raises(UhdnError, match="not a folder"):
        stats(tmp_path / "missing")
    with pytest.raises(UhdnError, match="no frames to read"):
        stats(tmp_path)
    with pytest.raises(UhdnError, match="sample cannot be 0"):
        stats(root, sample=0)
    with pytest.raises(UhdnError, match="Choose one of"):
        format_stats([ROW], "xml")

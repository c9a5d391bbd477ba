"""The project as a whole: its layers, its docs, its released formats and its wheel."""

import ast
import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

import uhdn
from tests import reference
from tests.reference import ROOT
from uhdn.store.schemas import FORMAT_VERSION, SCHEMAS

# A part may import from the rows above its own.
LAYERS = [
    "errors box",
    "recipe progress",
    "footage measure store model",
    "curate networks",
    "passes datasets integrity",
    "report training inference",
    "export",
    "api",
    "demo",
    "cli",
    "__init__ __main__",
]


def test_each_part_imports_only_from_the_layers_above_it():
    row = {part: number for number, parts in enumerate(LAYERS) for part in parts.split()}
    for path in (ROOT / "uhdn").rglob("*.py"):
        own = path.relative_to(ROOT / "uhdn").with_suffix("").parts[0]
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("uhdn."):
                other = node.module.split(".")[1]
                assert other == own or row[other] < row[own], f"{path} imports {node.module}"


@pytest.mark.parametrize("page", reference.PAGES)
def test_the_reference_pages_are_current(page):
    assert (ROOT / page).read_text(encoding="utf-8") == reference.current(page), "make reference"


def test_every_link_in_the_docs_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "manifests/README.md"]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_the_frozen_example_of_each_format_opens_whole(version):
    dataset = uhdn.open_dataset(ROOT / f"manifests/v{version}")
    for name, schema in SCHEMAS.items():
        assert list(getattr(dataset, name).columns) == schema.names
    assert uhdn.verify(dataset) == []
    assert [(row.split, row.count) for row in uhdn.stats(dataset)] == [("train", 2), ("test", 1)]


def test_the_wheel_runs_the_demo_offline_outside_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "uhdn-demo"))
    make = [
        sys.executable,
        "-m",
        "build",
        "--wheel",
        "--no-isolation",
        "--outdir",
        tmp_path,
        source,
    ]
    subprocess.run(make, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site)
    for folder, packed in (("uhdn", "uhdn"), ("pipelines", "uhdn/pipelines")):
        for path in (ROOT / folder).rglob("*.*"):
            assert (
                path.suffix == ".pyc" or (site / packed / path.relative_to(ROOT / folder)).exists()
            )

    demo = "import uhdn.cli, uhdn.demo.steps as s; print(s.__file__); s.TRAINING_STEPS = 2;"
    result = subprocess.run(
        [sys.executable, "-c", demo + "uhdn.cli.main(['demo'])"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    for words in (str(site), "Flow was measured with dis", "25th", "PSNR", "smoke run"):
        assert words in result.stdout
    dataset = uhdn.open_dataset(tmp_path / "uhdn-demo/dataset")
    groups = dataset.groups.merge(dataset.clips[["clip_id", "source"]]).set_index("source")
    for name, reason in [
        ("out_of_focus", "blurry"),
        ("tripod", "low_motion"),
        ("second_take", "similar_background"),
    ]:
        assert set(groups.loc[f"footage/{name}.mp4", "reason"]) == {reason}
    for name, px in [("slow_pan", [8, 8]), ("hlg_pan", [24, 24]), ("two_shots", [16, 16, 32, 32])]:
        assert list(groups.loc[f"footage/{name}.mp4", "flow_px"]) == pytest.approx(px, rel=0.03)

"""Small shoots, and ways to build and compare datasets."""

import sys
from collections import Counter
from concurrent.futures import BrokenExecutor, Future
from pathlib import Path
from unittest import mock

import pandas as pd
from click.testing import CliRunner

import uhdn
from uhdn.cli import main
from uhdn.demo.render import pan, write_clip
from uhdn.passes.executor import LocalExecutor
from uhdn.store.schemas import SCHEMAS

SIZE = 256, 144
QUICK = {"flow.estimator": "dis", "crops.size": 64, "crops.total": 12}
QUICK_ARGUMENTS = [f"--set={key}={value}" for key, value in QUICK.items()]
UHDN = str(Path(sys.executable).with_name("uhdn"))


def moving(seed, px=16, frames=18, size=SIZE):
    """Frames that move `px` from a group's first to its last."""
    return list(pan(seed, size=size, frames=frames, px_per_frame=px / 8))


def write_card(folder, seeds):
    for number, seed in enumerate(seeds, start=1):
        write_clip(folder / f"C{number:04}.MP4", moving(seed, px=8 + 4 * number))
    return folder


class InProcess(LocalExecutor):
    """Runs tasks in the test's own process, which is quicker, and counts them."""

    def __init__(self, sabotage=None):
        super().__init__("cpu")
        self.ran, self.sabotage = Counter(), sabotage

    def hire(self, work):
        return [self]

    def submit(self, function, task):
        future = Future()
        kind = getattr(function, "func", function).__qualname__
        self.ran[kind] += len(getattr(task, "orders", [task]))
        try:
            if self.sabotage:
                self.sabotage(kind, task)
            future.set_result(function(task))
        except BrokenExecutor as error:
            future.set_exception(error)
        except Exception as error:
            future.set_result(error)
        return future

    def stop(self):
        pass

    def pixel_work(self):
        return [self.ran[kind] for kind in ("ScanSpan.run", "read_ends", "write_groups")]


def build(sources, output, settings=None, *, on=None, **options):
    with mock.patch("uhdn.api.open_executor", return_value=on or InProcess()):
        fresh = {} if (Path(output) / "recipe.toml").exists() else QUICK
        return uhdn.build(sources, output, settings=fresh | (settings or {}), **options)


def command(*arguments):
    with mock.patch("uhdn.api.open_executor", return_value=InProcess()):
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def files(root):
    return {path.relative_to(root): path.read_bytes() for path in root.glob("t[re]*/*/*")}


def assert_same(one, other):
    a, b = uhdn.open_dataset(one), uhdn.open_dataset(other)
    for name in SCHEMAS:
        pd.testing.assert_frame_equal(getattr(a, name), getattr(b, name), check_exact=True)
    assert a.info == b.info
    assert files(one) == files(other)
    assert sorted(path.name for path in one.iterdir()) == sorted(
        path.name for path in other.iterdir()
    )


def reasons(dataset, table="clips"):
    """The reasons, or `kept`, of each source's rows in a table."""
    rows = getattr(dataset, table)
    names = rows["clip_id"].map(dataset.clips.set_index("clip_id")["source"])
    return rows["reason"].fillna("kept").groupby(names).agg(set).to_dict()

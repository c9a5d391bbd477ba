"""Real processes, killed, interrupted, crashed, hung and out of disk."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import uhdn
from tests.building import QUICK_ARGUMENTS, UHDN, assert_same, build
from tests.passes.cut_off import CHANGE
from uhdn.passes import executor
from uhdn.passes.executor import Crash, LocalExecutor
from uhdn.store.dataset import is_dataset


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.002)


def heed_ctrl_c():
    """A shell starts a background job, as CI may be, with SIGINT ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("fault", ["kill", "full"])
def test_a_rebuild_cut_off_at_any_file_operation_loses_nothing(card, tmp_path, fault):
    start = build(card, tmp_path / "start", {"crops.total": 1}).root
    done = build(card, tmp_path / "done", CHANGE).root
    script = [sys.executable, "-m", "tests.passes.cut_off", fault, card, start, done]
    single = os.environ | executor.WORKER_ENVIRONMENT
    result = subprocess.run(
        script, capture_output=True, text=True, cwd=Path(__file__).parents[2], env=single
    )
    assert result.returncode == 0, result.stderr
    assert int(result.stdout) >= 5


def test_a_build_killed_in_each_pass_and_then_interrupted_ends_the_same(card, tmp_path, unbroken):
    out = tmp_path / "out"
    line = [UHDN, "build", card, "-o", out, "--workers=2", *QUICK_ARGUMENTS]
    for doing, how in [
        ("Scanning", signal.SIGKILL),
        ("Measuring", signal.SIGINT),
        ("Writing", signal.SIGKILL),
    ]:
        with subprocess.Popen(
            line, stderr=subprocess.PIPE, text=True, start_new_session=True, preexec_fn=heed_ctrl_c
        ) as run:
            assert any(doing in said for said in run.stderr)
            if doing == "Writing":
                wait_for(lambda: list(out.glob(".uhdn/staged/*/*/frame2.png")))
            if how == signal.SIGINT:
                time.sleep(0.1)  # Into the start of a flow worker.
            workers = psutil.Process(run.pid).children()
            (os.killpg if how == signal.SIGINT else os.kill)(run.pid, how)
            said = run.stderr.read()
        wait_for(lambda workers=workers: not any(map(alive, workers)))
        assert how == signal.SIGKILL or "Traceback" not in said
        assert uhdn.verify(out) == [] if is_dataset(out) else run.returncode != 0
    subprocess.run(line, check=True, capture_output=True)
    assert_same(out, unbroken)


def test_a_crash_or_an_error_costs_only_its_own_task():
    tasks = [b"print", 0, b"still", "text", b"works"]
    with LocalExecutor("cpu", workers=2) as workers:
        outcomes = dict(workers.map(ctypes.string_at, [t for t in tasks if t != "text"]))
        [(_, error)] = workers.map(abs, ["text"])
    assert isinstance(outcomes.pop(0), Crash)
    assert outcomes == {word: word for word in (b"print", b"still", b"works")}
    assert isinstance(error, TypeError)


@pytest.mark.parametrize(("height", "decoders"), [(2160, 20), (4320, 10)])
def test_no_more_decoders_are_hired_than_their_frames_leave_room_for(monkeypatch, height, decoders):
    monkeypatch.setattr("loky.cpu_count", lambda: 64)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=20e9))
    with LocalExecutor("cpu") as executor:
        assert executor.count("decode") == 20
        executor.make_room(height * height * 16 // 9)
        assert executor.count("decode") == decoders


def test_a_hung_decoder_costs_only_its_own_task(monkeypatch):
    monkeypatch.setattr("uhdn.passes.workers.HANG_S", 1.0)
    call = "import time, uhdn.footage.watchdog as w\nwith w.watched(): time.sleep({})"
    with LocalExecutor("cpu", workers=1) as workers:
        outcomes = [outcome for _, outcome in workers.map(exec, map(call.format, (600, 0)))]
    assert [type(outcome) for outcome in outcomes] == [Crash, type(None)]


def test_a_script_with_no_main_guard_runs_once(card, tmp_path):
    script = tmp_path / "script.py"
    script.write_text("import uhdn\nprint('start')\nuhdn.run_until('ingest', 'card', 'out')")
    assert subprocess.check_output([sys.executable, script], cwd=tmp_path, text=True) == "start\n"

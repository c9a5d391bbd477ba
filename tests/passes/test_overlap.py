"""Writing beside a GPU's flow. DIS stands in for the GPU."""

import os
import time
from concurrent.futures import BrokenExecutor
from functools import partial
from unittest import mock

import pytest

import uhdn
from tests.building import QUICK, InProcess, assert_same, build
from tests.passes.test_faults import wait_for
from uhdn.passes.executor import GPU_LANES, LocalExecutor


@pytest.fixture(autouse=True)
def _as_on_a_gpu(monkeypatch):
    monkeypatch.setattr("uhdn.passes.measuring.uses_gpu", lambda executor, estimator: True)
    monkeypatch.setattr("uhdn.curate.forecast.SPARE", 1.5)  # A third of the card goes to testing.


def diary(fault=lambda days: None):
    """An executor, and the kinds of task that it ran, in order."""
    days = []

    def note(kind, task):
        days.append(kind)
        fault(days)

    return InProcess(note), days


def test_writing_begins_before_the_flow_ends_and_gives_the_same_dataset(card, tmp_path, unbroken):
    executor, days = diary()
    out = build(card, tmp_path / "out", on=executor).root
    assert "_estimate" in days[days.index("write_groups") :]
    assert executor.ran["write_groups"] == 7  # The six groups, and then the test group whole.
    assert_same(out, unbroken)
    assert not (out / ".uhdn/staged").exists()


def test_real_decoders_give_the_same_dataset(card, tmp_path, unbroken):
    assert_same(uhdn.build(card, tmp_path / "out", settings=QUICK, workers=3).root, unbroken)


def test_a_forecast_that_falls_short_is_made_up(card, tmp_path, unbroken, monkeypatch):
    monkeypatch.setattr("uhdn.curate.forecast.SPARE", 0.5)
    executor = InProcess()
    assert_same(build(card, tmp_path / "out", on=executor).root, unbroken)
    assert executor.ran["write_groups"] == 11


def test_a_stage_command_writes_nothing(card, tmp_path):
    executor = InProcess()
    with mock.patch("uhdn.api.open_executor", return_value=executor):
        uhdn.run_until("flow", card, tmp_path / "out", settings=QUICK)
    assert executor.pixel_work() == [3, 6, 0]


@pytest.mark.parametrize("error", [BrokenExecutor, uhdn.UhdnError("the disk is full")])
def test_a_fault_in_writing_ahead_costs_nothing(card, tmp_path, unbroken, error):
    def first_write_fails(days):
        if days[-1] == "write_groups" and days.count("write_groups") == 1:
            raise error

    assert_same(build(card, tmp_path / "out", on=diary(first_write_fails)[0]).root, unbroken)


def test_what_was_written_ahead_outlives_an_interruption_if_it_is_whole(card, tmp_path, unbroken):
    def interrupt(days):
        if days.count("write_groups") == 7:
            raise KeyboardInterrupt

    out, executor = tmp_path / "out", InProcess()
    with pytest.raises(KeyboardInterrupt):
        build(card, out, on=diary(interrupt)[0])
    staged = sorted(out.glob(".uhdn/staged/train/*"))
    assert [p.name for p in staged] == sorted(p.name for p in unbroken.glob("train/*"))
    (staged[0] / "frame3.png").write_bytes(b"")
    assert_same(build(card, out, on=executor).root, unbroken)
    assert executor.pixel_work() == [0, 0, 2]


def test_only_decoders_with_nothing_to_do_fill_in(tmp_path):
    gate = tmp_path / "gate"
    os.mkfifo(gate)
    with LocalExecutor("cpu", workers=3) as executor:
        reads = executor.map(os.system, ["true", f"cat {gate}"])
        assert next(reads) == ("true", 0)
        tasks = iter([-1, -2, -3])
        started = executor.fill_in(abs, tasks)
        assert [future.result() for future in started] == [1, 2]
        assert list(tasks) == [-3]
        gate.write_text("")
        assert [status for _, status in reads] == [0]


def meet(folder, task):
    """End only when all of a GPU's lanes have a task, and tell where this one ran."""
    (folder / str(task)).touch()
    wait_for(lambda: len(list(folder.iterdir())) >= 2 * GPU_LANES)
    return os.environ["CUDA_VISIBLE_DEVICES"], os.getpid()


def die_once(folder, task):
    if not (folder / "died").exists():
        meet(folder, task)
        (folder / "died").touch()
        os._exit(1)
    time.sleep(0.1)  # So that the other lanes' retries arrive meanwhile.
    return task


@pytest.fixture
def two_gpus(monkeypatch):
    monkeypatch.setattr("uhdn.passes.executor.count_gpus", lambda: 2)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,7")
    with LocalExecutor("cpu") as executor:
        yield partial(executor.map, tasks=range(2 * GPU_LANES), work="gpu")


def test_each_gpu_has_one_process_which_takes_several_batches_at_once(two_gpus, tmp_path):
    places = {place for _, place in two_gpus(partial(meet, tmp_path))}
    assert sorted(gpu for gpu, _ in places) == ["5", "7"]


def test_all_batches_of_a_gpus_process_that_died_run_again(two_gpus, tmp_path):
    outcomes = dict(two_gpus(partial(die_once, tmp_path)))
    assert outcomes == {task: task for task in range(2 * GPU_LANES)}

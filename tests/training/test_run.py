import logging
import os
import shutil
import signal
import subprocess
import sys

import pandas as pd
import pytest
import safetensors.torch
import torch
from click.testing import CliRunner
from filelock import FileLock
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.testing import assert_close

from tests.made_up import made_up
from uhdn.cli import main
from uhdn.errors import UhdnError
from uhdn.networks import load_model
from uhdn.store.files import read_image
from uhdn.training import folder, train
from uhdn.training.trainer import Trainer

SHORT = {"model": "tiny", "steps": 14, "batch_size": 2, "device": "cpu"}
ONE_STEP = SHORT | {"steps": 1}

# Dies without warning when the second checkpoint is half written.
KILLED = """
import os, pathlib, signal, sys
from uhdn.training import train

write, written = pathlib.Path.write_bytes, []
def dying(path, data):
    written.append("checkpoint" in path.name)
    if sum(written) == 2:
        write(path, data[: len(data) // 2])
        os.kill(os.getpid(), signal.SIGKILL)
    return write(path, data)

import torch; torch.set_num_threads({threads})
pathlib.Path.write_bytes = dying
train(*sys.argv[1:], **{arguments})
"""


@pytest.fixture(scope="module")
def finished(dataset, tmp_path_factory):
    return train(dataset, tmp_path_factory.mktemp("finished"), **SHORT).parent


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


def contents(run):
    return [(run / name).read_bytes() for name in ("model.safetensors", "training.csv")]


def test_a_run_leaves_weights_logs_and_previews(finished):
    assert load_model(finished / "model.safetensors").config.width == 4
    table = pd.read_csv(finished / "training.csv")
    assert table["step"].tolist() == [10, 14] and table.notna().all(axis=None)
    board = EventAccumulator(str(finished / "tensorboard")).Reload()
    assert [event.value for event in board.Scalars("loss")] == pytest.approx(table["loss"], 1e-4)
    assert len(board.Images("preview")) == 2
    assert read_image(finished / "previews" / "step0000014.png").shape[1] == 4 * 32


def test_after_a_kill_the_same_call_gives_the_same_weights(dataset, finished, tmp_path, caplog):
    script = KILLED.format(threads=torch.get_num_threads(), arguments=SHORT)
    process = subprocess.run([sys.executable, "-c", script, dataset.root, tmp_path])
    assert process.returncode == -signal.SIGKILL
    with caplog.at_level(logging.INFO, "uhdn"):
        train(dataset, tmp_path, **SHORT)
    assert "Resuming at step 10" in caplog.text
    assert contents(tmp_path) == contents(finished)
    assert not list(tmp_path.glob(".partial*"))


def test_a_loss_that_is_not_finite_spoils_nothing(dataset, finished, tmp_path, monkeypatch):
    step, taken = Trainer.step, []

    def failing(trainer, batch, rate):
        taken.append(rate)
        return step(trainer, batch, float("inf") if len(taken) == 14 else rate)

    monkeypatch.setattr(Trainer, "step", failing)
    with pytest.raises(UhdnError, match="finite in steps 11–14"):
        train(dataset, tmp_path, **SHORT)
    for name in ("model", "checkpoint"):
        tensors = safetensors.torch.load_file(tmp_path / f"{name}.safetensors")
        assert all(tensor.isfinite().all() for tensor in tensors.values())
    train(dataset, tmp_path, **SHORT)
    assert contents(tmp_path) == contents(finished)


def test_two_processes_match_one(dataset, tmp_path):
    command = ["train", str(dataset.root), "--model=tiny", "--steps=3", "--batch-size=3"]
    command += ["--device=cpu"]
    assert CliRunner().invoke(main, [*command, "-o", str(tmp_path / "one")]).exit_code == 0
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    process = subprocess.run(
        [*torchrun, "-m", "uhdn", *command, "-o", tmp_path / "two"],
        env=os.environ | loopback,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert process.returncode == 0, process.stderr
    assert process.stderr.count("Training tiny") == 1
    one, two = (tmp_path / "one", tmp_path / "two")
    weights = [safetensors.torch.load_file(run / "model.safetensors") for run in (one, two)]
    # Three steps move a weight by about 3e-3.
    assert_close(*weights, atol=1e-4, rtol=0)
    pd.testing.assert_frame_equal(*(pd.read_csv(r / "training.csv") for r in (one, two)), rtol=1e-3)


def test_a_finished_run_only_restores_its_weights(dataset, finished, copy):
    (copy / "model.safetensors").unlink()
    train(dataset, copy, **SHORT)
    assert contents(copy) == contents(finished)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"steps": 20}, "steps = 14, not 20"),
        ({"settings": {"model.oam": False}}, "model.oam = True, not False"),
        ({"where": "flow_px > 30"}, "samples = "),
    ],
)
def test_another_run_cannot_take_the_folder(dataset, finished, copy, change, message):
    with pytest.raises(UhdnError, match=message):
        train(dataset, copy, **SHORT | change)
    assert contents(copy) == contents(finished)


def test_a_folder_that_cannot_be_resumed_is_left_alone(dataset, finished, copy, monkeypatch):
    def refused(message):
        with pytest.raises(UhdnError, match=message):
            train(dataset, copy, **SHORT)

    with FileLock(copy / ".lock"):
        refused("another run is training")
    monkeypatch.setattr(folder, "CHECKPOINT_VERSION", 0)
    refused("format version 1, .* Upgrade")
    (copy / "checkpoint.safetensors").write_bytes(b"broken")
    refused("is damaged")
    (copy / "checkpoint.safetensors").unlink()
    refused("holds weights, but no checkpoint")
    assert contents(copy) == contents(finished)


def test_init_starts_from_the_weights_that_it_names(dataset, finished, tmp_path):
    start = finished / "model.safetensors"
    end = train(dataset, tmp_path, init=start, settings={"rate": 1e-9}, **ONE_STEP)
    assert_close(*map(safetensors.torch.load_file, (start, end)), atol=1e-6, rtol=0)
    with pytest.raises(UhdnError, match=r"has model\.mcm = True"):
        train(dataset, tmp_path, init=start, settings={"model.mcm": False}, **ONE_STEP)


def test_one_clip_trains_without_validation_and_says_so(tmp_path, caplog):
    built = made_up(tmp_path / "dataset", clips=2, groups=8, settings={"groups.length": 3})
    shutil.rmtree(built.root / "test")
    train(built, tmp_path / "run", settings={"epochs": 1}, model="tiny", batch_size=20)
    assert "No clip can be spared" in caplog.text
    table = pd.read_csv(tmp_path / "run" / "training.csv")
    assert table["step"].tolist() == [2] and table["validation_psnr"].isna().all()


def test_weights_trained_with_raft_run_with_only_its_file(dataset, tmp_path, untrained_raft):
    how = {"settings": {"model.flow": "raft", "validation": 0}, "flow_weights": untrained_raft}
    one = dataset.samples["sample_id"][0]
    path = train(
        dataset, tmp_path, where=f"sample_id == '{one}'", **how, **ONE_STEP | {"batch_size": 1}
    )
    assert not [name for name in safetensors.torch.load_file(path) if name.startswith("flow.")]
    model, picture = load_model(path, flow_weights=untrained_raft), torch.rand(1, 3, 32, 32)
    assert model.encode(picture, picture.flip(3)).alignment.any()

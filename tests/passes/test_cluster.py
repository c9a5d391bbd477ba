"""Builds on real Ray clusters, all on loopback."""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.building import QUICK_ARGUMENTS, UHDN, assert_same
from tests.passes.test_faults import wait_for

pytest.importorskip("ray")

from uhdn.passes.cluster import private_cluster
from uhdn.passes.executor import LOOPBACK_RAY

HOST = "127.0.0.2"  # Ray would swap 127.0.0.1 for the machine's outside address.


def free_port():
    with socket.create_server((HOST, 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def cluster(tmp_path):
    """The address of a head node and a second node, their processes, and the environment."""
    environment, port = os.environ | private_cluster(tmp_path), free_port()
    environment["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
    environment |= dict.fromkeys(LOOPBACK_RAY, "1")  # Ray needs that to take a second node.
    start = [Path(sys.executable).with_name("ray"), "start", "--block", "--num-cpus=1"]
    start += ["--object-store-memory=100000000", "--memory=8000000000", "--min-worker-port=0"]
    start += ["--max-worker-port=0", f"--node-ip-address={HOST}"]
    nodes = []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as short:  # It holds sockets.
        head = ["--head", f"--port={port}", "--include-dashboard=false", f"--temp-dir={short}"]
        try:
            for role in (head, [f"--address={HOST}:{port}"]):
                unbuffered = environment | {"PYTHONUNBUFFERED": "1"}
                nodes.append(psutil.Popen([*start, *role], stdout=subprocess.PIPE, env=unbuffered))
                assert any(b"Ray runtime started" in line for line in nodes[-1].stdout)
            yield f"{HOST}:{port}", nodes, environment
        finally:
            for process in [p for node in nodes for p in (*node.children(recursive=True), node)]:
                kill(process)


def kill(process):
    with suppress(psutil.NoSuchProcess):
        process.kill()


def busy_workers(node):
    def is_busy(process):
        with suppress(psutil.NoSuchProcess):
            return "".join(process.cmdline()).startswith("ray::_run")

    return list(filter(is_busy, node.children(recursive=True)))


def test_two_nodes_give_the_local_dataset_though_a_worker_is_killed(cluster, card, unbroken):
    address, nodes, environment = cluster
    out = card.with_name("out")
    line = [UHDN, "build", card, "-o", out, "--ray", address, *QUICK_ARGUMENTS]
    with subprocess.Popen(line, env=environment) as run:
        victims = []
        wait_for(
            lambda: victims.extend(busy_workers(nodes[1])) or victims or run.poll() is not None
        )
        kill(victims[0])
    assert run.returncode == 0
    assert_same(out, unbroken)


def test_ray_local_gives_the_local_dataset(card, unbroken):
    out = card.with_name("out")
    subprocess.run([UHDN, "build", card, "-o", out, "--ray=local", *QUICK_ARGUMENTS], check=True)
    assert_same(out, unbroken)


WRITING_AHEAD = """
from uhdn import cli
from uhdn.passes import measuring

measuring.uses_gpu = lambda executor, estimator: True
cli.main()
"""


def test_writing_ahead_on_ray_gives_the_local_dataset(card, unbroken):
    out = card.with_name("out")
    line = ["build", card, "-o", out, "--ray=local", *QUICK_ARGUMENTS]
    subprocess.run([sys.executable, "-c", WRITING_AHEAD, *line], check=True)
    assert_same(out, unbroken)


ON_PRETEND_GPUS = """
import contextlib, os, time, ray, torch
from uhdn.passes import cluster
from uhdn.passes.executor import open_executor

def noting(function, task, real=cluster._run_on_gpu):
    chosen = []
    torch.cuda.device = lambda index: contextlib.nullcontext(chosen.append(index))
    real(function, task)
    return os.environ["CUDA_VISIBLE_DEVICES"].split(",")[chosen[0]], ray.get_gpu_ids()[0]

cluster._run_on_gpu = noting
with open_executor(ray="local") as executor:
    print(sorted({outcome for _, outcome in executor.map(time.sleep, [0.5] * 12, work="gpu")}))
"""


def test_a_task_computes_on_the_gpu_that_ray_gave_it():
    gpus = {"RAY_OVERRIDE_RESOURCES": '{"GPU": 2}', "CUDA_VISIBLE_DEVICES": "5,7"}
    said = subprocess.check_output([sys.executable, "-c", ON_PRETEND_GPUS], env=os.environ | gpus)
    assert said.decode().splitlines()[-1] == "[('5', '5'), ('7', '7')]"

"""Run a whole command, and note its time, its memory and when it said what."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

UHDN = Path(sys.executable).with_name("uhdn")


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_gb: float
    """Of the process and all its children together, each page counted once."""
    output: str
    said: list[tuple[float, str]]
    """Each line of standard error, with its time from the start."""


def run(*command: object, **environment: str) -> Run:
    start, peak, ended = time.perf_counter(), 0, threading.Event()

    def watch(parent: psutil.Process) -> None:
        nonlocal peak
        while not ended.wait(0.05):
            with suppress(psutil.Error):
                uses = [process.memory_info() for process in (parent, *parent.children(True))]
                own = sum(use.rss - use.shared for use in uses)
                peak = max(peak, own + max(use.shared for use in uses))

    with tempfile.TemporaryFile("w+") as output:
        words = list(map(str, command))
        with psutil.Popen(
            words, stdout=output, stderr=subprocess.PIPE, text=True, env=os.environ | environment
        ) as process:
            threading.Thread(target=watch, args=[process], daemon=True).start()
            said = [(time.perf_counter() - start, line.rstrip()) for line in process.stderr]
        ended.set()
        if process.returncode:
            sys.exit("\n".join([f"{' '.join(words)} failed:", *(line for _, line in said[-20:])]))
        output.seek(0)
        return Run(time.perf_counter() - start, peak / 1e9, output.read(), said)

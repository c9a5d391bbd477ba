"""Cut a rebuild off at one file operation after another, and check that it always recovers.

python -m tests.passes.cut_off kill|full CARD DATASET_BEFORE DATASET_AFTER

It prints how many builds were cut off. The parent only imports, since a fork loses its threads.
"""

import errno
import itertools
import multiprocessing
import os
import shutil
import signal
import sys
from pathlib import Path

import uhdn.api
import uhdn.integrity
import uhdn.report.page
from tests.building import assert_same, build

CHANGE = {"crops.size": 32, "crops.total": 1}


def cut_off(card, out, fault, steps):
    def count(event, arguments):
        nonlocal steps
        creates = event == "open" and arguments[2] & os.O_CREAT
        needs_room = creates or (event == "os.mkdir" and not Path(arguments[0]).exists())
        if needs_room or (fault == "kill" and event in ("os.rename", "os.remove", "os.rmdir")):
            steps -= 0.125 if "/train/" in str(arguments[0]) else 1
            if steps < 0 and fault == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            if steps < 0:
                raise OSError(errno.ENOSPC, "No space left on device")

    sys.addaudithook(count)
    try:
        build(card, out, CHANGE)
    except (OSError, uhdn.UhdnError) as error:
        sys.exit(errno.ENOSPC if "No space left" in str(error) else 1)


def recover(card, out, done):
    assert uhdn.verify(out) == []
    build(card, out, CHANGE)
    assert_same(out, done)


def forked(function, *arguments):
    process = multiprocessing.get_context("fork").Process(target=function, args=arguments)
    process.start()
    process.join()
    return process.exitcode


if __name__ == "__main__":
    fault, (card, start, done) = sys.argv[1], map(Path, sys.argv[2:])
    out = done.with_name("out")
    for steps in itertools.count():
        shutil.rmtree(out, ignore_errors=True)
        shutil.copytree(start, out)
        status = forked(cut_off, card, out, fault, steps)
        assert status in (0, errno.ENOSPC, -signal.SIGKILL), steps
        assert forked(recover, card, out, done) == 0, steps
        if status == 0:
            break
    print(steps)

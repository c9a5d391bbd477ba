"""A process on this machine that runs tasks, may crash, and is then replaced."""

import os
import pickle
import signal
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from queue import SimpleQueue
from socket import socket, socketpair
from typing import Any, TypeVar

from loky.backend.process import LokyProcess

from uhdn.footage import watchdog

T = TypeVar("T")
R = TypeVar("R")

HANG_S = 30.0


class LocalWorker:
    """One process, so that a crash tells which tasks it cost. It runs `lanes` of them at once."""

    def __init__(self, environment: Mapping[str, str], lanes: int = 1) -> None:
        self._environment, self._lanes = environment, lanes
        self._process: _Process | None = None

    def submit(self, function: Callable[[T], R], task: T) -> Future[R | Exception]:
        if self._process is None or not self._process.is_alive():
            self.stop()
            self._process = _Process(self._environment, self._lanes)
        return self._process.submit(function, task)

    def stop(self) -> None:
        if self._process is not None:
            process, self._process = self._process, None
            process.stop()


def attempt(function: Callable[[T], R], task: T) -> R | Exception:
    """Return what the task raises, so that any other error can only mean a lost process."""
    try:
        return function(task)
    except Exception as error:
        error.add_note(f"In a worker:\n{traceback.format_exc()}")
        return error


class _Process:
    """A lane is a socket with a thread at each end.

    A process pool would not do: it takes in no task while one runs, which leaves a GPU waiting.
    """

    def __init__(self, environment: Mapping[str, str], lanes: int) -> None:
        self._ours, theirs = zip(*(socketpair() for _ in range(1 + lanes)), strict=True)
        # Unlike multiprocessing's, loky's processes do not run the caller's script again.
        self._child = LokyProcess(target=_serve, args=(HANG_S, *theirs), env=environment)
        with _ignoring_ctrl_c():
            self._child.start()
        for end in theirs:
            end.close()
        self._broken, self._threads = False, ThreadPoolExecutor(lanes)
        self._free: SimpleQueue[socket] = SimpleQueue()
        for lane in self._ours[1:]:
            self._free.put(lane)

    def is_alive(self) -> bool:
        return not self._broken and bool(self._child.is_alive())

    def submit(self, function: Callable[[T], R], task: T) -> Future[R | Exception]:
        return self._threads.submit(self._call, (function, task))

    def _call(self, request: object) -> Any:
        lane = self._free.get()
        try:
            _send(lane, request)
            return _receive(lane)
        except Exception as error:
            self._broken = True
            raise BrokenExecutor from error
        finally:
            self._free.put(lane)

    def stop(self) -> None:
        self._ours[0].close()
        self._child.join()
        self._threads.shutdown()
        for end in self._ours:
            end.close()


@contextmanager
def _ignoring_ctrl_c() -> Iterator[None]:
    """A process that starts meanwhile ignores it for good, and leaves the stopping to us."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _serve(hang_s: float, lifeline: socket, first: socket, *others: socket) -> None:
    """The child's life, which ends when the parent closes the `lifeline` or is killed."""
    watchdog.arm(hang_s)
    for end in (lifeline, *others):
        threading.Thread(target=_answer, args=[end], daemon=True).start()
    _answer(first)  # Only the main thread has the heap that GLIBC_TUNABLES shapes.


def _answer(lane: socket) -> None:
    try:
        while True:
            _send(lane, attempt(*_receive(lane)))
    except (EOFError, OSError, pickle.UnpicklingError):
        pass  # The parent has gone, perhaps in mid-sentence.
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)


def _send(lane: socket, message: object) -> None:
    with lane.makefile("wb") as file:
        pickle.dump(message, file, protocol=5)  # It writes pictures from where they lie.


def _receive(lane: socket) -> Any:
    with lane.makefile("rb") as file:
        return pickle.load(file)

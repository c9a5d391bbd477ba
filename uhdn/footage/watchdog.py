"""End a worker process whose decoder hangs. Nothing in Python can interrupt such a call."""

import faulthandler
import os
from collections.abc import Iterator
from contextlib import contextmanager

_armed: tuple[float, int] | None = None


def arm(seconds: float) -> None:
    """From now on, a single call into a decoder that outlasts `seconds` ends this process."""
    global _armed
    _armed = seconds, os.open(os.devnull, os.O_WRONLY)


@contextmanager
def watched() -> Iterator[None]:
    """Surround one blocking call. There is one timer, so these do not nest."""
    if _armed is None:
        yield
        return
    seconds, nowhere = _armed
    faulthandler.dump_traceback_later(seconds, exit=True, file=nowhere)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()

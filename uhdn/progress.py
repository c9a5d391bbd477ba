"""Progress with time left: a live bar on a terminal, and a line now and then in a log.

Both follow the `uhdn` logger, so a program that does not ask for INFO messages sees neither.
"""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)

T = TypeVar("T")
LINE_EVERY_S = 15

log = logging.getLogger("uhdn")
stderr = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)


@contextmanager
def progress(doing: str, total: int) -> Iterator[Callable[[int], None]]:
    """Show `doing`, and give the function to call with each amount of `total` that is done."""
    live = total > 0 and stderr.is_terminal and log.isEnabledFor(logging.INFO)
    start = last_line = time.monotonic()
    done = 0

    def advance(amount: int) -> None:
        nonlocal done, last_line
        done += amount
        bar.advance(task, amount)
        now = time.monotonic()
        if not live and 0 < done < total and now - last_line >= LINE_EVERY_S:
            left = timedelta(seconds=round((now - start) * (total - done) / done))
            log.info("%s: %d/%d, %s left", doing, done, total, left)
            last_line = now

    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TimeRemainingColumn(),
        TextColumn("left"),
        console=stderr,
        speed_estimate_period=3600,
        redirect_stdout=False,
    )
    task = bar.add_task(doing, total=total)
    if live:
        with bar:
            yield advance
    else:
        if total:
            log.info("%s: 0/%d", doing, total)
        yield advance


def track(items: Iterable[T], doing: str, total: int) -> Iterator[T]:
    """Iterate over `total` items, showing progress."""
    with progress(doing, total) as advance:
        for item in items:
            yield item
            advance(1)

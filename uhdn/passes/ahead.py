"""Pass 5 begun early: decoders that wait for the GPU write the crops that are likely to be kept.

This changes when a crop is written and never which are kept. `write_samples` later adds what is
missing, clears away what is not wanted, and meets any fault again.
"""

from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

import pandas as pd

from uhdn.box import Box
from uhdn.curate.forecast import Forecast
from uhdn.curate.verdicts import kept
from uhdn.measure.motion_map import MotionMap
from uhdn.passes.executor import outcome_of
from uhdn.passes.job import Job
from uhdn.passes.tasks import GroupsTask, Order
from uhdn.passes.writing import note_staged, order_of, sample_id, writer


class WriteAhead:
    def __init__(self, job: Job, groups: pd.DataFrame) -> None:
        self._job = job
        self._groups = {g["group_id"]: g for g in groups[kept(groups)].to_dict("records")}
        self._forecast = Forecast(job.recipe, len(self._groups))
        self._backlog: list[Order] = []
        self._tasks: Iterator[GroupsTask] = iter(())
        self._running: dict[Future[Any], GroupsTask] = {}

    def measured(self, group_id: str, motion: MotionMap) -> None:
        """Queue this group's likely crops, and give work to each decoder that has none."""
        job, group = self._job, self._groups[group_id]
        picture, clip_id = Box(*(group[edge] for edge in Box._fields)), group["clip_id"]
        if boxes := self._forecast.crops(group_id, picture, motion):
            paths = {f"train/{sample_id(job, clip_id, group_id, box)}": box for box in boxes}
            frames = group["first_frame"], group["last_frame"]
            self._backlog.append(order_of(job, clip_id, *frames, paths))
        self._collect([future for future in self._running if future.done()])
        self._running |= job.executor.fill_in(writer(job), self._waiting())

    def finish(self) -> None:
        """Wait for what has begun, so that no one else finds a file half written."""
        self._collect(list(self._running))

    def _waiting(self) -> Iterator[GroupsTask]:
        while True:
            for task in self._tasks:
                yield replace(task, threads=1)
            if not self._backlog:
                return
            self._tasks, self._backlog = self._job.tasks_for(self._backlog, per_worker=1), []

    def _collect(self, futures: list[Future[Any]]) -> None:
        for future in futures:
            task, outcome = self._running.pop(future), outcome_of(future)
            if not isinstance(outcome, Exception):
                note_staged(self._job, task, outcome)

"""Pass 3 over a whole shoot: the motion of each chosen group that the cache lacks."""

from functools import partial
from typing import NoReturn

import pandas as pd

from uhdn.box import Box
from uhdn.curate.verdicts import kept
from uhdn.measure.flow.estimators import Estimator
from uhdn.measure.motion_map import MotionMap
from uhdn.passes.ahead import WriteAhead
from uhdn.passes.clips import need_pixels, warn_of_offline
from uhdn.passes.job import ClipLost, Job
from uhdn.passes.motion import measure_motion, uses_gpu
from uhdn.passes.tasks import GroupsTask, Order, read_ends
from uhdn.progress import track
from uhdn.store.cache import key_of


def measure_groups(
    job: Job, groups: pd.DataFrame, estimator: Estimator, *, will_write: bool
) -> pd.DataFrame:
    """Add `flow_px` to the groups that are still kept."""
    job.motion_keys, missing = {}, []
    columns = ["group_id", "clip_id", "first_frame", "last_frame", *Box._fields]
    chosen = groups.loc[kept(groups), columns].to_numpy(object)
    for group_id, clip_id, first, last, *edges in chosen:
        box = Box(*edges)
        size = estimator.working_size(box.width, box.height)
        key = key_of(job.scan(clip_id).key, first, last, box, size, estimator.key)
        job.motion_keys[group_id] = key
        if key not in job.cache:
            missing.append(Order(clip_id, (first, last), {key: box}))
    needed = [job.entries[order.clip_id] for order in missing]
    warn_of_offline(needed)

    # Flow on a CPU leaves no core idle.
    ahead = WriteAhead(job, groups) if will_write and uses_gpu(job.executor, estimator) else None
    group_of = {key: group_id for group_id, key in job.motion_keys.items()}

    def failed(task: GroupsTask, error: Exception) -> NoReturn:
        if ahead:
            ahead.finish()
        job.entries[task.clip_id].fail(error)
        raise ClipLost

    # Few tasks will do, since the flow fills any core that they leave idle.
    read, tasks = partial(read_ends, estimator), job.tasks_for(missing, per_worker=1)
    measured = measure_motion(job.executor, estimator, read, tasks, failed=failed)
    for key, motion in track(measured, "Measuring flow", sum(entry.online for entry in needed)):
        job.cache[key] = motion.to_bytes()
        if ahead:
            ahead.measured(group_of[key], motion)
    if ahead:
        ahead.finish()
    need_pixels(needed)
    flow_px = {group_id: motion_of(job, group_id).flow_px for group_id in job.motion_keys}
    return groups.assign(flow_px=groups["group_id"].map(flow_px).astype(float))


def motion_of(job: Job, group_id: str) -> MotionMap:
    return MotionMap.from_bytes(job.cache[job.motion_keys[group_id]])

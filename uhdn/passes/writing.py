"""Pass 5: write the samples that the dataset lacks, into a folder where they await the commit."""

import json
import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import pandas as pd

from uhdn.box import Box
from uhdn.passes.clips import need_pixels, warn_of_offline
from uhdn.passes.job import ClipLost, Job
from uhdn.passes.tasks import GroupsTask, Order, Written, write_groups
from uhdn.progress import progress
from uhdn.store.cache import key_of
from uhdn.store.folder import STAGED
from uhdn.store.names import frame_names, hash_files


def write_samples(job: Job, groups: pd.DataFrame, samples: pd.DataFrame) -> pd.DataFrame:
    """Name and stage the samples, and add the columns that come from their pixels."""
    samples = _named(job, samples)
    committed = _committed(job, set(samples["path"]))
    new = samples[~samples["path"].isin(committed)]
    _unstage_all_but(job, set(new["path"]))
    orders = [rest for order in _orders(job, groups, new) if (rest := _unwritten(job, order)).boxes]
    needed = [job.entries[order.clip_id] for order in orders]
    warn_of_offline(needed)

    total = sum(len(order.boxes) for order in orders if job.entries[order.clip_id].online)
    with progress("Writing samples", total) as advance:
        for task, outcome in job.executor.map(writer(job), job.tasks_for(orders, per_worker=4)):
            if isinstance(outcome, Exception):
                job.entries[task.clip_id].fail(outcome)
                raise ClipLost
            note_staged(job, task, outcome)
            advance(sum(map(len, outcome)))
    need_pixels(needed)
    written = committed | job.staged
    return samples.join(pd.DataFrame([written[path] for path in samples["path"]]))


def writer(job: Job) -> Callable[[GroupsTask], list[dict[str, Written]]]:
    return partial(write_groups, job.root / STAGED, job.recipe.colour.bit_depth)


def note_staged(job: Job, task: GroupsTask, outcome: list[dict[str, Written]]) -> None:
    """Remember what a task wrote, also for the next build in case this one is cut off."""
    for order, written in zip(task.orders, outcome, strict=True):
        job.cache[_key(order)] = json.dumps(_noted(job, order) | written).encode()
        job.staged |= written


def order_of(job: Job, clip_id: str, first: int, last: int, boxes: dict[str, Box]) -> Order:
    return Order(clip_id, range(first, last + 1, job.recipe.groups.step), boxes)


def sample_id(job: Job, clip_id: str, group_id: str, box: Box) -> str:
    """A name follows from all that determines the pixels, so no file is ever given new content."""
    recipe, colour = job.recipe, job.entries[clip_id].clip.colour
    shape = recipe.groups.length, recipe.groups.step, recipe.colour.bit_depth
    rest = key_of(colour.key, shape, box.width, box.height)[:8]
    return f"{group_id}-x{box.x:04}-y{box.y:04}-{rest}"


def _named(job: Job, samples: pd.DataFrame) -> pd.DataFrame:
    rows = samples[["clip_id", "group_id", *Box._fields]].to_numpy(object)
    ids = [sample_id(job, clip_id, group_id, Box(*edges)) for clip_id, group_id, *edges in rows]
    samples = samples.assign(sample_id=ids).sort_values(["split", "sample_id"], ignore_index=True)
    return samples.assign(path=samples["split"] + "/" + samples["sample_id"])


def _orders(job: Job, groups: pd.DataFrame, samples: pd.DataFrame) -> Iterator[Order]:
    boxes: dict[str, dict[str, Box]] = defaultdict(dict)
    for group_id, path, *edges in samples[["group_id", "path", *Box._fields]].to_numpy(object):
        boxes[group_id][path] = Box(*edges)
    columns = ["group_id", "clip_id", "first_frame", "last_frame"]
    for group_id, clip_id, first, last in groups[columns].to_numpy(object):
        if group_id in boxes:
            yield order_of(job, clip_id, first, last, boxes[group_id])


def _committed(job: Job, wanted: set[str]) -> dict[str, Written]:
    """The wanted samples of the last commit whose files are all still there."""
    if job.previous is None:
        return {}
    names = set(frame_names(job.recipe.groups.length))
    rows = job.previous.samples[["path", *Written._fields]].to_numpy(object)
    return {
        path: Written(*facts)
        for path, *facts in rows
        if path in wanted and names.issubset(_listing(job.root / path))
    }


def _unstage_all_but(job: Job, wanted: set[str]) -> None:
    """Free the disk of what was written ahead in vain."""
    for path in job.staged.keys() - wanted:
        shutil.rmtree(job.root / STAGED / path, ignore_errors=True)
        del job.staged[path]


def _unwritten(job: Job, order: Order) -> Order:
    """Without what is staged. An unfinished build's samples count if they reached the disk."""
    names = frame_names(len(order.frames))
    for path, facts in _noted(job, order).items():
        if path in order.boxes and path not in job.staged:
            with suppress(OSError):
                if hash_files(job.root / STAGED / path / name for name in names) == facts.sha256:
                    job.staged[path] = facts
    return order._replace(boxes={p: box for p, box in order.boxes.items() if p not in job.staged})


def _noted(job: Job, order: Order) -> dict[str, Written]:
    noted = json.loads(job.cache.get(_key(order)) or "{}")
    return {path: Written(*facts) for path, facts in noted.items()}


def _key(order: Order) -> str:
    return key_of("written", order.clip_id, order.frames[0])


def _listing(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208 (pathlib takes three times as long)
    except FileNotFoundError:
        return []

"""Pass 5: write the samples that the dataset lacks, into a folder where they await the commit."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from uhdn.box import Box
from uhdn.passes.clips import need_pixels, warn_of_offline
from uhdn.passes.job import ClipLost, Job
from uhdn.passes.tasks import Order, Written, write_groups
from uhdn.progress import progress
from uhdn.store.cache import key_of
from uhdn.store.folder import STAGED
from uhdn.store.names import frame_names, hash_files


def write_samples(job: Job, groups: pd.DataFrame, samples: pd.DataFrame) -> pd.DataFrame:
    """Name and write the samples, and add the columns that come from their pixels."""
    samples = _named(job, samples)
    written = _committed(job, set(samples["path"]))
    committed, orders = set(written), []
    for order in _orders(job, groups, samples[~samples["path"].isin(committed)]):
        if resumed := _resumed(job, order.boxes):
            written |= resumed
        else:
            orders.append(order)
    needed = [job.entries[order.clip_id] for order in orders]
    warn_of_offline(needed)

    write = partial(write_groups, job.root / STAGED, job.recipe.colour.bit_depth)
    total = sum(len(order.boxes) for order in orders if job.entries[order.clip_id].online)
    with progress("Writing samples", total) as advance:
        for task, outcome in job.executor.map(write, job.tasks_for(orders, per_worker=4)):
            if isinstance(outcome, Exception):
                job.entries[task.clip_id].fail(outcome)
                raise ClipLost
            for group in outcome:
                job.cache[_key(group)] = json.dumps(group).encode()
                written |= group
                advance(len(group))
    need_pixels(needed)
    samples = samples.assign(staged=~samples["path"].isin(committed))
    return samples.join(pd.DataFrame([written[path] for path in samples["path"]]))


def _orders(job: Job, groups: pd.DataFrame, samples: pd.DataFrame) -> Iterator[Order]:
    boxes: dict[str, dict[str, Box]] = defaultdict(dict)
    for group_id, path, *edges in samples[["group_id", "path", *Box._fields]].to_numpy(object):
        boxes[group_id][path] = Box(*edges)
    columns = ["group_id", "clip_id", "first_frame", "last_frame"]
    for group_id, clip_id, first, last in groups[columns].to_numpy(object):
        if group_id in boxes:
            yield Order(clip_id, range(first, last + 1, job.recipe.groups.step), boxes[group_id])


def _named(job: Job, samples: pd.DataFrame) -> pd.DataFrame:
    """A name follows from all that determines the pixels, so no file is ever given new content."""
    recipe = job.recipe
    shape = recipe.groups.length, recipe.groups.step, recipe.colour.bit_depth
    colours = {entry.clip_id: entry.clip.colour.key for entry in job.usable()}
    rows = samples[["clip_id", "group_id", *Box._fields]].to_numpy(object)
    ids = [
        f"{group_id}-x{x:04}-y{y:04}-{key_of(colours[clip_id], shape, width, height)[:8]}"
        for clip_id, group_id, x, y, width, height in rows
    ]
    samples = samples.assign(sample_id=ids).sort_values(["split", "sample_id"], ignore_index=True)
    return samples.assign(path=samples["split"] + "/" + samples["sample_id"])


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


def _resumed(job: Job, paths: Iterable[str]) -> dict[str, Written]:
    """What an unfinished build wrote of these samples, if all of it reached the disk."""
    noted = json.loads(job.cache.get(_key(paths)) or "{}")
    found = {path: Written(*facts) for path, facts in noted.items()}
    names = frame_names(job.recipe.groups.length)
    try:
        whole = all(
            hash_files(job.root / STAGED / p / n for n in names) == found[p].sha256 for p in found
        )
    except OSError:
        whole = False
    return found if whole else {}


def _key(paths: Iterable[str]) -> str:
    return key_of("written", list(paths))


def _listing(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208 (pathlib takes three times as long)
    except FileNotFoundError:
        return []

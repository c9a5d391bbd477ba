"""Pass 5: write the samples that the dataset lacks, into a folder where they await the commit."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from uhdn.box import Box
from uhdn.passes.clips import need_pixels, warn_of_offline
from uhdn.passes.job import ClipLost, Job
from uhdn.passes.tasks import WriteGroup, Written
from uhdn.progress import progress
from uhdn.store.cache import key_of
from uhdn.store.folder import STAGED
from uhdn.store.names import frame_names, hash_files


def write_samples(job: Job, groups: pd.DataFrame, samples: pd.DataFrame) -> pd.DataFrame:
    """Name and write the samples, and add the columns that come from their pixels."""
    samples = _named(job, samples)
    length, step = job.recipe.groups.length, job.recipe.groups.step
    written = _committed(job, set(samples["path"]))
    committed = set(written)
    todo: dict[tuple[str, str], dict[str, Box]] = defaultdict(dict)
    columns = ["clip_id", "group_id", "path", *Box._fields]
    for clip_id, group_id, path, *edges in samples[columns].to_numpy(object):
        if path not in written:
            todo[clip_id, group_id][path] = Box(*edges)
    for group, boxes in list(todo.items()):
        if resumed := _resumed(job, boxes):
            written |= resumed
            del todo[group]
    needed = [job.entries[clip_id] for clip_id, _ in todo]
    warn_of_offline(needed)
    todo = {group: boxes for group, boxes in todo.items() if job.entries[group[0]].online}

    firsts = dict(zip(groups["group_id"], groups["first_frame"], strict=True))
    threads = job.executor.decoder_threads(len(todo))
    tasks = (
        WriteGroup(
            clip_id,
            job.entries[clip_id].clip,
            threads,
            job.root / STAGED,
            job.marks(clip_id, range(firsts[group_id], firsts[group_id] + length * step, step)),
            boxes,
            job.recipe.colour.bit_depth,
        )
        for (clip_id, group_id), boxes in todo.items()
    )
    with progress("Writing samples", sum(map(len, todo.values()))) as advance:
        for task, outcome in job.executor.map(WriteGroup.run, tasks):
            if isinstance(outcome, Exception):
                job.entries[task.clip_id].fail(outcome)
                raise ClipLost
            job.cache[_key(task.boxes)] = json.dumps(outcome).encode()
            written |= outcome
            advance(len(outcome))
    need_pixels(needed)
    samples = samples.assign(staged=~samples["path"].isin(committed))
    return samples.join(pd.DataFrame([written[path] for path in samples["path"]]))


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

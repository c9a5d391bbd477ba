"""Pass 1 over a whole shoot: scan each clip that the cache lacks, then compare backgrounds."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

import pandas as pd
import pyarrow as pa

from uhdn.curate.listing import ScannedClip
from uhdn.curate.scenes import match_backgrounds
from uhdn.errors import Reason, UhdnError
from uhdn.measure.background import BACKGROUND_VERSION
from uhdn.passes.clips import need_pixels, warn_of_offline
from uhdn.passes.job import Job
from uhdn.passes.scan import join_spans
from uhdn.passes.tasks import ClipTask, DescribeShot, ScanSpan
from uhdn.progress import progress, track
from uhdn.store.cache import key_of, pack, unpack
from uhdn.store.scans import PICTURES

THUMBNAILS_PER_SHOT = 5


def scan_clips(job: Job) -> None:
    """Scan every usable clip, and drop those that fail or turn out too short."""
    new = [entry for entry in job.usable() if not job.scan(entry.clip_id).is_whole()]
    warn_of_offline(new)
    plans = {}
    clips = (ClipTask(entry.clip_id, entry.clip, 1) for entry in new if entry.online)
    for clip, spans in job.executor.map(ClipTask.spans, clips):
        if isinstance(spans, Exception):
            job.entries[clip.clip_id].fail(spans)
        else:
            plans[clip.clip_id] = spans

    threads = job.executor.decoder_threads(sum(map(len, plans.values())))
    tasks = [
        ScanSpan(clip_id, job.entries[clip_id].clip, threads, number, span)
        for clip_id, spans in plans.items()
        for number, span in enumerate(spans)
        if not job.scan(clip_id).has_span(number)
    ]
    left = Counter(task.clip_id for task in tasks)
    for clip_id in plans.keys() - left.keys():
        _join(job, clip_id, len(plans[clip_id]))
    with progress("Scanning frames", sum(task.span.frame_estimate for task in tasks)) as advance:
        wanted = (task for task in tasks if not job.entries[task.clip_id].reason)
        for task, table in job.executor.map(ScanSpan.run, wanted):
            if isinstance(table, Exception):
                job.entries[task.clip_id].fail(table)
            else:
                job.scan(task.clip_id).put_span(task.number, table)
                left[task.clip_id] -= 1
                if not left[task.clip_id]:
                    _join(job, task.clip_id, len(plans[task.clip_id]))
            advance(task.span.frame_estimate)

    need_pixels(new)
    needed = job.recipe.groups.span + 1
    for entry in job.usable():
        entry.frame_count = len(job.scan(entry.clip_id).table())
        if entry.frame_count < needed:
            entry.drop(
                Reason.TOO_SHORT, f"it has {entry.frame_count} frames of the {needed} needed"
            )


def _join(job: Job, clip_id: str, count: int) -> None:
    spans = job.scan(clip_id).spans(count)
    if sum(map(len, spans)):
        job.scan(clip_id).finish(join_spans([s.drop_columns(list(PICTURES)) for s in spans]), spans)
    else:
        job.entries[clip_id].drop(Reason.UNREADABLE, "no frame of it decodes")


def scanned_clips(job: Job) -> Iterator[ScannedClip]:
    """Each usable clip's frames, one clip in memory at a time."""
    for entry in job.usable():
        frames, header = job.scan(entry.clip_id).table().to_pandas(), entry.clip.header
        yield ScannedClip(entry.clip_id, frames, header.playback_fps, header.capture_fps)


def match_shots(job: Job, shots: pd.DataFrame) -> pd.DataFrame:
    """Pairs of rows `a` and `b` whose backgrounds are alike, and their `score`."""
    shots = shots[shots["reason"].isna()]
    places = list(zip(shots["clip_id"], shots["first_frame"], shots["last_frame"], strict=True))
    keys = [
        key_of(job.scan(clip).key, first, last, BACKGROUND_VERSION) for clip, first, last in places
    ]
    if (key := key_of("matches", keys)) not in job.cache:
        _describe(job, {k: at for k, at in zip(keys, places, strict=True) if k not in job.cache})
        matches = match_backgrounds([job.cache[k] for k in keys])
        job.cache[key] = pack(pa.Table.from_pandas(matches, preserve_index=False))
    found: pd.DataFrame = unpack(job.cache[key]).to_pandas()
    return found.assign(**{end: shots.index[found[end].to_numpy(int)] for end in "ab"})


def _describe(job: Job, places: dict[str, tuple[str, int, int]]) -> None:
    table_of = lru_cache(maxsize=1)(lambda clip_id: job.scan(clip_id).table())

    def task(key: str, clip_id: str, first: int, last: int) -> DescribeShot:
        jpegs = job.scan(clip_id).thumbnails(table_of(clip_id), first, last, THUMBNAILS_PER_SHOT)
        return DescribeShot(key, jpegs)

    outcomes = job.executor.map(DescribeShot.run, (task(key, *at) for key, at in places.items()))
    for shot, descriptor in track(outcomes, "Describing backgrounds", len(places)):
        if isinstance(descriptor, Exception):
            raise UhdnError(f"cannot describe a shot's background: {descriptor!r}") from descriptor
        job.cache[shot.key] = descriptor

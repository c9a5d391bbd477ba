"""The five passes in order, from footage to the tables of a dataset, or as far as one stage."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

import pandas as pd

from uhdn.curate import advice, filters
from uhdn.curate.crops import choose_samples
from uhdn.curate.listing import list_shots_and_groups
from uhdn.curate.review import Verdicts, check_review
from uhdn.curate.split import split_groups
from uhdn.curate.verdicts import kept
from uhdn.errors import Reason, UhdnError
from uhdn.measure.flow.estimators import Estimator
from uhdn.passes.clips import clips_table
from uhdn.passes.identity import retire_replaced
from uhdn.passes.job import ClipLost, Job
from uhdn.passes.measuring import measure_groups, motion_of
from uhdn.passes.scanning import match_shots, scan_clips, scanned_clips
from uhdn.passes.writing import write_samples
from uhdn.progress import log
from uhdn.store.dataset import Side

Stage = Literal["ingest", "shots", "blur", "group", "flow", "crop"]

_FAILURES = (Reason.UNREADABLE, Reason.UNSUPPORTED, Reason.UNDECLARED_LOG)


@dataclass(frozen=True)
class Outcome:
    stage: Stage
    tables: dict[str, pd.DataFrame]
    sides: list[Side] = field(default_factory=list)


def run_passes(job: Job, until: Stage, review: Verdicts, estimator: Estimator | None) -> Outcome:
    """The tables as they stand after the stage `until`. After `crop`, the samples are staged."""
    for clip_id in review.drop & job.entries.keys():
        job.entries[clip_id].drop(Reason.EXCLUDED, "named in review.drop")
    for clip_id in sorted(review.keep & job.entries.keys()):
        if (entry := job.entries[clip_id]).reason:
            log.warning("review.keep cannot save %s: %s", entry.seen.source.name, entry.detail)
    while True:
        try:
            return next(o for o in _stages(job, until, review, estimator) if o.stage == until)
        except ClipLost:
            continue


def _stages(
    job: Job, until: Stage, review: Verdicts, estimator: Estimator | None
) -> Iterator[Outcome]:
    recipe, seed = job.recipe, job.recipe.seed
    yield _outcome("ingest", clips=clips_table(job.entries.values()))

    _checked_clips(job)  # Before the hours of scanning, as well as after them.
    headers = (entry.clip.header for entry in job.usable())
    job.executor.make_room(max(header.width * header.height for header in headers))
    scan_clips(job)
    retire_replaced(job)
    clips = _checked_clips(job)
    listed, groups = list_shots_and_groups(scanned_clips(job), recipe)
    check_review(review, listed, groups)
    shots, groups = filters.drop_excluded(listed, review), filters.drop_excluded(groups, review)
    yield _outcome("shots", clips=clips, shots=shots)

    shots = filters.drop_blurry(shots, recipe.blur, review)
    groups = filters.drop_blurry(groups, recipe.blur, review)
    yield _outcome("blur", clips=clips, shots=shots)

    in_dataset = _committed(job, "shot_id", "train", "test")
    shots = filters.assign_scenes(shots, match_shots(job, listed), recipe.similar)
    shots = filters.drop_similar(shots, groups, recipe.similar, review, in_dataset=in_dataset)
    shots, groups = filters.follow_shots(shots, groups, review)
    groups = filters.sample_groups(groups, review, per_shot=recipe.groups.per_shot, seed=seed)
    yield _outcome("group", clips=clips, shots=shots, groups=groups)

    assert estimator
    groups = measure_groups(job, groups, estimator, will_write=until == "crop")
    groups = filters.drop_low_motion(groups, review, min_px=recipe.flow.min_px)
    yield _outcome("flow", clips=clips, shots=shots, groups=groups)

    groups, sides = split_groups(
        shots,
        groups,
        test_groups=recipe.split.test_groups,
        seed=seed,
        sides=job.sides,
        tested=_committed(job, "group_id", "test") if job.sides else set(),
    )
    groups, samples = choose_samples(
        groups, partial(motion_of, job), recipe.crops, review, seed=seed
    )
    if not (samples["split"] == "train").any():
        raise UhdnError(advice.why_no_samples(clips, shots, groups, recipe))
    samples = write_samples(job, groups, samples)
    tables = _outcome("crop", clips=clips, shots=shots, groups=groups).tables
    yield Outcome("crop", tables | {"samples": samples}, sides)


def _outcome(stage: Stage, **tables: pd.DataFrame) -> Outcome:
    return Outcome(stage, {name: table.assign(kept=kept(table)) for name, table in tables.items()})


def _committed(job: Job, column: str, *splits: str) -> set[str]:
    """That column of the groups which the dataset now has in `splits`."""
    if job.previous is None:
        return set()
    return set(job.previous.groups.loc[job.previous.groups["split"].isin(splits), column])


def _checked_clips(job: Job) -> pd.DataFrame:
    """The clips, unless none is usable or one that the dataset relies on has been lost."""
    committed = job.previous.clips.query("kept") if job.previous else pd.DataFrame()
    for clip in committed.to_dict("records"):
        entry = job.entries.get(clip["clip_id"])
        if entry is None:
            raise UhdnError(
                f"the dataset uses {clip['source']}, but has no record of where that is.\n"
                "Name the folder that holds it as a SOURCE. The dataset is unchanged."
            )
        if entry.reason in _FAILURES:
            raise UhdnError(
                f"{entry.seen.source.path} was good, and is now {entry.reason}: {entry.detail}\n"
                f"Restore it, or add {entry.clip_id} to review.drop. The dataset is unchanged."
            )
    clips = clips_table(job.entries.values())
    if not job.usable():
        raise UhdnError(advice.why_no_clips(clips))
    return clips

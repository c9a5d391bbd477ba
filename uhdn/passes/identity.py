"""Which clip is which, as cards come and go and files are moved, copied and replaced."""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Set

import numpy as np

from uhdn.errors import FootageError, Reason
from uhdn.footage import Source, resolve_colour
from uhdn.passes.clips import Entry, Memory, Sighting
from uhdn.passes.job import Job
from uhdn.progress import log
from uhdn.recipe import Colour

Place = tuple[str, str | None]

SAME_RECORDING = 0.8  # The share of a vanished clip's frames that its replacement must have.


def place_of(source: Source) -> Place:
    """What tells one file or sequence from another, whatever name it was found under."""
    return os.path.realpath(source.path), source.pattern


def merge(
    memory: Memory, here: Mapping[Place, Sighting], asked_for: Set[Place], colour: Colour
) -> list[Entry]:
    """The remembered clips, in their order, and then the new ones among `asked_for`."""
    known = {(place_of(seen.source), seen.content_id): seen for seen in memory.clips}
    new = [
        _entry(seen, colour, online=True)
        for place, seen in here.items()
        if place in asked_for and (place, seen.content_id) not in known
    ]
    arrived = {(entry.seen.content_id, entry.colour and entry.colour.key) for entry in new}
    present = {key for key in known if key[0] in here and here[key[0]].content_id == key[1]}
    mounted = {known[key].source.path.parent for key in present}
    entries = []
    for key, seen in known.items():
        if key in present:
            afresh = here[key[0]].model_copy(update={"source": seen.source})
            entries.append(_entry(afresh, colour, online=True))
            continue
        entry = _entry(seen, colour, online=False)
        # A copy that would be read another way is no move: the dataset's colours must not change.
        moved = (seen.content_id, entry.colour and entry.colour.key) in arrived
        junk_cleared = seen.fault and (key[0] in here or seen.source.path.parent in mounted)
        if not moved and not junk_cleared:
            entries.append(entry)
    return entries + new


def _entry(seen: Sighting, settings: Colour, *, online: bool) -> Entry:
    entry = Entry("", seen, seen.source if online else None)
    if seen.fault:
        entry.drop(*seen.fault)
    elif seen.header:
        try:
            entry.colour = resolve_colour(seen.source, seen.header, settings)
        except FootageError as error:
            entry.drop(error.reason, error.detail)
    return entry


def mark_copies(
    entries: list[Entry], memory: Memory, *, is_shunned: Callable[[Source], bool]
) -> list[Entry]:
    """Give out ids. A clip's first copy keeps the plain id, and the others stand in for it."""
    seniority = {(seen.content_id, seen.source): rank for rank, seen in enumerate(memory.clips)}
    firsts = {seen.content_id: seen.source for seen in reversed(memory.clips)}
    listed = {(entry.seen.content_id, entry.seen.source) for entry in entries}

    def preference(entry: Entry) -> tuple[object, ...]:
        content, source = entry.seen.content_id, entry.seen.source
        moved = content in firsts and (content, firsts[content]) not in listed
        rank = seniority.get((content, source), -1 if moved else len(seniority))
        name, singled_out = source.name, entry.colour and entry.colour.is_overridden
        return (
            bool(entry.reason),
            not singled_out,
            rank,
            is_shunned(source),
            len(name),
            name,
            source.path,
        )

    copies = defaultdict(list)
    for entry in sorted(entries, key=preference):
        copies[entry.seen.content_id].append(entry)
    for clip_id, (original, *others) in copies.items():
        original.clip_id = clip_id
        for number, copy in enumerate(others, start=1):
            copy.clip_id = f"{clip_id}-copy{number}"
            original.read_from = original.read_from or copy.read_from
            if not original.reason:
                copy.drop(Reason.DUPLICATE, f"a copy of {original.seen.source.name}")
    return [entry for clip_id in sorted(copies) for entry in copies[clip_id]]


def forget_strays(job: Job) -> None:
    """Forget offline clips that were only ever listed, lest they hold up every later build."""
    committed = set(job.previous.clips["clip_id"]) if job.previous else set()
    for entry in job.usable():
        if not (entry.online or entry.clip_id in committed or job.scan(entry.clip_id).is_whole()):
            log.warning("Left out %s: it is offline, and was never read.", entry.seen.source.path)
            del job.entries[entry.clip_id]


def retire_replaced(job: Job) -> None:
    """Let a file that has grown or been mended take the place, and the side, of what it was.

    Other content at a clip's path is usually another card, so their frames must show otherwise.
    """
    now_at = {place_of(e.read_from): e.clip_id for e in job.usable() if e.read_from}
    for old in job.usable():
        if not old.online and (new := now_at.get(place_of(old.seen.source))):
            before, after = (np.unique(job.scan(c).table()["digest"]) for c in (old.clip_id, new))
            if len(before) > 2 and np.isin(before, after).mean() >= SAME_RECORDING:
                old.drop(Reason.DUPLICATE, "an earlier state of the file that is there now")
                job.sides += [
                    side.model_copy(update={"clip_id": new})
                    for side in job.sides
                    if side.clip_id == old.clip_id
                ]

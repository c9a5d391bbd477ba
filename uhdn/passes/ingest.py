"""Before the passes: find the footage, know each clip by its content, and read its header."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from uhdn.errors import FootageError, Reason, UhdnError
from uhdn.footage import Header, Source, check_colour_settings, find_sources, resolve_colour
from uhdn.passes.clips import Entry, Memory, Sighting, fault_of
from uhdn.passes.executor import Executor
from uhdn.passes.tasks import content_id, identify
from uhdn.progress import log, track
from uhdn.recipe import Colour
from uhdn.store.cache import key_of

Place = tuple[str, object]


def find_footage(roots: Sequence[Path], memory: Memory, *, dataset: Path) -> list[Source]:
    """The clips under `roots`, each once. A root with none must be a known card, now offline."""
    if not roots and not memory.clips:
        raise UhdnError("there is no footage yet. Name a SOURCE: a clip, or a folder of clips.")
    found: list[Source] = []
    for root in roots:
        here = find_sources(root, skip=dataset) if root.exists() else []
        places = root.absolute(), root.resolve()
        if here:
            found += here
        elif any(seen.source.path.is_relative_to(p) for seen in memory.clips for p in places):
            log.info("%s is offline, so what was measured of it stands in.", root)
        elif root.exists():
            raise UhdnError(
                f"there is no footage in {root}.\n"
                "Name a folder with video files or numbered frames in it, at any depth."
            )
        else:
            raise UhdnError(f"{root} does not exist. Check the path, and that the card is mounted.")
    # Of two names for one file, the longer says more.
    found.sort(key=lambda source: (len(source.name), source.name))
    return list({_place(source): source for source in found}.values())


def ingest(
    found: Sequence[Source], memory: Memory, colour: Colour, executor: Executor
) -> list[Entry]:
    """An entry for each clip that was found or is remembered, with its copies marked."""
    places = {_place(source) for source in found}
    elsewhere = {_place(seen.source): seen.source for seen in memory.clips}
    looks = [*found, *(s for at, s in elsewhere.items() if at not in places and s.path.exists())]
    here = {
        _place(source): _sighting(source, outcome)
        for source, outcome in track(executor.map(identify, looks), "Reading headers", len(looks))
    }
    entries = _merge(here, places, memory)
    check_colour_settings(colour, [entry.seen.source.name for entry in entries])
    for entry in entries:
        _resolve(entry, colour)
    return _mark_copies(entries, memory)


def _place(source: Source) -> Place:
    """What tells one file or sequence from another, whatever name it was found under."""
    return str(source.path.resolve()), source.pattern


def _sighting(source: Source, outcome: tuple[str, Header] | Exception) -> Sighting:
    if not isinstance(outcome, Exception):
        return Sighting(content_id=outcome[0], source=source, header=outcome[1])
    known_as = f"c{key_of(_place(source))[:12]}"
    with suppress(OSError, FootageError):
        known_as = content_id(source)
    return Sighting(content_id=known_as, source=source, fault=fault_of(outcome))


def _merge(here: dict[Place, Sighting], asked_for: set[Place], memory: Memory) -> list[Entry]:
    """The remembered clips, in their order, and then the new ones."""
    known = {(_place(seen.source), seen.content_id): seen for seen in memory.clips}
    new = [s for at, s in here.items() if at in asked_for and (at, s.content_id) not in known]
    arrived = {seen.content_id for seen in new}
    entries = []
    for (place, _), seen in known.items():
        now = here.get(place)
        if now and now.content_id == seen.content_id:
            entries.append(Entry("", now.model_copy(update={"source": seen.source}), online=True))
        elif seen.content_id not in arrived and not (now and seen.fault):
            # Neither moved, nor a broken file that has since been copied properly.
            entries.append(Entry("", seen, online=False))
    return entries + [Entry("", seen, online=True) for seen in new]


def _resolve(entry: Entry, colour: Colour) -> None:
    seen = entry.seen
    if seen.fault:
        entry.drop(*seen.fault)
    elif seen.header:
        try:
            entry.colour = resolve_colour(seen.source, seen.header, colour)
        except FootageError as error:
            entry.drop(error.reason, error.detail)


def _mark_copies(entries: list[Entry], memory: Memory) -> list[Entry]:
    """Give out ids. Of the copies of a clip, one that can be read gets the plain id."""
    seniority = {(s.content_id, s.source): rank for rank, s in enumerate(memory.clips)}

    def preference(entry: Entry) -> tuple[object, ...]:
        source = entry.seen.source
        rank = seniority.get((entry.seen.content_id, source), len(seniority))
        return (
            bool(entry.reason),
            not entry.online,
            rank,
            len(source.name),
            source.name,
            source.path,
        )

    copies = defaultdict(list)
    for entry in sorted(entries, key=preference):
        copies[entry.seen.content_id].append(entry)
    for clip_id, (original, *others) in copies.items():
        original.clip_id = clip_id
        for number, copy in enumerate(others, start=1):
            copy.clip_id = f"{clip_id}-copy{number}"
            if not original.reason:
                copy.drop(Reason.DUPLICATE, f"a copy of {original.seen.source.name}")
    return [entry for clip_id in sorted(copies) for entry in copies[clip_id]]

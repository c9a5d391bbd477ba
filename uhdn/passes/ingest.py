"""Before the passes: find the footage, know each clip by its content, and read its header."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from uhdn.curate.review import in_folder
from uhdn.errors import FootageError, UhdnError
from uhdn.footage import Header, Source, check_colour_settings, find_sources
from uhdn.passes.clips import Entry, Memory, Sighting, fault_of
from uhdn.passes.executor import Executor
from uhdn.passes.identity import mark_copies, merge, place_of
from uhdn.passes.tasks import Look, content_id
from uhdn.progress import log, track
from uhdn.recipe import Recipe
from uhdn.store.cache import key_of


def find_footage(roots: Sequence[Path], memory: Memory, *, dataset: Path) -> list[Source]:
    """The clips under `roots`, each once. A root with none must be a known card, now offline."""
    if not roots and not memory.clips:
        raise UhdnError("there is no footage yet. Name a SOURCE: a clip, or a folder of clips.")
    found: list[Source] = []
    for root in roots:
        here = find_sources(root, skip=dataset) if root.exists() else []
        places = root.absolute(), os.path.realpath(root)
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
    return list({place_of(source): source for source in found}.values())


def ingest(
    found: Sequence[Source], memory: Memory, recipe: Recipe, executor: Executor
) -> dict[str, Entry]:
    """An entry for each clip that was found or is remembered, by its id."""
    places = {place_of(source) for source in found}
    before = {place_of(seen.source): seen for seen in memory.clips}
    elsewhere = (
        s.source for at, s in before.items() if at not in places and s.source.path.exists()
    )
    looks = [_look(source, before.get(place_of(source))) for source in (*found, *elsewhere)]
    here = {
        place_of(look.source): _sighting(look.source, outcome)
        for look, outcome in track(executor.map(Look.run, looks), "Reading headers", len(looks))
    }
    entries = merge(memory, here, places, recipe.colour)
    check_colour_settings(recipe.colour, [entry.seen.source.name for entry in entries])

    def is_shunned(source: Source) -> bool:
        return any(in_folder(entry, source.name, source.path) for entry in recipe.review.drop)

    return {e.clip_id: e for e in mark_copies(entries, memory, is_shunned=is_shunned)}


def _look(source: Source, last: Sighting | None) -> Look:
    return Look(source, last.stamp, last.header) if last else Look(source)


def _sighting(source: Source, outcome: tuple[str, str | None, Header] | Exception) -> Sighting:
    if not isinstance(outcome, Exception):
        content, stamp, header = outcome
        return Sighting(content_id=content, source=source, header=header, stamp=stamp)
    known_as = f"c{key_of(place_of(source))[:12]}"
    with suppress(OSError, FootageError):
        known_as = content_id(source)
    return Sighting(content_id=known_as, source=source, fault=fault_of(outcome))

"""What a dataset knows of each clip, on or off line, and what becomes of a clip that fails."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from pydantic import BaseModel

from uhdn.errors import FootageError, Reason, UhdnError
from uhdn.footage import Clip, Colour, Header, Source
from uhdn.passes.executor import Crash
from uhdn.passes.tasks import content_id
from uhdn.progress import log
from uhdn.store.files import write_text
from uhdn.store.folder import MEMORY


class Sighting(BaseModel, frozen=True):
    """A clip as it was last seen. It has a header, or else the reason why not."""

    content_id: str
    source: Source
    header: Header | None = None
    fault: tuple[Reason, str] | None = None
    stamp: str | None = None
    """The header holds for as long as this does."""


class Memory(BaseModel, frozen=True):
    """Where things are on this machine. It is private, since its paths are absolute."""

    clips: list[Sighting] = []
    """Of the copies of a clip, the one that is read comes first."""
    weights: Path | None = None
    reviewed: dict[str, list[str]] = {}
    """The ids that each entry of the stored recipe's review stood for."""

    @classmethod
    def load(cls, root: Path) -> "Memory":
        try:
            return cls.model_validate_json((root / MEMORY).read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return cls()
        except ValueError:
            raise UhdnError(
                f"{root / MEMORY} is damaged. Delete it, and name every SOURCE again."
            ) from None

    def save(self, root: Path) -> None:
        write_text(root / MEMORY, self.model_dump_json())


@dataclass
class Entry:
    """A row of the clips manifest, as a build fills it in."""

    clip_id: str
    seen: Sighting
    read_from: Source | None
    """Its own file, or else a copy that is online."""
    colour: Colour | None = None
    frame_count: int | None = None
    reason: Reason | None = None
    detail: str | None = None

    @property
    def online(self) -> bool:
        return self.read_from is not None

    @property
    def clip(self) -> Clip:
        assert self.seen.header and self.colour, "only clips that were kept are read"
        return Clip(self.read_from or self.seen.source, self.seen.header, self.colour)

    def drop(self, reason: Reason, detail: str) -> None:
        self.reason, self.detail = reason, detail

    def fail(self, error: Exception) -> None:
        """Drop the clip for what a task raised, or stop the build if the clip is not to blame."""
        if isinstance(error, UhdnError) and not isinstance(error, FootageError):
            raise error
        if isinstance(error, MemoryError):
            raise UhdnError("a worker ran out of memory. Run again with fewer --workers.")
        if not _holds(self.read_from, self.seen.content_id):
            self.read_from = None
        need_pixels([self])
        self.drop(*fault_of(error))


def _holds(source: Source | None, content: str) -> bool:
    """Whether the same clip is still there, and not another card's of the same name."""
    try:
        return source is not None and content_id(source) == content
    except (OSError, FootageError):
        return False


def fault_of(error: Exception) -> tuple[Reason, str]:
    """A failure as a manifest records it, which is with no path."""
    if isinstance(error, FootageError):
        return error.reason, error.detail
    if isinstance(error, Crash):
        return Reason.UNREADABLE, "it crashes or hangs the decoder"
    words = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
    return Reason.UNREADABLE, re.sub(r"(?<![\w.])/.*/", "", words.splitlines()[0])


def warn_of_offline(entries: Sequence[Entry]) -> None:
    """A pass does what it can before it stops, so that cards can take turns in one reader."""
    if len({entry.online for entry in entries}) == 2:
        log.warning("Some footage that is needed is offline. The rest is done first, and kept.")


def need_pixels(entries: Iterable[Entry]) -> None:
    """Stop if any of these clips is offline."""
    offline = sorted({(str(e.seen.source.path), e.clip_id) for e in entries if not e.online})
    if offline:
        names = ", ".join(f"{path} ({clip_id})" for path, clip_id in offline[:3])
        more = f" and {len(offline) - 3} more" if len(offline) > 3 else ""
        raise UhdnError(
            f"this build needs the pixels of footage that is offline: {names}{more}.\n"
            "Mount that card and run the same command, or name its new place. Nothing is lost."
        )


def clips_table(entries: Iterable[Entry]) -> pd.DataFrame:
    """The clips manifest's columns, and those that only `uhdn ingest` and the review need."""
    rows = [
        {
            "clip_id": entry.clip_id,
            "source": entry.seen.source.name,
            "path": str(entry.seen.source.path).encode(errors="replace").decode(),
            "online": entry.online,
            **{name: getattr(entry.seen.header, name, None) for name in _OF_HEADER},
            "frame_count": entry.frame_count,
            "transfer": entry.colour and entry.colour.transfer,
            "read_as": entry.colour and entry.colour.describe(),
            "reason": entry.reason and entry.reason.value,
            "detail": entry.detail,
        }
        for entry in entries
    ]
    kinds = _OF_HEADER | {"frame_count": "Int64", "reason": "object"}
    return pd.DataFrame(rows).astype(kinds).sort_values(["source", "clip_id"], ignore_index=True)


_OF_HEADER = {
    **dict.fromkeys(["width", "height", "bit_depth", "frame_estimate"], "Int64"),
    "codec": "object",
    "capture_fps": "float64",
}

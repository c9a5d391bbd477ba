"""The user's own verdicts: what each entry of `review.keep` and `review.drop` names."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from uhdn.errors import UhdnError
from uhdn.recipe import Review

_ID = re.compile(r"(?P<clip>c[0-9a-f]{12}(-copy\d+)?)(?P<part>-[sg]\d+)?(?P<sample>-x\d+-.*)?")
_ID_COLUMNS = ["clip_id", "shot_id", "group_id"]


@dataclass(frozen=True)
class Verdicts:
    """Ids of clips, shots and groups."""

    keep: frozenset[str] = frozenset()
    drop: frozenset[str] = frozenset()
    meanings: dict[str, list[str]] = field(default_factory=dict)
    """The ids that each entry stands for."""


def resolve_review(
    review: Review, clips: pd.DataFrame, *, earlier: Mapping[str, list[str]] | None = None
) -> Verdicts:
    """Turn sources and folders into ids. `clips` needs `clip_id`, `source`, `path` and `online`.

    An entry stays with the ids that it `earlier` stood for, although their files are renamed or
    another card has the same names. It only gains what joins them in their folder.
    """
    known, online = set(clips["clip_id"]), set(clips.loc[clips["online"], "clip_id"])

    def ids(entry: str, key: str) -> list[str]:
        pinned = [i for i in (earlier or {}).get(entry, []) if i in known]
        try:
            now = ids_named(entry, clips, f"review.{key}")
        except UhdnError:
            if not pinned:
                raise
            return pinned
        return now if set(pinned) <= online.intersection(now) else pinned

    meanings = {entry: ids(entry, key) for key, entries in review for entry in entries}
    keep, drop = (
        frozenset(i for entry in entries for i in meanings[entry])
        for entries in (review.keep, review.drop)
    )
    for entry in keep:
        if {entry, re.sub(r"-[sg]\d+$", "", entry)} & drop:
            raise _contradiction(entry)
    return Verdicts(keep, drop, meanings)


def check_review(verdicts: Verdicts, shots: pd.DataFrame, groups: pd.DataFrame) -> None:
    """Refuse ids of shots and groups that a scanned clip does not have."""
    for key, ids in (("keep", verdicts.keep), ("drop", verdicts.drop)):
        for entry in sorted(ids):
            clip, _, part = entry.rpartition("-")
            rows = {"s": shots["shot_id"], "g": groups["group_id"]}.get(part[:1])
            if rows is not None and (shots["clip_id"] == clip).any() and not (rows == entry).any():
                raise UhdnError(
                    f"review.{key} has {entry}, which its clip does not have.\n"
                    "Ids change with shots.threshold, groups.length and groups.step. Remove it."
                )
    both = groups["group_id"].isin(verdicts.keep) & named(groups, verdicts.drop)
    if both.any():
        raise _contradiction(groups["group_id"][both].iloc[0])


def named(table: pd.DataFrame, ids: frozenset[str]) -> pd.Series:
    """The rows that `ids` name, themselves or through their shot or clip."""
    return table[table.columns.intersection(_ID_COLUMNS)].isin(ids).any(axis=1)


def ids_named(entry: str, clips: pd.DataFrame, key: str) -> list[str]:
    """The ids that one entry of the list `key` stands for."""
    as_id = _ID.fullmatch(entry.strip())
    if as_id and (clips["clip_id"] == as_id["clip"]).any():
        if as_id["sample"]:
            group = as_id["clip"] + as_id["part"]
            raise UhdnError(f"{key} has the sample {entry}. Name its group, {group}, instead.")
        return [as_id[0]]
    wanted = _path(entry)
    paths = clips["path" if is_absolute(entry) else "source"].map(_path)
    found = clips.assign(place=[path.partition(wanted)[0] for path in paths], full=paths)
    found = found[[wanted != "//" and wanted in path for path in paths]]
    if found.empty:
        raise UhdnError(
            f"{key} has {entry!r}, which matches no source, folder or id.\n"
            "Copy it from the report, or from `uhdn ingest`, `shots` or `group`."
        )
    if (found["place"] == "").any():  # A whole source beats the same name further down.
        found = found[found["place"] == ""]
    originals = found[~found["clip_id"].str.contains("-copy")]
    if originals["place"].nunique() > 1 or originals["full"].duplicated().any():
        choices = ", ".join((originals["source"] + " (" + originals["clip_id"] + ")").head(4))
        raise UhdnError(
            f"{key} has {entry!r}, which could mean more than one thing: {choices}.\n"
            "Give more of its path, or its id."
        )
    return list(found["clip_id"])


def in_folder(entry: str, source: str, path: Path) -> bool:
    """Whether the entry names a folder that holds this source."""
    return _path(entry) in _path(str(path) if is_absolute(entry) else source).removesuffix("/")


def is_absolute(entry: str) -> bool:
    return re.match(r"\s*([A-Za-z]:)?[/\\]", entry) is not None


def _path(text: str) -> str:
    """With a slash at each end, so that containment means whole names; accents as typed."""
    parts = re.split(r"[/\\]", unicodedata.normalize("NFC", text.strip()))
    return "/" + "/".join(part for part in parts if part not in ("", ".")) + "/"


def _contradiction(entry: str) -> UhdnError:
    return UhdnError(f"review.keep has {entry}, but review.drop covers it. Remove one of the two.")

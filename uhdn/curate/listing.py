"""From each clip's frames to the tables of shots and groups, before any filter."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from uhdn.box import Box
from uhdn.curate.blur import group_sharpness, shot_sharpness
from uhdn.curate.cadence import group_faults
from uhdn.curate.shots import group_boxes, split_shots
from uhdn.errors import Reason
from uhdn.recipe import Recipe

_SHOT = {"shot_id": "str", "clip_id": "str", "first_frame": int, "last_frame": int}
_SCORES = {"sharpness": float, "motion": float, "reason": object}
_SHOT_COLUMNS = _SHOT | _SCORES
_GROUP_COLUMNS = (
    {"group_id": "str"} | _SHOT | dict.fromkeys(Box._fields, int) | {"span_ms": float} | _SCORES
)


class ScannedClip(NamedTuple):
    clip_id: str
    frames: pd.DataFrame
    playback_fps: float | None
    capture_fps: float | None


def list_shots_and_groups(
    clips: Iterable[ScannedClip], recipe: Recipe
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Every shot, and every group counted off from a shot's first frame, in order of id."""
    shots: list[tuple[Any, ...]] = []
    groups: list[tuple[Any, ...]] = []
    for clip in clips:
        _list_clip(clip, recipe, shots, groups)
    return _table(shots, _SHOT_COLUMNS), _table(groups, _GROUP_COLUMNS)


def _list_clip(
    clip: ScannedClip, recipe: Recipe, shots: list[tuple[Any, ...]], groups: list[tuple[Any, ...]]
) -> None:
    frames, span = clip.frames, recipe.groups.span
    sharpness, motion = frames["sharpness"].to_numpy(float), frames["motion"].to_numpy(float)
    travelled = np.nancumsum(motion)
    stretches = split_shots(frames, threshold=recipe.shots.threshold)
    stride = recipe.groups.length * recipe.groups.step
    firsts = [np.arange(a, a if fades else b - span + 1, stride) for a, b, fades in stretches]
    in_clip = np.concatenate(firsts)
    checks = zip(group_faults(frames, in_clip, span), _span_ms(clip, in_clip, span), strict=True)

    for (first, last, fades), starts in zip(stretches, firsts, strict=True):
        shot_id, scores = f"{clip.clip_id}-s{first:06}", sharpness[first : last + 1]
        reason = Reason.TRANSITION if fades else None if len(starts) else Reason.TOO_SHORT
        pace = (travelled[last] - travelled[first]) / max(1, last - first)
        shots.append(
            (shot_id, clip.clip_id, first, last, shot_sharpness(scores), pace, _text(reason))
        )
        if reason:
            continue
        boxes = group_boxes(frames, first, last, starts)
        paces = (travelled[starts + span] - travelled[starts]) / span
        least = group_sharpness(scores, starts - first, span)
        rows = zip(starts, boxes, least, paces, checks, strict=False)
        for start, box, sharp, pace, (fault, ms) in rows:
            ids = f"{clip.clip_id}-g{start:06}", shot_id, clip.clip_id
            groups.append((*ids, start, start + span, *box, ms, sharp, pace, _text(fault)))


def _span_ms(clip: ScannedClip, firsts: NDArray[np.integer], span: int) -> NDArray[np.float64]:
    """By the capture rate, unless sound timestamps show that a part of the clip has another."""
    if not clip.capture_fps:
        return np.full(len(firsts), np.nan)
    nominal = 1000 * span / clip.capture_fps
    time_s = clip.frames["time_s"].to_numpy()
    timed = 1000 * (time_s[firsts + span] - time_s[firsts]) * (clip.playback_fps or np.nan)
    timed /= clip.capture_fps
    differs = (np.diff(time_s) > 0).all() & (abs(timed / nominal - 1) > 0.03)
    return np.where(differs, timed, nominal)


def _text(reason: Reason | None) -> str | None:
    return reason and reason.value


def _table(rows: list[tuple[Any, ...]], columns: dict[str, Any]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=list(columns)).astype(columns)
    return table.sort_values(["clip_id", "first_frame"], ignore_index=True)

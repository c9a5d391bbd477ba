"""Pass 2, and the flow filter: which shots and groups go on. The user's word beats each filter."""

from collections.abc import Set

import numpy as np
import pandas as pd

from uhdn.curate.review import Verdicts, named
from uhdn.curate.scenes import label_scenes
from uhdn.curate.verdicts import drop, kept, lottery
from uhdn.errors import Reason
from uhdn.recipe import Blur, Similar


def drop_excluded(table: pd.DataFrame, review: Verdicts) -> pd.DataFrame:
    """Drop what `review.drop` names, whatever else is wrong with it."""
    return table.assign(reason=table["reason"].mask(named(table, review.drop), "excluded"))


def drop_blurry(table: pd.DataFrame, blur: Blur, review: Verdicts) -> pd.DataFrame:
    """Drop shots or groups below `blur.min_sharpness`."""
    blurry = (table["sharpness"] < blur.min_sharpness) & blur.enabled
    return drop(table, blurry & ~named(table, review.keep), Reason.BLURRY)


def assign_scenes(shots: pd.DataFrame, matches: pd.DataFrame, similar: Similar) -> pd.DataFrame:
    """Give shots of one background one `scene_id`. `matches` has row positions `a` and `b`."""
    scenes = label_scenes(len(shots), matches, min_score=similar.min_score)
    first_shot = shots["shot_id"].groupby(scenes).transform("first")
    similarity = np.full(len(shots), np.nan)
    for end in "ab":
        np.fmax.at(similarity, matches[end].to_numpy(int), matches["score"].to_numpy(float))
    return shots.assign(scene_id="scene-" + first_shot, similarity=similarity)


def drop_similar(
    shots: pd.DataFrame,
    groups: pd.DataFrame,
    similar: Similar,
    review: Verdicts,
    *,
    in_dataset: Set[str],
) -> pd.DataFrame:
    """Keep `similar.keep` shots of each scene: those already in the dataset, then the liveliest."""
    wanted, present = named(shots, review.keep), shots["shot_id"].isin(in_dataset)
    ranked = shots.assign(
        usable=shots["shot_id"].isin(groups.loc[kept(groups), "shot_id"]),
        present=present,
        # A shot that the review brought in must not push out its rival at the next build.
        unaided=present & ~wanted & ~_holds_kept_group(shots, groups, review),
    )[kept(shots)].sort_values(
        ["usable", "present", "unaided", "motion", "shot_id"], ascending=False
    )
    place = ranked.groupby("scene_id").cumcount().reindex(shots.index)
    surplus = (place >= similar.keep) & ~wanted & similar.enabled
    winners = shots[place < similar.keep].groupby("scene_id")["shot_id"].first()
    shots = shots.assign(similar_to=shots["scene_id"].map(winners).astype(object).where(surplus))
    return drop(shots, surplus, Reason.SIMILAR_BACKGROUND)


def follow_shots(
    shots: pd.DataFrame, groups: pd.DataFrame, review: Verdicts
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A dropped shot's groups take its reason, but a group kept by name stays, with its shot."""
    inherited = groups["shot_id"].map(shots.set_index("shot_id")["reason"])
    reason = inherited.astype(object).where(inherited.notna(), groups["reason"])
    # Frames of two sizes cannot make a sample, whoever asks.
    wanted = groups["group_id"].isin(review.keep) & (groups["reason"] != Reason.SIZE_CHANGE)
    saved = _holds_kept_group(shots, groups, review)
    return (
        shots.assign(
            reason=shots["reason"].mask(saved), similar_to=shots["similar_to"].mask(saved)
        ),
        groups.assign(reason=reason.mask(wanted)),
    )


def sample_groups(
    groups: pd.DataFrame, review: Verdicts, *, per_shot: int, seed: int
) -> pd.DataFrame:
    """Keep `per_shot` of each shot's usable groups: the liveliest, spread over the shot.

    The order is the liveliest of the whole shot, then of its other half, then of the remaining
    quarters, and so on. So a larger quota only adds groups.
    """
    if per_shot == 0 or groups.empty:
        return groups
    shot = pd.Series(pd.factorize(groups["shot_id"])[0], groups.index)
    by_shot = groups["first_frame"].groupby(shot)
    table = pd.DataFrame(
        {
            "shot": shot,
            "along": (by_shot.rank() - 0.5) / by_shot.transform("size"),
            "motion": groups["motion"],
            "luck": lottery(groups["group_id"], seed=seed, purpose="group"),
        }
    )[kept(groups)].sort_values(["motion", "luck"], ascending=False)
    turn = pd.Series(np.inf, table.index)
    for halvings in reversed(range(int(by_shot.size().max()).bit_length() + 1)):
        part = table["shot"] * 2**halvings + (table["along"] * 2**halvings).astype(int)
        turn[~part.duplicated()] = halvings
    place = turn.groupby(table["shot"]).rank(method="first").reindex(groups.index)
    beyond = (place > per_shot) & ~groups["group_id"].isin(review.keep)
    return drop(groups, beyond, Reason.NOT_SAMPLED)


def drop_low_motion(groups: pd.DataFrame, review: Verdicts, *, min_px: float) -> pd.DataFrame:
    """Drop groups that move less than `min_px` source pixels from first frame to last.

    A shot or clip in `review.keep` keeps its still groups only if it has no others.
    """
    moving = groups["flow_px"] >= min_px
    spared = groups["group_id"].isin(review.keep)
    for whole in ("shot_id", "clip_id"):
        ids = groups[whole]
        spared |= ids.isin(review.keep) & ~ids.isin(ids[moving & kept(groups)])
    return drop(groups, ~moving & ~spared, Reason.LOW_MOTION)


def _holds_kept_group(shots: pd.DataFrame, groups: pd.DataFrame, review: Verdicts) -> pd.Series:
    return shots["shot_id"].isin(groups.loc[groups["group_id"].isin(review.keep), "shot_id"])

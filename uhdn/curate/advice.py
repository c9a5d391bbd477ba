"""Why a build kept nothing or fell short, and which setting helps."""

import pandas as pd

from uhdn.curate.verdicts import kept
from uhdn.errors import Reason
from uhdn.recipe import Recipe

MIXED_SPANS = 1.5  # The ratio of longest to shortest `span_ms` that is worth a word.


def dropped_clips(clips: pd.DataFrame) -> list[str]:
    """A line for each clip that was dropped without the user's asking."""
    dropped = clips[~kept(clips) & (clips["reason"] != Reason.EXCLUDED)]
    return [f"{c.source} ({c.reason}): {c.detail}" for c in dropped.itertuples()]


def why_no_clips(clips: pd.DataFrame) -> str:
    lines = dropped_clips(clips)
    if not lines:
        return "review.drop leaves no clip. Remove an entry from it."
    more = f" (and {len(lines) - 1} more)" if len(lines) > 1 else ""
    short = (clips["reason"] == Reason.TOO_SHORT).any()
    way_out = "Lower groups.length or groups.step" if short else "`uhdn ingest` lists each cause"
    return f"no clip can be used: {lines[0]}{more}\n{way_out}. Or add other footage."


def why_no_samples(
    clips: pd.DataFrame, shots: pd.DataFrame, groups: pd.DataFrame, recipe: Recipe
) -> str:
    """The cause at the furthest stage that any group reached."""
    reasons = set(groups["reason"])
    source = clips.set_index("clip_id")["source"]

    def best(column: str, reason: Reason) -> tuple[float, str]:
        row = groups[groups["reason"] == reason].nlargest(1, column).iloc[0]
        return row[column], source[row["clip_id"]]

    if Reason.NO_USABLE_CROPS in reasons:
        barren = groups[groups["reason"] == Reason.NO_USABLE_CROPS]
        side = barren[["width", "height"]].min(axis=1).max()
        if side < recipe.crops.size:
            return (
                f"a {recipe.crops.size} px crop fits no training picture (at most {side} px).\n"
                "Lower crops.size."
            )
        return (
            "every crop is too still, too fast or too flat.\n"
            "Lower crops.min_px or crops.min_texture, or raise crops.max_motion."
        )
    if Reason.TEST_CLIP in reasons or kept(groups).any():
        return (
            "every usable group is on the test side, so nothing is left to train on.\n"
            "Add footage, loosen the filters, or draw the sides afresh with --resplit."
        )
    if Reason.LOW_MOTION in reasons:
        most, where = best("flow_px", Reason.LOW_MOTION)
        return (
            f"no group moves {recipe.flow.min_px:g} px or more (the most is {most:.1f} px, in "
            f"{where}).\nLower flow.min_px, or raise groups.step to widen the gap between frames."
        )
    if Reason.BLURRY in reasons:
        most, where = best("sharpness", Reason.BLURRY)
        return (
            f"no usable group is as sharp as {recipe.blur.min_sharpness:g} (the most is {most:.2f},"
            f" in {where}).\nLower blur.min_sharpness, or set blur.enabled=false."
        )
    if groups.empty:
        longest = (shots["last_frame"] - shots["first_frame"]).max() + 1
        return (
            f"no shot has the {recipe.groups.span + 1} frames that a group needs (the longest has "
            f"{longest}).\nLower groups.length or groups.step, or raise shots.threshold."
        )
    commonest = Reason(groups["reason"].mode()[0])
    return (
        f"every group was dropped, most as {commonest}. {commonest.meaning}\n"
        "`uhdn group` lists them, and review.keep overrules a verdict."
    )


def shortfalls(groups: pd.DataFrame, samples: pd.DataFrame, recipe: Recipe) -> list[str]:
    """What a finished build has less of than its recipe asks, or mixes unwisely."""
    notes = []
    train, test = (int((samples["split"] == split).sum()) for split in ("train", "test"))
    if train < recipe.crops.total:
        unsampled = (groups["reason"] == Reason.NOT_SAMPLED).any()
        helps = "raise groups.per_shot (0 takes all)" if unsampled else "lower crops.size"
        notes.append(
            f"The footage gives {train:,} training crops, short of crops.total = "
            f"{recipe.crops.total:,}. For more, add footage, {helps} or lower crops.min_px."
        )
    if test < recipe.split.test_groups:
        single = test == 0 and groups.loc[kept(groups), "clip_id"].nunique() == 1
        notes.append(
            "There is a single usable clip, so it all goes to training and split.test_groups is "
            "not met. Add a clip of another scene for a test set."
            if single
            else f"The test set has {test} of split.test_groups = {recipe.split.test_groups}. It "
            "takes at most a fifth of the usable clips, each of another scene and none that has "
            "trained. Add clips, or draw it afresh with --resplit."
        )
    spans = groups.loc[kept(groups), "span_ms"]
    if spans.max() > MIXED_SPANS * spans.min():
        notes.append(
            f"Groups span from {spans.min():.0f} to {spans.max():.0f} ms, as the frame rates "
            "differ. For one gap, build each rate on its own with a groups.step to suit."
        )
    return notes

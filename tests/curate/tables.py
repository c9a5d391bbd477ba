"""Made-up tables, and passes 2 and 4 run over them as a build runs them."""

import numpy as np
import pandas as pd

from uhdn.curate import filters
from uhdn.curate.crops import choose_samples
from uhdn.curate.review import Verdicts
from uhdn.curate.split import split_groups
from uhdn.measure.motion_map import MotionMap

NOBODY = Verdicts()


def clip_id(number):
    return f"c{number:012x}"


def made_up_tables(shots_of_clips, *, groups_a_shot=6, size=(640, 360), seed=0):
    """Shots and groups with random scores, each shot its own scene."""
    rng = np.random.default_rng(seed)
    clips = np.repeat(np.arange(len(shots_of_clips)), shots_of_clips)
    firsts = 9 * groups_a_shot * np.concatenate([np.arange(n) for n in shots_of_clips])
    shots = pd.DataFrame({"clip_id": [clip_id(n) for n in clips], "first_frame": firsts})
    groups = shots.loc[shots.index.repeat(groups_a_shot)].reset_index(names="shot")
    groups["first_frame"] += 9 * (groups.index % groups_a_shot)
    for table, kind, frames in ((shots, "shot", 9 * groups_a_shot), (groups, "group", 9)):
        numbers = table["first_frame"].astype(str).str.zfill(6)
        table[f"{kind}_id"] = table["clip_id"] + f"-{kind[0]}" + numbers
        table["last_frame"] = table["first_frame"] + frames - 1
        table["sharpness"], table["motion"] = rng.uniform(0.5, 1.5, (2, len(table)))
        table["reason"] = pd.Series(None, table.index, object)
    groups["shot_id"] = shots["shot_id"].to_numpy()[groups.pop("shot")]
    groups = groups.assign(x=0, y=0, width=size[0], height=size[1])
    groups["flow_px"] = rng.lognormal(3, 1, len(groups))
    return shots.assign(scene_id="scene-" + shots["shot_id"]), groups


def motion_map(flow, texture=8, size=(640, 360), cell_px=8):
    shape = -(-size[1] // cell_px), -(-size[0] // cell_px)
    flow, texture = np.broadcast_to(flow, shape), np.broadcast_to(texture, shape)
    steps = (flow * 32).astype(np.uint16, order="C"), (texture * 16).astype(np.uint8, order="C")
    return MotionMap(float(flow.mean()), cell_px, *steps)


def choose(shots, groups, recipe, motion_of, review=NOBODY):
    groups = filters.drop_blurry(groups, recipe.blur, review)
    shots = filters.drop_blurry(shots, recipe.blur, review)
    shots = filters.drop_similar(shots, groups, recipe.similar, review, in_dataset=set())
    shots, groups = filters.follow_shots(shots, groups, review)
    seed = recipe.seed
    groups = filters.sample_groups(groups, review, per_shot=recipe.groups.per_shot, seed=seed)
    groups = filters.drop_low_motion(groups, review, min_px=recipe.flow.min_px)
    groups, _ = split_groups(shots, groups, test_groups=recipe.split.test_groups, seed=seed)
    return shots, *choose_samples(groups, motion_of, recipe.crops, review, seed=seed)

import numpy as np
import pytest

from tests.curate.tables import NOBODY, made_up_tables, motion_map
from uhdn.box import Box
from uhdn.curate.crops import choose_samples
from uhdn.curate.filters import drop_low_motion
from uhdn.curate.forecast import Forecast
from uhdn.recipe import load_recipe

PICTURE = Box(3, 5, 640, 360)


@pytest.mark.parametrize("total", [60, 400, 4000, 10**12])
def test_it_foresees_nearly_all_crops_and_few_others(total):
    """Of 400 groups a third are still, a third move in one strip, and a third move all over."""
    recipe = load_recipe("paper", {"crops.size": 64, "crops.total": total})
    kinds = [motion_map(0), motion_map(np.where(np.arange(80) < 8, 40, 0)), motion_map(9)]
    groups = made_up_tables([1] * 400, groups_a_shot=1)[1].assign(**PICTURE._asdict())
    maps = dict(zip(groups["group_id"], np.random.default_rng(0).choice(kinds, 400), strict=True))
    forecast = Forecast(recipe, len(maps))
    guessed = {
        (i, *box) for i, motion in maps.items() for box in forecast.crops(i, PICTURE, motion)
    }

    groups["flow_px"] = [motion.flow_px for motion in maps.values()]
    groups = drop_low_motion(groups, NOBODY, min_px=recipe.flow.min_px)
    groups["split"] = np.where(groups["reason"].isna(), "train", None)
    samples = choose_samples(groups, maps.get, recipe.crops, NOBODY, seed=recipe.seed)[1]
    chosen = set(samples[["group_id", *Box._fields]].itertuples(index=False, name=None))
    assert len(chosen & guessed) >= 0.97 * len(chosen)
    assert len(guessed) <= 1.5 * len(chosen)

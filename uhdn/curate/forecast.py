"""A guess at the crops that `choose_samples` will take, made before all groups are measured."""

import math
from collections import Counter
from itertools import islice

import numpy as np

from uhdn.box import Box
from uhdn.curate.crops import crops_of
from uhdn.curate.verdicts import lottery
from uhdn.measure.motion_map import MotionMap
from uhdn.recipe import Recipe

SPARE = 1.25  # A crop too many costs little, and one too few means decoding its group again.
MOST_EVEN_SHARES = 4


class Forecast:
    """It takes the groups that it has seen to be like the rest of the `candidates`."""

    def __init__(self, recipe: Recipe, candidates: int) -> None:
        self._recipe, self._candidates = recipe, candidates
        self._groups_with = Counter({0: 0})  # So many usable crops.

    def crops(self, group_id: str, picture: Box, motion: MotionMap) -> list[Box]:
        """Take a measured group into account, and give its likely crops."""
        crops, seed = self._recipe.crops, self._recipe.seed
        even_share = crops.total / self._candidates
        [luck] = lottery([group_id], seed=seed, purpose="crop")
        usable = []
        if motion.flow_px >= self._recipe.flow.min_px:
            order = crops_of(motion, (picture.width, picture.height), crops, luck, seed)
            usable = list(islice(order, math.ceil(MOST_EVEN_SHARES * even_share)))
        self._groups_with[len(usable)] += 1
        # The last round of turns ends part-way, and goes to the groups whose luck is lowest.
        count = math.ceil(SPARE * self._rounds(even_share) - luck)
        return [
            Box(picture.x + x, picture.y + y, crops.size, crops.size) for x, y, _ in usable[:count]
        ]

    def _rounds(self, mean: float) -> float:
        """The rounds of turns after which the groups so far have given `mean` crops each."""
        depths, groups = np.array(sorted(self._groups_with.items())).T
        given = np.minimum.outer(depths, depths) @ groups / groups.sum()
        return float(np.interp(mean, given, depths))

"""Choosing groups and samples on made-up tables of the paper's size, and of ten times that.

python -m benchmarks.curation
"""

import time

import cv2
import numpy as np

from tests.curate.tables import choose, made_up_tables, motion_map
from uhdn.measure.motion_map import MotionMap
from uhdn.recipe import load_recipe

UHD = 3840, 2160


def main() -> None:
    rng = np.random.default_rng(0)
    fields = (cv2.resize(rng.lognormal(1.5, 1.5, (5, 8)), (240, 135)) for _ in range(200))
    stored = [motion_map(field, size=UHD, cell_px=16).to_bytes() for field in fields]

    def motion_of(group_id: str) -> MotionMap:
        return MotionMap.from_bytes(stored[int(group_id[-6:]) % len(stored)])

    for per_shot in (4, 0):
        seconds = []
        for times in (1, 10):
            tables = made_up_tables([1] * 300 * times, groups_a_shot=167, size=UHD)
            settings = {"crops.total": 50_400 * times, "groups.per_shot": per_shot}
            start = time.perf_counter()
            _, groups, samples = choose(*tables, load_recipe(settings=settings), motion_of)
            seconds.append(time.perf_counter() - start)
            print(
                f"groups.per_shot={per_shot}: {len(groups):,} groups to {len(samples):,} samples "
                f"in {seconds[-1]:.2f} s ({seconds[-1] / seconds[0]:.1f}×)"
            )


if __name__ == "__main__":
    main()

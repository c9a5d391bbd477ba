"""Which samples to train on, and which to hold out for validation."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from PIL import Image, UnidentifiedImageError

from uhdn.datasets import FrameSet, list_frame_sets, locate
from uhdn.errors import UhdnError
from uhdn.progress import log
from uhdn.store.dataset import Dataset, open_dataset
from uhdn.store.names import frame_names
from uhdn.training.query import select

Roots = str | Path | Dataset | Sequence[str | Path | Dataset]
FEWEST_CLIPS_TO_VALIDATE = 3


class Sample(NamedTuple):
    name: str
    frames: tuple[str, ...]
    side: int  # the shorter one
    clip: str
    scene: str
    flow_px: float = 0  # from its first frame to its last, if that was measured


def find_samples(datasets: Roots, *, split: str = "train", where: str = "") -> list[Sample]:
    """The samples of one split of all the `datasets`. `where` selects from those with manifests."""
    given = [datasets] if isinstance(datasets, str | Path | Dataset) else datasets
    found = dict.fromkeys(locate(d.root if isinstance(d, Dataset) else d) for d in given)
    built = {root: open_dataset(root) for layout, root in found if layout == "uhdn"}
    if where and not built:
        raise UhdnError("--where needs the manifests of a dataset that uhdn built. Leave it out.")
    samples = []
    for layout, root in found:
        if root in built:
            table = _described(built[root], split)
            if split == "train":
                table = _without_test_footage(table, built[root], list(built.values()))
            samples += _from_manifest(built[root], select(table, where) if where else table)
        else:
            if where:
                log.warning("%s has no manifests for --where, so all of it is used.", root)
            samples += _from_layout(root, layout, split)
    if not samples and where:
        raise UhdnError(
            f"no {split} sample has {where!r}.\n`uhdn stats` shows the values that there are."
        )
    if not samples:
        raise UhdnError(f"there is no {split} sample to use. Name a dataset that has some.")
    return samples


def hold_out(samples: Sequence[Sample], share: float) -> tuple[list[Sample], list[Sample]]:
    """Split by whole clips into training and about `share` of validation, which may be empty.

    The choice ignores the seed, so that runs on the same samples can be compared.
    """
    sizes = Counter(sample.clip for sample in samples)
    if not share or len(sizes) < FEWEST_CLIPS_TO_VALIDATE:
        return list(samples), []
    # Another take of a training scene would flatter the score.
    pairs = {(sample.clip, sample.scene) for sample in samples}
    takes = Counter(scene for _, scene in pairs)
    apart = sizes.keys() - {clip for clip, scene in pairs if takes[scene] > 1}
    spare = [clip for clip in apart if 3 * sizes[clip] <= len(samples)] or list(sizes)
    spare.sort(key=lambda clip: hashlib.sha256(clip.encode(errors="replace")).digest())
    held, room = set(), share * len(samples)
    for clip in spare:
        if sizes[clip] <= room:
            held.add(clip)
            room -= sizes[clip]
    held = held or {min(spare, key=sizes.__getitem__)}
    return [s for s in samples if s.clip not in held], [s for s in samples if s.clip in held]


def _described(dataset: Dataset, split: str) -> pd.DataFrame:
    """The samples, with the columns of their groups, shots and clips that a query may want."""
    groups = ["group_id", "shot_id", "first_frame", "last_frame", "span_ms", "sharpness"]
    return (
        dataset.samples[dataset.samples["split"] == split]
        .merge(dataset.groups[groups])
        .merge(dataset.shots[["shot_id", "scene_id"]])
        .merge(dataset.clips[["clip_id", "source", "transfer", "capture_fps"]])
    )


def _without_test_footage(
    table: pd.DataFrame, dataset: Dataset, everyone: Sequence[Dataset]
) -> pd.DataFrame:
    """Two builds of one shoot may split it differently, and each has a test set to protect."""
    leaks = pd.Series(False, table.index)
    for side in (s for other in everyone if other is not dataset for s in other.info.sides):
        if side.split == "test":
            inside = table["first_frame"].between(side.first_frame, side.last_frame)
            leaks |= inside & (table["clip_id"] == side.clip_id)
    if leaks.any():
        message = "Leaving out %d samples of %s: another dataset tests on their footage."
        log.warning(message, leaks.sum(), dataset.root)
    return table[~leaks]


def _from_manifest(dataset: Dataset, table: pd.DataFrame) -> list[Sample]:
    root, files = str(dataset.root), frame_names(dataset.recipe.groups.length)
    table = table.assign(side=table[["width", "height"]].min(axis=1))
    columns = ["sample_id", "path", "side", "clip_id", "scene_id", "flow_px"]
    return [
        Sample(name, tuple(f"{root}/{path}/{file}" for file in files), *rest)
        for name, path, *rest in table[columns].to_numpy().tolist()
    ]


def _from_layout(root: Path, layout: str, split: str) -> list[Sample]:
    sets = list_frame_sets(root, layout=layout, split=split)
    # A published dataset has one size. Folders that someone gathered may have many.
    sizes = map(_shorter_side, sets) if layout == "folders" else repeat(_shorter_side(sets[0]))
    return [
        Sample(each.name, each.frames, side, clip, clip)
        for each, side, clip in zip(sets, sizes, map(_clip_of, sets), strict=False)
    ]


def _shorter_side(frame_set: FrameSet) -> int:
    try:
        with Image.open(frame_set.frames[0]) as picture:
            return min(picture.size)
    except UnidentifiedImageError:
        raise UhdnError(f"{frame_set.frames[0]} is damaged, or is not a picture.") from None


def _clip_of(frame_set: FrameSet) -> str:
    """Vimeo-90K and X-Train keep the sets of one video in one folder. Our names begin with it."""
    *above, own = frame_set.name.split("/")
    if ours := re.match(r"(c[0-9a-f]{12})-g\d+", own):
        return ours[1]
    return "/".join(part for part in above if part.lower() not in ("train", "test")) or own

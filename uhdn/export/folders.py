"""The two layouts of loose PNG files: our own, and Vimeo-90K's triplets."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from uhdn.export.samples import Sample, for_each_part
from uhdn.progress import log
from uhdn.store.dataset import MANIFESTS, Dataset
from uhdn.store.folder import write_manifests
from uhdn.store.names import frame_names
from uhdn.store.schemas import SCHEMAS

VIMEO_CROP = 256


def write_uhdn(dataset: Dataset, folder: Path) -> None:
    """The samples that the manifests list, the manifests, and sums for `sha256sum -c`."""
    names = frame_names(dataset.recipe.groups.length)

    def write(_: str, samples: Iterator[Sample]) -> str:
        sums = []
        for row, pngs in samples:
            (place := folder / row["path"]).mkdir(parents=True)
            for name, png in zip(names, pngs, strict=True):
                (place / name).write_bytes(png)
                sums.append(_sum_line(f"{row['path']}/{name}", png))
        return "".join(sums)

    tables = {name: getattr(dataset, name) for name in SCHEMAS}
    write_manifests(folder / MANIFESTS, dataset.info, tables)
    manifests = sorted((folder / MANIFESTS).iterdir())
    sums = [_sum_line(f"{MANIFESTS}/{path.name}", path.read_bytes()) for path in manifests]
    with (folder / "SHA256SUMS").open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(sums + for_each_part(dataset, dataset.samples, write))


def write_vimeo(dataset: Dataset, folder: Path) -> None:
    """`sequences/<group>/<crop>/im{1,2,3}.png` in 8 bits, and a list for each split."""
    recipe = dataset.recipe
    if recipe.crops.size < VIMEO_CROP:
        log.warning(
            "These crops are %d px, and most Vimeo-90K trainers cut up to %d px out of each sample."
            "\nBuild with --set crops.size=%d or more, or lower the trainer's crop size.",
            *(recipe.crops.size, VIMEO_CROP, VIMEO_CROP),
        )

    def write(_: str, samples: Iterator[Sample]) -> None:
        for row, pngs in samples:
            (place := folder / "sequences" / row["sequence"]).mkdir(parents=True)
            for number, frame in enumerate(triplet(len(pngs)), 1):
                png = pngs[frame - 1]
                png = png if recipe.colour.bit_depth == 8 else _to_8_bits(png)
                (place / f"im{number}.png").write_bytes(png)

    # Trainers often validate on the end of the training list, so a clip's samples stay together.
    table = dataset.samples.sort_values(["clip_id", "group_id", "sample_id"], ignore_index=True)
    groups = table.groupby("group_id", sort=False)
    numbers = zip(groups.ngroup() + 1, groups.cumcount() + 1, strict=True)
    table.insert(0, "sequence", [f"{group:05d}/{crop:04d}" for group, crop in numbers])
    for_each_part(dataset, table, write)
    for split in ("train", "test"):
        lines = table["sequence"][table["split"] == split] + "\n"
        (folder / f"tri_{split}list.txt").write_text("".join(lines), newline="\n")
    table.drop(columns=["path", "sha256"]).to_parquet(folder / "sequences.parquet")


def triplet(length: int) -> tuple[int, int, int]:
    """The widest three frames, counted from 1, of which the second is exactly halfway."""
    half = (length - 1) // 2
    return 1, 1 + half, 1 + 2 * half


def _sum_line(name: str, data: bytes) -> str:
    return f"{hashlib.sha256(data).hexdigest()}  {name}\n"


def _to_8_bits(png: bytes) -> bytes:
    deep = np.asarray(cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED))
    return cv2.imencode(".png", cv2.convertScaleAbs(deep, alpha=1 / 257))[1].tobytes()

"""The two layouts of large files: WebDataset's tar shards, and Parquet with the images inside."""

import io
import json
import tarfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from uhdn.export.samples import Sample, for_each_part
from uhdn.store.dataset import Dataset
from uhdn.store.names import frame_names
from uhdn.store.schemas import SCHEMAS

ROW_GROUP_BYTES = 32_000_000
COLUMNS = [field.remove_metadata() for field in SCHEMAS["samples"] if field.name != "path"]
IMAGE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])


def write_webdataset(dataset: Dataset, folder: Path) -> None:
    """`data/<split>-<number>.tar`, holding `<sample>.json` and `<sample>.frame1.png`, …"""
    names = ["json", *frame_names(dataset.recipe.groups.length)]

    def write(part: str, samples: Iterator[Sample]) -> None:
        with tarfile.open(folder / "data" / f"{part}.tar", "w") as tar:
            for row, pngs in samples:
                facts = json.dumps({field.name: row[field.name] for field in COLUMNS}).encode()
                for name, data in zip(names, [facts, *pngs], strict=True):
                    member = tarfile.TarInfo(f"{row['sample_id']}.{name}")
                    member.size = len(data)
                    tar.addfile(member, io.BytesIO(data))

    (folder / "data").mkdir()
    for_each_part(dataset, _shuffled(dataset), write)


def write_parquet(dataset: Dataset, folder: Path) -> None:
    """`data/<split>-<number>.parquet`, with a column for each frame that `datasets` decodes."""
    frames = [name.removesuffix(".png") for name in frame_names(dataset.recipe.groups.length)]
    features = {name: {"_type": "Image"} for name in frames}
    schema = pa.schema(
        [*(pa.field(name, IMAGE) for name in frames), *COLUMNS],
        metadata={"huggingface": json.dumps({"info": {"features": features}})},
    )
    plain = [field.name for field in COLUMNS]

    def write(part: str, samples: Iterator[Sample]) -> None:
        # PNG does not compress further, and a least or greatest picture means nothing.
        options = {"compression": "none", "use_dictionary": False, "write_statistics": plain}
        with (
            (folder / "data" / f"{part}.parquet").open("wb") as file,
            pq.ParquetWriter(file, schema, **options) as writer,
        ):
            for batch in _row_groups(samples):
                rows = [
                    row | {name: {"bytes": png} for name, png in zip(frames, pngs, strict=True)}
                    for row, pngs in batch
                ]
                writer.write_table(pa.Table.from_pylist(rows, schema))

    (folder / "data").mkdir()
    for_each_part(dataset, _shuffled(dataset), write)


def _shuffled(dataset: Dataset) -> pd.DataFrame:
    """A streaming reader shuffles only a little, and a group's hundreds of crops look alike."""
    return dataset.samples.sample(frac=1, random_state=dataset.recipe.seed % 2**32)


def _row_groups(samples: Iterator[Sample]) -> Iterator[list[Sample]]:
    batch, size = [], 0
    for sample in samples:
        batch.append(sample)
        size += sum(map(len, sample.pngs))
        if size >= ROW_GROUP_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch

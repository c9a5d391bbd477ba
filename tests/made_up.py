"""A made-up dataset of any size, written straight from the schemas with no footage behind it.

python -m tests.made_up DIR    # the paper's size, pictures included
"""

import hashlib
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from uhdn.errors import Reason
from uhdn.recipe import load_recipe
from uhdn.store.dataset import INFO, MANIFESTS, Info, Side, open_dataset
from uhdn.store.files import encode_png
from uhdn.store.names import frame_names
from uhdn.store.recipes import write_recipe
from uhdn.store.schemas import SCHEMAS

PAPER_SIZE = {"clips": 300, "groups": 50_000, "samples": 50_400, "size": 128}
PICTURES = 16


def made_up(
    root, *, clips=10, groups=120, samples=24, size=16, pictures=True, settings=None, seed=0
):
    """Write a dataset of `samples` training crops, and open it. One more clip is unreadable."""
    root, rng = Path(root), np.random.default_rng(seed)
    recipe = load_recipe(settings={"crops.size": size, "crops.total": samples, **(settings or {})})
    tables = _tables(recipe, rng, clips, groups, samples)
    tables["samples"]["sha256"] = _write_samples(root, tables["samples"], recipe, pictures)
    sides = tables["groups"].query("kept")[list(Side.model_fields)].to_dict("records")
    (root / MANIFESTS).mkdir(parents=True)
    (root / MANIFESTS / INFO).write_text(Info(recipe=recipe, sides=sides).model_dump_json())
    write_recipe(root / "recipe.toml", recipe)
    for name, table in tables.items():
        write_manifest(root, name, table)
    return open_dataset(root)


def write_manifest(root, name, table):
    """Write one manifest. Columns that `table` lacks are null."""
    schema = SCHEMAS[name]
    table = table.assign(**{column: None for column in schema.names if column not in table})
    arrow = pa.Table.from_pandas(table, schema, preserve_index=False)
    pq.write_table(arrow, Path(root) / MANIFESTS / f"{name}.parquet")


def frame(number, variant, width, height, bit_depth=8):
    """A texture that moves a pixel a frame. Its first pixel is 257 or 1 times (number, 0, 255)."""
    rng = np.random.default_rng(variant)
    y, x = np.mgrid[:height, number : number + width]
    waves = np.sin(x[..., None] * rng.uniform(0.1, 0.5, 3)) * np.cos(y[..., None] * 0.3)
    rgb = (128 + 100 * waves + rng.normal(0, 2, waves.shape)).astype(np.uint8)
    rgb[0, 0] = number, 0, 255
    return rgb if bit_depth == 8 else rgb.astype(np.uint16) * 257


def _ids(table, letter):
    return table["clip_id"] + f"-{letter}" + table["first_frame"].map("{:06d}".format)


def _verdict(table, reasons):
    return table.assign(reason=reasons, kept=pd.isna(reasons))


def _tables(recipe, rng, clip_count, group_count, sample_count):
    stride, sharp = recipe.groups.span + 1, recipe.blur.min_sharpness
    per_shot = -(-group_count // clip_count)
    clips = pd.DataFrame(
        {
            "clip_id": [f"c{rng.bytes(6).hex()}" for _ in range(clip_count + 1)],
            "source": [f"card/CLIP/C{n:04d}.MP4" for n in range(clip_count + 1)],
        }
    )
    good = clips[:-1].assign(
        width=3840, height=2160, frame_count=2 * per_shot * stride, capture_fps=120.0
    )
    bad = clips[-1:].assign(reason=Reason.UNREADABLE.value, detail="No frame decodes.", kept=False)
    clips = pd.concat([good.assign(transfer="hlg", kept=True), bad], ignore_index=True)

    # Two shots a clip. Of the second ones, a third are blurry and a third repeat the first.
    shots = pd.DataFrame({"clip_id": good["clip_id"].repeat(2).to_numpy()})
    shots["first_frame"] = shots.index % 2 * per_shot * stride
    shots["last_frame"] = shots["first_frame"] + per_shot * stride - 1
    shots["shot_id"] = _ids(shots, "s")
    blurry, similar = shots.index % 6 == 1, shots.index % 6 == 3
    shots["sharpness"] = sharp * (np.where(blurry, 0, 1) + rng.uniform(0.05, 0.95, len(shots)))
    shots["motion"] = rng.uniform(0, 5, len(shots))
    shots["similar_to"] = shots["shot_id"].shift().where(similar)
    shots["scene_id"] = shots["similar_to"].fillna(shots["shot_id"])
    shots["similarity"] = rng.uniform(0, 0.45, len(shots)) + 0.55 * similar
    names = [Reason.BLURRY.value, Reason.SIMILAR_BACKGROUND.value]
    shots = _verdict(shots, np.select([blurry, similar], names, None))

    usable, place = shots[shots["kept"]], np.arange(group_count)
    groups = usable.iloc[place % len(usable)][["shot_id", "clip_id", "first_frame"]]
    groups = groups.reset_index(drop=True)
    turn = place // len(usable)
    groups["first_frame"] += turn * stride
    groups["last_frame"] = groups["first_frame"] + recipe.groups.span
    groups["group_id"] = _ids(groups, "g")
    groups = groups.assign(x=0, y=0, width=3840, height=2160, span_ms=recipe.groups.span / 0.12)
    others = ["blurry", "low_motion", "repeated_frames", "irregular_timing", "not_sampled"]
    reasons = rng.choice(others, group_count, p=[0.1, 0.1, 0.05, 0.05, 0.7]).astype(object)
    reasons[(turn == 0) & (place < sample_count + 30)] = None
    in_test = groups["clip_id"].isin(good["clip_id"][: min(15, max(1, clip_count // 5))])
    reasons[in_test & groups["clip_id"].duplicated() & pd.isna(reasons)] = "test_clip"
    groups = _verdict(groups, reasons)
    groups["sharpness"] = sharp * ((reasons != "blurry") + rng.uniform(0.05, 0.95, group_count))
    groups["motion"] = rng.uniform(0, 5, group_count)
    moving = recipe.flow.min_px + rng.lognormal(3.3, 0.7, group_count)
    groups["flow_px"] = np.select(
        [reasons == "low_motion", groups["kept"] | (reasons == "test_clip")],
        [rng.uniform(0, recipe.flow.min_px, group_count), moving],
        np.nan,
    )
    groups["split"] = in_test.map({True: "test", False: "train"}).where(groups["kept"])

    # Test pictures are small too, so that they are quick to write.
    size, train = recipe.crops.size, groups[groups["split"] == "train"]
    test = groups[groups["split"] == "test"].assign(width=3 * size, height=2 * size)
    crops = train.iloc[np.arange(sample_count) % len(train)].assign(width=size, height=size)
    crops["x"], crops["y"] = (rng.integers(0, side - size, sample_count) for side in (3840, 2160))
    crops["flow_px"] = recipe.crops.min_px + rng.lognormal(3.3, 0.5, sample_count)
    samples = pd.concat([crops, test], ignore_index=True)
    samples["sample_id"] = [rng.bytes(8).hex() for _ in samples.index]
    samples["path"] = samples["split"] + "/" + samples["sample_id"]
    samples["hf_ratio"] = rng.lognormal(-7.8, 1, len(samples))
    return {"clips": clips, "shots": shots, "groups": groups, "samples": samples}


def _write_samples(root, samples, recipe, pictures):
    """Give each sample one of a few sets of pictures, and return their hashes."""
    names, sets, hashes = frame_names(recipe.groups.length), {}, []
    for row in samples.itertuples():
        look = (row.Index % PICTURES, row.width, row.height, recipe.colour.bit_depth)
        if look not in sets:
            files = [encode_png(frame(number, *look)) for number in range(1, len(names) + 1)]
            sets[look] = files, hashlib.sha256(b"".join(files)).hexdigest()
        files, digest = sets[look]
        hashes.append(digest)
        if pictures:
            (root / row.path).mkdir(parents=True)
            for name, data in zip(names, files, strict=True):
                (root / row.path / name).write_bytes(data)
    return hashes


if __name__ == "__main__":
    print(made_up(sys.argv[1], **PAPER_SIZE))

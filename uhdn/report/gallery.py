"""Which shots and groups the report shows, and their pictures."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from uhdn.errors import Reason
from uhdn.passes.previews import Previews
from uhdn.recipe import Recipe
from uhdn.store.dataset import Dataset

CAPS = {"shot": 1000, "group": 100}  # for each reason
PICTURE_BYTES = 34_000_000  # 45 MB as base64
CARD_BYTES = 2_000  # a card's own markup
FILM_FRAMES = 3
FLOW_PICTURE_PX = 160
FLOW_TOP_PX = 300


@dataclass
class Card:
    """A shot's or group's `row`, and its pictures as JPEG. They are empty without the cache."""

    row: dict[str, Any]
    film: list[bytes]
    detail: bytes | None
    flow: bytes | None = None
    instead: dict[str, Any] | None = None
    instead_film: list[bytes] = field(default_factory=list)

    @property
    def size(self) -> int:
        pictures = [*self.film, self.detail, self.flow, *self.instead_film]
        return CARD_BYTES + sum(len(picture) for picture in pictures if picture)


def candidates(dataset: Dataset) -> pd.DataFrame:
    """All shots and groups in one table. `status` is the reason, or else `kept` or `test`."""
    shots = dataset.shots.assign(kind="shot", id=dataset.shots["shot_id"])
    groups = dataset.groups.assign(kind="group", id=dataset.groups["group_id"])
    table = pd.concat([shots, groups], ignore_index=True)
    table["status"] = table["reason"].fillna("kept").mask(table["split"] == "test", "test")
    sources = dataset.clips.drop_duplicates("clip_id").set_index("clip_id")["source"]
    table["source"] = table["clip_id"].map(sources)
    table["margin"] = _margins(table, dataset.recipe)
    return table


def choose(table: pd.DataFrame) -> pd.DataFrame:
    """Those within `CAPS`, in an order that can be cut anywhere at an even cost to each reason.

    Clips take turns, so that one long clip cannot fill a gallery, and each gives its closest calls.
    """
    table = table.sort_values("margin", kind="stable")
    table = table.assign(turn=table.groupby(["kind", "status", "clip_id"]).cumcount())
    table = table.sort_values("turn", kind="stable")
    table["place"] = table.groupby(["kind", "status"]).cumcount() / table["kind"].map(CAPS)
    return table[table["place"] < 1].sort_values("place", kind="stable")


def cards(table: pd.DataFrame, previews: Previews) -> Iterator[Card]:
    """A card for each chosen row of `candidates`, until their pictures fill the page."""
    rivals = {
        row["id"]: row for row in _records(table[table["id"].isin(table["similar_to"].dropna())])
    }
    room = PICTURE_BYTES
    for row in _records(choose(table)):
        frames = row["clip_id"], row["first_frame"], row["last_frame"]
        card = Card(row, previews.thumbnails(*frames, count=FILM_FRAMES), previews.detail(*frames))
        if row["flow_px"] is not None and (flow := previews.flow_map(row["id"])) is not None:
            card.flow = flow_picture(flow)
        if kept := rivals.get(row["similar_to"]):
            card.instead = kept
            frames = kept["clip_id"], kept["first_frame"], kept["last_frame"]
            card.instead_film = previews.thumbnails(*frames, count=1)
        room -= card.size
        if room < 0:
            return
        yield card


def flow_picture(magnitudes: NDArray[Any]) -> bytes:
    """Colour flow on one logarithmic scale for all groups, so that a still one looks still."""
    scale = FLOW_PICTURE_PX / max(magnitudes.shape)
    size = [max(1, round(side * scale)) for side in reversed(magnitudes.shape)]
    small = cv2.resize(magnitudes.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    levels = cv2.convertScaleAbs(np.log1p(small), alpha=255 / np.log1p(FLOW_TOP_PX))
    colours = cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO)
    return cv2.imencode(".jpg", colours, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()


def flow_key() -> tuple[bytes, dict[int, float]]:
    """A strip of `flow_picture`'s colours, and where along it some lengths lie."""
    top = np.log1p(FLOW_TOP_PX)
    strip = np.expm1(np.linspace(0, top, FLOW_PICTURE_PX))[None]
    return flow_picture(strip), {px: np.log1p(px) / top for px in (0, 3, 10, 30, 100, FLOW_TOP_PX)}


def _margins(table: pd.DataFrame, recipe: Recipe) -> "pd.Series[float]":
    """How far each score lies from the threshold that dropped it, or else from the nearest one."""
    tests = {
        Reason.BLURRY: ("sharpness", recipe.blur.min_sharpness),
        Reason.SIMILAR_BACKGROUND: ("similarity", recipe.similar.min_score),
        Reason.LOW_MOTION: ("flow_px", recipe.flow.min_px),
    }
    margins = pd.DataFrame(index=table.index)
    for reason, (column, threshold) in tests.items():
        applies = (table["status"] == reason) | ~table["status"].isin(list(tests))
        scores = table[column].astype(float)
        margins[reason] = ((scores - threshold).abs() / (scores + threshold)).where(applies)
    return margins.min(axis=1)


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """With None for what is missing."""
    return list(pa.Table.from_pandas(table, preserve_index=False).to_pylist())

"""The report: one HTML file that needs nothing beside it, and reaches for nothing."""

import base64
import hashlib
from collections import Counter
from contextlib import suppress
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from uhdn.curate.funnel import funnel
from uhdn.curate.review import ids_named
from uhdn.errors import Reason, UhdnError
from uhdn.passes.previews import Previews
from uhdn.report import gallery
from uhdn.report.formats import printable, significant, tabulate
from uhdn.report.histograms import histograms
from uhdn.report.rows import PAPER
from uhdn.report.table1 import stats
from uhdn.store.dataset import Dataset, open_dataset
from uhdn.store.files import replacing
from uhdn.store.recipes import as_toml
from uhdn.store.schemas import SCHEMAS

REPORT = "report.html"
MOST_CLIPS = 200  # listed for each reason
MEANINGS = {
    "kept": "Passed every filter.",
    "test": "In the test set, as whole pictures.",
    **{reason.value: reason.meaning for reason in Reason},
}


class Shelf(NamedTuple):
    """The shots or groups of one status."""

    kind: str
    status: str
    shown: int
    total: int


def write_report(root: str | Path) -> Path:
    """Write `report.html` in the dataset's folder, from its manifests and its cache's pictures."""
    dataset = open_dataset(root)
    path = dataset.root / REPORT
    with replacing(path) as partial, partial.open("w", encoding="utf-8") as file:
        file.writelines(_templates().get_template("page.html.j2").generate(_facts(dataset)))
    return path


def _facts(dataset: Dataset) -> dict[str, Any]:
    table = gallery.candidates(dataset)
    with Previews(dataset.root) as previews:
        cards = list(gallery.cards(table, previews))
    rows = stats(dataset, published=True)
    cells, methods = tabulate(rows)
    dropped = dataset.clips[~dataset.clips["kept"]]
    listed = dropped.groupby("reason").head(MOST_CLIPS).sort_values(["reason", "source"])
    script = _asset("gallery.js") + _asset("review.js")
    return {
        "name": dataset.root.resolve().name,
        "paper": PAPER,
        "recipe": dataset.recipe,
        "counts": Counter(dataset.samples["split"].value_counts().to_dict()),
        "clip_count": dataset.samples["clip_id"].nunique(),
        "funnel": funnel({name: getattr(dataset, name) for name in SCHEMAS}),
        "meanings": MEANINGS,
        "table1": list(zip(rows, cells, strict=True)),
        "methods": methods,
        "histograms": histograms(dataset),
        "cards": sorted(cards, key=lambda card: (card.row["source"], card.row["first_frame"])),
        "shelves": _shelves(table, cards),
        "review": _review(dataset, cards),
        "flow_key": gallery.flow_key(),
        "dropped_clips": listed[["clip_id", "source", "reason", "detail"]]
        .fillna("")
        .to_dict("records"),
        "dropped_count": len(dropped),
        "style": _asset("page.css"),
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }


def _shelves(table: pd.DataFrame, cards: list[gallery.Card]) -> list[Shelf]:
    shown = Counter((card.row["kind"], card.row["status"]) for card in cards)
    totals = Counter(zip(table["kind"].tolist(), table["status"].tolist(), strict=True))
    return [
        Shelf(kind, status, shown[kind, status], totals[kind, status])
        for kind in gallery.CAPS
        for status in dict.fromkeys([*MEANINGS, *(status for _, status in totals)])
        if totals[kind, status]
    ]


def _review(dataset: Dataset, cards: list[gallery.Card]) -> dict[str, Any]:
    """The recipe's entries with the ids that each names, and what holds each shot and group."""
    clips = dataset.clips.assign(path=dataset.clips["source"])
    entries: list[dict[str, Any]] = []
    for name, texts in dataset.recipe.review:
        for text in texts:
            entries.append({"list": name, "text": text, "ids": []})
            with suppress(UhdnError):  # An entry that the manifests cannot explain stays as it is.
                entries[-1]["ids"] = ids_named(text, clips, name)
    wanted = {card.row["id"] for card in cards}.union(*(entry["ids"] for entry in entries))
    shots, groups = dataset.shots, dataset.groups
    lines = [
        *shots.loc[shots["shot_id"].isin(wanted), ["shot_id", "clip_id"]].to_numpy(),
        *groups.loc[groups["group_id"].isin(wanted), ["group_id", "shot_id", "clip_id"]].to_numpy(),
    ]
    return {"entries": entries, "holders": {own: holders for own, *holders in lines}}


def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("uhdn.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "printable": printable,
        "toml": as_toml,
        "significant": significant,
        "thousands": "{:,}".format,
        "percent": "{:.2%}".format,
        "base64": lambda jpeg: base64.b64encode(jpeg).decode(),
    }
    return templates


def _asset(name: str) -> str:
    return resources.files("uhdn.report").joinpath(name).read_text(encoding="utf-8")

"""How a build's tables and summary look in a terminal."""

from collections.abc import Mapping
from typing import Any

import click
import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from uhdn.curate import advice
from uhdn.curate.funnel import funnel
from uhdn.errors import UhdnError
from uhdn.progress import log
from uhdn.report.formats import format_stats, printable, spreadsheet_text
from uhdn.report.table1 import stats
from uhdn.store.dataset import Dataset
from uhdn.store.schemas import SCHEMAS

MOST_ROWS = 400

# The table that each stage prints, and the columns that fit a terminal.
SHOWN = {
    "ingest": ("clips", "source size capture_fps frame_estimate codec read_as"),
    "shots": ("shots", "shot_id source first_frame last_frame reason"),
    "blur": ("shots", "shot_id source first_frame last_frame sharpness reason"),
    "group": ("groups", "group_id source span_ms sharpness reason"),
    "flow": ("groups", "group_id source flow_px reason"),
    "crop": ("samples", "path source flow_px hf_ratio"),
}
_OF_HEADERS = ["codec", "bit_depth", "frame_estimate", "read_as", "online"]


def print_stage(stage: str, tables: Mapping[str, pd.DataFrame], format: str) -> None:
    name, shown = SHOWN[stage]
    clips, table = tables["clips"], tables[name]
    extra = _OF_HEADERS if name == "clips" else ["source"]
    table = table.assign(source=table["clip_id"].map(clips.set_index("clip_id")["source"]))
    table = table[[column for column in SCHEMAS[name].names if column in table] + extra]
    if format == "json":
        click.echo(table.to_json(orient="records", force_ascii=False, double_precision=15))
    elif format == "csv":
        cells = table.astype(object).map(lambda v: spreadsheet_text(v) if isinstance(v, str) else v)
        click.echo(cells.to_csv(index=False, lineterminator="\n"), nl=False)
    else:
        _print(_in_words(table) if name == "clips" else table, shown.split())
    log.info("%s", _funnel_lines(tables))
    if not clips["kept"].any():
        raise UhdnError(advice.why_no_clips(clips))


def print_summary(dataset: Dataset) -> None:
    click.echo(_funnel_lines({name: getattr(dataset, name) for name in SCHEMAS}) + "\n")
    click.echo(format_stats(stats(dataset)))
    for note in advice.shortfalls(dataset.groups, dataset.samples, dataset.recipe):
        log.warning("%s", note)
    log.info("See what was kept and dropped in %s", dataset.root / "report.html")


def _funnel_lines(tables: Mapping[str, pd.DataFrame]) -> str:
    lines = [f"{'':8}{'in':>8}{'kept':>8}  dropped"]
    for stage in funnel(tables):
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in stage.dropped.items())
        lines.append(f"{stage.name:8}{stage.total:8,}{stage.kept:8,}  {reasons}".rstrip())
    return "\n".join(lines)


def _in_words(clips: pd.DataFrame) -> pd.DataFrame:
    verdict = clips["reason"].astype("str") + ": " + clips["detail"].astype("str")
    return clips.assign(
        source=clips["source"].where(clips["online"], clips["source"] + " (offline)"),
        size=clips["width"].astype("str") + "×" + clips["height"].astype("str"),
        read_as=clips["read_as"].where(clips["kept"], verdict),
    )


def _print(table: pd.DataFrame, columns: list[str]) -> None:
    shown = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in columns:
        number = pd.api.types.is_numeric_dtype(table[column])
        shown.add_column(
            {"capture_fps": "fps", "frame_estimate": "frames"}.get(column, column),
            justify="right" if number else "left",
            overflow="fold",
            no_wrap=column not in ("source", "read_as"),
        )
    for row in table.head(MOST_ROWS).to_dict("records"):
        cells = (Text(_cell(row[column])) for column in columns)
        shown.add_row(*cells, style=None if row.get("kept", True) else "dim")
    console = Console()
    (console if console.is_terminal else Console(width=10_000)).print(shown)
    if len(table) > MOST_ROWS:
        log.info("These are %d of %d rows. Use --format csv for all.", MOST_ROWS, len(table))


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.5g}" if isinstance(value, float) else printable(str(value))

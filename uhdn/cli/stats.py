"""`uhdn stats`."""

from pathlib import Path
from typing import Any

import click


@click.command()
@click.argument("datasets", metavar="DATASET...", nargs=-1, required=True, type=Path)
@click.option(
    "--format",
    type=click.Choice(["table", "json", "csv", "markdown", "latex"]),
    default="table",
    show_default=True,
)
@click.option(
    "--published/--no-published",
    default=None,
    help="Add the paper's rows, labelled as published.  [default: except in json and csv]",
)
@click.option("--sample", metavar="N", type=int, help="Estimate from N samples of each split.")
@click.option("--layout", metavar="NAME", help="The folders' layout.  [default: detected]")
@click.option("--gap", metavar="N", type=int, help="Frames that flow spans.  [default: a sample's]")
@click.option("--recipe", metavar="NAME|FILE", help="For its flow settings.  [default: paper]")
@click.option(
    "--set", "settings", metavar="KEY=VALUE", multiple=True, help="Such as flow.height=540."
)
@click.option("--flow-weights", metavar="FILE", type=Path, help="RAFT-large's weights.")
@click.option("--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto")
@click.option("--workers", metavar="N", type=int, help="Processes.  [default: one for each core]")
def stats(
    datasets: tuple[Path, ...],
    format: str,
    published: bool | None,
    settings: tuple[str, ...],
    **options: Any,
) -> None:
    """Print Table 1: quartiles of flow and high-frequency ratio.

    A dataset built by uhdn answers at once, from its manifests. Vimeo-90K, SNU-FILM, X-Test,
    X-Train and bare folders of frames are measured, which is what --sample and the options after it
    are for. Measurements are cached, so a stopped run resumes.
    """
    from uhdn.recipe import parse_setting
    from uhdn.report import table1

    rows = table1.stats(
        *datasets,
        published=format not in ("json", "csv") if published is None else published,
        settings=dict(map(parse_setting, settings)),
        **options,
    )
    click.echo(table1.format_stats(rows, format))

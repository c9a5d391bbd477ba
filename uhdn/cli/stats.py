"""`uhdn stats`."""

from pathlib import Path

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
def stats(datasets: tuple[Path, ...], format: str, published: bool | None) -> None:
    """Print Table 1: quartiles of flow and high-frequency ratio."""
    from uhdn.report import table1

    if published is None:
        published = format not in ("json", "csv")
    click.echo(table1.format_stats(table1.stats(*datasets, published=published), format))

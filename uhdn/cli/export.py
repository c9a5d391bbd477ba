"""`uhdn export`."""

from pathlib import Path

import click


@click.command()
@click.argument("dataset", type=Path)
@click.option("-o", "--output", metavar="DIR", type=Path, required=True, help="New or empty.")
@click.option(
    "--format",
    type=click.Choice(["uhdn", "vimeo", "webdataset", "parquet"]),
    default="uhdn",
    show_default=True,
    help="Our own layout without the cache, Vimeo-90K triplets, tar shards, or Parquet.",
)
def export(dataset: Path, output: Path, format: str) -> None:
    """Copy a dataset into a layout for publishing or for other trainers."""
    import uhdn.export

    click.echo(click.format_filename(uhdn.export.export(dataset, output, format=format)))

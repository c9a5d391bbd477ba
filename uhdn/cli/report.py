"""`uhdn report`."""

from pathlib import Path

import click


@click.command()
@click.argument("dataset", type=Path)
def report(dataset: Path) -> None:
    """Write DATASET/report.html: what was kept and dropped, with pictures."""
    from uhdn.report.page import write_report

    click.echo(click.format_filename(write_report(dataset)))

"""`uhdn attention`."""

from pathlib import Path
from typing import Any

import click

from uhdn.cli.network import network_options

PATH = click.Path(path_type=Path)


@click.command("attention")
@click.argument("weights", type=PATH)
@click.argument("first", type=PATH)
@click.argument("second", type=PATH)
@click.option("-o", "--output", metavar="FOLDER", required=True, type=PATH)
@click.option("--overwrite", is_flag=True, help="Replace heat maps that are there.")
@network_options
def command(**arguments: Any) -> None:
    """Draw where the network attends between two pictures, as in the paper's Figure 9."""
    from uhdn.inference.attention import write_heat_maps

    for path in write_heat_maps(**arguments):
        click.echo(path)

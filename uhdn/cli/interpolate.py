"""`uhdn interpolate`."""

from pathlib import Path
from typing import Any

import click

from uhdn.cli.network import network_options


@click.command("interpolate")
@click.argument("weights", type=click.Path(path_type=Path))
@click.argument(
    "inputs", metavar="INPUT...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(path_type=Path),
    help="A video (.mp4, .mov, .mkv, .webm) or a picture (.png, .jpg, .tif).",
)
@click.option("--factor", type=int, metavar="N", help="N times the frames. [default: 2]")
@click.option("--fps", metavar="F", help="Convert to this frame rate, such as 60 or 59.94.")
@click.option("--slow", type=int, metavar="N", help="N times as long, at the same frame rate.")
@click.option("--crf", type=int, help="0 is lossless; higher is smaller. [default: 10]")
@click.option("--cuts/--no-cuts", default=True, help="Repeat a frame at a cut. [default: on]")
@click.option("--overwrite", is_flag=True, help="Replace the output if it exists.")
@network_options
def command(**arguments: Any) -> None:
    """Make the frames between those of a video, or between two pictures."""
    from uhdn.inference.interpolate import interpolate

    for path in interpolate(**{k: v for k, v in arguments.items() if v is not None}):
        click.echo(click.format_filename(path))

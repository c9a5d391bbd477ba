"""The options of the commands that run a trained network."""

from collections.abc import Callable
from pathlib import Path

import click


def network_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option(
            "--flow-weights",
            type=click.Path(path_type=Path),
            help="RAFT's weights, for a network that was trained with RAFT in place of OFENet.",
        ),
        click.option(
            "--flow-scale",
            type=float,
            help="Estimate motion at 1, 0.5, 0.25 or 0.125 of full size. [default: by the size]",
        ),
        click.option("--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto"),
    ):
        command = option(command)
    return command

"""`uhdn eval`."""

from pathlib import Path
from typing import Any

import click

from uhdn.cli.network import network_options


@click.command("eval")
@click.argument("weights", type=click.Path(path_type=Path))
@click.argument("dataset", type=click.Path(path_type=Path))
@click.option(
    "--benchmark",
    metavar="NAME",
    help="uhdn, folders, vimeo90k, ucf101, middlebury, snu-film[-easy|-medium|-hard|-extreme], "
    "xtest[-l]-{2k,4k}, xtrain or xiph[-l]-{2k,4k}. By default the folder's layout decides.",
)
@click.option("--factor", type=int, help="2 scores the middle frame, 8 the seven between.")
@click.option("--split", type=click.Choice(["test", "train"]), help="[default: test]")
@click.option(
    "--list", "listing", type=click.Path(path_type=Path), help="Score only the sequences listed."
)
@click.option("--ssim", type=click.Choice(["3d", "2d"]), help="In place of the benchmark's own.")
@click.option("--tta", is_flag=True, help="Also predict turned half round, and average the two.")
@network_options
@click.option("--per-sequence", is_flag=True, help="Show every sequence, however many.")
@click.option("--format", "form", type=click.Choice(["table", "json"]), default="table")
def command(form: str, per_sequence: bool, **arguments: Any) -> None:
    """Score WEIGHTS on DATASET: PSNR, SSIM and IE, beside the average of the inputs."""
    from uhdn.inference.evaluate import evaluate
    from uhdn.inference.results import format_evaluation

    result = evaluate(**arguments)
    if form == "json":
        click.echo(result.model_dump_json(indent=2))
    else:
        click.echo(format_evaluation(result, every_sequence=per_sequence))

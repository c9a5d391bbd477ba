"""`uhdn train`."""

from pathlib import Path
from typing import Any

import click

PATH = click.Path(path_type=Path)
COUNT = click.IntRange(min=1)


@click.command("train")
@click.argument("datasets", metavar="DATASET...", nargs=-1, required=True, type=PATH)
@click.option("-o", "--output", "run", metavar="RUN", required=True, type=PATH, help="A folder.")
@click.option(
    "--model", type=click.Choice(["paper", "small", "tiny"]), default="paper", show_default=True
)
@click.option("--steps", type=COUNT, help="[default: 300 epochs; small: 100; tiny: 2000 steps]")
@click.option("--batch-size", type=COUNT, help="Over all processes. [default: 32; tiny: 8]")
@click.option("--where", default="", metavar="QUERY", help='Select samples: "flow_px > 20".')
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    help="Change one setting, such as triplets=fixed or model.mcm=false. May be repeated.",
)
@click.option("--init", metavar="WEIGHTS", type=PATH, help="Start from these weights.")
@click.option("--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto")
@click.option(
    "--precision",
    type=click.Choice(["auto", "mixed", "float32"]),
    default="auto",
    help="auto is mixed on a GPU, and float32 on a CPU.",
)
@click.option("--accumulate", type=COUNT, default=1, help="Take each batch in this many parts.")
@click.option("--workers", type=click.IntRange(min=0), help="Processes that load pictures.")
@click.option("--compile", "compiled", is_flag=True, help="Use torch.compile: slow to start.")
@click.option("--flow-weights", type=PATH, help="RAFT's weights, for model.flow=raft.")
def command(settings: tuple[str, ...], **arguments: Any) -> None:
    """Train the network, and write RUN/model.safetensors.

    A DATASET is one that uhdn built, or Vimeo-90K, X-Train or folders of frames. The same command
    resumes a run that was stopped. For several GPUs:

    \b
        torchrun --nproc-per-node gpu -m uhdn train ...
    """
    from uhdn.training import train
    from uhdn.training.settings import parse_settings

    click.echo(train(settings=parse_settings(settings), **arguments))

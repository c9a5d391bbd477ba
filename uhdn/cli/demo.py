"""`uhdn demo`."""

from pathlib import Path

import click


@click.command()
@click.argument("folder", default="uhdn-demo", type=click.Path(path_type=Path), metavar="[DIR]")
@click.option("--flow-weights", type=click.Path(path_type=Path), help="RAFT-large's weights.")
@click.option("--train/--no-train", default=True, help="Go on to a smoke run of the network.")
def demo(folder: Path, flow_weights: Path | None, train: bool) -> None:
    """Render a small shoot in DIR, build it, and train on it briefly."""
    from uhdn.cli.printing import print_summary
    from uhdn.demo.shoot import CLIPS
    from uhdn.demo.steps import build_demo, train_demo
    from uhdn.inference.results import format_evaluation

    dataset = build_demo(folder, flow_weights=flow_weights)
    click.echo("\nThe clips were rendered so:")
    for name, clip in CLIPS.items():
        click.echo(f"  {name:18}{clip}")
    click.echo(f"Flow was measured with {dataset.recipe.flow.estimator}.\n")
    print_summary(dataset)
    if train:
        click.echo(f"\n{format_evaluation(train_demo(dataset, folder))}")
        click.echo(
            "\nThis was a smoke run: the smallest network, for a moment, on a few rendered crops."
            "\nIt shows that training works, and says nothing of the network's quality."
        )

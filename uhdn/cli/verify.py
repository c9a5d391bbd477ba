"""`uhdn verify`."""

from pathlib import Path

import click


@click.command()
@click.argument("dataset", type=click.Path(path_type=Path))
def verify(dataset: Path) -> None:
    """Check a dataset's files against their hashes, and its split for leaks."""
    import uhdn

    opened = uhdn.open_dataset(dataset)
    if faults := uhdn.verify(opened):
        click.echo("\n".join(faults))
        raise uhdn.UhdnError(
            f"{dataset} has {len(faults):,} fault{'s' * (len(faults) > 1)}.\n"
            "Delete the folders of damaged samples, and run `uhdn build` on it to write them again."
        )
    click.echo(f"All {len(opened.samples):,} samples match their hashes, and nothing leaks.")

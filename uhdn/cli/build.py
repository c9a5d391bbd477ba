"""`uhdn build`, and the commands that stop after one of its stages."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Command = Callable[..., None]
PATH = click.Path(path_type=Path, readable=False)


def _arguments(*, needs_output: bool = True) -> Callable[[Command], Command]:
    decorators = [
        click.argument("sources", nargs=-1, type=PATH, metavar="SOURCE..."),
        click.option(
            "-o",
            "--output",
            type=PATH,
            required=needs_output,
            metavar="DATASET",
            help="The dataset's folder: new, empty, or a dataset to add to.",
        ),
        click.option(
            "--recipe",
            metavar="NAME|FILE",
            help="paper, preview or a TOML file.  [default: the dataset's own, or paper]",
        ),
        click.option(
            "--set",
            "settings",
            multiple=True,
            metavar="KEY=VALUE",
            help="Change one recipe key, such as flow.min_px=5. May be repeated.",
        ),
        click.option(
            "--flow-weights",
            type=PATH,
            metavar="FILE",
            help="RAFT-large's weights.  [default: $UHDN_RAFT_WEIGHTS, or torchvision's]",
        ),
        click.option(
            "--device",
            type=click.Choice(["auto", "cpu", "cuda"]),
            default="auto",
            help="Where to compute flow.  [default: every GPU, or else the CPU]",
        ),
        click.option(
            "--workers",
            type=click.IntRange(min=1),
            metavar="N",
            help="Worker processes.  [default: one a core, as memory allows]",
        ),
        click.option("--ray", metavar="ADDRESS", help="Run on this Ray cluster, or on `local`."),
        click.option(
            "--resplit", is_flag=True, help="Draw the test set afresh. Clips may change sides."
        ),
    ]

    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _parsed(settings: tuple[str, ...]) -> dict[str, object]:
    from uhdn.recipe import parse_setting

    return dict(map(parse_setting, settings))


@click.command()
@_arguments()
def build(sources: tuple[Path, ...], output: Path, settings: tuple[str, ...], **rest: Any) -> None:
    """Build a dataset from footage, or add to one.

    A SOURCE is a clip or a folder, which is searched at every depth. A dataset remembers its
    sources and its recipe, and only what was never measured is measured. So the same command also
    resumes a build, and one with no SOURCE applies new settings.
    """
    changes = _parsed(settings)
    import uhdn
    from uhdn.cli.printing import print_summary

    print_summary(uhdn.build(sources, output, settings=changes, **rest))


def _stage(name: Any, help: str) -> click.Command:
    @click.command(name, help=help)
    @_arguments(needs_output=name != "ingest")
    @click.option("--format", type=click.Choice(["table", "csv", "json"]), default="table")
    def command(
        sources: tuple[Path, ...],
        output: Path | None,
        settings: tuple[str, ...],
        format: str,
        **rest: Any,
    ) -> None:
        changes = _parsed(settings)
        import uhdn
        from uhdn.cli.printing import print_stage

        with tempfile.TemporaryDirectory() as scratch:
            tables = uhdn.run_until(name, sources, output or scratch, settings=changes, **rest)
        print_stage(name, tables, format)

    return command


ingest = _stage("ingest", "List the clips and how each will be read, from headers alone.")
shots = _stage("shots", "Scan the clips and list their shots.")
blur = _stage("blur", "List the shots with their sharpness, after the blur filter.")
group = _stage("group", "List the groups that are chosen for measuring.")
flow = _stage("flow", "Measure the chosen groups and list their flow.")
crop = _stage("crop", "Split, crop, write and commit, and list the samples.")

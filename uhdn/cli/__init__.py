"""The `uhdn` command: parse, call the library, print.

A command imports the library inside its function, so that `--help` answers at once.
"""

import importlib
import logging
import signal
from typing import Any

import click

from uhdn import __version__
from uhdn.errors import UhdnError

# Each command, in the order of the help page, and the module that defines it.
COMMANDS = {
    "demo": "demo",
    **dict.fromkeys(["build", "ingest", "shots", "blur", "group", "flow", "crop"], "build"),
    "stats": "stats",
    "report": "report",
    "verify": "verify",
    "export": "export",
    "train": "train",
    "eval": "evaluate",
    "interpolate": "interpolate",
    "attention": "attention",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        defined = vars(importlib.import_module(f"uhdn.cli.{COMMANDS[cmd_name]}")).values()
        return next(c for c in defined if isinstance(c, click.Command) and c.name == cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UhdnError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            where = f": {error.filename}" if error.filename else ""
            raise click.ClickException(
                f"{error.strerror or error}{where}.\nPut that right and run the same command again."
            ) from None


class Notes(logging.Handler):
    """Print the library's notes to standard error, above any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        from uhdn.progress import stderr

        stderr.print(record.getMessage(), style="yellow" if record.levelno > logging.INFO else "")


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Turn raw footage into a frame-interpolation dataset, measure it, and train on it."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Tidy up, as after Ctrl-C.
    log = logging.getLogger("uhdn")
    log.handlers = [Notes()]
    log.setLevel(logging.INFO)

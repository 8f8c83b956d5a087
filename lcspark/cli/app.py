"""The `lcspark` program. Commands import their work when they run, so that `--help` answers at once."""

import atexit
import gc
import importlib
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Annotated

import typer

from lcspark.cli.console import print_in_any_encoding, say, warn
from lcspark.domain.errors import InputError
from lcspark.domain.support.environment import under_spark_submit
from lcspark.domain.support.extras import EXTRA_OF, needs

# By folder, in the order that `--help` lists them. Each is a function in the module of its name.
_COMMANDS = {
    "files": ("demo", "scan", "inspect", "watch", "simulate", "examples"),
    "lake": ("ingest", "context", "nightly", "report", "sql", "offsets", "similar", "rehearse", "withdraw", "compact"),
    "learning": ("label", "features", "train", "sweep", "evaluate", "models"),
}

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"lcspark {version('lcspark')}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Find lost circulation in rig sensor logs."""


for _folder, _names in _COMMANDS.items():
    for _name in _names:
        _command = getattr(importlib.import_module(f"lcspark.cli.{_folder}.{_name}"), _name)
        app.command(short_help=(_command.__doc__ or "").partition("\n")[0])(_command)  # or it would be cut short


def _as_spark_expects() -> AbstractContextManager[None]:
    if not under_spark_submit():  # asked here, because lcspark.spark is slow to import
        return nullcontext()
    from lcspark.spark.session import session_for_cluster_mode

    return session_for_cluster_mode()


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command, and exit. Refused input exits 2 with a message."""
    atexit.register(gc.freeze)  # or Python would search all of numba and pandas for garbage on its way out
    run(arguments)
    sys.exit(0)


def run(arguments: Sequence[str] | None = None) -> None:
    """As `main`, but success returns: Databricks fails a task that raises SystemExit, even with the code 0."""
    print_in_any_encoding()
    try:
        # Only a script gives arguments. The program may be a mere child of something that spark-submit started.
        with nullcontext() if arguments is None else _as_spark_expects():
            app(arguments, prog_name="lcspark")
    except SystemExit as stop:
        if stop.code:
            raise
    except InputError as error:
        warn(f"error: {error}")
        sys.exit(2)
    except ModuleNotFoundError as error:
        if error.name not in EXTRA_OF:
            raise
        warn(f"error: {needs('this', error.name)}")
        sys.exit(2)
    except OSError as error:  # a full disk, a folder that cannot be written
        warn(f"error: {error}")
        sys.exit(2 if error.filename else 1)

"""`lcspark examples`."""

from pathlib import Path
from typing import Annotated

import typer

from lcspark.cli import place_options as places
from lcspark.cli.console import say, warn


def examples(
    out: Annotated[
        Path,
        typer.Option(metavar="DIR", parser=places.path, help="The folder to copy the examples into."),
    ] = Path(),
) -> None:
    """Copy out the example settings, job scripts, notebooks and schedules. No file is overwritten."""
    from lcspark.workflows.demo.examples import FOLDERS, copy_examples

    copied = copy_examples(out)
    for path in copied.edited:
        warn(f"Kept your {path}, which differs from the example")
    say(f"Files copied: {len(copied.written)}; the examples are in {', '.join(f'{out / name}/' for name in FOLDERS)}")

from typing import Annotated

import typer

from lcspark.cli.console import progress_bar, say
from lcspark.cli.lake.options import LakeUri, Master, storage_failures_reported


def compact(
    lake: LakeUri,
    master: Master = None,
    keep_hours: Annotated[
        int,
        typer.Option(
            min=0, max=1_000_000, help="Keep replaced files this long. It must be longer than any run or query takes."
        ),
    ] = 168,
) -> None:
    """Join a lake's small files, and delete those that it no longer needs."""
    from lcspark.lake import Lake
    from lcspark.readers.problems import counted
    from lcspark.spark import on_spark
    from lcspark.workflows.engine import in_process
    from lcspark.workflows.nightly import compact as workflow

    with storage_failures_reported(), progress_bar("Compacting") as progress:
        opened = Lake(lake)
        fewer = workflow.compact(opened, on_spark(master) if master else in_process, progress)
        deleted = workflow.vacuum(opened, keep_hours)
    say(f"Joined away {counted(fewer, 'file')} and deleted {counted(deleted, 'unused file')} in {opened.uri}")

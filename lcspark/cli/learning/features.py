"""`lcspark features`."""

from typing import Annotated

import typer

from lcspark.cli.console import progress_bar, say
from lcspark.cli.lake.options import LakeUri, Master, storage_failures_reported
from lcspark.domain.errors import InputError
from lcspark.domain.support.extras import require


def features(
    lake: LakeUri,
    master: Master = None,
    normal_windows: Annotated[
        int, typer.Option(min=100, metavar="N", help="About how many normal windows to keep.")
    ] = 20_000,
    rows: Annotated[int, typer.Option(min=2, max=2048, metavar="N", help="Raw rows to keep for each window.")] = 256,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1, metavar="S", help="For the sample and the split.")] = 0,
    no_spark: Annotated[bool, typer.Option("--no-spark", help="Work in this process, with no Java.")] = False,
) -> None:
    """Cut the labelled wells into windows with their features, on Spark."""
    require("the features table", "sklearn")
    from lcspark.lake import Lake
    from lcspark.readers.problems import counted
    from lcspark.spark import on_spark
    from lcspark.training import features as workflow
    from lcspark.training.data.windows import Sampling
    from lcspark.workflows.engine import in_process

    if no_spark and master:
        raise InputError("--no-spark and --master contradict each other; give one")
    with storage_failures_reported(), progress_bar("Cutting windows") as progress:
        opened, engine = Lake(lake), in_process if no_spark else on_spark(master)
        made = workflow.features(opened, engine, Sampling(normal_windows, rows, seed), progress)
    wells = f"{counted(made.wells, 'well')} ({len(made.test_wells)} kept out of the shapelet search)"
    say(f"Wrote {made.losses:,} loss and {made.normal:,} normal windows of {wells} to {opened.uri}/features")

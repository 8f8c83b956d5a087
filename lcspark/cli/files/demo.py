"""`lcspark demo`."""

from pathlib import Path
from typing import Annotated

import typer

from lcspark.cli import place_options as places
from lcspark.cli.console import progress_bar, say
from lcspark.cli.lake.options import storage_failures_reported


def demo(
    out: Annotated[
        Path, typer.Option(metavar="DIR", parser=places.path, help="The folder for field/, lake/ and report/.")
    ] = Path("out/demo"),
    no_spark: Annotated[bool, typer.Option("--no-spark", help="Score without Spark or Java.")] = False,
) -> None:
    """Simulate a small field, score it on Spark and write its report."""
    from lcspark.lake import Lake
    from lcspark.readers.problems import counted
    from lcspark.report import write_field_report
    from lcspark.spark import on_spark, spark_problem
    from lcspark.workflows.context.job import load_context
    from lcspark.workflows.demo import job as workflow
    from lcspark.workflows.demo.simulate import simulate_field
    from lcspark.workflows.engine import in_process
    from lcspark.workflows.ingest.job import ingest
    from lcspark.workflows.nightly.job import nightly

    problem = "--no-spark was given" if no_spark else spark_problem()
    with storage_failures_reported():
        workflow.clear(out)
        say(f"Simulating {workflow.WELLS} wells for {workflow.HOURS} hours")
        field = simulate_field(workflow.WELLS, workflow.HOURS, workflow.SEED, out / "field")
        lake = Lake(out / "lake", create=True)
        with progress_bar("Ingesting") as progress:
            rows = ingest(field.files, lake, progress=progress).rows
        say(f"Ingested {rows:,} readings into {out / 'lake'}")
        load_context(lake, field.context)
        say("Loaded their tops, casing, surveys, positions and daily reports")
        say(f"Scoring in one process, not on Spark: {problem}" if problem else "Scoring on Spark")
        with progress_bar("Scoring") as progress:
            run = nightly(lake, in_process if problem else on_spark(), progress=progress).run
        for well, reason in run.failures.items():
            raise OSError(f"the well {well} was not scored: {reason}")
        say("Writing the report")
        with progress_bar("Reporting") as progress:
            written = write_field_report(lake, out / "report", progress=progress)
        found = workflow.count_found(lake, field.labels)
    alarms = f"{counted(found.false_alarms, 'false alarm')} in {workflow.WELLS * workflow.HOURS // 24} days of logs"
    if found.false_alarms:
        alarms += f" ({found.likely_false_alarms} likely, {found.false_alarms - found.likely_false_alarms} suspected)"
    say(f"The simulated thief zones are {' and '.join(field.thief_zones)}")
    say(f"The report has {counted(written.losses, 'likely loss event')} and {written.suspected} suspected")
    say(f"Found {found.caught} of the {found.losses} simulated losses, with {alarms}: open {written.entry}")

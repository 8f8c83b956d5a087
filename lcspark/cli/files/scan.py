"""`lcspark scan`."""

from pathlib import Path
from typing import Annotated

import typer

from lcspark.cli import place_options as places
from lcspark.cli import reading_options as reading
from lcspark.cli.console import progress_bar, say, warn
from lcspark.cli.units_option import ShownUnits
from lcspark.domain.support.memory import use_one_allocator

ModelFolder = Annotated[
    Path | None, typer.Option(metavar="PATH", parser=places.path, help="A model folder. Default: the bundled one.")
]


def scan(
    paths: reading.Paths,
    out: Annotated[
        Path,
        typer.Option(
            metavar="DIR", parser=places.path, help="The folder for events, scores, daily totals and the report."
        ),
    ],
    report: Annotated[bool, typer.Option("--report/--no-report", help="Write report.html.")] = True,
    report_units: ShownUnits = "metric",
    model: ModelFolder = None,
    well: reading.Well = None,
    timezone: reading.Timezone = None,
    date_order: reading.DateOrder = None,
    encoding: reading.Encoding = None,
    column: reading.Columns = None,
    unit: reading.Units = None,
    profile: reading.ProfileFile = None,
) -> None:
    """Find losses in rig files. Needs no Java and no lake."""
    use_one_allocator()
    from lcspark.detector import load_model
    from lcspark.readers import read_any_length
    from lcspark.workflows.scan.folder import write_scan
    from lcspark.workflows.scan.summary import still_open, summarise

    field = reading.profile_from_options(well, timezone, date_order, column, unit, profile, encoding)
    chosen = load_model(model)
    with progress_bar("Reading") as progress:
        found = read_any_length(paths, field, progress)
    notes = [*found.notes, *(f"{file}: skipped: {reason}" for file, reason in found.skipped.items())]
    for note in notes:
        warn(note)
    settings = {name: field.for_well(name, found.zones.get(name)) for name in found.wells}
    with progress_bar("Scoring") as progress, write_scan(found.wells, settings, chosen, out, progress) as result:
        found.wells.clear()  # the report is drawn from the scores
        if report:
            from lcspark.report import write_scan_report

            write_scan_report(
                result.histories, chosen, out / "report.html", report_units, notes, found.refused, found.zoneless
            )
    say(f"{summarise(result.daily)}. {still_open(result.histories)}Written to {out}")
    found.check()

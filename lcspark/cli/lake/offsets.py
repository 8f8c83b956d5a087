"""`lcspark offsets`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from lcspark.cli import place_options as places
from lcspark.cli import reading_options as reading
from lcspark.cli.console import warn
from lcspark.cli.lake import context
from lcspark.cli.lake.options import LakeUri, storage_failures_reported
from lcspark.cli.rows import write_rows
from lcspark.cli.units_option import ShownUnits
from lcspark.domain.errors import InputError


def offsets(
    lake: LakeUri,
    plan: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[PLAN]...",
            parser=places.path,
            help="A planned well's tops, and any header, survey and casing. With none, the whole field is ranked.",
        ),
    ] = None,
    position: Annotated[
        str | None, typer.Option(metavar="A,B", help="The plan's LATITUDE,LONGITUDE, or EASTING,NORTHING in metres.")
    ] = None,
    nearest: Annotated[int, typer.Option(min=1, metavar="N", help="How many of the nearest wells to use.")] = 10,
    within_km: Annotated[float, typer.Option(metavar="KM", help="Leave out wells further from the plan.")] = 50,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", parser=places.path, help="Write the HTML page. In a report's folder, it links to events."
        ),
    ] = None,
    form: Annotated[Literal["table", "csv", "json"], typer.Option("--format")] = "table",
    units: ShownUnits = "metric",
    encoding: reading.Encoding = None,
    column: context.Columns = None,
    unit: context.Units = None,
    decimal: context.Decimal = None,
) -> None:
    """Rank a planned well's formations by the losses in nearby wells."""
    from lcspark.lake import Lake
    from lcspark.readers.problems import counted
    from lcspark.workflows.offsets import job as workflow
    from lcspark.workflows.offsets.risk import as_table
    from lcspark.workflows.review.oilfield import in_oilfield_units

    if position is not None and not plan:
        raise InputError("--position is a planned well's; give the file of its tops too")
    if out and out.suffix.lower() not in (".html", ".htm"):
        raise InputError("--out is a page, such as report/plan.html; for the figures, add --format csv")
    with storage_failures_reported():
        if plan:
            options = context.options(encoding, column, unit, decimal)
            study = workflow.study_plan(
                Lake(lake), plan, options, position=position, nearest=nearest, within_km=within_km
            )
        else:
            study = workflow.study_field(Lake(lake))
    if not study.risks:
        raise InputError(workflow.NO_TOPS)
    if out:
        from lcspark.report.offsets import write_offset_page

        write_offset_page(study, out, units)
    for note in study.notes:
        warn(note)
    rows = as_table(study.risks).to_reader()
    write_rows(in_oilfield_units(rows) if units == "oilfield" else rows, form, sys.stdout.buffer)
    sys.stdout.flush()
    furthest = f", up to {(study.wells[-1].distance_m or 0) / 1000:,.1f} km away" if plan else ""
    with_tops = sum(bool(well.context.tops) for well in study.wells)
    ranked = f"Ranked {counted(len(study.risks), 'formation')} by {counted(with_tops, 'well')}{furthest}"
    warn(ranked + (f": open {out}" if out else ""))

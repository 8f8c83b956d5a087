"""`lcspark report`."""

from pathlib import Path
from typing import Annotated

import typer

from lcspark.cli import place_options as places
from lcspark.cli.console import progress_bar, say
from lcspark.cli.lake.options import LakeUri, storage_failures_reported
from lcspark.cli.units_option import ShownUnits


def report(
    lake: LakeUri,
    out: Annotated[
        str,
        typer.Option(
            metavar="DIR", parser=places.path_or_address, help="The folder for index.html and the other pages."
        ),
    ],
    units: ShownUnits = "metric",
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Show times in this zone. Default: each well's own.")
    ] = None,
    hours: Annotated[float, typer.Option(help="How many hours the top of the field page covers.")] = 24,
    model: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH", parser=places.path, help="The folder given to `nightly --model`, for its shapelets."
        ),
    ] = None,
) -> None:
    """Write a lake's report, as HTML that needs no network."""
    from lcspark.detector import load_model
    from lcspark.domain.storage.uploading import folder_for
    from lcspark.lake import Lake
    from lcspark.readers.problems import counted
    from lcspark.report import write_field_report
    from lcspark.report.wording import Units

    with (
        storage_failures_reported(),
        folder_for(out, last="index.html", pruned="wells") as folder,
        progress_bar("Reporting") as progress,
    ):
        written = write_field_report(
            Lake(lake),
            folder,
            units=units,
            timezone=timezone,
            hours=hours,
            model=load_model(model) if model else None,
            progress=progress,
        )
    found = f"{counted(written.losses, 'loss event')} ({Units(units).volume(written.volume_m3)})"
    if written.suspected:
        found += f" and {written.suspected:,} suspected ({Units(units).volume(written.suspected_m3)})"
    say(f"Reported {found} in {counted(written.wells, 'well')}: open {out.rstrip('/')}/{written.entry.name}")

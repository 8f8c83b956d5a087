"""`lcspark sql`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from lcspark.cli import place_options as places
from lcspark.cli.console import warn
from lcspark.cli.lake.options import LakeUri, storage_failures_reported
from lcspark.cli.rows import write_rows
from lcspark.cli.units_option import ShownUnits
from lcspark.domain.errors import InputError

Format = Literal["table", "csv", "json", "parquet"]
_BY_SUFFIX = {".csv": "csv", ".json": "json", ".parquet": "parquet"}


def sql(
    query: Annotated[
        str,
        typer.Argument(
            help="A SELECT, or one of: losses_by_month, losses_by_depth, losses_by_rig_state, losses_by_formation, "
            "losses_by_section, losses_by_vertical_depth, conditions_at_onset, reported_vs_detected, coverage, "
            "to_review."
        ),
    ],
    lake: LakeUri,
    form: Annotated[Format | None, typer.Option("--format", help="Default: by the name of --out, else table.")] = None,
    out: Annotated[
        str | None,
        typer.Option(metavar="FILE", parser=places.path_or_address, help="Write here, or to this object in a bucket."),
    ] = None,
    parameter: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="The value for a ? in the query. Repeat for each.")
    ] = None,
    units: ShownUnits = "metric",
) -> None:
    """Query a lake's tables. Times are in UTC."""
    from lcspark.domain.storage.uploading import file_for
    from lcspark.domain.support.whole_file import whole_file
    from lcspark.lake import Lake
    from lcspark.workflows.review.query import run_query

    chosen = form or _BY_SUFFIX.get(Path(out or "").suffix.lower(), "table")
    if chosen == "parquet" and not out and sys.stdout.isatty():
        raise InputError("Parquet is not text; add --out FILE, or redirect the output")
    with storage_failures_reported(), run_query(Lake(lake), query, parameter, units, warn) as batches:
        if out:
            with file_for(out) as path, whole_file(path) as file:
                count, is_all = write_rows(batches, chosen, file)
        else:
            try:
                count, is_all = write_rows(batches, chosen, sys.stdout.buffer)
                sys.stdout.flush()
            except BrokenPipeError:  # `| head` has what it wanted
                return
    rows = "1 row" if count == 1 else f"{count:,} rows"  # importing `counted` with the readers would add a quarter
    if not is_all:
        rows = f"The first {rows} (--format csv gives all)"
    if out or chosen == "table":
        warn(rows + (f" written to {out}" if out else ""))

"""`lcspark context`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from lcspark.cli import place_options as places
from lcspark.cli import reading_options as reading
from lcspark.cli.console import say, warn
from lcspark.cli.lake.options import LakeUri, storage_failures_reported
from lcspark.domain.errors import InputError

if TYPE_CHECKING:
    from lcspark.readers.context.sheet import Options

_ROW_OF = {
    "tops": "top",
    "sections": "section",
    "surveys": "survey station",
    "well_headers": "well header",
    "reported_losses": "reported day",
}
Columns = Annotated[list[str] | None, typer.Option(metavar="ROLE=HEADER", help="The column for a role, e.g. top=Pick.")]
Units = Annotated[
    list[str] | None, typer.Option(metavar="ROLE=UNIT", help="A column's unit, e.g. depth=ft or lost=bbl.")
]
Decimal = Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark, for a number like 1,250.")]


def context(
    lake: LakeUri,
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", parser=places.path, help="CSV, workbooks or WITSML, or folders of them."),
    ] = None,
    well: reading.Well = None,
    date_order: reading.DateOrder = None,
    encoding: reading.Encoding = None,
    column: Columns = None,
    unit: Units = None,
    decimal: Decimal = None,
    dated_by: Annotated[
        Literal["start", "end"] | None,
        typer.Option(help="Whether a daily report has the date on which its day starts, or the date on which it ends."),
    ] = None,
    skip_unknown: Annotated[bool, typer.Option("--skip-unknown", help="Leave out wells that the lake lacks.")] = False,
    remove: Annotated[
        list[str] | None, typer.Option(metavar="TABLE", help="Remove the rows of --well from this table, or from all.")
    ] = None,
) -> None:
    """Add tops, casing, surveys, well headers and reported losses to a lake."""
    from lcspark.lake import Lake
    from lcspark.readers.problems import counted
    from lcspark.workflows.context import job as workflow

    with storage_failures_reported():
        opened = Lake(lake)
        if remove and well and not files:
            result = workflow.remove_context(opened, well, list(_ROW_OF) if "all" in remove else remove)
        elif files and not remove:
            given = options(encoding, column, unit, decimal, well, date_order, dated_by)
            result = workflow.load_context(opened, files, given, skip_unknown=skip_unknown)
        else:
            raise InputError("give either files of context, or --well NAME --remove TABLE")
    for note in result.notes:
        warn(note)
    rows = ", ".join(counted(count, _ROW_OF[table]) for table, count in result.rows.items())
    say(f"{'Removed' if remove else 'Kept'} {rows} for {counted(len(result.wells), 'well')} in {opened.uri}")


def options(
    encoding: reading.Encoding,
    column: Columns,
    unit: Units,
    decimal: Decimal,
    well: reading.Well = None,
    date_order: reading.DateOrder = None,
    dated_by: Literal["start", "end"] | None = None,
) -> "Options":
    from lcspark.readers.context.sheet import Options

    rule = reading.profile_from_options(well, date_order=date_order, encoding=encoding).for_file("")
    rule = rule.model_copy(update={"decimal": decimal})
    return Options(rule, _by_role("--column", column), _by_role("--unit", unit), dated_by)


def _by_role(option: str, texts: list[str] | None) -> dict[str, str]:
    pairs = [text.partition("=") for text in texts or ()]
    if not all(value.strip() for _, _, value in pairs):
        raise InputError(f"{option} should have the form ROLE={'UNIT' if option == '--unit' else 'HEADER'}")
    return {role.strip().lower(): value.strip() for role, _, value in pairs}

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

import typer

from lcspark.cli import reading_options as reading
from lcspark.cli.console import progress_bar, say, warn
from lcspark.cli.lake.options import LakeUri, Master, storage_failures_reported
from lcspark.cli.rows import json_line

if TYPE_CHECKING:
    from lcspark.workflows.ingest.batch import IngestSummary


def ingest(
    paths: reading.Paths,
    lake: LakeUri,
    well: reading.Well = None,
    timezone: reading.Timezone = None,
    date_order: reading.DateOrder = None,
    encoding: reading.Encoding = None,
    column: reading.Columns = None,
    unit: reading.Units = None,
    profile: reading.ProfileFile = None,
    master: Master = None,
    force: Annotated[
        bool, typer.Option("--force", help="Read unchanged files again, and take back withdrawn ones.")
    ] = False,
    json: Annotated[bool, typer.Option("--json", help="Print what happened to the files, as JSON.")] = False,
) -> None:
    """Add rig files to a lake's readings table, on Spark if given a master."""
    from lcspark.lake import Lake
    from lcspark.spark import on_spark, submitted
    from lcspark.workflows.engine import in_process
    from lcspark.workflows.ingest import job as workflow

    rules = reading.profile_from_options(well, timezone, date_order, column, unit, profile, encoding)
    engine = on_spark(master) if master or submitted() else in_process
    with storage_failures_reported(), progress_bar("Ingesting") as progress:
        opened = Lake(lake, create=True)
        summary = workflow.ingest(paths, opened, rules, engine, force=force, progress=progress)
    warn_of_files(summary)
    say(_as_json(summary, opened.uri) if json else _in_words(summary, opened.uri))
    if summary.set_aside:
        raise typer.Exit(2)


def _as_json(summary: "IngestSummary", lake: str) -> str:
    from lcspark.lake.tables import storable

    facts = {"run_id": summary.run_id, "lake": lake, "status": "partial" if summary.set_aside else "ok"}
    counts = {"wells": len(summary.wells), "rows": summary.rows}
    unread = {"unchanged": len(summary.unchanged), "withdrawn": len(summary.withdrawn)}
    by_file: dict[str, Mapping[str, object]] = {
        "ingested": summary.ingested,
        "skipped": summary.skipped,
        "failures": summary.set_aside,
        "still_set_aside": summary.still_set_aside,
    }
    files = {fate: {storable(name): it for name, it in own.items()} for fate, own in by_file.items()}
    return json_line(facts | counts | unread | files | {"overridden": summary.overridden})


def _in_words(summary: "IngestSummary", lake: str) -> str:
    from lcspark.readers.problems import counted

    others = {
        "unchanged": summary.unchanged,
        "withdrawn (--force takes them back)": summary.withdrawn,
        "skipped": summary.skipped,
        "set aside": summary.set_aside,
        "still set aside": summary.still_set_aside,
    }
    rest = "".join(f"; {len(files):,} {fate}" for fate, files in others.items() if files)
    took = f"{counted(summary.rows, 'row')} of {counted(len(summary.wells), 'well')}"
    return f"Took {took} from {counted(len(summary.ingested), 'file')} into {lake}{rest}"


def warn_of_files(summary: "IngestSummary") -> None:
    from lcspark.readers.problems import FileNotes, Tally, counted, some_of

    remarks = FileNotes()  # the lake's `files` table has each file's own
    for name, notes in summary.ingested.items():
        remarks.add(name, notes, Tally())
    unread = {"skipped": summary.skipped, "set aside": summary.set_aside, "still set aside": summary.still_set_aside}
    for fate, reasons in unread.items():
        for name, reason in reasons.items():
            remarks.add(name, [f"{fate}: {reason}"], Tally())
    for remark, names in remarks.files_by_note().items():
        warn(f"{some_of(names)}: {remark}")
    for name, count in summary.overridden.items():
        warn(f"{name}: later rows replaced {counted(count, 'different pit or returns reading')}; is this one well?")

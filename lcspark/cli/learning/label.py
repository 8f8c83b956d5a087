from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer

from lcspark.cli import place_options as places
from lcspark.cli import reading_options as reading
from lcspark.cli.console import say, warn
from lcspark.cli.lake.options import LakeUri, storage_failures_reported
from lcspark.domain.errors import InputError


def label(
    lake: LakeUri,
    file: Annotated[
        Path | None,
        typer.Argument(
            parser=places.path, help="Labelled intervals, a rig file with a label column, or events with verdicts."
        ),
    ] = None,
    well: reading.Well = None,
    timezone: reading.Timezone = None,
    date_order: reading.DateOrder = None,
    encoding: reading.Encoding = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="ROLE=HEADER", help="The column for well, start_time, end_time, time, date or label."),
    ] = None,
    profile: reading.ProfileFile = None,
    tolerance: Annotated[
        float | None, typer.Option(min=0, max=1440, metavar="MINUTES", help="How wrong a loss's times may be.")
    ] = None,
    rest_normal: Annotated[
        bool, typer.Option("--rest-normal", help="These wells were reviewed: mark their other readings normal.")
    ] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Drop these wells' earlier labels.")] = False,
    confirm: Annotated[list[str] | None, typer.Option(metavar="EVENT_ID", help="This event was a loss.")] = None,
    dismiss: Annotated[list[str] | None, typer.Option(metavar="EVENT_ID", help="This event was not a loss.")] = None,
    unsure: Annotated[
        list[str] | None, typer.Option(metavar="EVENT_ID", help="You cannot decide on this event.")
    ] = None,
    author: Annotated[str | None, typer.Option(metavar="NAME", help="The author, for verdicts that have none.")] = None,
) -> None:
    """Add labelled intervals, or verdicts on events, to a lake."""
    from lcspark.lake import Lake
    from lcspark.lake.tables import storable
    from lcspark.readers.problems import counted
    from lcspark.readers.profile import ROLES
    from lcspark.workflows.labels import job as workflow
    from lcspark.workflows.labels.file import Statement

    verdicts = [
        Statement(0, verdict, event_id=event.strip())
        for verdict, events in (("confirmed", confirm), ("dismissed", dismiss), ("unsure", unsure))
        for event in events or ()
    ]
    if file and verdicts:
        raise InputError("give a file, or --confirm, --dismiss and --unsure, but not both at once")
    first_said: dict[str | None, str] = {}
    for each in verdicts:
        if (first := first_said.setdefault(each.event_id, each.says)) != each.says:
            raise InputError(f"the event {each.event_id} is both {first} and {each.says}; give it once")
    author = author and storable(author)
    leeway = None if tolerance is None else timedelta(minutes=tolerance)
    with storage_failures_reported():
        opened = Lake(lake)
        if verdicts:
            workflow.check_suits_verdicts(leeway, rest_normal, replace)
            result = workflow.keep_verdicts(opened, verdicts, author)
        elif file:
            rule = reading.profile_from_options(
                well, timezone, date_order, profile=profile, encoding=encoding
            ).for_file(file.absolute().as_posix())
            claims = {role: headers[0] for role, headers in rule.claims().items() if role in ROLES and headers}
            claims |= {role.strip().lower(): header for role, _, header in (it.partition("=") for it in column or ())}
            result = workflow.label(
                opened, file, rule, claims, tolerance=leeway, rest_normal=rest_normal, replace=replace, author=author
            )
        elif well and rest_normal:
            result = workflow.mark_normal(opened, well, replace)
        else:
            raise InputError("give a FILE of labels, --confirm or --dismiss EVENT_ID, or --well NAME --rest-normal")
    for note in result.notes:
        warn(f"{file}: {note}")
    kept = ", ".join(f"{count:,} {kind}" for kind, count in sorted(result.counts.items())) or "nothing"
    say(f"Kept {kept} for {counted(len(result.wells), 'well')} in {opened.uri}")

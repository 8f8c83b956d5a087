from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lcspark.cli import notify_options as notify
from lcspark.cli import place_options as places
from lcspark.cli.console import progress_bar, say, warn
from lcspark.cli.lake.options import LakeUri, Master, spark_or_not, storage_failures_reported
from lcspark.cli.rows import json_line

if TYPE_CHECKING:
    from lcspark.workflows.nightly.job import NightlySummary
    from lcspark.workflows.notify.from_lake import Delivery


def _day(help_text: str) -> object:
    return typer.Option(formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help=help_text)


def nightly(
    lake: LakeUri,
    master: Master = None,
    model: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH",
            parser=places.path,
            help="A model's folder. Default: the lake's promoted model, else the bundled one.",
        ),
    ] = None,
    profile: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", parser=places.path, help="Its [[wells]] settings replace the lake's, also for later runs."
        ),
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Score everything again.")] = False,
    well: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Score this well again.")] = None,
    since: Annotated[datetime | None, _day("Score again from this day.")] = None,
    until: Annotated[datetime | None, _day("Score again up to this day, and any later days that this affects.")] = None,
    no_spark: Annotated[bool, typer.Option("--no-spark", help="Run without Spark or Java.")] = False,
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object, with what has changed.")] = False,
    urls: notify.Urls = None,
    least_severity: notify.LeastSeverity = "seepage",
) -> None:
    """Score what is new in a lake, on Spark."""
    from lcspark.domain.errors import InputError
    from lcspark.lake import Lake
    from lcspark.readers.profile import make_profile
    from lcspark.workflows.nightly import job as workflow
    from lcspark.workflows.notify.from_lake import deliver, subscribe

    if full and (well or since or until):
        raise InputError("--full scores every well from its start; leave it out to use --well, --since or --until")
    if since and until and until < since:
        raise InputError("--until is before --since; swap them")
    days = [moment.date() if moment else None for moment in (since, until)]
    rescore = workflow.Rescore(well or (), *days) if full or well or any(days) else None
    notifying = notify.notifying_from_options(urls, least_severity)
    with storage_failures_reported():
        with spark_or_not(master, no_spark) as engine, progress_bar("Scoring") as progress:
            opened, settings = Lake(lake), make_profile(profile)
            if notifying:
                subscribe(opened)
            summary = workflow.nightly(
                opened, engine, model=model, profile=settings, rescore=rescore, progress=progress
            )
        for name, reason in summary.run.failures.items():
            warn(f"error: well {name} was not scored: {reason}")
        delivery = deliver(opened, notifying) if notifying else None
    for name, reason in delivery.failures.items() if delivery else ():
        warn(f"A message to {name} was not sent: {reason}. The next run tries again")
    say(_as_json(summary, delivery, opened.uri) if json else _in_words(summary, delivery, opened.uri))
    if summary.run.failures:
        raise typer.Exit(1)


def _as_json(summary: "NightlySummary", delivery: "Delivery | None", lake: str) -> str:
    run = summary.run
    facts = {"run_id": run.run_id, "lake": lake, "status": "partial" if run.failures else "ok", "model": run.model}
    counts = {"wells": run.wells, "rows": run.rows, "failures": run.failures}
    totals = {"events": summary.events - summary.suspected, "suspected_events": summary.suspected}
    return json_line(facts | counts | totals | {"changes": summary.changes, "messages": delivery and vars(delivery)})


def _in_words(summary: "NightlySummary", delivery: "Delivery | None", lake: str) -> str:
    from lcspark.readers.problems import counted

    run, lines = summary.run, []
    if summary.resettled:
        lines.append(f"New settings, so scored from the start: {', '.join(summary.resettled)}")
    if kinds := Counter(change["change"].replace("_", " ") for change in summary.changes):
        lines.append(f"Changes to events: {', '.join(f'{count:,} {kind}' for kind, count in kinds.most_common())}")
    if delivery and delivery.sent:
        lines.append(f"Sent {counted(delivery.sent, 'message')}")
    work = (
        f"Scored {counted(run.rows, 'reading')} of {counted(run.wells, 'well')}" if run.wells else "Nothing new scored"
    )
    failed = f", and {counted(len(run.failures), 'well')} failed" if run.failures else ""
    likely, likely_before = summary.events - summary.suspected, summary.events_before - summary.suspected_before
    events = f"{counted(likely, 'loss event')} ({likely - likely_before:+,})"
    if summary.suspected or summary.suspected_before:
        events += f" and {summary.suspected:,} suspected ({summary.suspected - summary.suspected_before:+,})"
    return "\n".join([*lines, f"{work}{failed}: {events} in {lake}"])

"""`lcspark watch`."""

import signal
import threading
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lcspark.cli import notify_options as notify
from lcspark.cli import place_options as places
from lcspark.cli import reading_options as reading
from lcspark.cli.console import say, warn
from lcspark.cli.files.scan import ModelFolder
from lcspark.cli.lake.options import storage_failures_reported
from lcspark.cli.rows import json_line

if TYPE_CHECKING:
    from lcspark.workflows.watch.live_well import LiveWell, Notice


def watch(
    source: Annotated[
        str, typer.Argument(parser=places.name_or_path, help="A growing file of CSV or WITS0, or - for standard input.")
    ],
    out: Annotated[
        Path,
        typer.Option(metavar="DIR", parser=places.path, help="The folder for events.csv and the saved state."),
    ],
    json: Annotated[bool, typer.Option("--json", help="Print each notice as a line of JSON.")] = False,
    follow: Annotated[bool, typer.Option("--follow/--no-follow", help="Wait for more at a file's end.")] = True,
    stale: Annotated[
        float | None,
        typer.Option(
            min=0, metavar="SECONDS", help="Warn after this long with no readings. Default: 60, or more in a slow log."
        ),
    ] = None,
    urls: notify.Urls = None,
    least_severity: notify.LeastSeverity = "seepage",
    model: ModelFolder = None,
    well: reading.Well = None,
    timezone: reading.Timezone = None,
    date_order: reading.DateOrder = None,
    encoding: reading.Encoding = None,
    column: reading.Columns = None,
    unit: reading.Units = None,
    profile: reading.ProfileFile = None,
) -> None:
    """Raise alarms for losses in a live feed. A kick raises no alarm: this is not a well-control system."""
    from lcspark.detector import load_model
    from lcspark.report.wording import plain
    from lcspark.workflows.scan.summary import summarise
    from lcspark.workflows.watch.job import Watch

    def tell(notice: "Notice") -> None:
        if json:
            say(json_line({"notice": notice.kind, "at": datetime.now(UTC), "well": notice.well, **notice.facts}))
        else:
            live = watching.wells[notice.well] if notice.well else None
            say(_in_words(notice, live, watching.shown_zone(live) if live else None))

    field = reading.profile_from_options(well, timezone, date_order, column, unit, profile, encoding)
    stop = threading.Event()
    path = None if source == "-" else Path(source)
    notifying = notify.notifying_from_options(urls, least_severity)
    watching = Watch(path, out, field, load_model(model), tell, warn, stale, notifying)
    # Ctrl-C and a service manager's stop both end it between two rows, with its state saved.
    handlers = {number: signal.signal(number, lambda *_: stop.set()) for number in (signal.SIGINT, signal.SIGTERM)}
    resumed = f", resumed from {out}" if watching.wells else ""
    warn(f"Watching {path or 'standard input'}{resumed}. Ctrl-C stops.")
    try:
        with storage_failures_reported():
            watched = watching.run(follow, stop)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    for note in watched.notes:
        warn(note)
    for name, live in watching.wells.items():  # no scores are written, so nothing else would say why
        if not (status := live.last_status()).startswith("ok"):
            warn(f"{name}: the last reading was not scored: {plain(status)}")
    if watched.unsaved:
        warn(f"{summarise(watched.daily)}\nerror: {' and '.join(watched.unsaved)} could not be saved in {out}")
        raise typer.Exit(1)
    found = f"{summarise(watched.daily)}. Written to {out}" if watching.wells else "Stopped before any reading came"
    (warn if json else say)(found)


def _in_words(notice: "Notice", well: "LiveWell | None", zone: str | None) -> str:
    from lcspark.report.wording import Units, clock, plain

    facts, metric, oilfield = notice.facts, Units("metric"), Units("oilfield")
    time: datetime | int = datetime.now(UTC)
    if notice.kind == "alarm":
        depth = f" at {metric.depth(facts['hole_depth_m'])}" if facts["hole_depth_m"] else ""
        time, text = facts["alarm_time"], f"losing mud{depth}"
    elif well and "event_id" in facts:
        lost = f"{metric.volume(facts['volume_m3'])} ({oilfield.volume(facts['volume_m3'])})"
        loss = f"{'suspected ' if facts['confidence'] == 'suspected' else ''}{facts['severity']} loss of {lost}"
        time = facts["end_time"] or well.clock.track.now
        text = {
            "worse": f"{plain(', '.join(facts.get('why', ())))}; {loss} so far",
            "out_of_sight": f"{loss} up to {clock(facts['last_seen_time'], zone)}, which has not been seen to stop",
            "in_sight": f"{loss} so far, which can be seen again",
            "ended": loss,
        }[notice.kind]
    else:
        zone = zone or "UTC"  # this time is the computer's
        text = {
            "stale": "; ".join([f"no new reading for {facts.get('seconds')} s", *facts.get("notes", ())]),
            "live": "readings are arriving again",
            "blind": f"a loss would not be seen: {plain(facts.get('status', ''))}",
            "scoring": "losses can be seen again",
        }[notice.kind]
    if "evidence" in facts:
        text += f": {metric.evidence(facts)} [{facts['event_id']}]"
    line = f"{clock(time, zone)}  {notice.kind.upper():7} {notice.well or 'the feed'}: {text}"
    return line.replace("\n", "\\n")  # a well's name must not start a notice of its own

"""Writes the pages. They need no network: a scan's holds the plotting library, and a folder has one copy of it."""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path

import jinja2
import numpy as np
import pyarrow as pa

from lcspark.detector import Model
from lcspark.domain.errors import InputError
from lcspark.domain.oilfield import UnitSystem
from lcspark.domain.rows import Row
from lcspark.domain.settings import FieldSettings
from lcspark.domain.support.progress import Progress, no_progress
from lcspark.domain.support.whole_file import whole_file
from lcspark.domain.times import HOUR_US, microseconds
from lcspark.lake import Lake
from lcspark.lake.catalog import REHEARSALS
from lcspark.lake.intake import FILES, readings_ledger, zoneless_wells
from lcspark.readers.channels.spares import Need
from lcspark.readers.plan.unread import need_in
from lcspark.report import figures
from lcspark.report.days import by_day
from lcspark.report.offsets import write_offset_page
from lcspark.report.plots.layout import STATE_COLOURS
from lcspark.report.plots.plotted import Plotted
from lcspark.report.plots.running_total import odd_pit_gap_m3
from lcspark.report.plots.tracks import plot_data, plot_series
from lcspark.report.rehearsal import Rehearsal
from lcspark.report.rendering import environment, write_page
from lcspark.report.verdicts import said_on, store_facts
from lcspark.report.well import Period, Well, counts_though_ballooning
from lcspark.workflows import similar
from lcspark.workflows.context.placing import well_contexts
from lcspark.workflows.labels.verdicts import JUDGED_EVENTS
from lcspark.workflows.nightly.registry import promoted_model
from lcspark.workflows.offsets.job import study_field
from lcspark.workflows.review.history import History, lake_histories
from lcspark.workflows.review.views import Views

_WELL_PAGE = re.compile(r"[a-z0-9-]+-[0-9a-f]{10}\.html")
_SIMILAR_EVENTS = 3
_MOST_THREADS = 4
_LETTERS_AT_ONCE = 1 << 16
_STEPS_A_PAGE = 7  # of the progress bar, on which a well's totals are one
_WELLS_IN_FULL_DETAIL = 8  # in one file
_STILL_DRILLING = 7 * 24 * HOUR_US  # a well silent for longer is taken to be finished
_STOPPED = 3 * HOUR_US  # so far behind the field's newest reading; rigs do not all send their files at once


@dataclass(frozen=True)
class Written:
    entry: Path
    wells: int
    losses: int  # likely or confirmed
    volume_m3: float
    suspected: int
    suspected_m3: float


def write_scan_report(
    histories: Sequence[History],
    model: Model,
    file: Path,
    units: UnitSystem,
    notes: Sequence[str],
    refused: Mapping[str, str],
    zoneless: Container[str] = (),
) -> None:
    """One file: the wells ranked, then each well with its events. `refused` has the reason for each unread file."""
    wells = [Well(history, zoneless=zoneless) for history in histories]
    detail = min(_WELLS_IN_FULL_DETAIL / max(len(histories), 1), 1)
    ranked = _ranked([(well, well.whole) for well in wells])
    unread = list(filter(need_in, notes))
    write_page(
        _templates(units, lambda well: ""),
        "scan.html",
        file,
        wells=wells,
        whole=ranked,
        notes=[it for it in notes if it not in unread],
        unread=unread,
        refused=refused,
        alike=None,
        plotted_of=partial(Plotted, model=model, detail=detail),
        plotly=_plotly_in_pieces(),
    )


def write_field_report(
    lake: Lake,
    out: Path,
    *,
    units: UnitSystem = "metric",
    timezone: str | None = None,
    hours: float = 24,
    model: Model | None = None,
    progress: Progress = no_progress,
) -> Written:
    """`index.html`, `offsets.html`, and a page a well under `wells/`. With no `timezone`, each is on its own clock."""
    _check(timezone, hours)
    contexts, now = well_contexts(lake), microseconds(datetime.now(UTC))
    histories, model, wells = lake_histories(lake, contexts), model or promoted_model(lake), []
    files = lake.read(FILES.name, FILES.schema).to_pylist()
    steps = (1 + _STEPS_A_PAGE) * len(histories)
    with _threads() as threads:
        for well in threads.map(partial(Well, zone=timezone, zoneless=zoneless_wells(files)), histories):
            wells.append(well)
            progress(len(wells), steps)
    alike, needs = _alike(wells), _needs(files)

    # One rig's clock set years ahead must not push every other well out of the morning's view.
    ends = [well.newest for well in wells]
    end = max([end for end in ends if end <= now + 24 * HOUR_US] or ends)
    start = end - int(hours * HOUR_US)

    with whole_file(out / "plotly.min.js") as library:
        library.write(_plotly().read_bytes())
    pages = _templates(units, lambda well: f"{well.key}.html", lake=shlex.quote(lake.uri))
    write_page(pages, "verdicts.html", out / "verdicts.html", **store_facts(lake))

    def write_well(well: Well) -> list[str]:
        """Gives the notes on what it lacks."""
        plotted = Plotted(well.history, model)
        unread = [note for need, note in needs[well.name].items() if plotted.lacks(need.channels)]
        silence = "stopped" if end - well.newest > _STOPPED else "old" if now - well.newest > end - start else None
        facts = {"well": well, "plotted": plotted, "alike": alike, "unread": unread, "silence": silence}
        write_page(pages, "well.html", out / "wells" / f"{well.key}.html", now=now, end=end, **facts)
        return unread

    unread = {}
    with _threads() as threads:
        written = threads.map(write_well, wells)
        judged = pa.Table.from_pylist([event for history in histories for event in history.events], JUDGED_EVENTS)
        write_offset_page(study_field(lake, Views(lake, judged, contexts)), out / "offsets.html", units, in_report=True)
        for well, notes in zip(wells, written, strict=True):
            unread[well.name] = notes
            progress(len(wells) + _STEPS_A_PAGE * len(unread), steps)

    active = [well for well, last in zip(wells, ends, strict=True) if last > start - _STILL_DRILLING]
    zones, named = {well.zone for well in wells}, {well.name for well in wells}
    write_page(
        _templates(units, lambda well: f"wells/{well.key}.html", lake=shlex.quote(lake.uri)),
        "field.html",
        out / "index.html",
        start=start,
        end=end,
        age=now - end,
        zone=zones.pop() if len(zones) == 1 else "UTC",
        latest=_ranked([(well, well.totals(start, end)) for well in active]),
        whole=_ranked([(well, well.whole) for well in wells]),
        unscored_wells=[
            name for name, it in readings_ledger(lake).contents.wells.items() if it.files and name not in named
        ],
        set_aside=[row for row in files if row["fate"] == "set_aside"],
        rehearsed=Rehearsal.of(lake.read("rehearsals", REHEARSALS).to_pylist(), wells),
        unread=[note for well in active for note in unread[well.name]],
    )
    for page in {*(out / "wells").glob("*.html")} - {out / "wells" / f"{well.key}.html" for well in wells}:
        if _WELL_PAGE.fullmatch(page.name):  # of a well since withdrawn
            page.unlink()
    return Written(
        out / "index.html",
        len(wells),
        losses=sum(well.whole.losses for well in wells),
        volume_m3=sum(well.whole.volume_m3 for well in wells),
        suspected=sum(well.whole.suspected for well in wells),
        suspected_m3=sum(well.whole.suspected_m3 for well in wells),
    )


def _needs(files: Sequence[Row]) -> dict[str, dict[Need, str]]:
    """By well, the latest note on each thing that an unread column might give."""
    latest: dict[str, dict[Need, str]] = defaultdict(dict)
    for file in sorted((it for it in files if it["fate"] == "ingested" and it["notes"]), key=lambda it: it["recorded"]):
        for note in file["notes"].splitlines():
            if need := need_in(note):
                for well in file["wells"].splitlines():
                    latest[well][need] = f"{well}: {note}"
    return latest


def _check(timezone: str | None, hours: float) -> None:
    if not 0 < hours <= 24 * 366:
        raise InputError("--hours must be over 0, and at most a year")
    try:
        FieldSettings().for_well("", timezone)
    except ValueError:
        raise InputError(f"unknown time zone {timezone!r}; use an IANA name such as Europe/Oslo or UTC") from None


@contextmanager
def _threads() -> Iterator[ThreadPoolExecutor]:
    """Arrow and NumPy release the interpreter, so some wells are read while another's page is written."""
    threads = ThreadPoolExecutor(min((os.cpu_count() or 1) + 1, _MOST_THREADS))
    try:
        yield threads
    finally:
        threads.shutdown(cancel_futures=True)


def _alike(wells: Sequence[Well]) -> dict[str, list[tuple[Well, Row, float]]]:
    events = [(well, event) for well in wells for event in well.history.events]
    found = similar.nearest(np.concatenate([well.outlines for well in wells]), range(len(events)), _SIMILAR_EVENTS)
    return {
        event["event_id"]: [(*events[place], distance) for place, distance in others]
        for (_, event), others in zip(events, found, strict=True)
    }


def _ranked(rows: list[tuple[Well, Period]]) -> list[tuple[Well, Period]]:
    def rank(row: tuple[Well, Period]) -> tuple[float, int, float, int, str]:
        well, totals = row
        return -totals.volume_m3, -totals.losses, -totals.suspected_m3, -totals.unscored_us, well.name

    return sorted(rows, key=rank)


def _open_events(rows: Sequence[tuple[Well, Period]]) -> list[tuple[Well, Row]]:
    """The most urgent first."""
    events = [(well, event) for well, totals in rows for event in totals.open_events]
    return sorted(
        events, key=lambda it: (it[1]["counts_as"] != "loss", it[1]["status"] != "ongoing", -it[1]["volume_m3"])
    )


def _listed_events(rows: Sequence[tuple[Well, Period]]) -> list[tuple[Well, Row]]:
    """Well by well, the latest first. Those that count come before the rest."""
    events = [(well, event) for well, totals in rows for event in reversed(totals.events)]
    return sorted(events, key=lambda it: it[1]["counts_as"] != "loss")


def _templates(system: UnitSystem, page_of: Callable[[Well], str], lake: str | None = None) -> jinja2.Environment:
    templates = environment(system)
    templates.globals |= {
        "figures": figures,
        "plot_data": plot_data,
        "plot_series": plot_series,
        "open_events": _open_events,
        "listed_events": _listed_events,
        "page_of": page_of,
        "lake": lake,
        "by_day": by_day,
        "odd_pit_gap_m3": odd_pit_gap_m3,
        "counts_though_ballooning": counts_though_ballooning,
        "said_on": said_on,
        "state_colours": STATE_COLOURS,
    }
    return templates


def _plotly() -> Traversable:
    return resources.files("plotly") / "package_data" / "plotly.min.js"


def _plotly_in_pieces() -> Iterator[str]:
    """As one string, each copy that a template makes would take four bytes a letter."""
    with _plotly().open(encoding="utf-8") as file:
        yield from iter(partial(file.read, _LETTERS_AT_ONCE), "")

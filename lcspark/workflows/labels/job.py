"""Keeping a field's labels and verdicts in its lake. A file is taken whole or not at all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcspark.domain.errors import InputError
from lcspark.domain.labels import LABELS, REMARKS, VERDICTS
from lcspark.domain.rows import Row, by_well
from lcspark.domain.tables import EVENTS
from lcspark.domain.times import microseconds
from lcspark.lake import Lake
from lcspark.lake.intake import readings_ledger
from lcspark.lake.scoring import scoring_ledger
from lcspark.readers.problems import counted, quoted
from lcspark.readers.profile import FileRule
from lcspark.workflows.labels.file import LabelFile, Statement
from lcspark.workflows.labels.following import followed
from lcspark.workflows.labels.verdicts import Scope, has_outgrown
from lcspark.workflows.labels.wells import StoredWells

_QUARTER_HOUR = timedelta(minutes=15)
_LABEL_OF = {"confirmed": "loss", "dismissed": "normal", "unsure": "ignore"}
_ROUNDING_M3 = 0.1  # by which a spreadsheet may change the volume that was seen


@dataclass
class Labelled:
    counts: dict[str, int] = field(default_factory=dict)  # by label or verdict
    wells: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    def count(self, statements: Sequence[Statement]) -> "Labelled":
        for each in statements:
            self.counts[each.says] = self.counts.get(each.says, 0) + 1
            self.wells.add(str(each.well))
        return self


def known_labels(lake: Lake) -> pa.Table:
    """What training and evaluation go by: the labels, and the verdicts as labels."""
    rows = lake.read("labels", LABELS).to_pylist()
    for row in lake.read("verdicts", VERDICTS).to_pylist():
        known_m3 = row["corrected_volume_m3"] if row["verdict"] == "confirmed" else None  # never the detector's own
        rows.append(row | {"label": _LABEL_OF[row["verdict"]], "volume_m3": known_m3})
    labels = followed(pa.Table.from_pylist(rows, LABELS), readings_ledger(lake).contents.moves)
    return labels.sort_by([(name, "ascending") for name in ("well", "start_time", "end_time", "label")])


def label(
    lake: Lake,
    path: Path,
    rule: FileRule | None = None,
    claims: Mapping[str, str] | None = None,
    *,
    tolerance: timedelta | None = None,
    rest_normal: bool = False,
    replace: bool = False,
    author: str | None = None,
) -> Labelled:
    """`rule` may give the well, zone, date order, decimal mark and encoding. Each well's zone is the default."""
    rule, wells = rule or FileRule(), StoredWells(lake)
    file = LabelFile(path, claims or {}, rule.decimal, rule.encoding)
    holds_verdicts, source = file.columns.holds_verdicts, str(path.absolute())
    if holds_verdicts:
        check_suits_verdicts(tolerance, rest_normal, replace)
    elif author:
        raise InputError(f"--author goes with verdicts, and {path} holds labels; leave it out")
    statements = file.statements(
        partial(wells.in_file, path, rule),
        lambda well: rule.timezone or wells.readings[well].timezone,
        rule.date_order,
        set(lake.read("events", EVENTS)["event_id"].to_pylist()) if holds_verdicts else (),
    )
    if not statements:
        raise InputError(f"{path} holds no {'verdict' if holds_verdicts else 'label'}; fill in at least one row")
    if holds_verdicts:
        result = keep_verdicts(lake, statements, author)
        for row in sorted({*(file.columns.rows_with_remarks() + 1).tolist()} - {each.row for each in statements}):
            result.notes.append(f"row {row} was left out: it has no verdict; write unsure to keep what it says")
        return result
    result, kept = Labelled(), wells.with_readings(statements)
    if not kept:
        first = statements[0]
        raise InputError(
            f"no label of {path} has any readings: row {first.row} starts at {first.start:%F %T} UTC, and the readings "
            f"of {first.well} run from {' to '.join(f'{at:%F %T}' for at in wells.span(str(first.well)))}; check "
            "--timezone and --date-order, or ingest those days first"
        )
    for each in sorted(set(statements) - set(kept), key=lambda each: each.row):
        result.notes.append(
            f"row {each.row} was left out: {each.well} has no readings from {each.start:%F %T} to {each.end:%F %T} UTC"
        )
    if tolerance is None and not file.columns.is_by_row and _look_rounded(kept):
        tolerance = _QUARTER_HOUR
        result.notes.append("every loss starts and ends on a quarter hour, so --tolerance is taken as 15 minutes")
    if rest_normal:
        kept += [Statement(0, "normal", well, *wells.span(well)) for well in sorted({str(it.well) for it in kept})]
    _keep(lake, wells, kept, tolerance or timedelta(0), source, replace)
    if dropped := _no_longer_said(lake, source, statements):
        result.notes.append(
            f"the lake still has {counted(dropped, 'earlier loss label')} that this file no longer holds; if they were "
            "mistakes, label it again with --replace"
        )
    return result.count(kept)


def check_suits_verdicts(tolerance: timedelta | None, rest_normal: bool, replace: bool) -> None:
    if tolerance is not None or rest_normal or replace:
        raise InputError(
            "--tolerance, --rest-normal and --replace go with labels, not verdicts; give the verdicts alone, then "
            "`--well NAME --rest-normal` for a well that was reviewed throughout"
        )


def mark_normal(lake: Lake, well: str, replace: bool = False) -> Labelled:
    """All of a reviewed well's readings so far, apart from its losses and ignored time."""
    wells = StoredWells(lake)
    name = wells.named(well)
    whole = [Statement(0, "normal", name, *wells.span(name))]
    _keep(lake, wells, whole, timedelta(0), None, replace)
    return Labelled().count(whole)


def keep_verdicts(lake: Lake, statements: Sequence[Statement], author: str | None = None) -> Labelled:
    """An id that the lake no longer has, after a rescoring, falls back on the times that came with it."""
    scored, wells, result = scoring_ledger(lake).contents.wells, StoredWells(lake), Labelled()
    events = lake.read("events", EVENTS)
    named = events.filter(pc.is_in(events["event_id"], pa.array([it.event_id for it in statements], pa.string())))
    by_id, now = {row["event_id"]: row for row in named.to_pylist()}, datetime.now(UTC)
    new: list[Row] = []
    for each in statements:
        if event := by_id.get(each.event_id):
            each = _as_seen(each, event, result.notes)
        if each.well is None:
            raise InputError(f"the lake has no event {quoted(each.event_id)}; see `SELECT event_id FROM events`")
        # Its author saw the results, which may be behind the readings.
        well = scored.get(each.well)
        end = each.end or (Scope.of(well).scored_to if well else wells.span(each.well)[1])
        new.append(
            _row(each._replace(end=end))
            | {"verdict": each.says, "event_id": each.event_id, "volume_m3": each.volume_m3}
            | {name: getattr(each, name) for name in REMARKS.names}
            | {"author": each.author or author, "judged_time": min(each.decided or now, now)}
            | {"revision": well.revision if well else wells.revision, "statement": each}
        )
    outdated = set[Statement]()

    def change(table: pa.Table) -> pa.Table:
        outdated.clear()
        earlier, kept = by_well(table.to_pylist()), list[Row]()
        for well, own in by_well(new).items():
            kept += _standing(earlier.pop(well, []), own, outdated)
        return pa.Table.from_pylist([*(row for rows in earlier.values() for row in rows), *kept], VERDICTS)

    lake.update("verdicts", VERDICTS, change)
    for number in sorted(each.row for each in outdated):
        result.notes.append(f"row {number} was left out: the lake has a later verdict on its event")
    return result.count([row["statement"] for row in new if row["statement"] not in outdated])


def _standing(earlier: Sequence[Row], new: Sequence[Row], outdated: set[Statement]) -> list[Row]:
    """One well's verdicts, once each new one has replaced those that it overlaps, or has been found outdated."""
    rows = [*earlier, *new]
    starts, ends = (np.array([microseconds(it[name]) for it in rows]) for name in ("start_time", "end_time"))
    stands = np.arange(len(rows)) < len(earlier)
    for place, row in enumerate(new, len(earlier)):
        # An event that showed only at its onset has a span of no length, which overlaps nothing.
        is_met = ((starts < ends[place]) & (starts[place] < ends)) | (starts == starts[place])
        met = np.flatnonzero(stands & is_met)
        if row["statement"].decided and any(rows[it]["judged_time"] > row["judged_time"] for it in met):
            outdated.add(row["statement"])
        else:
            stands[met], stands[place] = False, True
    return list(compress(rows, stands))


def _as_seen(verdict: Statement, event: Mapping[str, Any], notes: list[str]) -> Statement:
    """The event's span and volume, unless the verdict comes with an export that the event has since outgrown."""
    end, volume = event["end_time"] or event["last_seen_time"], event["volume_m3"]
    seen, is_corrected = verdict.volume_m3, verdict.says != "dismissed" and verdict.corrected_volume_m3 is not None
    if verdict.says == "dismissed" and seen is not None and has_outgrown(seen, volume or 0):
        notes.append(
            f"row {verdict.row} dismisses an event of {seen:.1f} m3, which is now {volume:.1f} m3, so it "
            f"stays to be reviewed; if it is still no loss, add --dismiss {verdict.event_id}"
        )
        end, volume = event["alarm_time"], seen
    elif is_corrected and end and seen is not None and (volume or 0) - seen > _ROUNDING_M3:
        notes.append(
            f"row {verdict.row} corrects an event of {seen:.1f} m3, which is now {volume:.1f} m3; what it has gained "
            "since is added to the corrected volume"
        )
        end, volume = event["onset_time"] + (end - event["onset_time"]) * (seen / volume), seen
    return verdict._replace(well=event["well"], start=event["onset_time"], end=end, volume_m3=volume)


def _keep(
    lake: Lake,
    wells: StoredWells,
    statements: Sequence[Statement],
    tolerance: timedelta,
    source: str | None,
    replace: bool,
) -> None:
    new = [
        _row(each)
        | {"label": each.says, "source": source, "revision": wells.revision}
        | (
            {"tolerance_s": round(tolerance.total_seconds()), "volume_m3": each.volume_m3}
            if each.says == "loss"
            else {}
        )
        for each in statements
    ]
    dropped = {each.well for each in statements} if replace else set()

    def change(table: pa.Table) -> pa.Table:
        rows = [row for row in followed(table, wells.moves).to_pylist() if row["well"] not in dropped] + new
        once = {(row["well"], row["start_time"], row["end_time"], row["label"]): row for row in rows}
        return pa.Table.from_pylist(list(once.values()), LABELS)

    lake.update("labels", LABELS, change)


def _no_longer_said(lake: Lake, source: str, statements: Sequence[Statement]) -> int:
    """How many losses from an earlier edition of the file still stand, in the wells that it names now."""
    said, wells = (
        {(it.well, it.start, it.end) for it in statements if it.says == "loss"},
        {it.well for it in statements},
    )
    own = lake.read("labels", LABELS).filter((pc.field("source") == source) & (pc.field("label") == "loss"))
    return sum(
        it["well"] in wells and (it["well"], it["start_time"], it["end_time"]) not in said for it in own.to_pylist()
    )


def _row(statement: Statement) -> dict[str, Any]:
    return {"well": statement.well, "start_time": statement.start, "end_time": statement.end}


def _look_rounded(statements: Sequence[Statement]) -> bool:
    moments = [moment for each in statements if each.says == "loss" for moment in (each.start, each.end) if moment]
    return bool(moments) and not any(moment.timestamp() % _QUARTER_HOUR.total_seconds() for moment in moments)

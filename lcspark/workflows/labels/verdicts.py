"""Events as people review them: each with its verdict, how it counts, and the report day on which it rang."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from itertools import accumulate, groupby
from typing import NamedTuple

import pyarrow as pa

from lcspark.domain.labels import REMARKS, VERDICTS
from lcspark.domain.rows import Row, by_well
from lcspark.domain.settings import WellSettings
from lcspark.domain.tables import EVENTS, TIME, status_of
from lcspark.lake import Lake
from lcspark.lake.scoring import ScoredWell, scoring_ledger
from lcspark.workflows.context.placing import NO_CONTEXT, PLACES, WellContext, place, well_contexts

_FROM_THE_VERDICT = pa.schema([("judged_time", TIME), *REMARKS, ("verdict", pa.string())])
# `verdict` stays last, where a reviewer fills it in.
JUDGED_EVENTS = pa.schema(
    [
        *EVENTS,  # with `volume_m3` as corrected
        *PLACES,
        ("day", pa.date32()),
        ("counts_as", pa.string()),
        ("detected_volume_m3", pa.float64()),
        *_FROM_THE_VERDICT,
    ]
)

_RESCORING_SLACK = timedelta(minutes=1)  # by which the same event's times may differ
# An event has outgrown a dismissal once it has gained both of these.
_GROWTH_M3 = 1.0  # what a rig aims to notice
_GROWTH_SHARE = 0.25


class Scope(NamedTuple):
    """What judging and placing a well's events need to know of it."""

    settings: WellSettings
    scored_to: datetime
    context: WellContext = NO_CONTEXT

    @classmethod
    def of(cls, well: ScoredWell, context: WellContext = NO_CONTEXT) -> "Scope":
        return cls(well.settings, well.scored_to, context)


def judged_events(lake: Lake, contexts: Mapping[str, WellContext] | None = None) -> pa.Table:
    contexts = well_contexts(lake) if contexts is None else contexts
    wells = {name: Scope.of(well, contexts[name]) for name, well in scoring_ledger(lake).contents.wells.items()}
    return with_verdicts(lake.read("events", EVENTS), lake.read("verdicts", VERDICTS), wells)


def with_verdicts(events: pa.Table, verdicts: pa.Table, wells: Mapping[str, Scope]) -> pa.Table:
    """By well and time. An event takes the verdict that overlaps it longest, since rescoring can change its id."""
    verdicts_of = defaultdict(_Verdicts, {well: _Verdicts(own) for well, own in by_well(verdicts.to_pylist()).items()})
    rows = events.sort_by([("well", "ascending"), ("alarm_time", "ascending")]).to_pylist()
    for row in rows:
        settings, scored_to, _ = wells.get(row["well"]) or Scope(WellSettings(), row["alarm_time"])
        row |= status_of(row, scored_to)
        verdict = _verdict_on(row, verdicts_of[row["well"]].touching(row)) or {}
        row |= {name: verdict.get(name) for name in _FROM_THE_VERDICT.names}
        row["detected_volume_m3"] = row["volume_m3"]
        row["counts_as"] = _counts_as(row)
        row["day"], _ = settings.report_day(row["alarm_time"])
    for name, group in groupby(rows, key=lambda row: row["well"]):
        _correct_volumes(own := list(group), verdicts_of[name])
        place(own, wells[name].context if name in wells else NO_CONTEXT)
    return pa.Table.from_pylist(rows, JUDGED_EVENTS)


def has_outgrown(seen_m3: float, volume_m3: float) -> bool:
    return volume_m3 - seen_m3 > max(_GROWTH_M3, _GROWTH_SHARE * seen_m3)


def _counts_as(event: Row) -> str:
    """The one rule behind every total of the queries and the report. 0.1.0's events have no confidence, and count."""
    if event["verdict"] == "dismissed":
        return "dismissed"
    return "suspected" if event["confidence"] == "suspected" and event["verdict"] != "confirmed" else "loss"


def _overlap(event: Row, verdict: Row) -> timedelta:
    return min(event["last_seen_time"], verdict["end_time"]) - max(event["onset_time"], verdict["start_time"])


class _Verdicts:
    """One well's, which may have thousands."""

    def __init__(self, rows: Sequence[Row] = ()) -> None:
        self._rows = sorted(rows, key=lambda it: it["start_time"])
        self._latest_ends = list(accumulate((it["end_time"] for it in self._rows), max))
        self._places_by_id = defaultdict[str, list[int]](list)
        for number, row in enumerate(self._rows):
            self._places_by_id[row["event_id"]].append(number)

    def touching(self, event: Row) -> list[Row]:
        """Those that overlap it or name it."""
        first = bisect_right(self._latest_ends, event["onset_time"])
        end = bisect_left(self._rows, event["last_seen_time"], key=lambda it: it["start_time"])
        overlapping = (it for it in range(first, end) if _overlap(event, self._rows[it]) > timedelta(0))
        return [self._rows[it] for it in sorted({*overlapping, *self._places_by_id.get(event["event_id"], ())})]


def _unseen(event: Row, verdicts: Sequence[Row]) -> timedelta:
    """How much of the event none of them covers."""
    covered = sum((max(_overlap(event, it), timedelta(0)) for it in verdicts), timedelta(0))
    return event["last_seen_time"] - event["onset_time"] - covered


def _verdict_on(event: Row, own: Sequence[Row]) -> Row | None:
    dismissals = [it for it in own if it["verdict"] == "dismissed"]
    length, volume = event["last_seen_time"] - event["onset_time"], event["volume_m3"] or 0.0
    # A dismissal covers only what its author could see.
    if dismissals and (unseen := _unseen(event, dismissals)) > _RESCORING_SLACK:
        volumes = [it["volume_m3"] for it in dismissals]
        # Format 1 did not record the volume that was seen.
        if volume * (unseen / length) > _GROWTH_M3 if None in volumes else has_outgrown(sum(volumes), volume):
            own = [it for it in own if it["verdict"] != "dismissed"]
    return max(own, key=lambda it: (_overlap(event, it), it["judged_time"]), default=None)


def _correct_volumes(events: Sequence[Row], verdicts: _Verdicts) -> None:
    """A correction counts once, however a rescoring has cut or joined its events. Mud lost since is added to it."""

    def is_correction(verdict: Row) -> bool:
        return verdict["corrected_volume_m3"] is not None and verdict["verdict"] != "dismissed"

    counted = (event for event in events if event["verdict"] != "dismissed")
    touched = [(it, own) for it in counted if (own := list(filter(is_correction, verdicts.touching(it))))]
    sharers, shared_m3 = Counter[int](), defaultdict[int, float](float)
    for event, own in touched:
        for it in own:
            sharers[id(it)] += 1
            shared_m3[id(it)] += event["volume_m3"]
    for event, own in touched:
        corrected_m3 = seen_m3 = 0.0
        for it in own:
            share = event["volume_m3"] / shared_m3[id(it)] if shared_m3[id(it)] else 1 / sharers[id(it)]
            corrected_m3 += share * it["corrected_volume_m3"]
            seen_m3 += share * (shared_m3[id(it)] if it["volume_m3"] is None else it["volume_m3"])
        if _unseen(event, own) > _RESCORING_SLACK:
            corrected_m3 += max(event["volume_m3"] - seen_m3, 0)
        event["volume_m3"] = event["corrected_volume_m3"] = round(corrected_m3, 6)

"""Events as people review them: each with its verdict, and the report day on which it rang."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from lcspark.domain.labels import VERDICTS
from lcspark.domain.settings import WellSettings
from lcspark.domain.tables import EVENTS, STILL_OPEN
from lcspark.lake import Lake
from lcspark.lake.scoring import scoring_ledger

JUDGED_EVENTS = EVENTS.append(pa.field("day", pa.date32())).append(pa.field("verdict", pa.string()))


def judged_events(lake: Lake) -> pa.Table:
    settings = {name: well.settings for name, well in scoring_ledger(lake).contents.wells.items()}
    return with_verdicts(lake.read("events", EVENTS), lake.read("verdicts", VERDICTS), settings)


def with_verdicts(events: pa.Table, verdicts: pa.Table, settings: Mapping[str, WellSettings]) -> pa.Table:
    """By well and time. An event takes the verdict that overlaps it longest, since rescoring can change its id."""
    by_well: dict[str, list[dict[str, Any]]] = {}
    for verdict in verdicts.to_pylist():
        by_well.setdefault(verdict["well"], []).append(verdict)
    rows = events.sort_by([("well", "ascending"), ("alarm_time", "ascending")]).to_pylist()
    for row in rows:
        start, end = row["onset_time"], row["end_time"] or STILL_OPEN
        overlaps = [
            (min(end, it["end_time"]) - max(start, it["start_time"]), it["judged_time"], it["verdict"])
            for it in by_well.get(row["well"], ())
            if (it["start_time"] < end and start < it["end_time"]) or it["event_id"] == row["event_id"]
        ]
        row["verdict"] = max(overlaps)[-1] if overlaps else None
        row["day"], _ = (settings.get(row["well"]) or WellSettings()).report_day(row["alarm_time"])
    return pa.Table.from_pylist(rows, JUDGED_EVENTS)

"""What the pages need to take verdicts in the browser."""

import hashlib
from typing import Any

from lcspark.domain.labels import VERDICTS
from lcspark.domain.rows import Row
from lcspark.domain.times import microseconds
from lcspark.lake import Lake


def said_on(event: Row) -> dict[str, Any]:
    """Its row in the saved file, before anything is changed. Its times find it again if a rescoring changes its id."""
    times = {"onset_time": event["onset_time"].isoformat(), "end_time": event["last_seen_time"].isoformat()}
    kept = ("well", "verdict", "cause", "comment", "detected_volume_m3", "corrected_volume_m3")
    return times | {name: event[name] for name in kept}


def store_facts(lake: Lake) -> dict[str, Any]:
    """The browser keeps each lake's verdicts apart, and lets go of those that the lake has taken."""
    verdicts = lake.read("verdicts", VERDICTS).to_pylist()
    return {
        "key": f"lcspark-{hashlib.sha256(lake.uri.encode(errors='backslashreplace')).hexdigest()[:16]}",
        "judged_ms": {it["event_id"]: microseconds(it["judged_time"]) // 1000 for it in verdicts if it["event_id"]},
    }

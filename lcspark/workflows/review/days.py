"""Mud lost by day, with the verdicts applied."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable

from lcspark.domain.rows import Row

_COLUMN_OF = {"loss": "volume_m3", "suspected": "suspected_volume_m3"}
_NOTHING_M3 = 1e-4


def judged_days(daily: Iterable[Row], judged_events: Iterable[Row]) -> list[Row]:
    """Events follow one another, so `daily` shows how much of each fell on each day."""
    days, unclaimed = defaultdict[str, list[Row]](list), {}
    for day in sorted(daily, key=lambda day: day["day"]):
        unclaimed[day["well"], day["day"]] = day["volume_m3"] + (day["suspected_volume_m3"] or 0)
        days[day["well"]].append(day | dict.fromkeys(_COLUMN_OF.values(), 0.0))
    for event in judged_events:
        whole_m3 = left_m3 = event["detected_volume_m3"]
        own = days[event["well"]]
        for day in own[bisect_left(own, event["day"], key=lambda day: day["day"]) :]:
            part_m3 = min(left_m3, unclaimed[day["well"], day["day"]])
            unclaimed[day["well"], day["day"]] -= part_m3
            if column := _COLUMN_OF.get(event["counts_as"]):
                day[column] = round(day[column] + event["volume_m3"] * (part_m3 / whole_m3 if whole_m3 else 1), 6)
            if (left_m3 := left_m3 - part_m3) < _NOTHING_M3:
                break
    return [day for its in days.values() for day in its]

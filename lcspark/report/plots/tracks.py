"""What the plots of a well are drawn from. Times are in seconds, and values in the units shown."""

import base64
from collections.abc import Iterator
from typing import Any

import numpy as np
from markupsafe import Markup

from lcspark.domain.rows import Row
from lcspark.domain.times import SECOND_US, microseconds
from lcspark.report.plots import layout
from lcspark.report.plots.plotted import Plotted, seen_on_trip_tank
from lcspark.report.plots.running_total import shares_lost, unexplained_at
from lcspark.report.thinning import FINEST_US, Runs
from lcspark.report.well import Well
from lcspark.report.wording import Units, faults_by_sensor, plain, unscored_reason


def plot_series(plotted: Plotted, units: Units) -> Iterator[tuple[str, Markup]]:
    """They are most of a page, so they are made one at a time, and kept out of its JSON."""
    found = plotted.extremes.found
    for name in _series_names(plotted):
        if name == "pit_explained":
            explained = (found["pit_volume"] - found["pit_unexplained_m3"]).mean(axis=0)
            ends = np.tile(explained * units.of("pit_volume")[1], (2, 1))
        else:
            ends = found[name] * units.of(name)[1]
        yield name, Markup(_packed(np.clip(ends, -1e30, 1e30, out=ends), "<f4"))


def _series_names(plotted: Plotted) -> list[str]:
    names = [name for name, ends in plotted.extremes.found.items() if np.isfinite(ends).any()]
    if "pit_unexplained_m3" in names and "pit_volume" in names and plotted.history.events:
        names.append("pit_explained")
    return [name for name in names if name != "pit_unexplained_m3" and not (name == "pump_rate" and "flow_in" in names)]


def plot_data(well: Well, plotted: Plotted, units: Units) -> dict[str, Any]:
    series = _series_names(plotted)
    sensors = (*layout.SENSORS, *(layout.single(name, name) for name in well.history.extras))
    of_the_well = (layout.PIT, *sensors, layout.DEPTH, layout.LOSS_RATE, layout.PROBABILITY)
    of_an_event = (layout.PIT_EXPECTED, layout.RETURNS, layout.LOSS_RATE, *sensors, layout.PROBABILITY)
    kinds, events = {"well": layout.stacked(of_the_well, series, units)}, []
    for event in well.history.events:
        data, tank = _event_data(plotted, event, units), [layout.TRIP_TANK] if seen_on_trip_tank(event) else []
        if "returns_pct_of_expected" in series:
            data["levels"]["returns_expected"] = 100
        own = [*data["totals"], *data["levels"]]
        kind = " ".join([*own, *(track.title for track in tank)])  # events with the same lines share a layout
        if kind not in kinds:
            kinds[kind] = layout.stacked((layout.LOST, *tank, *of_an_event), {*series, *own}, units)
        events.append(data | {"kind": kind})
    return {
        "zone": well.zone,
        "span": [well.history.first // SECOND_US, well.history.last // SECOND_US],
        "heldSeconds": plotted.longest_wait_us // SECOND_US,
        "finestSeconds": FINEST_US // SECOND_US,
        "edges": _packed(plotted.extremes.edges // SECOND_US, "<u4"),
        "states": _runs(plotted.rig_states, [plain(word) for word in plotted.rig_states.words]),
        "unscored": _runs(well.statuses, [unscored_reason(word) for word in well.statuses.words]),
        "faults": [faults_by_sensor(word) for word in well.statuses.words],
        "kinds": kinds,
        "shades": layout.SHADES,
        "alarmLine": layout.ALARM_LINE,
        "events": events,
    }


def _event_data(plotted: Plotted, event: Row, units: Units) -> dict[str, Any]:
    """`totals` are lines that build up by `shares`, and `levels` are flat ones."""
    (onset, end), per_m3 = plotted.history.span(event), units.of("pit_volume")[1]
    first_place, shares = shares_lost(plotted, event)
    totals = {
        "lost": (event["detected_volume_m3"], event["detected_volume_m3"]),
        "lost_interval": (event["volume_low_m3"], event["volume_high_m3"]),
    }
    levels = {"lost_in_pits": event["volume_in_pits_m3"], "lost_corrected": event["corrected_volume_m3"]}
    return {
        "id": event["event_id"],
        "onset": onset // SECOND_US,
        "alarm": microseconds(event["alarm_time"]) // SECOND_US,
        "end": end // SECOND_US,
        "window": [time // SECOND_US for time in plotted.window(event)],
        "counts": event["counts_as"],
        # The expected pit volume is the measured one less what went unexplained since the onset.
        "shift": {"pit_explained": (unexplained_at(plotted, onset) or 0) * per_m3},
        "firstPlace": first_place,
        "shares": _packed(shares if event["status"] == "ended" else np.append(shares, np.nan), "<f4"),
        "totals": {name: [m3 * per_m3 for m3 in ends] for name, ends in totals.items() if None not in ends},
        "levels": {name: m3 * per_m3 for name, m3 in levels.items() if m3 is not None},
    }


def _runs(runs: Runs, words: list[str | None] | list[str]) -> dict[str, Any]:
    return {"edges": _packed(runs.edges // SECOND_US, "<u4"), "codes": _packed(runs.codes, "<u2"), "words": words}


def _packed(array: np.ndarray, kind: str) -> str:
    return base64.b64encode(array.astype(kind).tobytes()).decode()

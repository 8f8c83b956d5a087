"""How an event's volume built up, and where its pit plot seems to tell another story."""

import numpy as np

from lcspark.domain.rows import Row
from lcspark.domain.times import HOUR_US, microseconds
from lcspark.report.plots.plotted import Plotted

# A gap in the pit plot needs a word when it differs from the volume by both of these.
_ODD_RATIO, _ODD_M3 = 1.25, 0.1


def shares_lost(plotted: Plotted, event: Row) -> tuple[int, np.ndarray]:
    """The bucket before the onset, and the share of the volume that had been lost by its end and that of each next one.

    The tracker revises its past, so its rates as they were told do not add up to the volume. Too much is scaled down.
    What they fall short by is spread evenly, since scaling up would show rates that never were.
    """
    edges, (onset, end) = plotted.extremes.edges, plotted.history.span(event)
    first = min(max(int(edges.searchsorted(onset, "right")) - 1, 0), len(edges) - 2)
    last = min(max(int(edges.searchsorted(end)), first + 1), len(edges) - 1)
    ends, rates = edges[first + 1 : last + 1], plotted.rates_m3_h[first:last].copy()
    lengths = ends - edges[first:last]
    if rates[alarmed := (rates > 0).argmax()] > 0:  # no rate is told before the alarm
        rates[: ends.searchsorted(microseconds(event["alarm_time"]))] = rates[alarmed]
    told_m3 = (rates * lengths).cumsum() / HOUR_US
    untold_m3 = max(event["detected_volume_m3"] - told_m3[-1], 0)
    lost = told_m3 + untold_m3 * (ends - edges[first]) / (ends[-1] - edges[first])
    return first - 1, np.concatenate([[0], lost / (lost[-1] or 1)])


def unexplained_at(plotted: Plotted, time: int) -> float | None:
    """The nearest known `pit_unexplained_m3`."""
    ends, values = plotted.unexplained
    if not len(ends):
        return None
    after = min(int(ends.searchsorted(time)), len(ends) - 1)
    is_before_nearer = after and time - ends[after - 1] <= ends[after] - time
    return float(values[after - 1 if is_before_nearer else after])


def odd_pit_gap_m3(plotted: Plotted, event: Row) -> float | None:
    """How far the pits end under their expected line, if that is not about what was lost."""
    before, after = (unexplained_at(plotted, time) for time in plotted.history.span(event))
    if before is None or after is None:
        return None
    smaller, larger = sorted((before - after, event["detected_volume_m3"]))
    return before - after if larger > max(_ODD_RATIO * smaller, smaller + _ODD_M3) else None

"""What only a well's own page needs. It is large, so it is gathered for that page and then let go."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from lcspark.detector import Model
from lcspark.domain.channels import CONTEXT_CHANNELS
from lcspark.domain.rows import Row
from lcspark.domain.times import HOUR_US, MINUTE_US, times
from lcspark.report.thinning import Extremes, Runs, bucket_edges
from lcspark.workflows.review.history import History, longest_wait_among
from lcspark.workflows.review.shape_match import Matcher

_COLUMNS = (
    *("pit_volume", "flow_in", "flow_out", "flow_out_pct", "pump_rate", "spp", "bit_depth", "hole_depth"),
    *CONTEXT_CHANNELS,
    *("probability", "returns_pct_of_expected", "pit_unexplained_m3", "loss_rate_m3_h"),
)
# The most buckets on a well's own page: for its whole history, its last day, and all its events together.
_WHOLE, _LAST_DAY, _EVENTS = 5000, 2200, 16_000
_FEWEST_AN_EVENT, _MOST_AN_EVENT = 60, 600
_AROUND_AN_EVENT = 25 * MINUTE_US


class Plotted:
    def __init__(self, history: History, model: Model, detail: float = 1) -> None:
        """`detail` is the share of the usual buckets, for pages that hold many wells."""
        self.history = history
        each = int(np.clip(detail * _EVENTS / max(len(history.events), 1), _FEWEST_AN_EVENT, _MOST_AN_EVENT))
        spans = [(history.first, history.last, max(int(detail * _WHOLE), 1000))]
        spans += [(max(history.first, history.last - 24 * HOUR_US), history.last, max(int(detail * _LAST_DAY), 1))]
        spans += [(*self.window(event), each) for event in history.events]
        columns = (*_COLUMNS, "trip_tank") if any(map(seen_on_trip_tank, history.events)) else _COLUMNS
        columns = (*columns, *history.extras)
        self.extremes = Extremes(columns, bucket_edges(spans))
        self.rig_states, matcher = Runs("rig_state", history.first), Matcher(history, model)
        self.longest_wait_us = 0  # between two readings, over which a line is drawn
        for table in history.read({*columns, "rig_state", *(each.column for each in matcher.samples)}):
            self.extremes.add(table)
            self.rig_states.add(table)
            for samples in matcher.samples:
                samples.add(table)
            self.longest_wait_us = max(self.longest_wait_us, longest_wait_among(times(table)))
        self.matches = matcher.matches()

    def lacks(self, channels: Iterable[str]) -> bool:
        """Whether none of them ever reads above zero."""
        return not any((self.extremes.found[it] > 0).any() for it in channels if it in self.extremes.found)

    def window(self, event: Row) -> tuple[int, int]:
        """What an event's plot shows."""
        start, end = self.history.span(event)
        margin = max(_AROUND_AN_EVENT, (end - start) // 4)
        return max(start - margin, self.history.first), min(end + margin, self.history.last)

    @cached_property
    def rates_m3_h(self) -> np.ndarray:
        """The loss rate in each bucket, or 0."""
        return np.nan_to_num(self.extremes.middles("loss_rate_m3_h"))

    @cached_property
    def unexplained(self) -> tuple[np.ndarray, np.ndarray]:
        """The end of each bucket in which `pit_unexplained_m3` is known, and its value there."""
        values = self.extremes.middles("pit_unexplained_m3")
        return self.extremes.edges[1:][np.isfinite(values)], values[np.isfinite(values)]


def seen_on_trip_tank(event: Row) -> bool:
    return str(event["evidence"]).startswith(("alarm raised by the trip tank", "trip tank"))  # the second is 0.1.0's

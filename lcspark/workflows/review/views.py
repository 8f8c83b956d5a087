"""The tables that exist only in a query: results, with the verdicts and the context as they are now."""

from collections.abc import Mapping
from functools import cached_property
from itertools import groupby

import numpy as np
import pyarrow as pa

from lcspark.domain.tables import DAILY
from lcspark.domain.times import MINUTE_US, between, microseconds
from lcspark.lake import Lake
from lcspark.lake.intake import READINGS, readings_ledger
from lcspark.workflows.context.metres import CONDITIONS, drilled_metres
from lcspark.workflows.context.placing import WellContext, well_contexts
from lcspark.workflows.labels.verdicts import judged_events
from lcspark.workflows.review.days import judged_days

JUDGED_DAILY = pa.schema(
    [
        DAILY.field(name)
        for name in ("well", "day", "volume_m3", "suspected_volume_m3", "hours_scored", "hours_unscored")
    ]
)
ONSETS = pa.schema([("event_id", pa.string()), *((channel, pa.float64()) for channel in CONDITIONS)])
_BEFORE_ONSET_US, _AFTER_ONSET_US = 5 * MINUTE_US, MINUTE_US


class Views:
    """Each is worked out when it is first asked for."""

    def __init__(
        self, lake: Lake, judged: pa.Table | None = None, contexts: Mapping[str, WellContext] | None = None
    ) -> None:
        """A caller that has its judged events or its contexts gives them."""
        self._lake, self._judged = lake, judged
        self.contexts = well_contexts(lake) if contexts is None else contexts

    @cached_property
    def judged_events(self) -> pa.Table:
        return judged_events(self._lake, self.contexts) if self._judged is None else self._judged

    @cached_property
    def drilled_metres(self) -> pa.Table:
        return drilled_metres(self._lake, self.judged_events, self.contexts)

    @cached_property
    def judged_daily(self) -> pa.Table:
        days = judged_days(self._lake.read("daily", DAILY).to_pylist(), self.judged_events.to_pylist())
        return pa.Table.from_pylist(days, JUDGED_DAILY)

    @cached_property
    def onsets(self) -> pa.Table:
        """The median of each channel in the minutes up to each onset, leaving out zeros."""
        rows, wells = [], readings_ledger(self._lake).whole_contents().wells
        for well, events in groupby(self.judged_events.to_pylist(), key=lambda event: event["well"]):
            onsets = {event["event_id"]: microseconds(event["onset_time"]) for event in events}
            for file in wells[well].files if well in wells else ():
                if own := {name: time for name, time in onsets.items() if time <= file.last}:
                    readings = READINGS.read(self._lake.files, file, ["time", *CONDITIONS])
                for name, time in own.items():
                    near = between(readings, time - _BEFORE_ONSET_US, onsets.pop(name) + _AFTER_ONSET_US)
                    rows.append({"event_id": name} | {it: _usual(near[it]) for it in near.column_names if it != "time"})
        return pa.Table.from_pylist(rows, ONSETS)


def _usual(column: pa.ChunkedArray) -> float | None:
    values = column.to_numpy()
    return float(np.median(values[values > 0])) if (values > 0).any() else None

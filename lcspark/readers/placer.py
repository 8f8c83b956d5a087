"""Turns one table's batches into readings in UTC, one well a table."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import pyarrow as pa

from lcspark.domain.tables import TIME
from lcspark.domain.times import MINUTE_US
from lcspark.readers.channels.interleaving import FeedCheck, check_one_well
from lcspark.readers.merge import rows_by_well
from lcspark.readers.plan.layout import Layout
from lcspark.readers.problems import Tally, counted
from lcspark.readers.profile import FileRule
from lcspark.readers.raw import Batch, RawLog, row_count
from lcspark.readers.rows import (
    NO_READING,
    RowMaker,
    Rows,
)
from lcspark.readers.times import clock
from lcspark.readers.times.timeline import Timeline

_MAX_ROWS_HELD = 1_000_000
_ROWS_FOR_DIRECTION = 20_000
_WELL, _TIME = pa.field("well", pa.string()), pa.field("time", TIME)


class Placer:
    """Turns one table's rows into readings in UTC, one well a table."""

    def __init__(self, zone: str | None, tally: Tally, live: bool = False, one_clock: bool = False) -> None:
        """With `one_clock` the rows' wells are tags of one well, so if any stamp gives seconds, all of them do."""
        self._tally, self._zone, self._live, self._one_clock = tally, zone, live, one_clock
        self._timelines: dict[int, Timeline] = defaultdict(lambda: Timeline(zone, tally, live))
        self._check = FeedCheck() if live else lambda _, table: check_one_well(table)
        self._held: Rows | None = None
        self._has_seconds = False
        self._rises = 0  # steps forward in time, less steps back

    def push(self, rows: Rows) -> Iterator[pa.Table]:
        if self._held is not None:
            rows = self._held.followed_by(rows)
        self._has_seconds = self._has_seconds or (self._one_clock and bool((rows.clock % MINUTE_US).any()))
        first = rows.clock[:_ROWS_FOR_DIRECTION]
        self._rises += int(np.sign(first[1:] - first[:-1]).sum())
        waiting = self._waiting(rows)
        self._held = rows.at(slice(-waiting, None)) if waiting else None
        yield from self._readings(rows.at(slice(-waiting)) if waiting else rows)

    def finish(self) -> Iterator[pa.Table]:
        if self._held is not None:
            yield from self._readings(self._held)
            self._held = None
        if unsure := sum(timeline.unsure for timeline in self._timelines.values()):
            self._tally.remarks.append(
                f"{counted(unsure, 'row')} lie in the hour that the clocks repeated, in an unclear order; "
                "they are taken as the first"
            )

    def _waiting(self, rows: Rows) -> int:
        """How many last rows depend on the next batch: those of one minute, or near a repeated hour."""
        if not len(stamps := rows.clock) or rows.elapsed is not None:
            return 0
        last = stamps[-1]
        self._has_seconds = self._has_seconds or (self._live and bool((stamps[-8:] % MINUTE_US).any()))
        near = self._zone is not None and not self._live and clock.near_repeated_hour(stamps[-1:], self._zone)[0]
        if not near and (last % MINUTE_US or self._has_seconds):
            return 0
        waiting = clock.near_repeated_hour(stamps, self._zone or "UTC") if near else stamps == last
        count = len(stamps) if waiting.all() else int(waiting[::-1].argmin())
        return count if count < _MAX_ROWS_HELD else 0

    def _readings(self, rows: Rows) -> Iterator[pa.Table]:
        self._tally.has_zone |= self._zone is not None or bool(rows.utc.any())
        wells = rows_by_well(rows.well)
        for place, which in wells:
            its = rows.at(which) if len(wells) > 1 else rows
            if self._one_clock and self._has_seconds:
                self._timelines[place].note_seconds()
            micros, keep = self._timelines[place].place(its.clock, its.utc, its.elapsed, newest_first=self._rises < 0)
            self._tally.drop(NO_READING, int(np.count_nonzero(keep & its.empty)))
            if count := int(np.count_nonzero(keep := keep & ~its.empty)):
                self._tally.rows += count
                table = its.readings.set_column(0, _TIME, _times(micros))
                table = table.add_column(0, _WELL, _repeated(rows.names[place], len(micros)))
                self._check(place, table := table if count == len(micros) else table.filter(keep))
                yield table


class LogReader:
    """Turns one table's batches into readings."""

    def __init__(self, log: RawLog, layout: Layout, rule: FileRule, tally: Tally, live: bool = False) -> None:
        self._maker, self._placer = RowMaker(log, layout, rule, tally), Placer(layout.timezone, tally, live)
        self.wanted = self._maker.wanted

    def push(self, batch: Batch) -> Iterator[pa.Table]:
        return self._placer.push(self._maker.rows(batch)) if row_count(batch) else iter(())

    def finish(self) -> Iterator[pa.Table]:
        return self._placer.finish()


def _times(micros: np.ndarray) -> pa.Array:
    return pa.Array.from_buffers(TIME, len(micros), [None, pa.py_buffer(np.ascontiguousarray(micros))])


@lru_cache(maxsize=8)
def _repeated(well: str, count: int) -> pa.Array:
    return pa.repeat(pa.scalar(well, pa.string()), count)

"""Reads one source by its plan, a batch at a time."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from lcspark.domain.errors import InputError
from lcspark.domain.tables import TIME
from lcspark.readers import clock
from lcspark.readers.formats import open_logs
from lcspark.readers.formats.delimited import WRONG_WIDTH
from lcspark.readers.layout import Layout, Plan
from lcspark.readers.merge import runs_by_well
from lcspark.readers.problems import Tally, counted, damage_refused
from lcspark.readers.profile import FileRule
from lcspark.readers.raw import Batch, RawLog
from lcspark.readers.rows import BAD_TIME, NO_READING, NO_WELL, STRAY_TIME, RowMaker, without_readings
from lcspark.readers.stamps import MINUTE
from lcspark.readers.survey import Opener
from lcspark.readers.timeline import FAR_TIME, Timeline

_MAX_ROWS_HELD = 1_000_000
_ROWS_FOR_DIRECTION = 20_000
_FAULTS = (WRONG_WIDTH, BAD_TIME, STRAY_TIME, NO_WELL)
_FEW_STRAYS = 10


class LogReader:
    """Turns one table's batches into readings, one well a table."""

    def __init__(self, log: RawLog, layout: Layout, rule: FileRule, tally: Tally, live: bool = False) -> None:
        self._maker = RowMaker(log, layout, rule, tally)
        self._tally, self._zone, self._live = tally, layout.timezone, live
        self._timelines: dict[int, Timeline] = defaultdict(lambda: Timeline(layout.timezone, tally, live))
        self._held: pa.Table | None = None
        self._has_seconds = False
        self._rises = 0  # steps forward in time, less steps back
        self.wanted = self._maker.wanted

    def push(self, batch: Batch) -> Iterator[pa.Table]:
        if not any(map(len, batch.values())):
            return
        rows = self._maker.rows(batch)
        if self._held is not None:
            rows = pa.concat_tables([self._held, rows], promote_options="default")
        self._rises += int(np.sign(np.diff(rows["clock"][:_ROWS_FOR_DIRECTION].to_numpy())).sum())
        ready = len(rows) - self._waiting(rows)
        self._held = rows.slice(ready) if ready < len(rows) else None
        yield from self._readings(rows.slice(0, ready))

    def finish(self) -> Iterator[pa.Table]:
        if self._held is not None:
            yield from self._readings(self._held)
            self._held = None
        if unsure := sum(timeline.unsure for timeline in self._timelines.values()):
            self._tally.remarks.append(
                f"{counted(unsure, 'row')} lie in the hour that the clocks repeated, with nothing to tell which pass; "
                "they are taken as the first"
            )

    def _waiting(self, rows: pa.Table) -> int:
        """How many last rows depend on the next batch: those of one minute, or near a repeated hour."""
        if not len(rows) or "elapsed" in rows.column_names:
            return 0
        stamps = rows["clock"].to_numpy()
        last = stamps[-1]
        self._has_seconds = self._has_seconds or bool((stamps[-8:] % MINUTE).any())
        near = self._zone is not None and not self._live and clock.near_repeated_hour(stamps[-1:], self._zone)[0]
        if not near and (last % MINUTE or (self._live and self._has_seconds)):
            return 0
        waiting = clock.near_repeated_hour(stamps, self._zone or "UTC") if near else stamps == last
        count = len(rows) if waiting.all() else int(waiting[::-1].argmin())
        return count if count < _MAX_ROWS_HELD else 0

    def _readings(self, rows: pa.Table) -> Iterator[pa.Table]:
        for place, its in runs_by_well(rows, rows["well"].to_numpy()):
            elapsed = its["elapsed"].to_numpy() if "elapsed" in its.column_names else None
            stamps, utc = its["clock"].to_numpy(), its["utc"].to_numpy()
            micros, keep = self._timelines[place].place(stamps, utc, elapsed, newest_first=self._rises < 0)
            channels = {channel: its[channel] for channel in self._maker.channels}
            empty = keep & without_readings(list(channels.values()), len(its))
            self._tally.drop(NO_READING, empty.sum())
            keep &= ~empty
            table = pa.table(
                {"well": pa.repeat(self._maker.wells[place], len(its)), "time": pa.array(micros, TIME), **channels}
            )
            if keep.any():
                self._tally.rows += int(keep.sum())
                yield table if keep.all() else table.filter(keep)


def read_plan(plan: Plan, tally: Tally, opener: Opener = open_logs) -> Iterator[pa.Table]:
    """Tables of `well`, `time` and the source's channels, each of one well. An InputError voids those already given."""
    if plan.problem:
        raise InputError(plan.problem.reason)
    with damage_refused():
        logs = opener(plan.source, plan.rule)
        for place, layout in plan.layouts.items():
            if place >= len(logs) or logs[place].signature != layout.signature:
                raise InputError("its header changed while it was being read; run the command again")
            reader = LogReader(logs[place], layout, plan.rule, tally)
            for batch in logs[place].batches(reader.wanted, tally):
                yield from reader.push(batch)
            yield from reader.finish()
    check_mostly_read(tally)


def check_mostly_read(tally: Tally) -> None:
    if tally.dropped[FAR_TIME] > max(_FEW_STRAYS, tally.rows / 100):
        raise InputError(
            f"it spans more than the limit: {tally.dropped[FAR_TIME]:,} rows are {FAR_TIME}; split the file"
        )
    lost = sum(tally.dropped[reason] for reason in _FAULTS)
    if lost > tally.rows or not tally.rows:
        raise InputError(
            f"{'most' if tally.rows else 'all'} of its rows are unusable ({'; '.join(tally.notes())}); "
            "`lcspark inspect` shows how it is read"
        )

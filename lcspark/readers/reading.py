"""Reads one source by its plan, a batch at a time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np
import pyarrow as pa

from lcspark.domain.errors import InputError
from lcspark.domain.tables import TIME
from lcspark.domain.times import MINUTE_US
from lcspark.readers.formats import open_logs
from lcspark.readers.formats.dialect import WRONG_WIDTH
from lcspark.readers.merge import rows_by_well
from lcspark.readers.plan.bundles import Bundle, Converted, KeptBundles, Member
from lcspark.readers.plan.layout import Layout, Plan
from lcspark.readers.plan.survey import Opener
from lcspark.readers.problems import Tally, counted, damage_refused
from lcspark.readers.profile import FileRule
from lcspark.readers.raw import Batch, RawLog, row_count
from lcspark.readers.rows import (
    BAD_TIME,
    NO_READING,
    NO_WELL,
    OPEN_ZONE,
    STRAY_TIME,
    RowMaker,
    Rows,
    doubts_on_units,
    too_high,
)
from lcspark.readers.times import clock
from lcspark.readers.times.timeline import FAR_TIME, Timeline

_MAX_ROWS_HELD = 1_000_000
_ROWS_FOR_DIRECTION = 20_000
_FAULTS = (WRONG_WIDTH, BAD_TIME, STRAY_TIME, NO_WELL, OPEN_ZONE)
_FEW_STRAYS = 10
_OF_ONE_FILE = ("well", "named_by", "origin", "stamp_style")  # what in a layout has no bearing on the rows
_MOST_WAYS = 32  # of reading one bundle, each of which converts all its rows
_WELL, _TIME = pa.field("well", pa.string()), pa.field("time", TIME)


class Placer:
    """Turns one table's rows into readings in UTC, one well a table."""

    def __init__(self, zone: str | None, tally: Tally, live: bool = False) -> None:
        self._tally, self._zone, self._live = tally, zone, live
        self._timelines: dict[int, Timeline] = defaultdict(lambda: Timeline(zone, tally, live))
        self._held: Rows | None = None
        self._has_seconds = False
        self._rises = 0  # steps forward in time, less steps back

    def push(self, rows: Rows) -> Iterator[pa.Table]:
        if self._held is not None:
            rows = self._held.followed_by(rows)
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
                f"{counted(unsure, 'row')} lie in the hour that the clocks repeated, with nothing to tell which pass; "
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
        wells = rows_by_well(rows.well)
        for place, which in wells:
            its = rows.at(which) if len(wells) > 1 else rows
            micros, keep = self._timelines[place].place(its.clock, its.utc, its.elapsed, newest_first=self._rises < 0)
            self._tally.drop(NO_READING, int(np.count_nonzero(keep & its.empty)))
            if count := int(np.count_nonzero(keep := keep & ~its.empty)):
                self._tally.rows += count
                table = its.readings.set_column(0, _TIME, _times(micros))
                table = table.add_column(0, _WELL, _repeated(rows.names[place], len(micros)))
                yield table if count == len(micros) else table.filter(keep)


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


def read_plans(
    plans: Sequence[Plan], opener: Opener = open_logs, kept: KeptBundles | None = None
) -> Iterator[tuple[Plan, Tally, Iterator[pa.Table]]]:
    """Each plan with its tally and what `read_plan` gives for it, far sooner for small files alike."""
    members = (kept or KeptBundles()).take([(plan.source, plan.rule) for plan in plans if not plan.problem])
    for plan in plans:
        tally, member = Tally(), None if plan.problem else next(members)
        yield plan, tally, read_member(plan, tally, member) if member else read_plan(plan, tally, opener)


def read_member(plan: Plan, tally: Tally, member: Member) -> Iterator[pa.Table]:
    """A file with a row to account for is read again alone."""
    layout = plan.layouts[0]
    converted = _converted(member.bundle, layout)
    rows = converted and converted.rows.at(member.bundle.sample.files[member.number])
    if converted is None or rows is None or not (converted.all_usable or rows.usable.all()):
        yield from read_plan(plan, tally)
        return
    tally.remarks += doubts_on_units(rows.readings, converted.high, layout)
    placer = Placer(layout.timezone, tally)
    yield from placer.push(rows if layout.well_column is not None else rows._replace(names=[layout.well]))
    yield from placer.finish()
    check_mostly_read(tally)


def _converted(bundle: Bundle, layout: Layout) -> Converted | None:
    """All of a bundle's rows, as files of this layout are read."""
    way = [value for name, value in layout if name not in _OF_ONE_FILE]
    for known, converted in bundle.converted:
        if known == way:
            return converted
    sample, converted = bundle.sample, None
    maker = RowMaker(sample.log, layout, sample.rule, tally := Tally())
    fits = layout.signature == sample.log.signature and sample.batch.keys() >= set(maker.wanted.positions())
    if fits and len(bundle.converted) < _MOST_WAYS:
        with suppress(InputError), damage_refused():
            rows = maker.all_rows(sample.batch, sample.stamps((layout.time, layout.date)), tally)
            high = [channel for channel in maker.channels if too_high(rows.readings, channel)]
            converted = None if tally.notes() else Converted(rows, bool(rows.usable.all()), high)
        bundle.converted.append((way, converted))
    return converted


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

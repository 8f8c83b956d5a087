"""Scores wells in one process, with no lake."""

import os
from collections import deque
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa

from lcspark import detector
from lcspark.domain.channels import CHANNELS, extras_among
from lcspark.domain.settings import WellSettings
from lcspark.domain.support.progress import Progress, no_progress
from lcspark.domain.tables import DAILY, EVENTS, READINGS, SCORES
from lcspark.domain.times import MINUTE_US, times
from lcspark.readers import WellReadings

SCAN_SCORES = pa.schema([*SCORES, *(READINGS.field(channel) for channel in CHANNELS)])
_EXTRA_STANDS_US = 5 * MINUTE_US  # the longest step of a log that is scored
_MOST_THREADS = 8
_PIECES_AHEAD = 3  # of each well that is being scored

Wells = Mapping[str, pa.Table | WellReadings]


@dataclass(frozen=True)
class Scan:
    scores: pa.Table  # with every channel, before cleaning; text columns are dictionary arrays
    events: pa.Table
    daily: pa.Table


class Totals:
    """The events and days of a scan's pieces, without their scores."""

    def __init__(self) -> None:
        self._events, self._daily = [EVENTS.empty_table()], [DAILY.empty_table()]

    def add(self, piece: Scan) -> None:
        self._events.append(piece.events)
        self._daily.append(piece.daily)

    @property
    def events(self) -> pa.Table:
        return pa.concat_tables(self._events).combine_chunks()

    @property
    def daily(self) -> pa.Table:
        return pa.concat_tables(self._daily).combine_chunks()


def scores_schema(wells: Wells) -> pa.Schema:
    extras = extras_among(name for table in wells.values() for name in table.column_names)
    return pa.schema([*SCAN_SCORES, *((name, pa.float64()) for name in extras)])


def scan_wells(wells: Wells, settings: Mapping[str, WellSettings], model: detector.Model) -> Scan:
    """With every score in memory."""
    scores, totals = [], Totals()
    for _, piece in scan_pieces(wells, settings, model):
        scores.append(piece.scores)
        totals.add(piece)
    return Scan(pa.concat_tables(scores), totals.events, totals.daily)


def scan_pieces(
    wells: Wells,
    settings: Mapping[str, WellSettings],
    model: detector.Model,
    progress: Progress = no_progress,
    most_threads: int = _MOST_THREADS,
) -> Iterator[tuple[str, Scan]]:
    """Each well's results, in order. While the caller uses them, each thread scores a few pieces more."""

    def go_on(well: str, rest: Iterator[Scan]) -> tuple[str, Iterator[Scan], Future[list[Scan]]]:
        return well, rest, threads.submit(lambda: list(islice(rest, _PIECES_AHEAD)))

    def pieces_of(well: str) -> Iterator[Scan]:
        extras, readings = {name: _Extra(name) for name in schema.names[len(SCAN_SCORES) :]}, wells[well]

        def tables() -> Iterator[pa.Table]:
            for table in readings.tables() if isinstance(readings, WellReadings) else [readings]:
                for extra in extras.values():
                    extra.add(table)
                yield table

        for scored in detector.score_well(well, tables(), model, settings[well]):
            yield _with_channels(scored, extras)

    schema = scores_schema(wells)
    count, done, total = min(os.cpu_count() or 1, most_threads), 0, sum(map(len, wells.values()))
    with ThreadPoolExecutor(count) as threads:  # the kernels release the interpreter
        waiting = (go_on(well, pieces_of(well)) for well in wells)
        started, readings = deque(islice(waiting, count)), 0
        while started:
            well, rest, scoring = started.popleft()
            pieces = scoring.result()
            if len(pieces) == _PIECES_AHEAD:
                started.appendleft(go_on(well, rest))
                readings = min(readings + sum(len(piece.scores) for piece in pieces), len(wells[well]))
            else:
                started.extend(islice(waiting, 1))
                done, readings = done + len(wells[well]), 0
            yield from ((well, piece) for piece in pieces)
            progress(done + readings, total)


class _Extra:
    """An extra column of one well, which need not have it."""

    def __init__(self, name: str) -> None:
        self._name, self._times, self._values = name, np.empty(0, np.int64), np.empty(0)

    def add(self, readings: pa.Table) -> None:
        if self._name in readings.column_names:
            known = ~np.isnan(values := readings[self._name].to_numpy())
            self._times = np.append(self._times, times(readings)[known])
            self._values = np.append(self._values, values[known])

    def at(self, moments: np.ndarray) -> pa.Array:
        """The latest reading, if it is recent. Earlier ones are then forgotten."""
        if not (len(self._times) and len(moments)):
            return pa.nulls(len(moments), pa.float64())
        rows = np.searchsorted(self._times, moments, "right") - 1
        found = pa.array(self._values[rows], mask=(rows < 0) | (moments - self._times[rows] > _EXTRA_STANDS_US))
        self._times, self._values = self._times[max(rows[-1], 0) :], self._values[max(rows[-1], 0) :]
        return found


def _with_channels(piece: detector.Scored, extras: Mapping[str, _Extra]) -> Scan:
    absent = pa.nulls(piece.scores.num_rows, pa.float64())
    channels = [pa.array(piece.channels[c], from_pandas=True) if c in piece.channels else absent for c in CHANNELS]
    channels += [extra.at(times(piece.scores)) for extra in extras.values()]
    return Scan(pa.table([*piece.scores.columns, *channels], [*SCAN_SCORES.names, *extras]), piece.events, piece.daily)

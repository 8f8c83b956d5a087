"""Scores wells in one process, with no lake."""

import os
from collections import deque
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa

from lcspark import detector
from lcspark.domain.channels import CHANNELS
from lcspark.domain.settings import WellSettings
from lcspark.domain.support.progress import Progress, no_progress
from lcspark.domain.tables import DAILY, EVENTS, READINGS, SCORES

SCAN_SCORES = pa.schema([*SCORES, *(READINGS.field(channel) for channel in CHANNELS)])
_MOST_THREADS = 8
_PIECES_AHEAD = 4  # of each well that is being scored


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


def scan_wells(wells: Mapping[str, pa.Table], settings: Mapping[str, WellSettings], model: detector.Model) -> Scan:
    """With every score in memory."""
    scores, totals = [], Totals()
    for _, piece in scan_pieces(wells, settings, model):
        scores.append(piece.scores)
        totals.add(piece)
    return Scan(pa.concat_tables(scores), totals.events, totals.daily)


def scan_pieces(
    wells: Mapping[str, pa.Table],
    settings: Mapping[str, WellSettings],
    model: detector.Model,
    progress: Progress = no_progress,
) -> Iterator[tuple[str, Scan]]:
    """Each well's results, in order. While the caller uses them, each thread scores a few pieces more."""

    def go_on(well: str, rest: Iterator[detector.Scored]) -> tuple[str, Iterator[detector.Scored], Future[list[Scan]]]:
        return well, rest, threads.submit(lambda: [_with_channels(scored) for scored in islice(rest, _PIECES_AHEAD)])

    count, done, total = min(os.cpu_count() or 1, _MOST_THREADS), 0, sum(map(len, wells.values()))
    with ThreadPoolExecutor(count) as threads:  # the kernels release the interpreter
        waiting = (go_on(well, detector.score_well(well, [wells[well]], model, settings[well])) for well in wells)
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


def _with_channels(piece: detector.Scored) -> Scan:
    absent = pa.nulls(piece.scores.num_rows, pa.float64())
    channels = [pa.array(piece.channels[c], from_pandas=True) if c in piece.channels else absent for c in CHANNELS]
    return Scan(pa.table([*piece.scores.columns, *channels], SCAN_SCORES.names), piece.events, piece.daily)

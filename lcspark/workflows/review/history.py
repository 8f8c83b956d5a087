"""A scored well, as the report and the search for similar events read it: a file at a time, from a lake or a scan."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from lcspark.domain.channels import extras_among, is_reading
from lcspark.domain.grid import BIN_US
from lcspark.domain.labels import VERDICTS
from lcspark.domain.rows import Row, by_well
from lcspark.domain.settings import WellSettings
from lcspark.domain.times import microseconds, times
from lcspark.lake import Lake
from lcspark.lake.intake import READINGS, readings_ledger
from lcspark.lake.scoring import scoring_ledger, scoring_tables
from lcspark.lake.series import DataFile, SeriesTable
from lcspark.lake.tables import NothingScored
from lcspark.readers.times.step import longest_wait_us
from lcspark.workflows.context.placing import WellContext, well_contexts
from lcspark.workflows.labels.verdicts import Scope, with_verdicts

_STEPS_SAMPLED = 1000


@dataclass(frozen=True)
class History:
    """Times are microseconds since 1970."""

    well: str
    settings: WellSettings
    first: int  # the start of its first scored bin
    last: int
    last_reading: int  # later than `last` where readings are waiting to be scored
    events: list[Row]  # in order, as in `judged_events`
    daily: list[Row]
    # Gives tables with `time` and some of the columns asked for. Each column comes in time order.
    read: Callable[[Collection[str]], Iterable[pa.Table]]
    extras: tuple[str, ...] = ()  # its extra columns

    def span(self, event: Row) -> tuple[int, int]:
        """From its onset to when it last showed."""
        return microseconds(event["onset_time"]), microseconds(event["last_seen_time"])


class Samples:
    """One column's values at given times, picked as a history goes by. In a gap they are NaN."""

    def __init__(self, column: str, at: np.ndarray) -> None:
        self.column, self.values = column, np.full(at.shape, np.nan)
        self._places = np.argsort(at, axis=None)
        self._at = at.flat[self._places]

    def add(self, table: pa.Table) -> None:
        if self.column in table.column_names and len(table) and self._at.size:
            wait_us = longest_wait_among(stamps := times(table))
            near = slice(*self._at.searchsorted([stamps[0], stamps[-1] + wait_us + 1]))
            rows = stamps.searchsorted(self._at[near], "right") - 1
            here = self._at[near] - stamps[rows] <= wait_us
            self.values.flat[self._places[near][here]] = table[self.column].take(rows[here]).to_numpy()


def longest_wait_among(stamps: np.ndarray) -> int:
    """By an even sample of their steps."""
    stride = len(stamps) // _STEPS_SAMPLED + 1
    return longest_wait_us(stamps[1::stride] - stamps[:-1:stride])


def lake_histories(lake: Lake, contexts: Mapping[str, WellContext] | None = None) -> list[History]:
    """From one commit of each ledger, so that a `nightly` in progress cannot tear them."""
    scored, readings = scoring_ledger(lake).whole_contents().wells, readings_ledger(lake).whole_contents().wells
    tables, verdicts = scoring_tables(""), by_well(lake.read("verdicts", VERDICTS).to_pylist())

    def rows_of(table: SeriesTable, files: Sequence[DataFile]) -> pa.Table:
        pieces = [table.conform(table.read(lake.files, file)) for file in files]
        return pa.concat_tables([table.empty, *pieces]).cast(table.schema)

    def read(scores: Sequence[DataFile], raw: Sequence[DataFile], columns: Collection[str]) -> Iterator[pa.Table]:
        for table, files in ((tables["scores"], scores), (READINGS, raw)):
            if wanted := [name for name in columns if is_reading(name) == (table is READINGS)]:
                yield from (table.read(lake.files, file, ["time", *wanted]) for file in files)

    histories, contexts = [], well_contexts(lake) if contexts is None else contexts
    for name, well in sorted(scored.items()):
        if (scores := well.files["scores"]) and name in readings and (raw := readings[name].files):
            events = rows_of(tables["events"], well.files["events"])
            judged = with_verdicts(
                events, pa.Table.from_pylist(verdicts[name], VERDICTS), {name: Scope.of(well, contexts[name])}
            )
            span = scores[0].first - BIN_US, scores[-1].last, raw[-1].last
            daily = rows_of(tables["daily"], well.files["daily"]).to_pylist()
            rows, extras = partial(read, scores, raw), extras_among(it for file in raw for it in file.extras)
            histories.append(History(name, well.settings, *span, judged.to_pylist(), daily, rows, extras))
    if not histories:
        raise NothingScored(lake)
    return histories

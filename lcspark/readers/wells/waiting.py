"""The files' tables, while they wait for the rest of their well. Those that memory has no room for wait on disk."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from lcspark.domain.times import DAY_US, times
from lcspark.readers.merge import rows_by_well
from lcspark.readers.wells.table_file import TableFile

WINDOW_ROWS = 65_536  # at most, unless one day has more

ByFile = dict[str, list[pa.Table]]  # one well's, in the order that they were read


class Day(NamedTuple):
    """The rows of one table that fall on one day."""

    number: int
    rows: int
    read: Callable[[], pa.Table]


Kept: TypeAlias = pa.Table | list[Day]


class Window(NamedTuple):
    """All that a well's files give for a stretch of time."""

    read: Callable[[], ByFile]
    day_before: Callable[[], ByFile] = dict
    is_in_memory: bool = False


class Waiting:
    def __init__(self, cells_in_memory: float = math.inf) -> None:
        self._room, self._file = cells_in_memory, TableFile()

    def keep(self, table: pa.Table) -> Kept:
        self._room -= table.num_rows * table.num_columns
        return table if self._room >= 0 else self._on_disk(table)

    def windows(self, files: Mapping[str, Sequence[Kept]]) -> Iterator[Window]:
        """In time order. A well that is all in memory is one window."""
        if all(isinstance(it, pa.Table) for kept in files.values() for it in kept):
            yield Window(lambda: {file: list(tables) for file, tables in files.items()}, is_in_memory=True)
            return
        by_day, rows = defaultdict[int, list[_Part]](list), Counter[int]()
        for place, (file, kept) in enumerate((file, it) for file, own in files.items() for it in own):
            for day in self._on_disk(kept) if isinstance(kept, pa.Table) else kept:
                by_day[day.number].append(_Part(place, file, day))
                rows[day.number] += day.rows
        for days in _runs_of_days(rows):
            parts = [part for day in days for part in by_day[day]]
            yield Window(partial(_read, parts), partial(_read, by_day.get(days[0] - 1, [])))

    def _on_disk(self, table: pa.Table) -> list[Day]:
        """By the day, so that a window reads only its own rows, in whatever order the file has them."""
        days = []
        for number, which in rows_by_well(times(table) // DAY_US):
            rows = table.take(which) if isinstance(which, np.ndarray) else table[which]
            days.append(Day(number, len(rows), self._file.add(rows)))
        return days


class _Part(NamedTuple):
    place: int  # of its table, among the well's
    file: str
    day: Day


def _runs_of_days(rows: Mapping[int, int]) -> list[list[int]]:
    runs, taken = list[list[int]](), 0
    for day in sorted(rows):
        if not runs or taken + rows[day] > WINDOW_ROWS:
            runs.append([])
            taken = 0
        runs[-1].append(day)
        taken += rows[day]
    return runs


def _read(parts: Sequence[_Part]) -> ByFile:
    files: ByFile = {}
    for (_, file), own in groupby(sorted(parts, key=lambda it: it.place), key=lambda it: (it.place, it.file)):
        files.setdefault(file, []).append(pa.concat_tables([part.day.read() for part in own]))
    return files

"""Where a well's windows are: its readings binned and cleaned as the detector does it, a piece at a time."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lcspark.detector.binning import Bins, ColumnBinner
from lcspark.detector.tracing import clean_channel
from lcspark.domain.channels import BAD_MARKS
from lcspark.domain.errors import InputError
from lcspark.domain.grid import BIN_US
from lcspark.domain.times import times
from lcspark.readers.channels.numbers import to_numbers
from lcspark.signals.cleaning import RAMP_MEMORY, SPIKE_MEMORY, STEP_MEMORY, remove_steps

LONGEST_BINS = 1_000_000  # of a window or a step: 58 days
_VALUES_AT_ONCE = 400_000  # enough to hide the cost of a call
_CLEANING_MEMORY = np.dtype([("spikes", SPIKE_MEMORY), ("ramps", RAMP_MEMORY), ("steps", STEP_MEMORY)])


class Piece(NamedTuple):
    series: np.ndarray  # (column, bin), with earlier bins in front; NaN if unknown
    ends: np.ndarray  # the place in `series` of each window's last bin
    times: np.ndarray  # of those bins


def chosen_columns(wanted: Sequence[str] | None, numeric: Sequence[str]) -> tuple[str, ...]:
    """By default all, but for the marks of bad readings."""
    if wanted is None:
        return tuple(name for name in numeric if name not in BAD_MARKS.values())
    names = list(wanted) if isinstance(wanted, Collection) and not isinstance(wanted, str) else []
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError('`columns` takes a list of one or more names, such as ["spp"]')
    for name in names:
        if name not in numeric:
            raise InputError(f"the readings have no numeric column {name!r}; they have {', '.join(numeric) or 'none'}")
    return tuple(dict.fromkeys(names))


@dataclass(frozen=True)
class Cut:
    """A window ends at every `step`-th bin since 1970, so that wells and runs agree on the times.

    It is full if each of its `length` bins has a value in some column.
    """

    columns: tuple[str, ...]
    length: int
    step: int
    clean: bool

    def __post_init__(self) -> None:
        for name, bins in (("length", self.length), ("step", self.step)):
            if isinstance(bins, bool) or not isinstance(bins, int | np.integer) or not 1 <= bins <= LONGEST_BINS:
                raise InputError(f"{name} must be a whole number of 5 s bins from 1 to {LONGEST_BINS:,}, not {bins!r}")
        if not isinstance(self.clean, bool | np.bool_):
            raise InputError(f"clean must be True or False, not {self.clean!r}")

    @property
    def inputs(self) -> list[str]:
        """The columns, and those that may mark their readings as bad."""
        return list(dict.fromkeys([*self.columns, *(BAD_MARKS[name] for name in self.columns if name in BAD_MARKS)]))

    def pieces(self, tables: Iterable[pa.Table], lead_in: int = 0) -> Iterator[Piece]:
        """The tables are in time order, and no time is split between two. Any cutting gives the same windows.

        `lead_in` asks for that many bins before each window's last, where the window has fewer.
        """
        history = max(self.length - 1, lead_in)
        past, known_before = np.empty((len(self.columns), 0)), 0
        memory = np.zeros(len(self.columns), _CLEANING_MEMORY)
        for bins in self._bins(tables):
            if not (count := len(bins.numbers)):
                continue
            series = np.empty((len(self.columns), past.shape[1] + count))
            series[:, : past.shape[1]], new = past, series[:, past.shape[1] :]
            is_known = np.zeros(count, np.bool_)
            for name, values, own in zip(self.columns, new, memory, strict=True):
                is_known |= ~np.isnan(bins.channels[name])
                values[:] = _cleaned(name, bins, own) if self.clean else bins.channels[name]
            places = np.arange(count)
            known_for = places - np.maximum.accumulate(np.where(is_known, -1 - known_before, places))
            ends = np.flatnonzero((known_for >= self.length) & (bins.numbers % self.step == 0))
            if len(ends):
                yield Piece(series, past.shape[1] + ends, bins.numbers[ends] * BIN_US)
            past, known_before = series[:, max(series.shape[1] - history, 0) :], int(known_for[-1])

    def _bins(self, tables: Iterable[pa.Table]) -> Iterator[Bins]:
        binner, at_once = ColumnBinner(self.columns), max(_VALUES_AT_ONCE // len(self.columns), 1)
        for table in tables:
            stamps, columns = _one_row_a_time(times(table), self._values(table))
            for first in range(0, len(stamps), at_once):
                rows = slice(first, first + at_once)
                yield binner.close(stamps[rows], {name: values[rows] for name, values in columns.items()})
        yield binner.close_last()

    def _values(self, table: pa.Table) -> dict[str, np.ndarray]:
        columns = {}
        for name in set(self.inputs).intersection(table.column_names):
            values = (to_numbers(table[name]).values if self.clean else table[name]).to_numpy()
            columns[name] = np.where(np.isfinite(values), values, np.nan)
        return columns


def _cleaned(name: str, bins: Bins, memory: np.void) -> np.ndarray:
    series = clean_channel(name, bins, memory["spikes"], memory["ramps"])
    return remove_steps(series, memory["steps"])[0] if name == "pit_volume" else series


def _one_row_a_time(stamps: np.ndarray, columns: dict[str, np.ndarray]) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The mean of a time's different values, which neither the rows' order nor a repeated row can change."""
    is_first = np.append(True, stamps[1:] > stamps[:-1])
    if is_first.all():
        return stamps, columns
    starts, groups, merged = np.flatnonzero(is_first), np.cumsum(is_first) - 1, {}
    for name, values in columns.items():
        rising = values[np.lexsort((values, stamps))]
        counts = ~np.isnan(rising) & (is_first | (rising != np.roll(rising, 1)))
        with np.errstate(invalid="ignore"):  # a time with no value gives NaN
            merged[name] = np.bincount(groups[counts], rising[counts], len(starts)) / np.bincount(
                groups[counts], None, len(starts)
            )
    return stamps[starts], merged

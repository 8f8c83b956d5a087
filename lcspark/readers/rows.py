"""One batch of raw cells to rows of numbers in stored units, each with its well and its stamp."""

from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcspark.domain import units
from lcspark.domain.channels import CHANNELS, UNITS
from lcspark.domain.errors import InputError
from lcspark.readers import limits, names
from lcspark.readers.header import check_same_well
from lcspark.readers.layout import Layout, Pick
from lcspark.readers.numbers import column_numbers
from lcspark.readers.problems import Tally, quoted
from lcspark.readers.profile import FileRule
from lcspark.readers.raw import Batch, Cells, Heading, RawLog, Wanted
from lcspark.readers.stamps import NO_TIME
from lcspark.readers.time_columns import stamps_of
from lcspark.readers.well_names import renamed, wells_in

NO_READING = "with no reading in any channel"
BAD_TIME = "whose time cannot be read"
STRAY_TIME = f"stamped before {limits.FIRST_YEAR} or after {limits.LAST_YEAR}"
NO_WELL = "with no well name"
_FIRST, _LAST = (np.datetime64(str(year), "us").astype(np.int64) for year in (limits.FIRST_YEAR, limits.LAST_YEAR + 1))
_ODD_ROWS_CHECKED = 50


class RowMaker:
    """Its tables hold `well` (a place in `wells`), `clock`, `utc`, perhaps `elapsed`, and the channels."""

    def __init__(self, log: RawLog, layout: Layout, rule: FileRule, tally: Tally) -> None:
        self._log, self._layout, self._rule, self._tally = log, layout, rule, tally
        self.channels = [channel for channel in CHANNELS if layout.channels.get(channel)]
        self._unchecked = list(self.channels)
        self.wells = [layout.well]
        self._places = {layout.well: 0}
        texts = {place for place in (layout.time, layout.date, layout.well_column) if place is not None}
        self.wanted = Wanted({pick.position for picks in layout.channels.values() for pick in picks}, texts)

    def rows(self, batch: Batch) -> pa.Table:
        stamps = stamps_of(self._log, self._rule, batch, (self._layout.time, self._layout.date))
        clock = stamps.resolve(self._layout.date_order)
        columns = {"well": self._well_places(batch, len(clock)), "clock": clock, "utc": stamps.utc}
        if stamps.elapsed is not None:
            columns["elapsed"] = stamps.elapsed
        keep = (clock >= _FIRST) & (clock < _LAST) & (columns["well"] >= 0)
        if keep.all():
            return pa.table(columns | self._checked(self._readings(batch, self._tally)))
        self._account_for({place: cells.filter(~keep) for place, cells in batch.items()}, clock[~keep])
        kept = {place: cells.filter(keep) for place, cells in batch.items()}
        readings = self._checked(self._readings(kept, self._tally))
        return pa.table({name: values[keep] for name, values in columns.items()} | readings)

    def _checked(self, readings: dict[str, Cells]) -> dict[str, Cells]:
        """A wrong unit often shows as values that no rig has."""
        for channel in [name for name in self._unchecked if readings[name].null_count < len(readings[name])]:
            self._unchecked.remove(channel)
            values, most = readings[channel], names.vocabulary()["implausible_above"][channel]
            if 2 * np.count_nonzero(values.to_numpy() > most) > len(values) - values.null_count:
                unit = self._layout.channels[channel][0].unit
                self._tally.remarks.append(
                    f"{channel} is mostly over {most:,} {UNITS[channel]}; "
                    f"if its unit is not {unit}, add --unit {channel}=UNIT"
                )
        return readings

    def _well_places(self, batch: Batch, count: int) -> np.ndarray:
        if self._layout.well_column is None:
            return np.zeros(count, np.int32)
        written, rows = wells_in(batch[self._layout.well_column])
        places = []
        for name in (renamed(name, self._rule) for name in written):
            if name and name not in self._places:
                self._places[name] = len(self.wells)
                self.wells.append(name)
            places.append(self._places.get(name, -1))
        return np.array(places, np.int32)[rows]

    def _readings(self, batch: Batch, tally: Tally) -> dict[str, Cells]:
        return {
            channel: reduce(
                _sum, (self._column(batch, channel, pick, tally) for pick in self._layout.channels[channel])
            )
            for channel in self.channels
        }

    def _column(self, batch: Batch, channel: str, pick: Pick, tally: Tally) -> Cells:
        numbers = column_numbers(self._log, self._rule, batch, pick.position, pick.unit)
        if numbers.unreadable:
            tally.blanked[channel] += numbers.unreadable
            tally.examples.setdefault(channel, quoted(numbers.example))
        values, conversion = numbers.values, units.conversion(pick.unit, channel)
        if conversion is None:
            raise InputError(f"{quoted(pick.unit)} is not a known unit of {channel}; add --unit {channel}=UNIT")
        if conversion.inverse:  # zero minutes a metre is how a rig says that it is not drilling
            return pc.if_else(pc.equal(values, 0.0), 0.0, pc.divide(conversion.factor, values))
        return values if conversion.factor == 1 else pc.multiply(values, conversion.factor)

    def _account_for(self, odd: Batch, clock: np.ndarray) -> None:
        empty = without_readings(list(self._readings(odd, Tally()).values()), len(clock))
        self._tally.drop(NO_READING, empty.sum())
        stray = (clock < _FIRST) | (clock >= _LAST)
        for reason, rows in ((BAD_TIME, clock == NO_TIME), (STRAY_TIME, stray & (clock != NO_TIME)), (NO_WELL, ~stray)):
            if (rows := np.flatnonzero(rows & ~empty)).size:
                places = [place for place in (self._layout.date, self._layout.time) if place is not None]
                stamp = " ".join(
                    odd[place][rows[0] : rows[0] + 1].cast(pa.string())[0].as_py() or "" for place in places
                )
                self._tally.drop(reason, len(rows), stamp)
        for row in np.flatnonzero(clock == NO_TIME)[:_ODD_ROWS_CHECKED]:
            check_same_well([str(odd[place][row].as_py() or "") for place in sorted(odd)], self._log.well)
            for channel in self.channels:
                for pick in self._layout.channels[channel]:
                    _check_is_no_new_header(odd[pick.position][row].as_py(), channel, self._log.headings[pick.position])


def _check_is_no_new_header(cell: object, channel: str, heading: Heading) -> None:
    """Exports pasted end to end may change their columns or units on the way."""
    if not isinstance(cell, str) or names.claimed_by(cell, heading.text):
        return
    named = {it.channel for it in names.meanings(cell) if it.channel in CHANNELS and not it.vague}
    unit = names.stated_unit(cell, None, channel) if named else names.bare_unit(cell)
    now, before = (
        units.conversion(it or "", channel) for it in (unit, names.stated_unit(heading.text, heading.unit, channel))
    )
    if (named and channel not in named) or (now and before and now != before):
        raise InputError(
            f"its header changes part-way, from {quoted(heading.text)} to {quoted(cell)}; split the file there"
        )


def without_readings(channels: list[Cells], count: int) -> np.ndarray:
    if not channels or any(values.null_count == 0 for values in channels):
        return np.zeros(count, bool)
    return reduce(np.logical_and, (np.asarray(values.is_null()) for values in channels), np.ones(count, bool))


def _sum(first: Cells, second: Cells) -> Cells:
    """A pump that reports nothing adds nothing."""
    return pc.coalesce(pc.add(first, second), first, second)

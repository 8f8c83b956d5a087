"""One well's files as one run of readings, a window at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from lcspark.domain.channels import LOSS_CHANNELS, readings_among
from lcspark.domain.times import ALWAYS, DAY_US, NEVER, between, times
from lcspark.readers.channels.interleaving import any_overlap, with_one_depth
from lcspark.readers.long.sums import is_term, summed
from lcspark.readers.merge import disagreement, merge_well
from lcspark.readers.problems import counted
from lcspark.readers.wells.waiting import ByFile, Window

_JOINED_AT_ONCE_US = 7 * DAY_US


class Piece(NamedTuple):
    first: int
    last: int
    rows: int
    read: Callable[[], pa.Table]


@dataclass(frozen=True)
class WellReadings:
    """As a table of `well`, `time` rising and the channels that it has values for, which need not fit in memory."""

    column_names: list[str]
    pieces: list[Piece]

    def __len__(self) -> int:
        return sum(piece.rows for piece in self.pieces)

    def tables(self, first: int = ALWAYS, last: int = NEVER) -> Iterator[pa.Table]:
        """Both times are included."""
        for piece in self.pieces:
            if piece.first <= last and first <= piece.last:
                table = (
                    piece.read() if first <= piece.first and piece.last <= last else between(piece.read(), first, last)
                )
                for name in set(self.column_names).difference(table.column_names):
                    table = table.append_column(name, pa.nulls(len(table), pa.float64()))
                yield table.select(self.column_names)

    def whole(self) -> pa.Table:
        return pa.concat_tables(self.tables())


class _Merged(NamedTuple):
    table: pa.Table
    repeats: int
    conflicts: int
    depths_left_out: int
    logs_overlap: bool


def merged_well(well: str, windows: Iterable[Window], notes: list[str]) -> WellReadings:
    """A window on disk is merged here for the notes, and again each time that it is read."""
    pieces, present, clash = [], set[str](), None
    repeats = conflicts = depths = 0
    for window in windows:
        merged = _merged(files := window.read(), window)
        repeats, conflicts = repeats + merged.repeats, conflicts + merged.conflicts
        depths += merged.depths_left_out
        if merged.logs_overlap and not conflicts and not clash:
            clash = disagreement(files)
        table = merged.table
        present |= {name for name in readings_among(table.column_names) if table[name].null_count < len(table)}
        pieces.append(_piece(table, partial(table.slice, 0) if window.is_in_memory else partial(_merged_again, window)))
    if depths:
        notes.append(f"{well}: its logs give different depths for the same time; left out {counted(depths, 'depth')}")
    if clash and not conflicts:
        notes.append(
            f"{well}: {clash[1]} and {clash[2]} give different {clash[0]} for the same time: is this one well?"
        )
    if repeats:
        doubt = f"; the later won over {counted(conflicts, 'different pit or returns reading')}: is this one well?"
        notes.append(f"{well}: joined {counted(repeats, 'row')} to others of the same time{doubt if conflicts else ''}")
    if present.isdisjoint(LOSS_CHANNELS):
        notes.append(f"{well}: it has no pit volume or return flow, so it cannot be scored")
    return WellReadings(["well", "time", *readings_among(present)], pieces)


def joined_copies(well: str, copies: Sequence[WellReadings]) -> WellReadings:
    """A later one overrides an earlier one."""

    def read(period: int) -> pa.Table:
        first = period * _JOINED_AT_ONCE_US
        logs = [list(copies[place].tables(first, first + _JOINED_AT_ONCE_US - 1)) for place in sorted(having[period])]
        rows = merge_well([pa.concat_tables(tables) for tables in logs]).table
        return rows.set_column(0, "well", pa.repeat(well, len(rows)))

    having = defaultdict[int, set[int]](set)
    for place, copy in enumerate(copies):
        for piece in copy.pieces:
            for period in range(piece.first // _JOINED_AT_ONCE_US, piece.last // _JOINED_AT_ONCE_US + 1):
                having[period].add(place)
    pieces = [_piece(rows, partial(read, period)) for period in sorted(having) if len(rows := read(period))]
    return WellReadings(["well", "time", *readings_among(name for it in copies for name in it.column_names)], pieces)


def _piece(table: pa.Table, read: Callable[[], pa.Table]) -> Piece:
    return Piece(table["time"][0].value, table["time"][-1].value, len(table), read)


def _merged_again(window: Window) -> pa.Table:
    return _merged(window.read(), window).table


def _merged(files: ByFile, window: Window) -> _Merged:
    logs = [table for tables in files.values() for table in tables]
    table = pa.concat_tables(logs, promote_options="default")
    merged, repeats, conflicts = merge_well([table])
    overlap = len(logs) > 1 and any_overlap(times(table), logs)
    logs, depths = with_one_depth(logs) if overlap else (logs, 0)
    rows = merged = merge_well(logs).table if depths else merged
    if any(map(is_term, rows.column_names)) and (before := window.day_before()):  # a sum holds its terms for hours
        earlier = merge_well([table for tables in before.values() for table in tables]).table
        rows = pa.concat_tables([earlier, merged], promote_options="default")
    return _Merged(summed(rows).slice(len(rows) - len(merged)), repeats, conflicts, depths, overlap)

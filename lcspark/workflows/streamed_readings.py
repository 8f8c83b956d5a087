"""What `scan` would make of a table in memory, for rows that come sorted, a piece at a time."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from lcspark.domain.channels import CHANNELS
from lcspark.domain.tables import TIME
from lcspark.domain.times import times
from lcspark.readers import Tally
from lcspark.readers.merge import merge_well
from lcspark.readers.numbers import to_numbers
from lcspark.readers.reading import Placer
from lcspark.readers.rows import Rows, without_readings
from lcspark.readers.well_names import wells_in

_LEAST_ROWS = 32_768  # a stray stamp is told by the middle of a well's first piece


def well_names(wells: pd.Series) -> pd.Series:
    names, rows = wells_in(pa.array(wells))
    return pd.Series(np.array(names, object)[rows])


def readings_in(well: str, pieces: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """One row a time, without null markers, empty rows or stray stamps."""
    placer = Placer(None, Tally())
    for piece in _with_whole_times(pieces):
        channels = {name: to_numbers(piece[name]).values for name in piece.column_names if name in CHANNELS}
        count, empty = len(piece), without_readings(list(channels.values()), len(piece))
        readings, places = pa.table({"time": piece["time"], **channels}), np.full(count, 0 if well else -1)
        rows = Rows(readings, [well], places, times(piece), np.ones(count, bool), empty, None)
        usable = np.flatnonzero(rows.usable)
        if len(usable) and (placed := [*placer.push(rows.at(usable)), *placer.finish()]):
            yield merge_well(placed).table


def _with_whole_times(pieces: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """The rows of a piece's last time wait for the next, which may repeat it."""
    waiting: list[pa.Table] = []
    for piece in pieces:
        waiting.append(piece.set_column(piece.column_names.index("time"), "time", piece["time"].cast(TIME)))
        if sum(map(len, waiting)) >= _LEAST_ROWS:
            stamps = times(rows := pa.concat_tables(waiting))
            if ready := int(np.searchsorted(stamps, stamps[-1])):
                yield rows.slice(0, ready)
                waiting = [rows.slice(ready)]
    yield pa.concat_tables(waiting)

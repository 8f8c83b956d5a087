"""Many small runs of rows in few files. A file costs a flush or a request to write, and another to read."""

import pyarrow as pa

from lcspark.domain.times import times
from lcspark.lake.series import DataFile, SeriesTable, new_file_name
from lcspark.lake.store import Store

SMALL_ROWS = 10_000  # more are worth a file of their own
_MOST_WAITING_ROWS = 50_000


class SharedFiles:
    """Each file holds one well's runs, end to end. They can be read once `write` has been called."""

    def __init__(self, store: Store, table: SeriesTable) -> None:
        self._store, self._table = store, table
        self._waiting: dict[str, tuple[list[pa.Table], DataFile]] = {}  # by well, with the last run's place
        self._rows = 0

    def add(self, well: str, rows: pa.Table) -> DataFile:
        """`rows` are in time order."""
        if self._rows > _MOST_WAITING_ROWS:
            self.write()
        runs, before = self._waiting.get(well) or ([], DataFile(name=new_file_name(), size=0, rows=0))
        first, last = times(rows)[[0, -1]].tolist()
        start = (before.start or 0) + before.rows
        place = DataFile(name=before.name, size=0, rows=len(rows), first=first, last=last, start=start)
        runs.append(rows)
        self._waiting[well], self._rows = (runs, place), self._rows + len(rows)
        return place

    def write(self) -> None:
        for runs, place in self._waiting.values():
            self._table.write(self._store, pa.concat_tables(runs, promote_options="default"), place.name)
        self._waiting, self._rows = {}, 0

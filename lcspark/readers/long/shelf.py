"""Tables put by until their turn: in memory up to a limit, and beyond it in a temporary file."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from typing import Generic, TypeVar

import pyarrow as pa

from lcspark.readers import limits
from lcspark.readers.wells.table_file import TableFile

MEMORY_BYTES = 96 * limits.MB
_JOINED_ROWS = 250_000

Key = TypeVar("Key", bound=Hashable)


class Shelf(Generic[Key]):
    def __init__(self) -> None:
        self._pieces: dict[Key, list[pa.Table | Callable[[], pa.Table]]] = defaultdict(list)
        self._room = MEMORY_BYTES
        self._file = TableFile()

    def __iter__(self) -> Iterator[Key]:
        return iter(self._pieces)

    def add(self, key: Key, piece: pa.Table) -> None:
        self._room -= piece.nbytes
        self._pieces[key].append(piece if self._room >= 0 else self._file.add(piece))

    def tables(self, key: Key) -> Iterator[pa.Table]:
        """In the order that they were added. Small neighbours with the same types are joined."""
        waiting, rows = list[pa.Table](), 0
        for held in self._pieces.get(key, ()):
            piece = held if isinstance(held, pa.Table) else held()
            if waiting and (rows >= _JOINED_ROWS or piece.schema != waiting[0].schema):
                yield pa.concat_tables(waiting)
                waiting, rows = [], 0
            waiting.append(piece)
            rows += len(piece)
        if waiting:
            yield pa.concat_tables(waiting)

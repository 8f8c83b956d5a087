"""A well's rows in one table, kept in order as a list of immutable Parquet files.

The tables have no partitions: each file holds one well, and the Delta log has its name and time range. Readers skip
files as they would partitions, and a well's name never becomes a path.
"""

import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pydantic.dataclasses

from lcspark.domain.channels import extras_among
from lcspark.domain.times import Span, times
from lcspark.lake.store import Store

FILE_ROWS = 100_000  # six days at 5 s: few files a year, yet cheap to rewrite for one more day


# A ledger holds one for every file of every night, and a BaseModel takes several times the memory.
@pydantic.dataclasses.dataclass(frozen=True, slots=True, kw_only=True)
class DataFile:
    name: str
    size: int
    rows: int
    first: int = 0  # microseconds since 1970, where the table has a `time`
    last: int = 0
    start: int | None = None  # if the file is shared, where in it these rows begin
    extras: tuple[str, ...] = ()  # its extra columns


def new_file_name() -> str:
    """A name of its own, so that a retried or speculative task never touches another's file."""
    return f"{uuid.uuid4().hex}.parquet"


def span_of(files: Sequence[DataFile]) -> Span:
    return min(file.first for file in files), max(file.last for file in files)


def repeated(text: str, count: int) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(np.zeros(count, np.int32), [text])


@dataclass(frozen=True)
class SeriesTable:
    name: str
    schema: pa.Schema = field(hash=False)
    file_rows: int | None = None  # if not FILE_ROWS
    takes_extras: bool = False  # a file may have extra columns, after those of `schema`

    def with_extras(self, names: Iterable[str]) -> "SeriesTable":
        """With a column for each extra one among `names`."""
        extras = extras_among(names) if self.takes_extras else ()
        return _widened(self, extras) if extras else self

    def path(self, file: DataFile) -> str:
        return f"{self.name}/{file.name}"

    @cached_property
    def _text(self) -> list[str]:
        return [column.name for column in self.schema if column.type == pa.string()]

    @cached_property
    def _coded(self) -> pa.Schema:
        """Text repeats down a column, so in memory it stays dictionary-coded."""
        text = pa.dictionary(pa.int32(), pa.string())
        return pa.schema([column.with_type(text) if column.type == pa.string() else column for column in self.schema])

    @cached_property
    def empty(self) -> pa.Table:
        return self.conform(self.schema.empty_table())

    def conform(self, rows: pa.Table) -> pa.Table:
        """This table's columns, null where `rows` lacks one, and any extra ones that it has."""
        if rows.schema == self._coded:
            return rows
        present = set(rows.column_names)
        coded = self.with_extras(present)._coded
        columns = [
            rows[column.name] if column.name in present else pa.nulls(rows.num_rows, column.type) for column in coded
        ]
        return pa.Table.from_arrays(columns, schema=coded)  # which casts only those of another type

    def read(self, store: Store, file: DataFile, columns: Sequence[str] | None = None) -> pa.Table:
        """Columns that hold no value may be left out."""
        if file.start is not None:
            rows = _shared_file(self, store, file.name).slice(file.start, file.rows)
            return rows if columns is None else rows.select([name for name in columns if name in rows.column_names])
        with store.filesystem.open_input_file(self.path(file)) as stream:
            footer = pq.read_metadata(stream)
            wanted = [name for name in columns_with_values(footer) if columns is None or name in columns]
            text = [name for name in wanted if name in self._text]  # an older file may lack some
            parquet = pq.ParquetFile(stream, metadata=footer, read_dictionary=text, pre_buffer=not store.is_local)
            return parquet.read(wanted, use_threads=False)

    def cut(self, store: Store, file: DataFile, first: int, last: int) -> list[DataFile]:
        """Its rows before `first`, those up to `last`, and the rest, as far as there are any. Nothing is written."""
        if (first <= file.first and file.last <= last) or file.last < first or last < file.first:
            return [file]
        stamps = times(self.read(store, file, ["time"]))
        bounds = np.unique([0, *np.searchsorted(stamps, [first, last + 1]), len(stamps)]).tolist()
        return [
            DataFile(
                name=file.name,
                size=0,
                rows=stop - start,
                first=stamps[start],
                last=stamps[stop - 1],
                start=(file.start or 0) + start,
            )
            for start, stop in pairwise(bounds)
        ]

    def write(self, store: Store, rows: pa.Table, name: str | None = None) -> DataFile:
        return self.with_extras(rows.column_names)._write(store, [rows], name or new_file_name())

    def join(self, store: Store, files: Sequence[DataFile]) -> DataFile:
        """One file with the rows of these, which are read one at a time."""
        widest = self.with_extras(name for file in files for name in file.extras)
        return widest._write(store, (self.read(store, file) for file in files), new_file_name())

    def _write(self, store: Store, pieces: Iterable[pa.Table], name: str) -> DataFile:
        timed, content, count, ends = "time" in self.schema.names, pa.BufferOutputStream(), 0, list[int]()
        with pq.ParquetWriter(
            content,
            self._coded,
            compression="zstd",
            use_dictionary=self._text,
            column_encoding={"time": "DELTA_BINARY_PACKED"} if timed else None,
            store_schema=False,  # else readers would be handed our dictionary types
        ) as writer:
            for rows in pieces:
                writer.write_table(self.conform(rows).unify_dictionaries(), row_group_size=2 * FILE_ROWS)
                ends += times(rows)[[0, -1]].tolist() if timed else [0]
                count += len(rows)
        extras = extras_among(self.schema.names)
        file = DataFile(name=name, size=content.tell(), rows=count, first=ends[0], last=ends[-1], extras=extras)
        store.write(self.path(file), content.getvalue(), is_new=True)
        return file


@lru_cache(maxsize=64)
def _widened(table: SeriesTable, extras: tuple[str, ...]) -> SeriesTable:
    added = [pa.field(name, pa.float64()) for name in extras if name not in table.schema.names]
    return replace(table, schema=pa.schema([*table.schema, *added]))


@lru_cache(maxsize=8)
def _shared_file(table: SeriesTable, store: Store, name: str) -> pa.Table:
    """Its runs are mostly wanted one after another, and no file ever changes."""
    return table.conform(table.read(store, DataFile(name=name, size=0, rows=0)))


def columns_with_values(metadata: pq.FileMetaData) -> list[str]:
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]

    def all_null(column: pq.ColumnChunkMetaData) -> bool:
        return column.statistics is not None and column.statistics.null_count == column.num_values

    names = metadata.schema.names
    return [name for index, name in enumerate(names) if not all(all_null(group.column(index)) for group in groups)]


class SeriesWriter:
    """Builds a well's list of files, front to back, from old files and new rows.

    It holds at most twice `file_rows`. New rows take in a small file just before them, so nights do not pile up files.
    """

    def __init__(self, store: Store, table: SeriesTable) -> None:
        self._store, self._table = store, table
        self._file_rows = table.file_rows or FILE_ROWS
        self._files: list[DataFile] = []
        self._waiting = table.empty

    @property
    def rows(self) -> int:
        return sum(file.rows for file in self._files) + self._waiting.num_rows

    def keep(self, file: DataFile) -> None:
        self._write_waiting()
        self._files.append(file)

    def keep_rows(self, files: Sequence[DataFile], start: int, stop: int) -> None:
        """The rows of `files` with these positions. Only a file that is kept in part is read."""
        for file in files:
            first, end = max(start, 0), min(stop, file.rows)
            if end - first == file.rows:
                self.keep(file)
            elif end > first:
                self.add(self._table.read(self._store, file).slice(first, end - first))
            start, stop = start - file.rows, stop - file.rows

    def add(self, rows: pa.Table) -> None:
        if not rows.num_rows:
            return
        table = self._table
        if not self._waiting.num_rows and self._files and self._files[-1].rows < self._file_rows:
            self._waiting = table.conform(table.read(self._store, self._files.pop()))
        self._waiting = pa.concat_tables([self._waiting, table.conform(rows)], promote_options="default")
        while self._waiting.num_rows >= 2 * self._file_rows:
            self._files.append(table.write(self._store, self._waiting.slice(0, self._file_rows)))
            self._waiting = self._waiting.slice(self._file_rows)

    def finish(self) -> tuple[DataFile, ...]:
        self._write_waiting()
        return tuple(self._files)

    def _write_waiting(self) -> None:
        if self._waiting.num_rows:
            self._files.append(self._table.write(self._store, self._waiting))
            self._waiting = self._table.empty

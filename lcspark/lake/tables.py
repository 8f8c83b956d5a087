"""A lake's tables, as readers and the keepers of small tables see them."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

import pyarrow as pa
import pyarrow.fs

from lcspark.domain.errors import InputError
from lcspark.lake.store import Store

if TYPE_CHECKING:
    import pyarrow.dataset
    from deltalake import DeltaTable

FORMAT = 2  # rises with each release that stores something more, which an older one would drop
PRIVATE = "_lcspark"  # the folder of everything that is not for users to read
PROBES = f"{PRIVATE}/probes"  # a driver leaves a file here for its executors to find
_FORMAT_FILE = f"{PRIVATE}/format.json"
_ATTEMPTS = 50  # each lost attempt is another writer's commit

Outcome = TypeVar("Outcome")


class Overtaken(Exception):
    """Another writer committed between this one's reading and its commit, which therefore changed nothing."""


class NothingScored(InputError):
    def __init__(self, lake: "Lake") -> None:
        super().__init__(f"nothing in {lake.uri} has been scored; run `lcspark nightly` first")


def until_not_overtaken(attempt: Callable[[], Outcome]) -> Outcome:
    """There are no locks, so a dead run blocks nobody: the loser of a race reads again and repeats its work."""
    for _ in range(_ATTEMPTS):
        try:
            return attempt()
        except Overtaken:
            continue
    raise OSError(f"other writers committed first {_ATTEMPTS} times in a row; run again when the lake is quieter")


@contextmanager
def racing() -> Iterator[None]:
    """Turn a lost Delta commit into `Overtaken`."""
    from deltalake.exceptions import CommitFailedError

    try:
        yield
    except CommitFailedError as error:
        raise Overtaken from error


def storable(text: str) -> str:
    """A file's name can hold bytes that are not UTF-8, which no table can. They are spelled out."""
    return text.encode(errors="backslashreplace").decode()


class Lake:
    """Opening or reading a lake writes nothing. With `create`, one that is not there yet appears at its first write."""

    def __init__(self, uri: str | os.PathLike[str], *, create: bool = False) -> None:
        self.files = Store(uri)
        self.uri = self.files.uri
        try:
            marker = self.files.read(_FORMAT_FILE)
        except OSError as error:
            raise InputError(f"cannot reach {self.uri}; check the address and your access to it ({error})") from None
        if marker is None and not create:
            raise InputError(f"there is no lake at {self.uri}; check --lake, or start one with `lcspark ingest`")
        self._format = _format_of(marker, self.uri)

    def table_names(self) -> list[str]:
        return [name for name in self.files.names() if name != PRIVATE and self.files.has_folder(f"{name}/_delta_log")]

    def has(self, name: str) -> bool:
        return self.delta(name) is not None

    def dataset(self, name: str, schema: pa.Schema | None = None) -> "pyarrow.dataset.Dataset":
        """The table as it is now, with nulls for any column of `schema` that it has not gained yet.

        A filter on `well` or `time` opens only the files that can match.
        """
        table = self.delta(name)
        if table is None:
            known = ", ".join(self.table_names()) or "none"
            raise InputError(f"{self.uri} has no table {name!r}; its tables are: {known}")
        return self._dataset(name, table, schema)

    def read(self, name: str, schema: pa.Schema | None = None) -> pa.Table:
        """All of a small table. Given its `schema`, a table that is not there yet reads as empty."""
        if schema is not None and not self.has(name):
            return schema.empty_table()
        return self.dataset(name, schema).to_table()

    def append(self, name: str, rows: pa.Table) -> None:
        """Add rows, and any new columns, in one commit."""
        from deltalake import write_deltalake

        def attempt() -> None:
            with racing():
                write_deltalake(self.ensure(name, rows.schema), rows, mode="append", schema_mode="merge")

        until_not_overtaken(attempt)

    def replace(self, name: str, rows: pa.Table) -> None:
        """Swap all rows and columns in one commit."""
        self._overwrite(name, rows.schema, lambda _: rows)

    def update(self, name: str, schema: pa.Schema, change: Callable[[pa.Table], pa.Table]) -> None:
        """Swap a small table for `change(its rows)`. If another writer gets in between, `change` is called again."""
        self._overwrite(name, schema, lambda table: change(self._dataset(name, table, schema).to_table()))

    def _overwrite(self, name: str, schema: pa.Schema, rows_for: Callable[["DeltaTable"], pa.Table]) -> None:
        from deltalake import CommitProperties, write_deltalake

        def attempt() -> None:
            table, once = self.ensure(name, schema), CommitProperties(max_commit_retries=0)
            with racing():
                write_deltalake(
                    table, rows_for(table), mode="overwrite", schema_mode="overwrite", commit_properties=once
                )

        until_not_overtaken(attempt)

    def _dataset(self, name: str, table: "DeltaTable", schema: pa.Schema | None) -> "pyarrow.dataset.Dataset":
        if schema is not None:
            schema = pa.schema([*schema, *(column for column in _columns(table) if column.name not in schema.names)])
        folder = pyarrow.fs.SubTreeFileSystem(name, self.files.filesystem)
        return table.to_pyarrow_dataset(filesystem=folder, schema=schema)

    def add_columns(self, name: str, schema: pa.Schema) -> None:
        """Give the table, if there is one, the columns of `schema` that it lacks. No file is rewritten."""
        from deltalake import CommitProperties, Schema

        def attempt() -> None:
            if (table := self.delta(name)) is not None and (new := new_columns(table, schema)):
                self.mark_format()
                with racing():
                    fields = Schema.from_arrow(pa.schema(new)).fields
                    table.alter.add_columns(fields, commit_properties=CommitProperties(max_commit_retries=0))

        until_not_overtaken(attempt)

    def mark_format(self) -> None:
        """Comes before any commit, so that an older release refuses the lake from then on."""
        # Read again, so as never to lower what a newer release has marked since this lake was opened.
        if self._format < FORMAT and _format_of(self.files.read(_FORMAT_FILE), self.uri) < FORMAT:
            self.files.write(_FORMAT_FILE, json.dumps({"format": FORMAT}).encode())
        self._format = FORMAT

    def delta(self, name: str) -> "DeltaTable | None":
        """A snapshot of the table, or None if there is none."""
        # deltalake is imported late throughout, because Spark's tasks need only the files.
        from deltalake import DeltaTable
        from deltalake.exceptions import TableNotFoundError

        if self.files.is_local and not self.files.has_folder(f"{name}/_delta_log"):
            return None
        try:
            return DeltaTable(f"{self.uri}/{name}", storage_options=self.files.delta_options)
        except TableNotFoundError:
            return None

    def ensure(self, name: str, schema: pa.Schema) -> "DeltaTable":
        """A snapshot to commit on. The table is created empty if need be."""
        from deltalake import CommitProperties, DeltaTable
        from deltalake.exceptions import DeltaError

        self.mark_format()
        if (table := self.delta(name)) is not None:
            return table
        try:
            return DeltaTable.create(
                f"{self.uri}/{name}",
                schema,
                configuration={"delta.checkpointInterval": "10"},  # opening a table replays at most ten commits
                storage_options=self.files.delta_options,
                commit_properties=CommitProperties(max_commit_retries=0),
            )
        except DeltaError:
            if (table := self.delta(name)) is None:
                raise
            return table  # another writer created it first


def new_columns(table: "DeltaTable", schema: pa.Schema) -> list[pa.Field]:
    stored = _columns(table).names
    return [column for column in schema if column.name not in stored]


def _columns(table: "DeltaTable") -> pa.Schema:
    return pa.schema(table.schema().to_arrow())


def _format_of(marker: bytes | None, uri: str) -> int:
    """0 for a lake that is not there yet. A newer format is refused."""
    try:
        found = 0 if marker is None else int(json.loads(marker)["format"])
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{uri}/{_FORMAT_FILE} is damaged; restore it from a backup") from None
    if found > FORMAT:
        raise InputError(f"{uri} is a lake of format {found}, and this version reads up to {FORMAT}; upgrade lcspark")
    return found

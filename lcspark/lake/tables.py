"""A lake's tables, as readers and the keepers of small tables see them."""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Literal, TypeVar

import pyarrow as pa
import pyarrow.fs

from lcspark.domain.errors import InputError
from lcspark.domain.support.secrets import without_secrets
from lcspark.lake import edits
from lcspark.lake.log import EMPTIED, SIGNATURE
from lcspark.lake.snapshots import Snapshots
from lcspark.lake.store import Store

if TYPE_CHECKING:
    import pyarrow.dataset
    from deltalake import CommitProperties, DeltaTable, PostCommitHookProperties

FORMAT = 2  # rises with each release that stores something more, which an older one would drop
PRIVATE = "_lcspark"  # the folder of everything that is not for users to read
PROBES = f"{PRIVATE}/probes"  # a driver leaves a file here for its executors to find
_FORMAT_FILE = f"{PRIVATE}/format.json"
# deltalake has no one class for these errors.
_UNSUPPORTED = re.compile(r"Unsupported( table features|: Feature)|reader (feature|version)|[Cc]olumn.mapp")
_ATTEMPTS = 50  # each lost attempt is another writer's commit
_CHECKPOINT_COMMITS = 10  # opening a table replays at most so many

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
def racing(uri: str = "a table") -> Iterator[None]:
    """Turn a lost Delta commit into `Overtaken`, and one that could never succeed into a refusal."""
    from deltalake.exceptions import CommitFailedError

    try:
        with _features_refused(uri):
            yield
    except CommitFailedError as error:
        raise Overtaken from error


@contextmanager
def _features_refused(uri: str) -> Iterator[None]:
    from deltalake.exceptions import DeltaError

    try:
        yield
    except DeltaError as error:
        if _UNSUPPORTED.search(str(error)):
            raise edits.Unsupported(uri, error) from None
        raise


def storable(text: str) -> str:
    """A file's name can hold bytes that are not UTF-8, which no table can. They are spelled out."""
    return text.encode(errors="backslashreplace").decode()


class Lake:
    """Opening or reading a lake writes nothing. With `create`, one that is not there yet appears at its first write."""

    def __init__(self, uri: str | os.PathLike[str], *, create: bool = False) -> None:
        self.files = Store(uri)
        self.uri = self.files.uri
        self._snapshots = Snapshots(self.files)
        try:
            marker = self.files.read(_FORMAT_FILE)
        except OSError as error:
            cause = without_secrets(str(error))
            raise InputError(f"cannot reach {self.uri}; check the address and your access to it ({cause})") from None
        if marker is None and not create:
            raise InputError(f"there is no lake at {self.uri}; check --lake, or start one with `lcspark ingest`")
        if marker is None:
            self.files.check_bucket()
        self._format = _format_of(marker, self.uri)

    def table_names(self) -> list[str]:
        return [name for name in self.files.names() if name != PRIVATE and self.files.has_folder(f"{name}/_delta_log")]

    def has(self, name: str) -> bool:
        try:
            return self.delta(name) is not None
        except edits.Unsupported:
            return True

    def dataset(self, name: str, schema: pa.Schema | None = None) -> "pyarrow.dataset.Dataset":
        """The table as it is now, with nulls for any column of `schema` that it has not gained yet.

        A filter on `well` or `time` opens only the files that can match. Given `schema`, a table that another
        tool has spoiled is refused.
        """
        try:
            return self._dataset(name, schema)
        except edits.Unsupported:
            if edits.is_published(name) and name != "readings":
                raise edits.NotAsPublished(self.files, name) from None
            raise

    def _dataset(self, name: str, schema: pa.Schema | None) -> "pyarrow.dataset.Dataset":
        import pyarrow.dataset

        table = self.delta(name)
        if table is None:
            known = ", ".join(self.table_names()) or "none"
            raise InputError(f"{self.uri} has no table {name!r}; its tables are: {known}")
        if schema is None:
            return self._files_of(name, table)
        if not edits.is_published(name):
            return pyarrow.dataset.dataset(self._kept_rows(name, table, schema))
        self._refuse_unless_as_published(name, table, schema)
        return self._files_of(name, table, edits.with_extra_columns(table, schema))

    def _refuse_unless_as_published(self, name: str, table: "DeltaTable", schema: pa.Schema) -> None:
        edits.refuse_edited_readings(self.files, name, table)
        if not (edits.is_as_published(self.files, name, table) and edits.is_in_shape(table, schema)):
            raise edits.NotAsPublished(self.files, name)

    def _files_of(self, name: str, table: "DeltaTable", schema: pa.Schema | None = None) -> "pyarrow.dataset.Dataset":
        folder = pyarrow.fs.SubTreeFileSystem(name, self.files.filesystem)
        with _features_refused(f"{self.uri}/{name}"):
            return table.to_pyarrow_dataset(filesystem=folder, schema=schema)

    def _kept_rows(self, name: str, table: "DeltaTable", schema: pa.Schema) -> pa.Table:
        """All of a table that cannot be worked out again, as far as what another tool has left can be read."""
        edits.refuse_lost_columns(self.files, name, table, schema)
        if edits.is_plain(table):
            rows = self._files_of(name, table).to_table()
        else:  # this engine applies deletion vectors and column mapping
            with _features_refused(f"{self.uri}/{name}"):
                rows = pa.table(table.scan()).cast(edits.columns(table))
        return edits.conformed(rows, schema, f"{self.uri}/{name}")

    def read(self, name: str, schema: pa.Schema | None = None) -> pa.Table:
        """All of a small table. Given its `schema`, it has just those columns, and is empty if it is not there yet."""
        if schema is None:
            return self.dataset(name).to_table()
        return self.dataset(name, schema).to_table(schema.names) if self.has(name) else schema.empty_table()

    def append(self, name: str, rows: pa.Table) -> None:
        """Add rows, and any new columns, in one commit."""
        from deltalake import write_deltalake

        def attempt() -> None:
            with racing(f"{self.uri}/{name}"):
                write_deltalake(self.ensure(name, rows.schema), rows, mode="append", schema_mode="merge")

        until_not_overtaken(attempt)

    def replace(self, name: str, rows: pa.Table) -> None:
        """Swap all rows and columns, whatever another tool has done to the table."""
        until_not_overtaken(lambda: self._overwrite(name, self.ensure_plain(name, rows.schema), rows))

    def update(self, name: str, schema: pa.Schema, change: Callable[[pa.Table], pa.Table]) -> None:
        """Swap a small table for `change(its rows)`. If another writer gets in between, `change` is called again."""

        def attempt() -> None:
            table = self.ensure(name, schema)
            before = self._kept_rows(name, table, schema)
            rows = edits.with_other_columns(change(before.select(schema.names)), before, schema)
            self._overwrite(name, table, rows)

        until_not_overtaken(attempt)

    def _overwrite(self, name: str, table: "DeltaTable", rows: pa.Table) -> None:
        from deltalake import write_deltalake

        stored = edits.columns(table)
        schema_mode: Literal["overwrite"] | None = "overwrite"
        if set(stored) == set(rows.schema):  # a table with column mapping takes rows, but no schema
            rows, schema_mode = rows.select(stored.names), None
        with racing(f"{self.uri}/{name}"):
            _allow_removals(table)
            write_deltalake(
                table,
                rows,
                mode="overwrite",
                schema_mode=schema_mode,
                commit_properties=once(SIGNATURE),
                post_commithook_properties=upkeep_after(table),
            )
        self._snapshots.keep(name, table)

    def add_columns(self, name: str, schema: pa.Schema) -> None:
        """Give the table, if there is one, the columns of `schema` that it lacks. No file is rewritten."""
        from deltalake import Schema

        def attempt() -> None:
            if (table := self.delta(name)) is not None and (new := edits.new_columns(table, schema)):
                if edits.is_published(name):
                    self._refuse_unless_as_published(name, table, schema)
                else:
                    edits.refuse_lost_columns(self.files, name, table, schema)
                self.mark_format()
                with racing(f"{self.uri}/{name}"):
                    table.alter.add_columns(Schema.from_arrow(pa.schema(new)).fields, commit_properties=once())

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

        if (table := self._snapshots.current(name)) is not None:
            return table
        if self.files.is_local and not self.files.has_folder(f"{name}/_delta_log"):
            return None
        try:
            with _features_refused(f"{self.uri}/{name}"):
                table = DeltaTable(f"{self.uri}/{name}", storage_options=self.files.delta_options)
        except TableNotFoundError:
            return None
        self._snapshots.keep(name, table)
        return table

    def ensure(self, name: str, schema: pa.Schema) -> "DeltaTable":
        """A snapshot to commit on. The table is created empty if need be."""
        from deltalake.exceptions import DeltaError

        self.mark_format()
        if (table := self.delta(name)) is None:
            try:
                table = self._create(name, schema, "error", once())
            except DeltaError:
                if (table := self.delta(name)) is None:  # or else another writer created it first
                    raise
        self._snapshots.forget(name)  # so that no other commit can move it on
        return table

    def ensure_plain(self, name: str, schema: pa.Schema) -> "DeltaTable":
        """As `ensure`, for a table whose rows are all about to be replaced."""
        with suppress(edits.Unsupported):
            if edits.is_plain(table := self.ensure(name, schema)):
                return table
        return self.remake(name, schema)

    def remake(self, name: str, schema: pa.Schema) -> "DeltaTable":
        """Empty the table, and give it lcspark's own columns, protocol and properties. No data file is deleted."""
        try:
            with racing():
                _allow_removals(self.ensure(name, schema))
                return self._create(name, schema, "overwrite", once(SIGNATURE | EMPTIED))
        except edits.Unsupported:  # deltalake can add nothing to this log
            for path in sorted(self.files.written(f"{name}/_delta_log", recursive=True), reverse=True):
                self.files.delete(path)  # newest first, so that a killed run leaves an older version
        with racing():
            return self._create(name, schema, "overwrite", once(SIGNATURE | EMPTIED))

    def _create(
        self, name: str, schema: pa.Schema, mode: Literal["error", "overwrite"], properties: "CommitProperties"
    ) -> "DeltaTable":
        from deltalake import DeltaTable

        return DeltaTable.create(
            f"{self.uri}/{name}",
            schema,
            mode,
            configuration={"delta.checkpointInterval": str(_CHECKPOINT_COMMITS)},
            storage_options=self.files.delta_options,
            commit_properties=properties,
        )


def once(marks: dict[str, str] | None = None) -> "CommitProperties":
    """For a commit on top of exactly the snapshot that was read."""
    from deltalake import CommitProperties

    return CommitProperties(custom_metadata=marks, max_commit_retries=0)


def upkeep_after(table: "DeltaTable") -> "PostCommitHookProperties":
    """For its next commit. A log can expire only up to a checkpoint, so only then is it searched for old commits."""
    from deltalake import PostCommitHookProperties

    makes_checkpoint = (table.version() + 2) % _CHECKPOINT_COMMITS == 0
    return PostCommitHookProperties(cleanup_expired_logs=None if makes_checkpoint else False)


def _allow_removals(table: "DeltaTable") -> None:
    if edits.is_append_only(table):
        table.alter.set_table_properties({edits.APPEND_ONLY: "false"}, commit_properties=once())


def _format_of(marker: bytes | None, uri: str) -> int:
    """0 for a lake that is not there yet. A newer format is refused."""
    try:
        found = 0 if marker is None else int(json.loads(marker)["format"])
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{uri}/{_FORMAT_FILE} is damaged; restore it from a backup") from None
    if found > FORMAT:
        raise InputError(f"{uri} is a lake of format {found}, and this version reads up to {FORMAT}; upgrade lcspark")
    return found

"""A ledger: the one commit that makes a run's work count, across all the tables that it touches.

A run writes new files, commits a ledger that lists every file that now belongs in each table, and then publishes:
it makes each Delta table hold exactly those files. A run killed before the commit has changed nothing. One killed
after it is finished by the next, because every run publishes first.
"""

import json
import time
from abc import abstractmethod
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import pyarrow as pa
from pydantic import BaseModel, TypeAdapter

from lcspark.domain.errors import InputError
from lcspark.domain.support.collector import collector_paused
from lcspark.lake import edits
from lcspark.lake.log import SIGNATURE
from lcspark.lake.series import DataFile, SeriesTable
from lcspark.lake.tables import PRIVATE, Lake, Overtaken, once, racing, until_not_overtaken, upkeep_after

if TYPE_CHECKING:
    from deltalake import DeltaTable

LEDGERS = f"{PRIVATE}/ledgers"

Holding = tuple[str | None, DataFile]  # a file, and the one well that it holds


class Contents(BaseModel):
    """What a ledger says. Each field is stored apart, so a model with fewer fields reads less.

    A field that a stored ledger lacks takes its default.
    """

    @abstractmethod
    def files(self) -> Mapping[SeriesTable, Iterable[Holding]]: ...

    def paths(self) -> set[str]:
        return {table.path(file) for table, holdings in self.files().items() for _, file in holdings}


Kept = TypeVar("Kept", bound=Contents)


class Ledger(Generic[Kept]):
    """A snapshot of one ledger. It is itself a Delta table of one file, for Delta's atomic commit on any store."""

    def __init__(self, lake: Lake, name: str, blank: Kept) -> None:
        self._lake, self._blank = lake, blank
        fields = type(blank).model_fields
        self._fields: dict[str, TypeAdapter[Any]] = {
            key: TypeAdapter(fields[key].rebuild_annotation()) for key in fields
        }
        self._table = SeriesTable(f"{LEDGERS}/{name}", pa.schema((key, pa.binary()) for key in self._fields))
        self._written: dict[str, Kept] = {}  # by file, to spare parsing what was just committed
        self._load(lake.delta(self._table.name))

    def _load(self, delta: "DeltaTable | None") -> None:
        self._delta, self._held = delta, _file_names(delta)
        self.version = delta.version() if delta else 0
        self.contents = self._blank
        for name in self._held:
            self.contents = self._written[name] if name in self._written else self._read(name)

    @collector_paused()
    def _read(self, name: str) -> Kept:
        try:
            stored = self._table.read(self._lake.files, DataFile(name=name, size=0, rows=1), list(self._fields))
        except (FileNotFoundError, pa.ArrowInvalid) as error:
            raise InputError(f"the ledger {self._table.name} is damaged ({error}); restore it from a backup") from None
        fields = {key: self._fields[key].validate_json(stored[key][0].as_py()) for key in stored.column_names}
        return self._blank.model_copy(update=fields)

    def whole_contents(self) -> Kept:
        """For reading the tables' files directly. Refuses if another tool's vacuum has deleted some."""
        for table, holdings in self.contents.files().items():
            listed = {file.name for _, file in holdings}
            if not table.name.startswith(PRIVATE) and listed - set(self._lake.files.names(table.name)):
                raise edits.NotAsPublished(self._lake.files, table.name)
        return self.contents

    def paths_listed(self, expired: Collection[str]) -> set[str]:
        """Those in these contents, or in any earlier ones whose own file is not among the `expired` paths."""
        paths = self.contents.paths()
        for name in set(self._lake.files.names(self._table.name)) - self._held:
            if name.endswith(".parquet") and f"{self._table.name}/{name}" not in expired:
                with suppress(InputError):  # another vacuum has just deleted it
                    paths |= self._read(name).paths()
        return paths

    @collector_paused()
    def commit(self, contents: Kept) -> None:
        """Replace the contents and publish them. Raises `Overtaken` if the ledger has changed since it was read."""
        lake = self._lake
        if unseen := lake.files.missing(sorted(contents.paths() - self.contents.paths())):
            raise OSError(f"{unseen[0]} was written but is not in {lake.uri}; was a vacuum running? Run again")
        lake.mark_format()
        delta = self._delta or lake.ensure(self._table.name, self._table.schema)
        if delta.version() != self.version:
            raise Overtaken
        row = {key: [field.dump_json(getattr(contents, key))] for key, field in self._fields.items()}
        file = self._table.write(lake.files, pa.table(row))
        _swap(delta, self._table, [(None, file)], (), "overwrite")  # which also brings in any new field
        self._written = {file.name: contents}
        self.publish()

    def publish(self) -> set[str]:
        """Bring this snapshot and every table up to the latest commit. Gives the wells whose files have vanished."""
        return until_not_overtaken(self._publish)

    def _publish(self) -> set[str]:
        self._catch_up()
        if not self._held:
            return set()
        lost: set[str] = set()
        for table, holdings in self.contents.files().items():
            if not table.name.startswith(PRIVATE):
                lost |= self._publish_table(table, list(holdings))
        if self._catch_up():  # a newer run may have found a table right just before we set it back
            raise Overtaken
        return lost

    def _publish_table(self, table: SeriesTable, holdings: list[Holding]) -> set[str]:
        table = table.with_extras(name for _, file in holdings for name in file.extras)
        delta = self._table_in_shape(table)
        held = _file_names(delta)
        absent = [(well, file) for well, file in holdings if file.name not in held]
        surplus = held - {file.name for _, file in holdings}
        if edits.is_as_published(self._lake.files, table.name, delta) and not absent and not surplus:
            return set()
        if self._catch_up():  # read after the table, so that we never put an older ledger over a newer one
            raise Overtaken
        self._lake.mark_format()
        vanished = set(self._lake.files.missing([table.path(file) for _, file in absent]))
        table = table.with_extras(edits.columns(delta).names)  # one whose files have all gone stays, with nulls
        _swap(delta, table, [(well, file) for well, file in absent if table.path(file) not in vanished], surplus)
        return {well or "" for well, file in absent if table.path(file) in vanished}

    def _table_in_shape(self, table: SeriesTable) -> "DeltaTable":
        """With all of its columns, and without what another tool has changed in its form."""
        lake, name, schema = self._lake, table.name, table.schema
        try:
            delta = lake.delta(name) or lake.ensure(name, schema)
        except edits.Unsupported:
            if name == "readings":  # it may hold rows of another program
                raise
            return lake.remake(name, schema)
        edits.refuse_edited_readings(lake.files, name, delta)
        if edits.is_in_shape(delta, schema):
            if not edits.new_columns(delta, schema):
                return delta
            if edits.is_as_published(lake.files, name, delta):  # so they are new, and were not dropped
                lake.add_columns(name, schema)
                return self._table_in_shape(table)
        return lake.remake(name, schema)

    def _catch_up(self) -> bool:
        latest = self._lake.delta(self._table.name)
        moved = latest is not None and latest.version() != self.version
        if moved:
            self._load(latest)
        return moved


def replace_files(lake: Lake, table: SeriesTable, holdings: list[Holding]) -> None:
    """Swap all of a table that has no ledger, since it is only ever made whole. Its columns may change."""
    until_not_overtaken(lambda: _swap(lake.ensure_plain(table.name, table.schema), table, holdings, (), "overwrite"))


def _file_names(delta: "DeltaTable | None") -> set[str]:
    return set(pa.table(delta.get_add_actions())["path"].to_pylist()) if delta else set()


def _swap(
    delta: "DeltaTable", table: SeriesTable, added: Iterable[Holding], removed: Iterable[str], mode: str = "append"
) -> None:
    """One Delta commit, on top of exactly this snapshot."""
    from deltalake.transaction import AddAction, RemoveAction

    now = int(time.time() * 1000)
    actions: list[AddAction | RemoveAction] = [RemoveAction(name, True, now) for name in removed]
    actions += [AddAction(file.name, file.size, {}, now, True, _statistics(table, well, file)) for well, file in added]
    with racing():
        delta.create_write_transaction(
            actions,
            mode,
            table.schema,
            commit_properties=once(SIGNATURE),
            post_commithook_properties=upkeep_after(delta),
        )


def _statistics(table: SeriesTable, well: str | None, file: DataFile) -> str:
    least, most = ({}, {}) if well is None else ({"well": well}, {"well": well})
    if "time" in table.schema.names:  # Delta keeps milliseconds, so round outwards
        least["time"], most["time"] = _stamp(file.first // 1000), _stamp(-(-file.last // 1000))
    nulls = dict.fromkeys(least, 0)
    return json.dumps({"numRecords": file.rows, "minValues": least, "maxValues": most, "nullCount": nulls})


def _stamp(milliseconds: int) -> str:
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=milliseconds)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")

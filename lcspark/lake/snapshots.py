"""Opening a Delta table lists and replays its log, which takes longer as it ages. A run opens each many times."""

import threading
from typing import TYPE_CHECKING, NamedTuple

from lcspark.lake.log import commit_path
from lcspark.lake.store import Store

if TYPE_CHECKING:
    from deltalake import DeltaTable


class _Kept(NamedTuple):
    table: "DeltaTable"
    version: int
    commit: bytes  # tells it from the same version of a table that was deleted and made again


class Snapshots(threading.local):
    """The last one of each table. A thread has its own, since writing through a snapshot moves it on."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._kept: dict[str, _Kept] = {}

    def __reduce__(self) -> tuple[type, tuple[Store]]:
        return Snapshots, (self._store,)

    def current(self, name: str) -> "DeltaTable | None":
        """If nobody has committed since. The log expires from its start, so the next commit is looked for first."""
        kept = self._kept.get(name)
        if kept is None or kept.table.version() != kept.version:
            return None
        is_last = self._store.missing([commit_path(name, kept.version + 1)])
        return kept.table if is_last and self._store.read(commit_path(name, kept.version)) == kept.commit else None

    def keep(self, name: str, table: "DeltaTable") -> None:
        if commit := self._store.read(commit_path(name, table.version())):
            self._kept[name] = _Kept(table, table.version(), commit)

    def forget(self, name: str) -> None:
        self._kept.pop(name, None)

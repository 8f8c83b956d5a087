"""The commits of a Delta table, read from its log. deltalake's `history` leaves out what each one changed."""

import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from lcspark.lake.store import Store

SIGNATURE = {"userName": "lcspark"}  # on each commit that leaves a table's rows as lcspark means them to be
EMPTIED = {"lcsparkEmptied": "true"}  # on one that empties a table, for the next to fill


@dataclass(frozen=True)
class Commit:
    path: str
    version: int
    content: bytes  # an action a line

    def actions(self, kind: str) -> Iterator[dict[str, Any]]:
        """Those of one kind: add, remove, metaData or commitInfo."""
        key = f'"{kind}"'.encode()
        lines = (json.loads(line) for line in io.BytesIO(self.content) if key in line)
        return (line[kind] for line in lines if line.get(kind))

    @property
    def info(self) -> dict[str, Any]:
        return next(self.actions("commitInfo"), {})

    def bears(self, mark: dict[str, str]) -> bool:
        return mark.items() <= self.info.items()


def commit_path(table: str, version: int) -> str:
    return f"{table}/_delta_log/{version:020}.json"


def commits(store: Store, table: str, latest: int) -> Iterator[Commit]:
    """Newest first, back to where the log has expired."""
    for version in range(latest, -1, -1):
        path = commit_path(table, version)
        if (content := store.read(path)) is None:
            return
        yield Commit(path, version, content)

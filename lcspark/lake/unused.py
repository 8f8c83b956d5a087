"""Deleting files by how long ago they were replaced.

Delta says which files a table no longer holds, but its vacuum cannot age them: a checkpoint forgets a removal after a
week, and the file then counts from when it was written. So the time comes from the commits. They expire after a month,
so the times of the files that are kept are noted here for the next vacuum.
"""

import json
import time
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import unquote

from lcspark.lake.edits import Unsupported
from lcspark.lake.log import Commit, commits
from lcspark.lake.tables import PRIVATE, Lake

_NOTED = f"{PRIVATE}/replaced.json"  # by path. Losing it only keeps files for longer.


class UnusedFiles:
    """Times are in seconds since 1970. Where one is not known, the latest that it could be is taken."""

    def __init__(self, lake: Lake, keep_hours: int) -> None:
        self._lake, self._oldest_kept = lake, time.time() - 3600 * keep_hours
        self._noted: dict[str, float] = {}
        with suppress(ValueError):
            self._noted = json.loads(lake.files.read(_NOTED) or b"{}")
        self._to_note: dict[str, float] = {}

    def expired_in_folder(self, folder: str) -> list[str]:
        """By when they were written."""
        return [path for path, written in self._lake.files.written(folder).items() if written <= self._oldest_kept]

    def expired_in_table(self, name: str, *, strays: bool) -> list[str]:
        """With `strays`, also the files that Delta has never heard of, such as those of a killed run."""
        try:
            table = self._lake.delta(name)
        except Unsupported:
            return []
        unused = table.vacuum(0, dry_run=True, enforce_retention_duration=False, full=True) if table else []
        if not table or not unused:
            return []
        removed, log_begins = self._removals(name, commits(self._lake.files, name, table.version()))
        written, expired = self._lake.files.written(name, recursive=True), []
        for path in {f"{name}/{file}" for file in unused} & written.keys():
            replaced = removed.get(path, self._noted.get(path))
            if replaced is None and not strays:
                continue
            if replaced is None and written[path] < log_begins:  # a commit that has expired may have removed it
                replaced = log_begins
            if (written[path] if replaced is None else replaced) <= self._oldest_kept:
                expired.append(path)
            elif replaced is not None:
                self._to_note[path] = replaced
        return expired

    def delete(self, paths: Iterable[str]) -> None:
        """Call it once, last."""
        if self._to_note != self._noted:
            self._lake.files.write(_NOTED, json.dumps(self._to_note).encode())
        for path in paths:
            self._lake.files.delete(path)

    def _removals(self, name: str, log: Iterable[Commit]) -> tuple[dict[str, float], float]:
        """When each file was last removed, and the time before which commits have expired."""
        removed: dict[str, float] = {}
        log_begins = time.time()
        for commit in log:
            made = commit.info.get("timestamp") or 1000 * self._lake.files.written_at(commit.path)
            for removal in commit.actions("remove"):
                when = (removal.get("deletionTimestamp") or made) / 1000
                removed.setdefault(f"{name}/{unquote(removal['path'])}", when)
            log_begins = made / 1000 if commit.version else 0
        return removed, log_begins

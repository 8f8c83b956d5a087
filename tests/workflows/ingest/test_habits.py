"""Random exports, renames, copies, corrections and withdrawals, against what a person would expect of them."""

import shutil
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from random import Random

import pytest

from lcspark.workflows.ingest import merge_parts
from tests.lake.support import small_files
from tests.workflows.ingest.field import pits


@dataclass(eq=False)
class File:
    well: str
    is_named_in_a_column: bool
    path: Path
    rows: dict
    copies: list = field(default_factory=list)


class Team:
    """It keeps its own account: what each file has said that is still to be believed, the latest last."""

    def __init__(self, field, seed):
        self.field, self.random, self.numbers = field, Random(seed), count()
        self.said, self.logs, self.fixes, self.withdrawn = [], [], [], []
        for _ in range(2):
            self.new_well()

    def expected(self):
        wells = {}
        for file, rows in self.said:
            wells.setdefault(file.well, {}).update(rows)
        return {well: rows for well, rows in wells.items() if rows}

    def _save(self, file, says):
        self.field.save(file.path, file.rows, file.well if file.is_named_in_a_column else None)
        self.said.append((file, dict(says)))

    def new_well(self):
        well = f"W{next(self.numbers)}"
        path = self.field.exports / f"rig-{well}/{well}.csv"
        self.logs.append(log := File(well, self.random.random() < 0.5, path, pits(range(80), int(well[1:]))))
        self._save(log, log.rows)

    def export(self):
        """It grows, rolls on, or loses its start because the well has stopped."""
        log = self.random.choice(self.logs)
        last, dropped = max(log.rows), self.random.choice([0, len(log.rows) // 3])
        new = pits(
            range(last + 1, last + 1 + self.random.choice([0, 30] if len(log.rows) > 60 else [30])), int(log.well[1:])
        )
        log.rows = dict(list(log.rows.items())[dropped:]) | new
        self._save(log, new)

    def correct(self):
        log = self.random.choice(self.logs)
        mended, deleted = self.random.sample(list(log.rows)[1:-1], 2)
        log.rows[mended] = self.random.randrange(10_000) / 100
        del log.rows[deleted]
        for file, rows in self.said:
            if file is log:
                rows.pop(deleted, None)
        self._save(log, log.rows)

    def fix(self):
        log = self.random.choice(self.logs)
        rows = {at: self.random.randrange(10_000) / 100 for at in sorted(self.random.sample(list(log.rows), 5))}
        self.fixes.append(fix := File(log.well, True, log.path.with_name(f"fix-{next(self.numbers)}.csv"), rows))
        self._save(fix, rows)

    def rename(self):
        file = self.random.choice(self.logs + self.fixes + self.withdrawn)
        file.path = file.path.rename(file.path.with_stem(f"{file.path.stem}_v{next(self.numbers)}"))

    def rename_folder(self):
        folder = self.random.choice(self.logs + self.withdrawn).path.parent
        renamed = folder.rename(folder.with_name(f"rig-{next(self.numbers)}"))
        for file in self.logs + self.fixes + self.withdrawn:
            if file.path.parent == folder:
                file.path = renamed / file.path.name

    def copy(self):
        file = self.random.choice(self.logs + self.fixes + self.withdrawn)
        (folder := self.field.exports / f"archive/{next(self.numbers)}").mkdir(parents=True)
        file.copies.append((shutil.copy(file.path, folder), min(file.rows)))

    def withdraw(self):
        """Archived exports of other days are files of their own, so a person names them too."""
        if files := self.fixes + self.logs[1:]:
            file = self.random.choice(files)
            self.field.run("withdraw", file.path, *(path for path, first in file.copies if first != min(file.rows)))
            (self.fixes if file in self.fixes else self.logs).remove(file)
            self.withdrawn.append(file)
            self.said = [(other, rows) for other, rows in self.said if other is not file]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_a_lake_holds_what_a_person_would_expect_each_counted_once(field, monkeypatch, seed):
    small_files(monkeypatch, 50)
    monkeypatch.setattr(merge_parts, "_WINDOW_ROWS", 70)
    team, done = Team(field, seed), []
    habits = [team.export] * 3 + [team.copy, team.correct, team.rename] * 2
    habits += [team.fix, team.fix, team.rename_folder, team.withdraw, team.withdraw, team.new_well]
    field.ingest()
    for habit in team.random.sample(habits * 2, 2 * len(habits)):
        habit()
        done.append(habit.__name__)
        field.ingest()
        assert field.readings() == team.expected(), done

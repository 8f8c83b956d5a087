"""Matching what a file of labels says to the wells and readings that a lake has."""

import difflib
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import numpy as np

from lcspark.domain.errors import InputError
from lcspark.domain.support.spreadsheet import unguarded
from lcspark.domain.times import microseconds, moment_at, times
from lcspark.lake import Lake
from lcspark.lake.intake import READINGS, readings_ledger
from lcspark.readers.plan.well_names import renamed, tidy
from lcspark.readers.problems import quoted
from lcspark.readers.profile import FileRule
from lcspark.workflows.labels.file import Statement


class StoredWells:
    """The wells that a lake has readings of."""

    def __init__(self, lake: Lake) -> None:
        self._lake = lake
        ledger = readings_ledger(lake)
        self.readings = {name: well for name, well in ledger.contents.wells.items() if well.files}
        self.revision, self.moves = ledger.version, ledger.contents.moves

    def in_file(self, path: Path, rule: FileRule, names: Sequence[str]) -> list[str]:
        """The lake's name for each of a file's wells, as ingest would have named them under the same rule."""
        own = [renamed(name, rule) for name in names]
        if rule.well is None:
            return [self.named(name or self._of_file(path)) for name in own]
        if len(several := list({name.casefold(): name for name in own if name}.values())) > 1:
            raise InputError(
                f"the name {quoted(rule.well)} would merge the labels of {quoted(several[0])} and "
                f"{quoted(several[1])}; leave --well out"
            )
        given = rule.well.replace("{stem}", path.stem).replace("{folder}", path.absolute().parent.name)
        return [self.named(renamed(given, rule))] * len(own)

    def named(self, name: str) -> str:
        for spelling in (tidy(name), unguarded(tidy(name))):
            if spelling in self.readings:
                return spelling
            if len(alike := [well for well in self.readings if well.casefold() == spelling.casefold()]) == 1:
                return alike[0]
        close = difflib.get_close_matches(name[:200], self.readings, 1)
        hint = f"did you mean {close[0]!r}? Correct the name" if close else "name it as `readings` does"
        garbled = "" if name.isascii() else ". If the name is garbled, add --encoding"
        raise InputError(f"the lake has no well {quoted(name)}; {hint}, or ingest its files first{garbled}")

    def _of_file(self, path: Path) -> str:
        """For a file with no well column: the well that it was ingested as, or that it is named after."""
        files = self._lake.read("files").to_pylist() if self._lake.has("files") else []
        for name in (*(row["wells"] for row in files if row["source"] == path.absolute().as_posix()), path.stem):
            if name in self.readings:
                return name
        raise InputError("it does not say which well it is about; add a well column, or --well NAME")

    def span(self, well: str) -> tuple[datetime, datetime]:
        files = self.readings[well].files
        return moment_at(files[0].first), moment_at(files[-1].last)

    def with_readings(self, statements: Sequence[Statement]) -> list[Statement]:
        by_well: dict[str, list[Statement]] = {}
        for each in statements:
            by_well.setdefault(str(each.well), []).append(each)
        found = []
        for well, own in by_well.items():
            bounds = [[microseconds(moment) if moment else 0 for moment in (it.start, it.end)] for it in own]
            (starts, ends), has_readings = np.array(bounds).T, np.zeros(len(own), bool)
            for file in self.readings[well].files:
                if (~has_readings & (starts <= file.last) & (ends >= file.first)).any():
                    stamps = times(READINGS.read(self._lake.files, file, ["time"]))
                    has_readings |= np.searchsorted(stamps, ends, "right") > np.searchsorted(stamps, starts)
            found += [own[place] for place in np.flatnonzero(has_readings)]
        return found

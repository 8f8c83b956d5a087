"""One task of a nightly run: bring one well's results up to date, a file of readings at a time."""

import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lcspark import detector
from lcspark.detector import state as saved_form
from lcspark.domain.channels import CHANNELS
from lcspark.domain.errors import InputError
from lcspark.domain.settings import WellSettings
from lcspark.domain.support.ahead import one_ahead
from lcspark.domain.times import ALWAYS, DAY_US, NEVER, between, times
from lcspark.lake.intake import READINGS, WellReadings
from lcspark.lake.scoring import RESULTS, SAVES, ScoredWell, scoring_tables
from lcspark.lake.series import SeriesWriter
from lcspark.lake.store import Store
from lcspark.workflows.engine import reason_for
from lcspark.workflows.nightly.registry import model_files

# A step and a save each have a fixed cost, and a late file is scored again from the save before it.
_BETWEEN_SAVES_US = 4 * DAY_US
_LONG_ROWS = 1_000_000  # from which a well may keep the others waiting, so reads, scores and writes on three threads


@dataclass(frozen=True)
class PackedModel:
    """A model's files, to travel with a plan to machines that cannot see its folder."""

    name: str
    files: dict[str, bytes] = field(compare=False, repr=False)

    @classmethod
    def of(cls, model: detector.Model) -> "PackedModel":
        return cls(model.name, {path.name: path.read_bytes() for path in model_files(model)})


@lru_cache(maxsize=1)
def unpack(model: PackedModel) -> detector.Model:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in model.files.items():
            Path(folder, name).write_bytes(content)
        return detector.load_model(Path(folder))


@dataclass(frozen=True)
class WellOutcome:
    scored: ScoredWell | None = None
    rows: int = 0  # readings given to the detector
    failure: str | None = None
    kept_events: int = 0  # how many of its first events were final at the save that it went on from


class Save(NamedTuple):
    time: int  # of the last reading that the state has taken
    state: bytes
    rows: dict[str, int]  # how many rows of each table were final by then

    def goes_on_as(self, other: "Save") -> bool:
        """Whether all that follows the other holds after this one too. They may have been saved more or less often."""
        return (self.time, self.state) == (other.time, other.state) and all(
            self.rows[key] == other.rows[key] for key in RESULTS
        )


def last_save(store: Store, folder: str, well: ScoredWell, latest: int) -> Save | None:
    files = [file for file in well.files["saves"] if file.first <= latest]
    if not files:
        return None
    saves = between(scoring_tables(folder)["saves"].read(store, files[-1]), ALWAYS, latest)
    rows = {key: saves[key][-1].as_py() for key in RESULTS}
    rows["saves"] = sum(file.rows for file in files[:-1]) + saves.num_rows
    return Save(int(times(saves)[-1]), saves["state"][-1].as_py(), rows)


def _steps(
    state: detector.State, files: Iterator[pa.Table]
) -> Iterator[tuple[pa.Table, detector.State, detector.Scored]]:
    """Cut at the same UTC midnights in every run, so that a save can be held against an earlier run's."""
    for rows in files:
        starts = [0, *(np.flatnonzero(np.diff(times(rows) // _BETWEEN_SAVES_US)) + 1)]
        for start, stop in pairwise([*starts, rows.num_rows]):
            state, final = detector.step(state, chunk := rows.slice(start, stop - start))
            yield chunk, state, final


def _write(writers: dict[str, SeriesWriter], final: detector.Scored, time: int, state: detector.State) -> Save:
    for key in RESULTS:
        writers[key].add(getattr(final, key))
    saved = state.to_bytes()
    row = {"time": time, "state": saved} | {key: writers[key].rows for key in RESULTS}
    writers["saves"].add(pa.Table.from_pylist([row], SAVES))
    return Save(time, saved, {key: writer.rows for key, writer in writers.items()})


@dataclass(frozen=True)
class WellScoring:
    store: Store
    folder: str
    well: str
    readings: WellReadings
    model: PackedModel
    detector: str  # its scoring version
    settings: WellSettings
    before: ScoredWell | None  # None starts afresh
    changed: int  # the results of readings before this time still hold
    until: int  # from this time on no reading has changed, so the old results may hold again

    @property
    def weight(self) -> int:
        return 1 + sum(
            file.rows for file in self.readings.files if file.last >= self.changed and file.first <= self.until
        )

    def __call__(self) -> WellOutcome:
        try:
            if self.before:
                if self.before.state_format > saved_form.FORMAT:
                    raise InputError("its saved state is from a newer lcspark; upgrade to carry on from it")
                with suppress(FileNotFoundError, pa.ArrowInvalid):  # damaged saves or results are worked out again
                    return self._score()
            return replace(self, before=None, changed=ALWAYS, until=NEVER)._score()
        except Exception as error:  # whatever is wrong with one well, the others are scored
            return WellOutcome(failure=reason_for(error))

    def _score(self) -> WellOutcome:
        writers = {key: SeriesWriter(self.store, table) for key, table in scoring_tables(self.folder).items()}
        old_files, model = self.before.files if self.before else {}, unpack(self.model)
        if save := self._last_save(self.changed - 1):
            state, first = detector.restore(save.state, model), save.time + 1
            for key, writer in writers.items():
                writer.keep_rows(old_files[key], 0, save.rows[key])
        else:
            state, first = detector.start(self.well, model, self.settings), ALWAYS
        readings, kept_events = 0, writers["events"].rows
        ahead = one_ahead if self.weight >= _LONG_ROWS else iter
        steps = ahead(_steps(state, ahead(self._files_from(first))))
        for chunk, state, final in steps:
            readings += chunk.num_rows
            save = _write(writers, final, int(times(chunk)[-1]), state)
            if save.time >= self.until and (old := self._last_save(save.time)) and save.goes_on_as(old):
                for key, writer in writers.items():
                    writer.keep_rows(old_files[key], old.rows[key], NEVER)
                break
        else:
            provisional = detector.flush(state)
            for key in RESULTS:
                writers[key].add(getattr(provisional, key))
        files = {key: writer.finish() for key, writer in writers.items()}
        scored = ScoredWell(
            revision=self.readings.revision,
            model=self.model.name,
            detector=self.detector,
            state_format=saved_form.FORMAT,
            settings=self.settings,
            files=files,
        )
        return WellOutcome(scored, readings, kept_events=kept_events)

    def _last_save(self, latest: int) -> Save | None:
        """Of those from earlier runs."""
        return last_save(self.store, self.folder, self.before, latest) if self.before else None

    def _files_from(self, first: int) -> Iterator[pa.Table]:
        for file in self.readings.files:
            if file.last >= first:
                yield between(READINGS.read(self.store, file, ["time", *CHANNELS, *file.extras]), first, NEVER)

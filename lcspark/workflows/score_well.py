"""One task of a nightly run: bring one well's results up to date, a file of readings at a time."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from lcspark import detector
from lcspark.domain.channels import CHANNELS
from lcspark.domain.settings import WellSettings
from lcspark.lake.intake import READINGS, WellReadings
from lcspark.lake.scoring import RESULTS, SAVES, ScoredWell, scoring_tables
from lcspark.lake.series import ALWAYS, DAY_US, NEVER, DataFile, SeriesWriter, between, times
from lcspark.lake.store import Store
from lcspark.workflows.engine import reason_for


@dataclass(frozen=True)
class PackedModel:
    """A model's files, to travel with a plan to machines that cannot see its folder."""

    name: str
    files: dict[str, bytes] = field(compare=False, repr=False)

    @classmethod
    def of(cls, model: detector.Model) -> "PackedModel":
        return cls(model.name, {path.name: path.read_bytes() for path in model.folder.iterdir() if path.is_file()})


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


@dataclass(frozen=True)
class WellScoring:
    store: Store
    folder: str
    well: str
    readings: WellReadings
    model: PackedModel
    settings: WellSettings
    before: ScoredWell | None  # None starts afresh
    changed: int  # the results of readings before this time still hold

    @property
    def weight(self) -> int:
        return 1 + sum(file.rows for file in self.readings.files if file.last >= self.changed)

    def __call__(self) -> WellOutcome:
        try:
            return self._score()
        except Exception as error:  # whatever is wrong with one well, the others are scored
            return WellOutcome(failure=reason_for(error))

    def _score(self) -> WellOutcome:
        writers = {key: SeriesWriter(self.store, table) for key, table in scoring_tables(self.folder).items()}
        state, resumed_after = self._resume(writers)
        rows = 0
        for chunk in self._chunks(resumed_after + 1):
            state, final = detector.step(state, chunk)
            rows += chunk.num_rows
            for key in RESULTS:
                writers[key].add(getattr(final, key))
            save = {"time": int(times(chunk)[-1]), "state": state.to_bytes()} | {k: writers[k].rows for k in RESULTS}
            writers["saves"].add(pa.Table.from_pylist([save], SAVES))
        provisional = detector.flush(state)
        for key in RESULTS:
            writers[key].add(getattr(provisional, key))
        files = {key: writer.finish() for key, writer in writers.items()}
        scored = ScoredWell(revision=self.readings.revision, model=self.model.name, settings=self.settings, files=files)
        return WellOutcome(scored, rows)

    def _resume(self, writers: dict[str, SeriesWriter]) -> tuple[detector.State, int]:
        """The last state saved before the change, and its time. The writers get the rows that were final by then."""
        model = unpack(self.model)
        files = self.before.files if self.before else {}
        usable: Sequence[DataFile] = [file for file in files.get("saves", ()) if file.first < self.changed]
        if not usable:
            return detector.start(self.well, model, self.settings), ALWAYS
        saves = between(scoring_tables(self.folder)["saves"].read(self.store, usable[-1]), ALWAYS, self.changed - 1)
        state = detector.restore(saves["state"][-1].as_py(), model)
        writers["saves"].keep_first(usable, sum(file.rows for file in usable[:-1]) + saves.num_rows)
        for key in RESULTS:
            writers[key].keep_first(files[key], saves[key][-1].as_py())
        return state, int(times(saves)[-1])

    def _chunks(self, first: int) -> Iterator[pa.Table]:
        """The readings from `first` on, cut at each UTC midnight."""
        for file in self.readings.files:
            if file.last >= first:
                rows = between(READINGS.read(self.store, file, ["time", *CHANNELS]), first, NEVER)
                starts = [0, *(np.flatnonzero(np.diff(times(rows) // DAY_US)) + 1)]
                for start, stop in zip(starts, [*starts[1:], rows.num_rows], strict=True):
                    yield rows.slice(start, stop - start)

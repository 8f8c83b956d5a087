"""One task of an ingest: copy some files' rows into the lake, by well and in time order, in bounded memory."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from lcspark.domain.channels import CHANNELS, LOSS_CHANNELS
from lcspark.domain.errors import InputError
from lcspark.lake.intake import PARTS, Part, Taken
from lcspark.lake.series import DataFile, SeriesWriter, repeated
from lcspark.lake.shared_files import SMALL_ROWS, SharedFiles
from lcspark.lake.store import Store
from lcspark.lake.tables import storable
from lcspark.readers import Plan, Tally, read_plans
from lcspark.readers.merge import merge_well
from lcspark.readers.problems import counted
from lcspark.workflows.engine import reason_for
from lcspark.workflows.ingest.changed_file import Change, ChangedFile
from lcspark.workflows.ingest.content import Content
from lcspark.workflows.ingest.sources import source_name

_BUFFER_BYTES = 64 << 20

_Written = dict[str, list[DataFile]]  # by well


@dataclass(frozen=True)
class Staged:
    """With neither `taken` nor `refusal`, the file is as it was."""

    taken: Taken | None = None
    refusal: str | None = None
    change: Change = field(default_factory=lambda: Change({}))


@dataclass
class _Values:
    """What is noted of a file's values as they go by."""

    checksum: float = 0.0
    varies: bool = False

    def add(self, rows: pa.Table) -> None:
        for name in rows.column_names:
            if name in CHANNELS:
                self.checksum += pc.sum(rows[name]).as_py() or 0
            if name in LOSS_CHANNELS and not self.varies:
                self.varies = len(set(pc.min_max(rows[name]).as_py().values())) > 1


@dataclass(frozen=True)
class Staging:
    store: Store
    plan: Plan
    content: Content
    earlier: Taken | None
    earlier_parts: Mapping[str, Sequence[Part]]  # of its last edition
    force: bool

    @property
    def is_needed(self) -> bool:
        now = self.content.digest, self.plan.fingerprint
        return self.force or self.earlier is None or (self.earlier.content, self.earlier.settings) != now

    def take(self, tally: Tally, tables: Iterable[pa.Table], shared: SharedFiles) -> Staged:
        earlier, written = self.earlier, defaultdict[str, list[DataFile]](list)
        try:
            # Rows that will be compared with earlier ones must be on file at once.
            values = self._copy(tables, tally, written, None if earlier else shared)
            taken = self._summary(tally, written, values)
        except OSError:
            raise  # the lake's trouble: the readers turn a file's own into InputError
        except Exception as error:
            self._discard(written, {})
            return Staged(refusal=reason_for(error))
        if earlier is None:
            return Staged(taken, change=Change(dict(written)))
        extends, zone = self.content.extends(earlier), self.plan.timezone
        changed = ChangedFile(self.store, earlier, self.earlier_parts, taken, dict(written), zone, extends)
        change = changed.change(self.force)
        self._discard(written, change.added)
        return Staged(taken, change=change)

    def _copy(self, tables: Iterable[pa.Table], tally: Tally, written: _Written, shared: SharedFiles | None) -> _Values:
        waiting = defaultdict[str, list[pa.Table]](list)
        size, repeats, values = 0, 0, _Values()
        for rows in tables:
            if rows.num_rows:
                waiting[rows["well"][0].as_py()].append(rows.drop_columns("well"))
                values.add(rows)
                if (size := size + rows.nbytes) > _BUFFER_BYTES:
                    repeats += self._write(waiting, written, shared)
                    size = 0
        repeats += self._write(waiting, written, shared)
        if repeats:
            tally.remarks.append(f"joined {counted(repeats, 'row')} to others of the same time")
        return values

    def _summary(self, tally: Tally, written: _Written, values: _Values) -> Taken:
        files = [file for files in written.values() for file in files]
        if not files:
            raise InputError("it has no rows that can be read; export it again")
        return Taken(
            content=self.content.digest,
            size=self.content.size,
            opening=self.content.opening,
            settings=self.plan.fingerprint,
            edition=self.earlier.edition + 1 if self.earlier else 0,
            wells=tuple(written),
            rows=tally.rows,
            rows_left_out=tally.dropped.total(),
            checksum=values.checksum,
            varies=values.varies,
            first=min(file.first for file in files),
            last=max(file.last for file in files),
            notes=tuple(map(storable, [*self.plan.notes, *tally.notes()])),
        )

    def _write(self, waiting: dict[str, list[pa.Table]], written: _Written, shared: SharedFiles | None) -> int:
        """Gives the number of rows that were joined to another of the same time."""
        repeats = 0
        for well in list(waiting):
            rows, repeated_times, _ = merge_well(waiting.pop(well))
            repeats += repeated_times
            rows = rows.append_column("well", repeated(well, len(rows)))
            rows = rows.append_column("source", repeated(source_name(self.plan.source), len(rows)))
            if shared and len(rows) <= SMALL_ROWS:
                written[well].append(shared.add(well, rows))
            else:
                writer = SeriesWriter(self.store, PARTS)
                writer.add(rows)
                written[well] += writer.finish()
        return repeats

    def _discard(self, written: _Written, kept: Mapping[str, Sequence[DataFile]]) -> None:
        for well, files in written.items():
            for file in files:
                if file.start is None and file not in kept.get(well, ()):
                    self.store.delete(PARTS.path(file))


def stage(store: Store, stagings: Sequence[Staging]) -> list[Staged]:
    readings, shared = read_plans([it.plan for it in stagings if it.is_needed]), SharedFiles(store, PARTS)
    outcomes = [it.take(*next(readings)[1:], shared) if it.is_needed else Staged() for it in stagings]
    shared.write()
    return outcomes

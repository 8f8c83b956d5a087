"""One task of an ingest: copy some files' rows into the lake, by well and in time order, in bounded memory."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pyarrow as pa
import pyarrow.compute as pc

from lcspark.domain.channels import CHANNELS, LOSS_CHANNELS
from lcspark.domain.errors import InputError
from lcspark.domain.times import ALWAYS, NEVER
from lcspark.lake.intake import PARTS, Part, Taken
from lcspark.lake.series import DataFile, SeriesWriter, repeated
from lcspark.lake.shared_files import SMALL_ROWS, SharedFiles
from lcspark.lake.store import Store
from lcspark.lake.tables import storable
from lcspark.readers import Plan, Tally, read_plans
from lcspark.readers.long.sums import with_terms
from lcspark.readers.merge import merge_well
from lcspark.readers.problems import counted
from lcspark.readers.reading import check_mostly_read, has_only_other_tags, read_unchecked
from lcspark.readers.sources import Share
from lcspark.workflows.engine import reason_for
from lcspark.workflows.ingest.changed_file import Change, ChangedFile
from lcspark.workflows.ingest.content import Content
from lcspark.workflows.ingest.sources import rule_digest, source_name

_BUFFER_BYTES = 64 << 20

_Written = dict[str, list[DataFile]]  # by well


@dataclass(frozen=True)
class Staged:
    """With neither `taken` nor `refusal`, the file is as it was."""

    taken: Taken | None = None
    refusal: str | None = None
    change: Change = field(default_factory=lambda: Change({}))


@dataclass
class Copied:
    """The rows of a file, or of one share of it, once they are in the lake's folder."""

    tally: Tally
    written: _Written = field(default_factory=dict)
    checksum: float = 0.0
    varies: bool = False
    refusal: str | None = None

    @classmethod
    def of(cls, shares: Sequence["Copied"]) -> "Copied":
        whole = cls(Tally())
        for share in shares:
            whole.tally.add(share.tally)
            for well, files in share.written.items():
                whole.written.setdefault(well, []).extend(files)
            whole.checksum += share.checksum
            whole.varies, whole.refusal = whole.varies or share.varies, whole.refusal or share.refusal
        return whole

    def add_values(self, rows: pa.Table) -> None:
        channels = {name: it for name, it in zip(rows.column_names, rows.columns, strict=True) if name in CHANNELS}
        values = pa.chunked_array([chunk for it in channels.values() for chunk in it.chunks], pa.float64())
        self.checksum += pc.sum(values).as_py() or 0
        for name in LOSS_CHANNELS:
            if name in channels and not self.varies:
                self.varies = len(set(pc.min_max(channels[name]).as_py().values())) > 1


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

    @property
    def _share(self) -> Share:
        return self.plan.source.share or Share()

    def take(self, tally: Tally, tables: Iterable[pa.Table], shared: SharedFiles) -> Staged:
        # Rows that will be compared with earlier ones must be on file at once.
        return self.enter([self.copy(tally, tables, None if self.earlier else shared)])

    def copy(self, tally: Tally, tables: Iterable[pa.Table], shared: SharedFiles | None = None) -> Copied:
        copied, waiting = Copied(tally), defaultdict[str, list[pa.Table]](list)
        size, repeats = 0, 0
        try:
            for rows in tables:
                if rows.num_rows:
                    waiting[rows["well"][0].as_py()].append(rows.drop_columns("well"))
                    copied.add_values(rows)
                    if (size := size + rows.nbytes) > _BUFFER_BYTES:
                        repeats += self._write(waiting, copied.written, shared)
                        size = 0
            repeats += self._write(waiting, copied.written, shared)
        except OSError:
            raise  # the lake's trouble: the readers turn a file's own into InputError
        except Exception as error:
            copied.refusal = reason_for(error)
        if repeats:
            tally.remarks.append(f"joined {counted(repeats, 'row')} to others of the same time")
        return copied

    def enter(self, shares: Sequence[Copied]) -> Staged:
        """What the rows that were copied do to those that the source gave before."""
        earlier, copied = self.earlier, Copied.of(shares)
        written = copied.written
        try:
            if copied.refusal:
                raise InputError(copied.refusal)
            if has_only_other_tags(self.plan, copied.tally):
                return Staged()
            check_mostly_read(copied.tally)
            taken = self._summary(copied)
        except InputError as error:
            self._discard(written, {})
            return Staged(refusal=str(error))
        if earlier is None:
            return Staged(taken, change=Change(dict(written)))
        if self._share.files is not None:
            all_held = dict.fromkeys(earlier.wells, (ALWAYS, NEVER))
            return Staged(_added_to(earlier, taken), change=Change(dict(written), still_held=all_held))
        extends, zone = self.content.extends(earlier), self.plan.timezone
        changed = ChangedFile(self.store, earlier, self.earlier_parts, taken, dict(written), zone, extends)
        change = changed.change(self.force)
        self._discard(written, change.added)
        return Staged(taken, change=change)

    def _summary(self, copied: Copied) -> Taken:
        tally, written = copied.tally, copied.written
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
            has_zone=tally.has_zone,
            checksum=copied.checksum,
            varies=copied.varies,
            first=min(file.first for file in files),
            last=max(file.last for file in files),
            notes=tuple(map(storable, [*self.plan.notes, *tally.notes()])),
            version=self._share.version,
            rule="" if self._share.version is None else rule_digest(self.plan.rule),
        )

    def _write(self, waiting: dict[str, list[pa.Table]], written: _Written, shared: SharedFiles | None) -> int:
        """Gives the number of rows that were joined to another of the same time."""
        repeats = 0
        for well in list(waiting):
            rows, repeated_times, _ = merge_well(waiting.pop(well))
            repeats += repeated_times
            rows = rows.append_column("well", repeated(well, len(rows)))
            rows = rows.append_column("source", repeated(source_name(self.plan.source), len(rows)))
            files = written.setdefault(well, [])
            if shared and len(rows) <= SMALL_ROWS:
                files.append(shared.add(well, rows))
            else:
                writer = SeriesWriter(self.store, PARTS)
                writer.add(rows)
                files += writer.finish()
        return repeats

    def _discard(self, written: _Written, kept: Mapping[str, Sequence[DataFile]]) -> None:
        for well, files in written.items():
            for file in files:
                if file.start is None and file not in kept.get(well, ()):
                    self.store.delete(PARTS.path(file))


def _added_to(earlier: Taken, new: Taken) -> Taken:
    return replace(
        new,
        rows=earlier.rows + new.rows,
        rows_left_out=earlier.rows_left_out + new.rows_left_out,
        checksum=earlier.checksum + new.checksum,
        first=min(earlier.first, new.first),
        last=max(earlier.last, new.last),
        wells=tuple(dict.fromkeys([*earlier.wells, *new.wells])),
        varies=earlier.varies or new.varies,
        notes=tuple(dict.fromkeys([*left_out(earlier), *new.notes])),
    )


def left_out(taken: Taken) -> list[str]:
    """Its notes on whole wells and tags. They hold until it is next read from its start."""
    return [note for note in taken.notes if re.match(r"left out \D", note)]


def copy_share(staging: Staging) -> Copied:
    return staging.copy(tally := Tally(), read_unchecked(with_terms(staging.plan), tally))


def stage(store: Store, stagings: Sequence[Staging]) -> list[Staged]:
    readings = read_plans([with_terms(it.plan) for it in stagings if it.is_needed])
    shared = SharedFiles(store, PARTS)
    outcomes = [it.take(*next(readings)[1:], shared) if it.is_needed else Staged() for it in stagings]
    shared.write()
    return outcomes

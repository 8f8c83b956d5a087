"""One task of an ingest: copy some files' rows into the lake, by well and in time order, in bounded memory."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from lcspark.domain.channels import CHANNELS
from lcspark.domain.errors import InputError
from lcspark.lake.intake import PARTS, Part, Taken
from lcspark.lake.series import ALWAYS, NEVER, DataFile, SeriesWriter, repeated
from lcspark.lake.shared_files import SMALL_ROWS, SharedFiles
from lcspark.lake.store import Store
from lcspark.lake.tables import storable
from lcspark.readers import Plan, Source, Tally, read_plans
from lcspark.readers.merge import merge_well
from lcspark.readers.problems import counted, damage_refused
from lcspark.workflows.engine import reason_for
from lcspark.workflows.ingest.changed_file import Content, content_of, covers_same_time, is_restamped
from lcspark.workflows.ingest.merge_parts import Layer, first_difference, merged, part_layers, windows

_BUFFER_BYTES = 64 << 20

_Written = dict[str, list[DataFile]]  # by well


def source_name(source: Source) -> str:
    return storable(source.name)


@dataclass(frozen=True)
class Staged:
    """With neither `taken` nor `refusal`, the file is as it was."""

    taken: Taken | None = None
    refusal: str | None = None
    added: dict[str, list[Part]] = field(default_factory=dict)
    replaced: frozenset[str] = frozenset()  # the wells whose earlier parts of this edition go


@dataclass(frozen=True)
class Staging:
    store: Store
    plan: Plan
    earlier: Taken | None
    earlier_parts: Mapping[str, Sequence[Part]]  # of its last edition
    force: bool

    def look(self) -> Content | Staged:
        """The file's content if it has to be read, else the outcome."""
        try:
            with damage_refused():
                content = content_of(self.plan.source, self.earlier)
        except InputError as error:
            return Staged(refusal=str(error))
        earlier = self.earlier
        same = earlier and (earlier.content, earlier.settings) == (content.digest, self.plan.fingerprint)
        return Staged() if same and not self.force else content

    def take(self, content: Content, tally: Tally, tables: Iterable[pa.Table], shared: SharedFiles) -> Staged:
        earlier, written = self.earlier, defaultdict[str, list[DataFile]](list)
        try:
            # Rows that will be compared with earlier ones must be on file at once.
            checksum = self._copy(tables, tally, written, None if earlier else shared)
            taken = self._summary(content, tally, written, checksum)
        except OSError:
            raise  # the lake's trouble: the readers turn a file's own into InputError
        except Exception as error:
            self._discard([file for files in written.values() for file in files])
            return Staged(refusal=reason_for(error))
        replaced = set()
        if earlier and (
            content.extends
            or is_restamped(self.store, earlier, taken, written)
            or covers_same_time(self.store, self.earlier_parts, written, self._zone)
        ):
            taken = taken.model_copy(update={"edition": earlier.edition})
            appended = content.extends and earlier.settings == taken.settings
            for well, parts in self.earlier_parts.items():
                growth = None if self.force else self._growth(parts, written.get(well, []), appended)
                if growth is None:
                    replaced.add(well)
                else:
                    written[well] = growth
        added = {
            well: [
                Part(source=source_name(self.plan.source), edition=taken.edition, timezone=self._zone, file=f)
                for f in files
            ]
            for well, files in written.items()
        }
        return Staged(taken, added=added, replaced=frozenset(replaced))

    @property
    def _zone(self) -> str | None:
        return next((layout.timezone for layout in self.plan.layouts.values() if layout.timezone), None)

    def _copy(self, tables: Iterable[pa.Table], tally: Tally, written: _Written, shared: SharedFiles | None) -> float:
        """Gives the sum of the values."""
        waiting = defaultdict[str, list[pa.Table]](list)
        size, repeats, checksum = 0, 0, 0.0
        for rows in tables:
            if rows.num_rows:
                waiting[rows["well"][0].as_py()].append(rows.drop_columns("well"))
                checksum += sum(pc.sum(rows[name]).as_py() or 0 for name in rows.column_names if name in CHANNELS)
                if (size := size + rows.nbytes) > _BUFFER_BYTES:
                    repeats += self._write(waiting, written, shared)
                    size = 0
        repeats += self._write(waiting, written, shared)
        if repeats:
            tally.remarks.append(f"joined {counted(repeats, 'row')} to others of the same time")
        return checksum

    def _summary(self, content: Content, tally: Tally, written: _Written, checksum: float) -> Taken:
        files = [file for files in written.values() for file in files]
        if not files:
            raise InputError("it has no rows that can be read; export it again")
        return Taken(
            content=content.digest,
            size=content.size,
            settings=self.plan.fingerprint,
            edition=self.earlier.edition + 1 if self.earlier else 0,
            wells=tuple(written),
            rows=tally.rows,
            rows_left_out=tally.dropped.total(),
            checksum=checksum,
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

    def _growth(self, parts: Sequence[Part], files: Sequence[DataFile], appended: bool) -> list[DataFile] | None:
        """Only the rows after the old ones, if those are unchanged: they must not override a later correction."""
        old, end = part_layers(parts), max(part.file.last for part in parts)
        new: list[Layer] = [(PARTS, file) for file in files]
        differences = (
            first_difference(merged(self.store, old, *window).table, merged(self.store, new, *window).table)
            for window in windows(old + new, ALWAYS, end)
        )
        changed = next((time for time in differences if time != NEVER), NEVER)
        was_cut_short = appended and changed == end  # the logger was part-way through its last line
        if parts[-1].timezone != self._zone or not (changed == NEVER or was_cut_short):
            return None
        writer = SeriesWriter(self.store, PARTS)
        for window in windows(new, min(changed, end + 1), NEVER):
            writer.add(merged(self.store, new, *window).table)
        self._discard(files)
        return list(writer.finish())

    def _discard(self, files: Sequence[DataFile]) -> None:
        for file in files:
            if file.start is None:
                self.store.delete(PARTS.path(file))


def stage(store: Store, stagings: Sequence[Staging]) -> list[Staged]:
    # Every digest comes before any row. If a file grows in between, the next ingest then sees a change.
    looks = [staging.look() for staging in stagings]
    readings = read_plans([it.plan for it, look in zip(stagings, looks, strict=True) if isinstance(look, Content)])
    shared = SharedFiles(store, PARTS)
    outcomes = [
        staging.take(look, *next(readings)[1:], shared) if isinstance(look, Content) else look
        for staging, look in zip(stagings, looks, strict=True)
    ]
    shared.write()
    return outcomes

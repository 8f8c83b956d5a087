"""A live feed of long rows, where a well or a tag may first appear at any moment."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import pyarrow as pa

from lcspark.domain.errors import InputError
from lcspark.readers.long.columns import Columns
from lcspark.readers.long.placing import rising_runs
from lcspark.readers.long.reader import TagReader
from lcspark.readers.long.settling import settle_in_full
from lcspark.readers.long.table import LongTable, TagLog
from lcspark.readers.plan.layout import Layout
from lcspark.readers.plan.survey import survey_source
from lcspark.readers.plan.well_names import renamed
from lcspark.readers.problems import Tally, quoted
from lcspark.readers.profile import Profile
from lcspark.readers.raw import Batch, RawLog, row_count
from lcspark.readers.rows import NO_WELL, Rows
from lcspark.readers.sources import Source

_MOST_ROWS_WAITING = 20_000  # of a well that cannot be read yet
_RUN_ROWS = 1000  # of one tag, with no other between them
_SORTED_BY_TAG = (
    "its rows are sorted by tag, so most come too late to be scored; sort them by time, or use `lcspark scan`"
)
_ROUNDS_TO_WAIT = 10  # of a well's tags, before its lack of a pit is told


class _Stream:
    """One well's reader. The newest stamp's rows wait while they lack a tag that the stamp before had."""

    def __init__(self, log: TagLog, layout: Layout, tally: Tally, replaced: "_Stream | None") -> None:
        self.layout, self._reader = layout, TagReader(log, layout, tally, live=True)
        if replaced:
            self._reader.sums = replaced._reader.sums
        self._held: Rows | None = None
        self._usual: set[int] = set()

    def push(self, piece: pa.Table) -> Iterator[pa.Table]:
        rows = self._reader.placer.rows(piece)
        if not len(rows.clock):
            return
        rows = rows if self._held is None else self._held.followed_by(rows)
        others = np.flatnonzero(rows.clock != rows.clock[-1])
        ready = int(others[-1]) + 1 if len(others) else 0
        if ready:
            self._usual = set(rows.well[:ready][rows.clock[:ready] == rows.clock[ready - 1]].tolist())
        self._held = None if self._usual <= set(rows.well[ready:].tolist()) else rows.at(slice(ready, None))
        yield from self._readings(rows if self._held is None else rows.at(slice(ready)))

    def finish(self) -> Iterator[pa.Table]:
        held, self._held = self._held, None
        if held is not None:
            yield from self._readings(held)
        yield from self._reader.readings(self._reader.placer.finish())

    def _readings(self, rows: Rows) -> Iterator[pa.Table]:
        for run in rising_runs(rows):
            yield from self._reader.readings(self._reader.placer.push(run))


@dataclass
class _Well:
    first_rows: list[pa.Table] = field(default_factory=list)  # from which its tags are chosen
    tags: set[tuple[str, str | None]] = field(default_factory=set)
    kinds: int = 0
    rows_since_new_tag: int = 0
    streams: dict[str, _Stream] = field(default_factory=dict)  # by name: several where its tags are several rigs'


class LongFeed:
    """A well's rows wait until its tags have come round again, so that the choice is made among all of them."""

    def __init__(self, log: RawLog, columns: Columns, source: Source, profile: Profile, tally: Tally) -> None:
        self._source, self._profile, self._tally = source, profile, tally
        self._table = LongTable(log, columns, profile.for_file(source.name), tally)
        self._wells: dict[str, _Well] = defaultdict(_Well)
        self._refusal = "it is empty"
        self.wanted = self._table.wanted
        self.layout: Layout | None = None  # of the well that was settled last
        self.notes: list[str] = []

    def push(self, batch: Batch) -> Iterator[pa.Table]:
        for name, piece in self._table.pieces(batch) if row_count(batch) else ():
            if not name and any(self._table.kinds):
                self._tally.drop(NO_WELL, len(piece))
                continue
            well = self._wells[name]
            if len(self._table.kinds[name]) > well.kinds and (question := self._table.question()):
                self._note(f"{question}. Until then, the code that came first is taken as good")
            has_new_tag = self._count_tags(name, piece)
            if has_new_tag or not well.streams:
                well.first_rows.append(piece)
            if well.streams:
                if has_new_tag:
                    yield from self._settle(name)
                    if _has_long_run(piece["kind"].to_numpy()):
                        self._note(_SORTED_BY_TAG)
                yield from self._read(well, [piece])
            elif well.rows_since_new_tag >= len(well.tags):
                yield from self._begin(name)

    def finish(self) -> Iterator[pa.Table]:
        for name, well in self._wells.items():
            if not well.streams:
                yield from self._begin(name)
            for stream in well.streams.values():
                yield from stream.finish()
        if self.layout is None:
            raise InputError(f"{self._source}: {self._refusal}")

    def _count_tags(self, name: str, piece: pa.Table) -> bool:
        """Gives whether any is new, or states its unit for the first time."""
        well, kinds = self._wells[name], self._table.kinds[name]
        new = []
        for kind, number in islice(kinds.items(), well.kinds, None):
            if (kind.tag, kind.unit) not in well.tags:
                well.tags.add((kind.tag, kind.unit))
                new.append(number)
        well.kinds, well.rows_since_new_tag = len(kinds), well.rows_since_new_tag + len(piece)
        if new:
            well.rows_since_new_tag = len(piece) - 1 - int((piece["kind"].to_numpy() == new[-1]).argmax())
        return bool(new)

    def _begin(self, name: str) -> Iterator[pa.Table]:
        well = self._wells[name]
        yield from self._settle(name)
        yield from self._read(well, well.first_rows)
        if len({piece.schema for piece in well.first_rows}) == 1:
            well.first_rows = [pa.concat_tables(well.first_rows)[-_MOST_ROWS_WAITING:].combine_chunks()]
        elif not well.streams:
            well.first_rows = well.first_rows[-1:]

    def _read(self, well: _Well, pieces: list[pa.Table]) -> Iterator[pa.Table]:
        for stream in well.streams.values():
            for piece in pieces:
                yield from stream.push(piece)

    def _settle(self, name: str) -> Iterator[pa.Table]:
        """A channel keeps its tag once it has one. Gives the rows that a replaced reader still held."""
        well = self._wells[name]
        logs = self._table.logs(name, lambda: well.first_rows)
        survey = survey_source(self._source, self._profile, lambda *_: list(logs))
        plan, tables = settle_in_full([survey], [_firm(it.layout) for it in well.streams.values()])[0]
        if plan.problem:
            self._refusal = plan.problem.reason
            can_wait = not tables or any(table.lacks_pit_and_returns or table.log.unusable for table in tables)
            if not (can_wait or self.layout):
                raise InputError(f"{self._source}: {self._refusal}")
            if not can_wait or (self.layout and well.rows_since_new_tag > _ROUNDS_TO_WAIT * len(well.tags)):
                fate = "has new tags, which are left out" if well.streams else "cannot be read"
                self._note(f"{quoted(name or self._source)} {fate}: {self._refusal}")
            return
        self._check_names(name, plan.layouts.values())
        before, well.streams = well.streams, {}
        for place, layout in plan.layouts.items():
            stream = before.get(layout.well)
            is_same = stream and _tags_of(stream.layout) == _tags_of(layout)
            well.streams[layout.well] = (
                before.pop(layout.well) if is_same else _Stream(logs[place], layout, self._tally, stream)
            )
            self.layout = layout
        for stream in before.values():
            yield from stream.finish()
        self._note(*plan.notes)

    def _check_names(self, name: str, layouts: Iterable[Layout]) -> None:
        """Each well is settled alone, so only here can it be seen that one --well would merge two."""
        rule = self._table.rule
        others = [it for it, well in self._wells.items() if well.streams and renamed(it, rule) != renamed(name, rule)]
        for layout in layouts:
            if others and layout.named_by == "option":
                raise InputError(
                    f"{self._source}: the name {quoted(layout.well)} would merge the wells {quoted(others[0])} and "
                    f"{quoted(name)}; leave --well out, or, if they are one well, `rename` them in a --profile"
                )

    def _note(self, *notes: str) -> None:
        self.notes += [note for note in notes if note not in self.notes]


def _has_long_run(kinds: np.ndarray) -> bool:
    return bool(np.diff(np.flatnonzero(np.diff(kinds, prepend=-1, append=-1))).max() >= _RUN_ROWS)


def _firm(layout: Layout) -> Layout:
    channels = {
        name: tuple(it.model_copy(update={"firm": True}) for it in its) for name, its in layout.channels.items()
    }
    return layout.model_copy(update={"channels": channels})


def _tags_of(layout: Layout) -> set[tuple[str, int, str]]:
    return {(channel, pick.position, pick.unit) for channel, picks in layout.channels.items() for pick in picks}

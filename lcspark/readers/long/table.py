"""A long table as one wide table a well, whose headers are that well's tags.

The tags are known only at the table's end, so it is parsed once, when it is opened, and its rows wait on a shelf.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lcspark.domain.errors import InputError
from lcspark.domain.support.digest import digest
from lcspark.readers import limits
from lcspark.readers.channels import names
from lcspark.readers.channels.candidates import find_candidates
from lcspark.readers.channels.numbers import distinct_texts
from lcspark.readers.long.cells import combinations, compact_times, first_filled, values_of
from lcspark.readers.long.columns import Columns, long_columns
from lcspark.readers.long.prefixes import cut_tags, tags_by_rig
from lcspark.readers.long.quality import QUALITY_ROLES, bad_marks, open_marks
from lcspark.readers.long.shelf import Shelf
from lcspark.readers.merge import rows_by_well
from lcspark.readers.plan.well_names import name_in
from lcspark.readers.problems import NeedsOption, Tally, quoted
from lcspark.readers.profile import FileRule
from lcspark.readers.raw import Batch, Heading, RawLog, Wanted, row_count
from lcspark.readers.rows import NO_WELL
from lcspark.readers.times.time_columns import wanted_by

LONG_MARK = "long-"  # begins the signature of every such table
_VALUE_ROLES = ("value", "whole_value")
_FIRST_ROWS = 2000  # of each tag
_MOST_CELLS = 16_000_000  # in one wide batch

# A piece is some of one well's rows: `kind`, `value`, and the columns that may hold the time, named by their places.
Pieces = Callable[[], Iterable[pa.Table]]


class Kind(NamedTuple):
    """All that a row says besides its well, time and value."""

    tag: str
    unit: str | None
    description: str
    marks: tuple[str, ...]  # of its quality


class LongTable:
    def __init__(self, log: RawLog, columns: Columns, rule: FileRule, tally: Tally | None = None) -> None:
        self.log, self.rule, self._columns = log, rule, columns
        self.kinds: dict[str, dict[Kind, int]] = defaultdict(dict)  # each well's, numbered
        self.tally = tally or Tally()
        self._told: Tally | None = None
        candidates = find_candidates(log, rule)
        naming = [*candidates.get("well", ()), *candidates.get(names.RIG, ())]
        wells = [it.position for it in naming if it.position not in columns.values()]
        self._by_rig = "well" not in candidates
        self.well_column = wells[0] if wells else None
        self.stamps = sorted(set(wanted_by(log, candidates).texts) - {*columns.values(), *wells})
        self._marks: dict[str, dict[str, None]] = {role: {} for role in QUALITY_ROLES if role in columns}  # as met
        self._labels = {role: place for role, place in columns.items() if role not in _VALUE_ROLES}
        if wells:
            self._labels["well"] = wells[0]
        self._known: dict[tuple[str, ...], tuple[str, int]] = {}
        labels = set(self._labels.values())
        self._values = [columns[role] for role in _VALUE_ROLES if role in columns]
        self.wanted = Wanted(self._values, {*self._values, *self.stamps, *labels}, True, labels)

    def pieces(self, batch: Batch) -> Iterator[tuple[str, pa.Table]]:
        """By well, which is "" where the rows name none."""
        examples, which = combinations([batch[place] for place in self._labels.values()])
        written = (distinct_texts(batch[place].take(examples)) for place in self._labels.values())
        labels = zip(*([texts[row] for row in rows.tolist()] for texts, rows in written), strict=True)
        found = [self._known.get(cells) or self._learn(cells) for cells in labels]
        columns = {"kind": np.array([kind for _, kind in found], np.int32)[which]}
        columns |= {"value": reduce(first_filled, (batch[place] for place in self._values))}
        piece = pa.table(columns | {str(at): compact_times(batch[place]) for at, place in enumerate(self.stamps)})
        wells = {well: number for number, well in enumerate(dict.fromkeys(well for well, kind in found if kind >= 0))}
        numbers = np.array([wells[well] if kind >= 0 else -1 for well, kind in found], np.min_scalar_type(-len(found)))
        names_of = list(wells)
        for number, rows in rows_by_well(numbers[which]):
            its = piece[rows] if isinstance(rows, slice) else piece.take(rows)
            if number >= 0:
                yield names_of[number], its
            else:  # empty rows and repeated headers hold no number
                values = values_of(its["value"], self.log.decimal or ".", ()).values.to_numpy()
                self.tally.drop("with no tag", int(np.count_nonzero(~np.isnan(values))))

    def _learn(self, cells: tuple[str, ...]) -> tuple[str, int]:
        """The well and the number of the kind, or -1 for a row with no tag or a repeated header."""
        limits.check_tags(len(self._known))
        said = dict(zip(self._labels, cells, strict=True))
        well, tag = name_in(said.get("well", "")), names.plain(said["tag"].replace("\0", ""))
        if self.log.encoding:
            self.log.encoding.check_well(well)
        number = -1
        if tag and tag != self.log.headings[self._columns["tag"]].text:
            marks = tuple(names.plain(said[role]) for role in self._marks)
            kind = Kind(tag, names.bare_unit(said.get("unit")), names.plain(said.get("description", "")), marks)
            number = self.kinds[well].setdefault(kind, len(self.kinds[well]))
            for seen, mark in zip(self._marks.values(), marks, strict=True):
                seen[mark] = None
        self._known[cells] = well, number
        return well, number

    def account(self, tally: Tally) -> None:
        """Counts the rows that belong to no well or tag, once however many wells are read."""
        if tally is not self._told:
            tally.add(self.tally)
            tally.remarks += self.doubts()
            self._told = tally

    def faults(self, well: str) -> list[str | None]:
        """For each of a well's kinds, the quality that rules its values out."""
        # A live feed cannot stop to ask, so there the code that it began with is the good one.
        bad = [{*bad_marks(role, seen), *open_marks(role, seen)[1:]} for role, seen in self._marks.items()]
        headers = [self.log.headings[self._columns[role]].text for role in self._marks]
        return [
            next(
                (f"{header}: {it}" for header, it, its in zip(headers, kind.marks, bad, strict=True) if it in its), None
            )
            for kind in self.kinds[well]
        ]

    def question(self) -> str | None:
        """About a quality that could be read either way."""
        if not open_marks("quality", self._marks.get("quality", ())):
            return None
        header = self.log.headings[self._columns["quality"]].text
        return (
            f"{quoted(header)} holds both 0 and 1, and either may mean bad; add --column good={quoted(header)} if 1 is "
            f"good, --column questionable={quoted(header)} if 1 is bad, or --column quality= to keep every value"
        )

    def doubts(self) -> list[str]:
        """Once all its rows have been seen."""
        header = self.log.headings[self._columns["quality"]].text if "quality" in self._marks else ""
        is_open = "qual" in header.casefold() and list(self._marks["quality"]) == ["0"]
        return [f"{quoted(header)} is 0 throughout, and is taken as good; in OPC DA it is bad"] if is_open else []

    def logs(self, well: str, pieces: Pieces, first_rows: Pieces = tuple) -> list["TagLog"]:
        """One, unless no column names the well and the tags are those of several rigs."""
        units: dict[str, str | None] = {}
        descriptions: dict[str, str] = {}
        for kind in self.kinds[well]:  # a row that holds a state often has no unit
            units[kind.tag] = units.get(kind.tag) or kind.unit
            descriptions[kind.tag] = descriptions.get(kind.tag) or kind.description
        descriptions |= {tag: cut.name for tag, cut in cut_tags(units).items()}
        own = [*self.stamps, *([] if self.well_column is None else [self.well_column])]
        logs = []
        for rig, tags in ((not well and tags_by_rig(units)) or {"": list(units)}).items():
            headings = [self.log.headings[place] for place in own]
            if self._by_rig and len(self.kinds) > 1:  # a rig's name stands for the well's where there are several
                headings[-1] = Heading("well")
            headings += [Heading(tag, units[tag], descriptions[tag]) for tag in sorted(tags)]
            facts = {it.name: getattr(self.log, it.name) for it in fields(RawLog)}
            facts |= {"headings": headings, "label": rig or well or self.log.label, "well": rig or self.log.well}
            logs.append(log := TagLog(**facts, table=self, group=well, first_tag=len(own), pieces=pieces))
            log.batches = partial(_wide_batches, self, well, len(own), headings, pieces, first_rows)
        return logs


@dataclass(kw_only=True)
class TagLog(RawLog):
    """Its `batches` serve to choose the columns. The readings come from `pieces`, by way of a `TagReader`."""

    table: LongTable
    group: str  # the well, as `table` knows it
    first_tag: int  # the place among the headings
    pieces: Pieces

    @property
    def signature(self) -> str:
        return f"{LONG_MARK}{self.table.log.signature}+{digest([(it.text, it.unit) for it in self.headings])}"


def family(signature: str) -> str:
    """The part of a signature that is the same whichever tags an export happens to hold."""
    return signature.partition("+")[0]


def wide_logs(log: RawLog, rule: FileRule) -> list[RawLog]:
    """The table itself, unless it is long."""
    if log.depth_indexed or not (columns := long_columns([it.text for it in log.headings], rule)):
        return [log]
    table, rows, first_rows = LongTable(log, columns, rule), Shelf[str](), Shelf[str]()
    met: dict[str, int] = defaultdict(int)
    for batch in filter(row_count, log.batches(table.wanted, table.tally)):
        for well, piece in table.pieces(batch):
            rows.add(well, piece)
            if len(table.kinds[well]) > met[well]:
                first_rows.add(well, _first_of_new_kinds(piece, met[well]))
                met[well] = len(table.kinds[well])
    if question := table.question():
        raise NeedsOption(question)
    wells = sorted(rows)
    if len(wells) > 1 and not wells[0]:
        table.tally.drop(NO_WELL, sum(map(len, rows.tables(wells.pop(0)))))
    logs = (table.logs(well, partial(rows.tables, well), partial(first_rows.tables, well)) for well in wells)
    return [log for its in logs for log in its] or [log]


def _first_of_new_kinds(piece: pa.Table, known: int) -> pa.Table:
    kinds = piece["kind"].to_numpy()
    new = np.flatnonzero(kinds >= known)
    new = new[np.argsort(kinds[new].astype(np.min_scalar_type(kinds.max())), kind="stable")]
    is_early = np.ones(len(new), bool)
    is_early[_FIRST_ROWS:] = kinds[new[_FIRST_ROWS:]] != kinds[new[:-_FIRST_ROWS]]
    return piece.take(np.sort(new[is_early]))


def _wide_batches(
    table: LongTable,
    well: str,
    first_tag: int,
    headings: list[Heading],
    pieces: Pieces,
    first_rows: Pieces,
    wanted: Wanted,
    tally: Tally,
) -> Iterator[Batch]:
    """A first look begins with the first rows of every tag, which lie far apart in a table that is sorted by tag."""
    places = [place for place in wanted.positions() if place >= first_tag]
    numbers = {headings[place].text: number for number, place in enumerate(places)}
    kinds = zip(table.kinds[well], table.faults(well), strict=True)
    column_of = np.array([-1 if fault else numbers.get(kind.tag, -1) for kind, fault in kinds], np.int16)
    for source in (pieces,) if wanted.every_row else (first_rows, pieces):
        for piece in source():
            for start in range(0, len(piece), step := _MOST_CELLS // (len(places) + 1)):
                some = piece.slice(start, step)
                batch = _by_written_stamp(table, some, column_of[some["kind"].to_numpy()], places)
                yield batch | dict.fromkeys(range(len(table.stamps), first_tag), pa.repeat(well, row_count(batch)))


def _by_written_stamp(table: LongTable, piece: pa.Table, columns: np.ndarray, places: list[int]) -> Batch:
    keep = columns >= 0
    keep[0] |= not keep.any()  # so that a well with no known tag is not called empty
    piece, columns = piece.filter(keep), columns[keep]
    stamps = piece.columns[2:]
    examples, row_of = combinations(stamps or [piece["kind"]])
    batch = {place: cells.take(examples) for place, cells in enumerate(stamps)}
    batch |= dict.fromkeys(places, pa.nulls(len(examples), pa.float64()))
    for number, rows in rows_by_well(columns):
        if number >= 0:
            cells = piece["value"][rows] if isinstance(rows, slice) else piece["value"].take(rows)
            held = np.full(len(examples), -1)
            held[row_of[rows]] = np.arange(len(cells))
            batch[places[number]] = _quickly_read(table, cells).take(pa.array(held, mask=held < 0))
    return batch


def _quickly_read(table: LongTable, cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers, unless the tag has none, or has some that need an option: then the usual reading will say so."""
    with suppress(InputError):
        numbers = values_of(cells, table.rule.decimal or table.log.decimal, table.rule.nulls)
        if numbers.unreadable < len(cells):
            return numbers.values
    return cells

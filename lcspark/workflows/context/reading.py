"""From files of context to rows of the five tables. Nothing here needs a lake."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from lcspark.domain.context import CONTEXT
from lcspark.domain.errors import InputError
from lcspark.lake.tables import storable
from lcspark.readers.context.files import open_sheets
from lcspark.readers.context.rows import READERS, Row
from lcspark.readers.context.sheet import Options, Sheet
from lcspark.readers.problems import NotARigLog, damage_refused, quoted
from lcspark.readers.sources import Source, find_sources
from lcspark.workflows.context.settling import Tables, spelling_key

# Gives a well's name from those that a file has for it, the likeliest first, or None to leave the well out. The flag
# says that they are only guesses, from the names of the sheet and the file.
Naming = Callable[[Sequence[str], bool], str | None]


@dataclass
class Given:
    tables: Tables = field(default_factory=lambda: {name: {} for name in CONTEXT})
    notes: list[str] = field(default_factory=list)


def as_table(name: str, wells: dict[str, list[Row]]) -> pa.Table:
    return pa.Table.from_pylist([row | {"well": well} for well in sorted(wells) for row in wells[well]], CONTEXT[name])


def read_files(paths: Iterable[Path | str], options: Options, naming: Naming) -> Given:
    given, claimed = Given(), set[str]()
    for source in find_sources(paths):
        try:
            with _about(str(source)), damage_refused():
                sheets, notes = open_sheets(source, options)
        except NotARigLog as error:
            if source.named:
                raise
            sheets, notes = [], [f"it was left out: {str(error).partition(': ')[2]}"]
        given.notes += [f"{source}: {note}" for note in notes]
        for sheet in sheets:
            place = f"{source}, sheet {quoted(sheet.label)}" if sheet.label else str(source)
            with _about(place):
                for well, rows in _by_well(sheet, source, naming).items():
                    if new := [row | {"source": storable(source.name)} for row in READERS[sheet.kind](sheet, rows)]:
                        _add(sheet.kind, well, given.tables[sheet.kind].setdefault(well, []), new)
            given.notes += [f"{place}: {note}" for note in dict.fromkeys(sheet.notes)]
            claimed |= {role for role, it in sheet.columns.items() if it.is_claimed}
    if absent := sorted(set(options.columns) - claimed):
        raise InputError(f"no file has the column {options.columns[absent[0]]!r}; check --column {absent[0]}=HEADER")
    return given


@contextmanager
def _about(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"{place}: {error}") from None


def _by_well(sheet: Sheet, source: Source, naming: Naming) -> dict[str, list[int]]:
    """A well's name holds for the rows below it that have none."""
    written, name = defaultdict[str, list[int]](list), ""
    for row in range(len(sheet)):
        name = sheet.text("well", row) or name
        if any(cells[row] for role, cells in sheet.cells.items() if role != "well"):
            written[name].append(row)
    stem = source.unpacked.stem
    if chosen := sheet.options.rule.well:
        if len(several := list({name.casefold(): name for name in written if name}.values())) > 1:
            raise InputError(f"--well would merge {quoted(several[0])} and {quoted(several[1])}; leave it out")
        chosen = chosen.replace("{stem}", stem).replace("{folder}", source.path.parent.name)
    wells = defaultdict[str, list[int]](list)
    for name, rows in written.items():
        names = [chosen or name] if chosen or name else sheet.wells
        well = naming(names or [*filter(None, (sheet.label, stem, source.path.parent.name))], not names)
        if well is not None:
            wells[well] += rows
    return {well: sorted(rows) for well, rows in wells.items()}


def _add(kind: str, well: str, rows: list[Row], new: Sequence[Row]) -> None:
    """The files of one command may each give a part of a well, but must not contradict each other."""
    earlier = {_subject(kind, row): row for row in rows}
    for row in new:
        other = earlier.get(_subject(kind, row))
        if other is None and kind == "surveys" and rows and rows[0]["md_m"] < row["md_m"] < rows[-1]["md_m"]:
            other = rows[0]
        if other is None and kind == "sections" and rows:
            other = rows[0]
        if other is not None and not _agree(row, other):
            raise InputError(
                f"it differs from {other['source']} on the {kind.replace('_', ' ')} of {quoted(well)}; give only the "
                "right one"
            )
        if other is not None:
            other.update(row | other)
        elif kind == "well_headers":
            earlier[_subject(kind, row)] = row
    rows += [row for row in new if earlier.get(_subject(kind, row), row) is row]
    if kind == "surveys":
        rows.sort(key=lambda row: row["md_m"])


def _subject(kind: str, row: Row) -> object:
    if kind == "tops":
        return spelling_key(row["formation"])
    return row.get({"sections": "top_m", "surveys": "md_m", "reported_losses": "day"}.get(kind, ""))


def _agree(row: Row, other: Row) -> bool:
    shared = (row.keys() & other.keys()) - {"source", "comment", "formation", "tvd_m"}
    return all(row[name] == other[name] for name in shared)

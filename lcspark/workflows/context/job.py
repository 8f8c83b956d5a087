"""Keeping a field's context in its lake. All the files of one command are checked before any table changes."""

import difflib
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import time
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from lcspark.domain.context import CONTEXT
from lcspark.domain.errors import InputError
from lcspark.domain.rows import by_well
from lcspark.lake import Lake
from lcspark.lake.intake import readings_ledger
from lcspark.lake.settings import kept_settings
from lcspark.readers.context.sheet import Options
from lcspark.readers.plan.well_names import tidy
from lcspark.readers.problems import quoted
from lcspark.workflows.context.following import follow_renames
from lcspark.workflows.context.reading import as_table, read_files
from lcspark.workflows.context.settling import Tables, settled

_COUNTRY = re.compile(r"^[A-Z]{2}[ _](?=\d+[/_]\d)")  # before a block's number, as in NO 15/9-F-4
_NEAREST = 3


@dataclass
class Changed:
    rows: dict[str, int] = field(default_factory=dict)  # by table
    wells: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)


def load_context(
    lake: Lake, paths: Iterable[Path | str], options: Options | None = None, *, skip_unknown: bool = False
) -> Changed:
    options, ledger = options or Options(), readings_ledger(lake)
    wells = _Wells([name for name, well in ledger.contents.wells.items() if well.files], skip_unknown)
    given = read_files(paths, options, wells.named)
    result = Changed(notes=given.notes + wells.notes())
    for name, own in given.tables.items():
        if own:
            result.rows[name] = sum(map(len, own.values()))
            result.wells |= set(own)
    if not result.rows:
        raise InputError("; ".join(["the files hold no row of context for the lake's wells", *result.notes[:3]]))
    settings = kept_settings(lake)
    late = [well for well in given.tables["reported_losses"] if settings.for_well(well).day_starts != time(0)]
    if late and options.dated_by is None:
        result.notes.append(
            f"the report day of {late[0]} starts at {settings.for_well(late[0]).day_starts:%H:%M}; if its reports have "
            "the date of the morning on which their day ends, load them with --dated-by end"
        )

    follow_renames(lake)
    before: Tables = {name: by_well(lake.read(name, schema).to_pylist()) for name, schema in CONTEXT.items()}
    for name, own in settled(before, given.tables, result.notes).items():
        stamped = {well: [row | {"revision": ledger.version} for row in rows] for well, rows in own.items()}
        changed = {well: stamped[well] for well, rows in own.items() if rows is not before[name].get(well)}
        if changed:
            lake.update(name, CONTEXT[name], partial(_with_wells, changed, as_table(name, changed)))
    return result


def remove_context(lake: Lake, well: str, tables: Collection[str]) -> Changed:
    """The well need have no readings any more."""
    if unknown := sorted(set(tables) - set(CONTEXT)):
        raise InputError(f"there is no context called {unknown[0]!r}; use all, or one of {', '.join(CONTEXT)}")
    follow_renames(lake)
    stored = {name: by_well(lake.read(name, CONTEXT[name]).to_pylist()) for name in tables}
    known = sorted({name for wells in stored.values() for name in wells})
    if (found := _matcher(known)(well)) is None:
        raise InputError(f"the lake has no {' or '.join(tables)} for {quoted(well)}{_nearest(well, known)}")
    result = Changed({name: len(wells[found]) for name, wells in stored.items() if found in wells}, {found})
    for name in result.rows:
        lake.update(name, CONTEXT[name], partial(_with_wells, [found], CONTEXT[name].empty_table()))
    return result


def _with_wells(wells: Collection[str], rows: pa.Table, table: pa.Table) -> pa.Table:
    others = table.filter(pc.invert(pc.is_in(table["well"], pa.array(list(wells), pa.string()))))
    return pa.concat_tables([others.cast(rows.schema), rows])


class _Wells:
    """The lake's name for each well of the files."""

    def __init__(self, stored: Sequence[str], skip_unknown: bool) -> None:
        self._stored, self._match, self._skip_unknown = stored, _matcher(stored), skip_unknown
        self._taken_as: dict[str, str] = {}
        self._unknown: set[str] = set()

    def named(self, names: Sequence[str], guessed: bool) -> str | None:
        for name in names:
            if found := self._match(name):
                if (written := name if guessed else names[0]).casefold() != found.casefold():
                    self._taken_as[written] = found
                return found
        if self._skip_unknown:
            self._unknown.add(names[0])
            return None
        if guessed:
            raise InputError("it does not say which well it is about; add a well column, or --well NAME")
        garbled = "" if names[0].isascii() else ". If the name is garbled, add --encoding"
        raise InputError(
            f"the lake has no well {quoted(names[0])}{_nearest(names[0], self._stored)}. Correct the name or give it "
            f"with --well, ingest the well's files first, or add --skip-unknown{garbled}"
        )

    def notes(self) -> list[str]:
        notes = [f"{quoted(name)} was taken as the well {quoted(well)}" for name, well in self._taken_as.items()]
        if self._unknown:
            notes.append(f"left out the wells that the lake lacks: {', '.join(map(quoted, sorted(self._unknown)))}")
        return notes


def _matcher(stored: Sequence[str]) -> Callable[[str], str | None]:
    """Gives the one well of a name, if need be whatever its case, punctuation, leading zeros and country."""
    forms = (tidy, lambda it: tidy(it).casefold(), _parts)
    by_form = {form: defaultdict[str, list[str]](list) for form in forms}
    for form, wells in by_form.items():
        for well in stored:
            wells[form(well)].append(well)

    def match(name: str) -> str | None:
        for form, wells in by_form.items():
            if (wanted := form(name)) and len(wells[wanted]) == 1:
                return wells[wanted][0]
        return None

    return match


def _parts(name: str) -> str:
    parts = re.findall(r"\d+|[^\W\d_]+", _COUNTRY.sub("", tidy(name).upper()))
    return " ".join(part.lstrip("0") or "0" for part in parts)


def _nearest(name: str, stored: Sequence[str]) -> str:
    by_parts = {_parts(well): well for well in stored}
    near = difflib.get_close_matches(_parts(name[:200]), by_parts, _NEAREST, cutoff=0)
    return (
        f"; the nearest {'is' if len(near) == 1 else 'are'} {', '.join(repr(by_parts[it]) for it in near)}"
        if near
        else ""
    )

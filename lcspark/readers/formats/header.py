"""Finds a table's header among its first rows: below any title, and with its unit row if it has one."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from lcspark.domain import units
from lcspark.domain.channels import CHANNELS
from lcspark.domain.errors import InputError
from lcspark.readers import limits
from lcspark.readers.channels import names
from lcspark.readers.channels.words import tokens, words_in
from lcspark.readers.long.columns import long_columns
from lcspark.readers.problems import quoted
from lcspark.readers.profile import FileRule
from lcspark.readers.raw import Heading

_VALUE = re.compile(r"\s*[-+]?[.,]?\d[\d\s.,:/T+-]*(?:[eE][-+]?\d+|[AP]M|Z)?\s*")
_WITS_ITEM = re.compile(r"01\d\d")
_FACT_IN_TITLE = re.compile(r"[#\s]*([^\t:=：№]{1,30}?)\s*(?:(?:№ ?:?|[:=：])\s*|\t)([^\t,;]+)(?:[\t,;].*)?")
_WELL_LABELS = ({"well"}, {"well", "name"})
LEAST_SCORE = 3  # of a rig log's header: a time and one channel
_ROWS_BELOW_HEADER = 3  # descriptions, then units
_VALUE_ROWS_THAT_END_A_SEARCH = 5


@dataclass(frozen=True)
class Header:
    headings: list[Heading]
    data_starts: int  # the number of rows above the data
    score: int  # how much of it is recognised
    well: str | None  # from a title line such as "Well: A-1"


class OtherTable(FileRule):
    """For a table that is no rig log, and has its own words. `score` says how much a row looks like its header."""

    score: Callable[[Sequence[str]], int]


def find_header(first_rows: Iterable[Sequence[str]], rule: FileRule) -> Header | None:
    """The row with the most known names, counting those claimed; with none, the first of the widest rows."""
    extra = {names.plain(name).casefold() for headers in rule.claims().values() for name in headers}
    best, place, value_rows = (0, 0), None, 0
    rows: list[Sequence[str]] = []
    coming = iter(first_rows)
    for number, row in enumerate(islice(coming, limits.MAX_TITLE_ROWS)):
        rows.append(row)
        limits.check_columns(len(row))
        filled = [cell for cell in row if cell.strip()]
        if long_columns(row, rule):  # whose rows may each name a channel, and so outscore it
            best, place = (LEAST_SCORE, 0), number
            break
        score = rule.score(filled) if isinstance(rule, OtherTable) else max(0, sum(_score(it, extra) for it in filled))
        if (merit := (score, len(filled) if score == 0 else 0)) > best:
            best, place, value_rows = merit, number, 0
        value_rows += 2 * sum(map(_is_value, filled)) > len(filled)
        if best[0] >= LEAST_SCORE and value_rows >= _VALUE_ROWS_THAT_END_A_SEARCH:
            break
    if place is None:
        return None
    rows += islice(coming, _ROWS_BELOW_HEADER)
    unit_row = None if long_columns(rows[place], rule) else _unit_row(rows, place)
    if unit_row and isinstance(rule, OtherTable) and any(cell.strip()[:1].isdigit() for cell in rows[unit_row]):
        unit_row = None  # in a rig log `1000 ft` is a unit, but here it is a depth
    stated = dict(enumerate(rows[unit_row])) if unit_row else {}
    return Header(
        [Heading(name, stated.get(column)) for column, name in enumerate(_full_names(rows, place, unit_row))],
        (unit_row or place) + 1,
        best[0],
        _well_in_title(rows[:place]),
    )


def channel_places(headings: Sequence[Heading]) -> list[int]:
    if columns := long_columns([heading.text for heading in headings], FileRule()):
        return [columns["value"]]
    return [
        place
        for place, heading in enumerate(headings)
        if any(it.channel in CHANNELS for it in names.meanings(heading.text, heading.unit))
    ]


def check_same_well(row: Sequence[str], well: str | None) -> None:
    """Exports pasted end to end may pass from one well to another."""
    if well and (other := _well_in_title([row])) not in (None, well):
        raise InputError(f"it passes from the well {quoted(well)} to {quoted(other)} part-way; split the file there")


def check_is_split(headings: Sequence[Heading]) -> None:
    """A spreadsheet that opens a CSV file with another separator keeps each line in one cell, and saves it so."""
    filled = [it.text for it in headings if it.text]
    if len(filled) == 1 and sum(_score(cell, set()) for cell in re.split(r"[,;|]", filled[0])) >= LEAST_SCORE:
        raise InputError(
            f"each of its rows is one cell, such as {quoted(filled[0])}; use the file that it was saved from, or split "
            "the cells with Text to Columns"
        )


def check_is_no_header(row: Sequence[str]) -> None:
    """For a row of another width than the file's header. The rows below it would be read by the wrong names."""
    if sum(_score(cell, set()) for cell in row if cell.strip()) >= LEAST_SCORE:
        raise InputError(f"its header changes part-way, to {quoted(', '.join(row))}; split the file there")


def _is_unit_row(row: Sequence[str]) -> bool:
    return not any(map(_is_value, row)) and any(units.is_unit(names.bare_unit(cell) or "") for cell in row)


def _is_value(cell: str) -> bool:
    return len(cell) < 60 and _VALUE.fullmatch(cell) is not None


def _score(cell: str, extra: set[str]) -> int:
    if extra and {names.plain(cell).casefold(), names.split_unit(cell)[0].casefold()} & extra:
        return 2
    if _is_value(cell) and not _WITS_ITEM.fullmatch(cell):
        return -1
    return max((2 if it.channel in CHANNELS else 1 for it in names.meanings(cell) if not it.vague), default=0)


def _full_names(rows: Sequence[Sequence[str]], header: int, unit_row: int | None) -> list[str]:
    """A second line tells repeated names apart: `Pit Volume` over `Active`, beside `Pit Volume` over `Change`."""
    first = [names.plain(cell) for cell in rows[header]]
    if unit_row in (None, header + 1):
        return first
    second, uses = dict(enumerate(rows[header + 1])), Counter(first)
    return [
        names.plain(f"{name} {second.get(column, '')}") if uses[name] > 1 else name for column, name in enumerate(first)
    ]


def _unit_row(rows: Sequence[Sequence[str]], header: int) -> int | None:
    for number in range(header + 1, min(len(rows), header + 1 + _ROWS_BELOW_HEADER)):
        if any(map(_is_value, rows[number])):
            break
        if _is_unit_row(rows[number]):
            return number
    return None


def _well_in_title(rows: Sequence[Sequence[str]]) -> str | None:
    lines = ("\t".join(cell.strip() for cell in row if cell.strip())[:300] for row in rows)
    facts = filter(None, map(_FACT_IN_TITLE.fullmatch, lines))
    return next((fact[2].strip() for fact in facts if _labels_the_well(fact[1])), None)


def _labels_the_well(label: str) -> bool:
    """`Well data` and `Well log` head a section."""
    return set(words_in(label)) in _WELL_LABELS and {"data", "log"}.isdisjoint(tokens(label))

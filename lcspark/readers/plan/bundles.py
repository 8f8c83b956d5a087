"""Small text files with the same header, parsed end to end as one table.

Opening and parsing cost far more by the file than by the row. A file joins a bundle only where it is sure to be cut
into the same cells as it would be alone; any other file is read alone.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from lcspark.domain.errors import InputError
from lcspark.readers import sources, text
from lcspark.readers.channels.candidates import find_candidates
from lcspark.readers.formats import format_of
from lcspark.readers.formats.delimited import TextStart, open_text
from lcspark.readers.formats.header import LEAST_SCORE
from lcspark.readers.long.columns import long_columns
from lcspark.readers.plan.sample import Sample
from lcspark.readers.problems import damage_refused
from lcspark.readers.profile import FileRule
from lcspark.readers.raw import RawLog, Wanted
from lcspark.readers.rows import Rows
from lcspark.readers.sources import Source
from lcspark.readers.times.time_columns import wanted_by

_MOST_FILES = 2000  # looked through at a time
_FEWEST_FILES = 2
_MOST_CELLS_KEPT = 100_000_000
_NUMBER_OR_EMPTY = re.compile(rb'[" ]*(\d*)([.,]\d*)?[" ]*')
_CLOCK_DIGITS = 6  # HHMMSS may lack its leading zeros


class Converted(NamedTuple):
    rows: Rows
    all_usable: bool
    high: list[str]  # the channels with a value that no rig has


@dataclass(eq=False)
class Bundle:
    sample: Sample
    converted: list[tuple[object, Converted | None]] = field(default_factory=list)  # for each way of reading it


class Member(NamedTuple):
    bundle: Bundle
    number: int


@dataclass
class KeptBundles:
    """The bundles that a survey parsed, for the reading that follows it in the same process."""

    every_column: bool = False
    most_cells: float = _MOST_CELLS_KEPT
    members: dict[Source, Member | None] = field(default_factory=dict)
    _cells: int = 0

    def add(self, source: Source, member: Member | None) -> None:
        if self._cells < self.most_cells:
            self.members[source] = member
            if member and not member.number:
                self._cells += member.bundle.sample.files[-1].stop * len(member.bundle.sample.batch)

    def take(self, files: Sequence[tuple[Source, FileRule]]) -> Iterator[Member | None]:
        """As `bundled`. Each is given up as it is taken."""
        others = bundled([file for file in files if file[0] not in self.members], self.every_column)
        for source, _ in files:
            yield self.members.pop(source) if source in self.members else next(others)


def bundled(files: Iterable[tuple[Source, FileRule]], every_column: bool = False) -> Iterator[Member | None]:
    """Each file's place in a bundle, if it has one. It reads one block's worth of files ahead."""
    window: list[tuple[Source, FileRule, bytes]] = []
    size = 0
    for source, rule in files:
        window.append((source, rule, content := _content_if_small(source)))
        size += len(content)
        if size >= sources.BLOCK_BYTES or len(window) == _MOST_FILES:
            yield from _members(window, every_column)
            window, size = [], 0
    yield from _members(window, every_column)


def _content_if_small(source: Source) -> bytes:
    with suppress(InputError), damage_refused():  # it will be refused in its own turn
        if source.path.is_file() and (source.member or source.path.stat().st_size < sources.FIRST_BLOCK_BYTES):
            with closing(source.blocks()) as blocks:
                return content if len(content := next(blocks, b"")) < sources.FIRST_BLOCK_BYTES else b""
    return b""


def _members(window: Sequence[tuple[Source, FileRule, bytes]], every_column: bool) -> list[Member | None]:
    alike: dict[object, list[int]] = defaultdict(list)
    for number, (source, rule, content) in enumerate(window):
        if content:
            alike[rule, source.unpacked.suffix, source.named, content[:200].splitlines()[0]].append(number)
    members: dict[int, Member] = {}
    for numbers in alike.values():
        while len(numbers) >= _FEWEST_FILES:
            source, rule, _ = window[numbers[0]]
            if not (start := _start_of(source, rule)):
                break
            log = start.log(source)
            wanted = wanted_by(log, find_candidates(log, rule))
            data = {number: rows for number in numbers if (rows := start.rows_of(window[number][2], wanted))}
            by_form: dict[object, dict[int, bytes]] = defaultdict(dict)
            for number, rows in data.items():
                by_form[_stamp_forms(rows, start.dialect.separator.encode(), wanted.texts)][number] = rows
            if every_column:
                wanted = Wanted(wanted.numbers, {*wanted.texts, *set(range(len(log.headings))) - set(wanted.numbers)})
            for files in by_form.values():
                members |= _parsed(start, log, rule, wanted, files)
            if len(data) < _FEWEST_FILES:  # to try each as the first would take the square of their number
                break
            numbers = [number for number in numbers[1:] if number not in data]
    return [members.get(number) for number in range(len(window))]


def _stamp_forms(rows: bytes, separator: bytes, places: Collection[int]) -> tuple[object, ...]:
    """Text, nothing or which kind of number, in a file's first and last rows. A column of times is read in one way."""
    end = rows[-1:]
    lines = (rows[: rows.find(end)].rstrip(b"\r"), rows[rows.rfind(end, 0, -1) + 1 : -1].rstrip(b"\r"))
    cells = (row[place] for row in (line.split(separator) for line in lines) for place in places if place < len(row))
    matches = map(_NUMBER_OR_EMPTY.fullmatch, cells)
    return tuple(it and (bool(it[1]), max(len(it[1]), _CLOCK_DIGITS), bool(it[2])) for it in matches)


def _start_of(source: Source, rule: FileRule) -> TextStart | None:
    with suppress(InputError), damage_refused():
        if format_of(source) == "delimited" and (start := open_text(source, rule)):
            is_long = long_columns([it.text for it in start.header.headings], rule)
            return start if start.header.score >= LEAST_SCORE and not is_long else None
    return None


def _parsed(start: TextStart, log: RawLog, rule: FileRule, wanted: Wanted, data: dict[int, bytes]) -> dict[int, Member]:
    """Where a file has an odd row or cell, each half is tried apart."""
    if len(data) < _FEWEST_FILES:
        return {}
    *starts, lines = accumulate(map(text.count_lines, data.values()), initial=0)
    batch = start.dialect.parse_regular(b"".join(data.values()), wanted, lines)
    if batch is None:
        files = list(data.items())
        halves = dict(files[: len(files) // 2]), dict(files[len(files) // 2 :])
        return _parsed(start, log, rule, wanted, halves[0]) | _parsed(start, log, rule, wanted, halves[1])
    bundle = Bundle(Sample(log, rule, batch, starts))
    return {file: Member(bundle, number) for number, file in enumerate(data)}
